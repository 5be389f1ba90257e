//! The least of an MCP client.

use super::{Value, World, json};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

pub struct Mcp {
    server: Child,
    answers: Lines<BufReader<ChildStdout>>,
    sent: u32,
}

impl World {
    pub fn mcp(&self, flags: &str) -> Mcp {
        let mut command = self.command(&format!("exec kb-mcp {flags}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut mcp = Mcp { server, answers, sent: 0 };
        let client = json!({"name": "test", "version": "0"});
        mcp.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        mcp.tell(json!({"method": "notifications/initialized"}));
        mcp
    }
}

impl Mcp {
    pub fn tell(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        self.tell(json!({"id": self.sent, "method": method, "params": params}));
        let mut answers = self
            .answers
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        answers.find(|answer| answer["id"] == self.sent).unwrap()["result"].take()
    }

    /// The tool's text, or that of its refusal.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}
