use kb_promote::main;
