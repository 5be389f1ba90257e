use kb::main;
