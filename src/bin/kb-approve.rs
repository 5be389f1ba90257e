use kb_approve::main;
