use kb_mcp::main;
