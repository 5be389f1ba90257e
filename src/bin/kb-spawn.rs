use kb_spawn::main;
