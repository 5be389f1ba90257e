use kb_delegate::main;
