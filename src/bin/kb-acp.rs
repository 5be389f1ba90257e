use kb_acp::main;
