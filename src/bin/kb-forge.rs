use kb_forge::main;
