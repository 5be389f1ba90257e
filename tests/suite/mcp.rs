//! `kb-mcp` over its pipes. `tests/agents` has more, through the official client.

use crate::harness::*;

#[test]
fn inside_a_run_the_server_acts_as_that_run() {
    let w = World::new("");
    let lease =
        w.lines("kb add mine >&2; kb add other >&2; kb-claim --manual 1")[0]["lease"].clone();
    let mut mcp = w.mcp(&format!("--lease {lease}"));
    mcp.call("heartbeat", json!({"note": "halfway"})).unwrap();
    assert_has(mcp.call("complete", json!({"task": 2})).unwrap_err(), "this lease is for task 1");
    mcp.call("complete", json!({"summary": "finished"})).unwrap();
    assert_has(mcp.call("heartbeat", json!({})).unwrap_err(), "stop working");
    assert_eq!(
        json!([w.last_run(1)["note"], w.show(1)["result"], w.status(2)]),
        json!(["halfway", "finished", "ready"])
    );
}

#[test]
fn an_endless_message_or_a_client_that_reads_no_answer_is_refused() {
    let w = World::new("");
    w.attempt("kb-mcp </dev/zero").fails(2, "a message is limited to 8 MiB");
    let client = json!({"name": "test", "version": "0"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    let flood = r#"seq 1000000 | sed 's/.*/{"jsonrpc":"2.0","id":&,"method":"ping"}/'"#;
    w.attempt(&format!("mkfifo unread; kb-mcp < <(echo '{hello}'; {flood}) 1<>unread"))
        .fails(2, "without reading an answer");
}
