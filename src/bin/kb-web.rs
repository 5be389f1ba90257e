use kb_web::main;
