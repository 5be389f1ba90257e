use kb_supervise::main;
