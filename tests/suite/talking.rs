//! Comments that reach a worker while it runs.

use crate::harness::*;

fn running(keys: &str, script: &str) -> World {
    let w = World::with_profile(keys, script);
    w.sh("kb add t --assignee p; kb comment 1 'from before the run'");
    w.launch(1);
    w
}

#[test]
fn a_worker_finds_each_new_comment_in_its_inbox_once() {
    let w = running("", "kb comment $KB_TASK mine; gate; kb inbox >$W/first; kb inbox >$W/second");
    let sent = w.lines("kb comment 1 'use tabs'; kb comment 1 'no, spaces' --author sam");
    assert_eq!(column(&sent, "delivery"), json!(["heartbeat", "heartbeat"]));
    w.open_gate("go");
    w.await_end(1);
    assert_eq!(column(&w.lines("cat first"), "body"), json!(["use tabs", "no, spaces"]));
    assert_eq!(w.read("second"), "");
    let task = w.show(1);
    assert!(task["comments"].as_array().unwrap().iter().all(|one| one["read_at"].is_string()));
    assert_eq!(task["caveats"], json!([]));
}

#[test]
fn a_heartbeat_prints_a_comment_on_stderr_with_its_escapes_made_harmless() {
    let w = running("", "gate; kb-heartbeat >$W/out 2>$W/first; kb-heartbeat 2>$W/second");
    w.sh(r"kb comment 1 $'use \e[2Jtabs' --author sam");
    w.open_gate("go");
    w.await_end(1);
    assert_has(w.read("first"), "A comment from sam");
    assert!(w.read("first").contains("tabs") && !w.read("first").contains(['\x1b']));
    assert!(!w.read("first").contains("from before"));
    assert_eq!([w.read("out"), w.read("second")], ["", ""]);
}

#[test]
fn a_task_that_ends_with_a_comment_unread_says_so() {
    for (case, keys, script) in [
        ("it never looks", "", "touch $W/up; gate"),
        ("only its check beats", "verify = ['kb-heartbeat']", "touch $W/up; gate"),
        ("it has given its verdict", "", "kb complete; touch $W/up; gate; kb-heartbeat"),
    ] {
        let w = running(keys, script);
        w.await_file("up");
        w.sh("kb comment 1 'too late'; touch go");
        w.await_end(1);
        let task = w.show(1);
        assert_eq!(task["caveats"], json!(["its worker ended with 1 comment unread"]), "{case}");
        assert_eq!(w.lines("kb report")[0]["done"][0]["caveats"], task["caveats"], "{case}");
        assert!(task["comments"][1]["read_at"].is_null(), "{case}");
    }
}

#[test]
fn an_interrupt_resumes_the_conversation_with_the_comment_as_no_failure() {
    let w = World::with_agent("claude", "failure_limit = 1");
    w.cue(1, recorded("claude-killed").then("touch $W/up; gate"));
    w.launch(1);
    w.await_file("up");
    assert_eq!(w.lines("kb comment 1 first")[0]["delivery"], "after_tool_call");
    assert_eq!(w.lines("kb comment 1 'stop, use tabs' --interrupt")[0]["delivery"], "interrupt");
    w.await_end(1);
    assert_eq!(w.play(2, recorded("claude-completed"))["resumed"], true);
    assert_eq!(w.outcomes(1), ["reclaimed:released", "completed"]);
    let told = w.read("plays/2/stdin");
    assert_has(told.split("# Task 1").next().unwrap(), "stop, use tabs");
    assert_eq!(w.show(1)["caveats"], json!([]));
}

#[test]
fn the_hook_speaks_only_when_there_is_news_and_never_to_a_sub_agent() {
    let w = World::new("");
    let lease = w.lines("kb add t >&2; kb-claim --manual 1")[0]["lease"].clone();
    let hook = |call: Value| {
        w.feed(&format!("kb inbox --hook --lease {lease}"), call.to_string()).ok().lines()
    };
    let call = json!({"hook_event_name": "PostToolUse"});
    assert!(hook(call.clone()).is_empty());
    w.sh("kb comment 1 'use tabs'");
    assert!(hook(json!({"agent_id": "a"})).is_empty());
    let answer = &hook(call.clone())[0]["hookSpecificOutput"];
    assert_eq!(answer["hookEventName"], "PostToolUse");
    assert_has(answer["additionalContext"].clone(), "use tabs");
    assert!(hook(call).is_empty());

    let mut mcp = w.mcp(&format!("--lease {lease}"));
    for tool in ["heartbeat", "inbox"] {
        w.sh(&format!("kb comment 1 'for {tool}'"));
        assert_has(mcp.call(tool, json!({})).unwrap(), &format!("for {tool}"));
    }
    w.attempt("kb comment 1 stop --interrupt").fails(2, "is held by hand");
    w.attempt("kb inbox").fails(2, "only a run has an inbox");
    assert_eq!(w.show(1)["comments"].as_array().unwrap().len(), 3);
}
