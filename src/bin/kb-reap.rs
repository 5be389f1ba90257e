use kb_reap::main;
