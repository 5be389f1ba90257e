use kb_salvage::main;
