use kb_claim::main;
