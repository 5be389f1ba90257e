use kb_reclaim::main;
