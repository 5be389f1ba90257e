use kb_heartbeat::main;
