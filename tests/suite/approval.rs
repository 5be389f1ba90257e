//! `kb-approve`. What counts as dangerous is tested in its own crate.

use crate::harness::*;

#[test]
fn it_runs_nothing_and_logs_each_decision_on_a_dangerous_command() {
    let w = World::new("");
    w.sh("mkdir kept; kb-approve -- touch made; kb-approve -- echo 'rm -rf'");
    let denied = w.attempt("kb-approve -- sh -c 'a && rm -r -f kept'");
    assert_eq!(
        (denied.code, &denied.lines()[0]["reason"]),
        (1, &json!("a recursive forced delete"))
    );
    w.configure("auto_approve = true\ndeny = ['git push']");
    w.sh("kb-approve -- rm -rf kept");
    assert_eq!(
        [w.attempt("kb-approve -- git push").code, w.attempt("kb-approve -- sh -c '('").code],
        [1, 1]
    );
    assert!(w.path("kept").exists() && !w.path("made").exists());
    let events = w.lines("kb events");
    assert_eq!(
        column(&events, "kind"),
        json!(["approval_denied", "approval_granted", "approval_denied", "approval_denied"])
    );
    assert_eq!(events[1]["payload"]["command"], "rm -rf kept");
}

#[test]
fn a_run_keeps_the_rules_that_it_started_with() {
    let w = World::with_profile(
        "allow_dangerous = ['rm -rf build']",
        "gate; kb-approve -- rm -rf build && ! kb-approve -- rm -rf src",
    );
    let task = w.add_for_profile();
    w.launch(task);
    w.configure("broken");
    w.open_gate("go");
    assert_eq!(w.await_end(task)["outcome"], "completed");
    assert_eq!(
        json!([w.events("approval_granted")[0]["run"], w.events("approval_denied")[0]["run"]]),
        json!([1, 1])
    );
}

#[test]
fn children_can_be_given_their_own_auto_approve() {
    let w = World::with_scripts("[delegation]\nauto_approve = true", "");
    assert_eq!(w.attempt("kb-approve -- rm -rf x").code, 1);
    assert_eq!(w.delegate(json!({"goal": "kb-approve -- rm -rf x"}))[0]["status"], "completed");
}

#[test]
fn a_hook_answers_in_its_agents_format_and_fails_closed() {
    let w = World::empty();
    let hook = |agent: &str, input: &str| {
        w.feed(&format!("kb-approve --hook {agent}"), input).ok().lines().pop().unwrap_or_default()
    };
    let call = |command: &str| {
        json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string()
    };
    for (agent, field, word) in [
        ("claude", "/hookSpecificOutput/permissionDecision", "deny"),
        ("codex", "/hookSpecificOutput/permissionDecision", "deny"),
        ("gemini", "/decision", "deny"),
        ("opencode", "/decision", "deny"),
        ("hermes", "/decision", "block"),
    ] {
        assert_eq!(hook(agent, &call("ls")), Value::Null, "the agent's own checks still apply");
        assert_eq!(hook(agent, r#"{"tool_input": {"file_path": "x"}}"#), Value::Null);
        for input in [&*call("rm -rf x"), "{", "{}"] {
            assert_eq!(hook(agent, input).pointer(field).unwrap(), word);
        }
    }
    assert!(hook("hermes", &call(&"$( ".repeat(20_000)))["reason"].is_string());
}

#[test]
fn auto_approve_vouches_only_for_a_script_that_is_all_the_dangerous_command() {
    let w = World::new("auto_approve = true");
    let hook = |script: &str| {
        w.feed("kb-approve --hook claude", json!({"tool_input": {"command": script}}).to_string())
            .ok()
            .out
    };
    assert_has(hook("rm -rf build"), r#""permissionDecision":"allow""#);
    assert_eq!(hook("rm -rf build; ./anything"), "");
    assert_eq!(w.events("approval_granted").len(), 2);
}
