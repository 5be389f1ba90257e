use kb_sandbox::main;
