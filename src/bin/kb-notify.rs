use kb_notify::main;
