//! A run that times out before it does anything says where it was stuck.

use crate::harness::*;

fn text(path: &Value) -> String {
    std::fs::read_to_string(path.as_str().unwrap()).unwrap()
}

#[test]
fn a_silent_command_gets_a_diagnostic_with_its_tree_and_no_secret() {
    let w = World::with_scripts("", "env = { KEY = 'hunter2' }");
    let goal = r#"exec 7>held; sh -c 'sleep 99; :' "$KEY"; :"#;
    let results = w.delegate(json!({"timeout": "2s", "toolsets": ["web"], "tasks": [{"goal": goal}, {"goal": "echo busy; gate"}, {"goal": "kb-heartbeat; gate"}]}));
    let diagnostic = text(&results[0]["diagnostic"]);
    for part in [
        "timed out (max_runtime)",
        "\nprompt: ",
        "toolsets: web",
        "last activity: its start",
        " sleep: state S, wait channel ",
        "\n          fd 7: ",
        "/held\n",
    ] {
        assert_has(&*diagnostic, part);
    }
    assert!(!diagnostic.contains("hunter2"));
    assert_eq!(json!([results[1]["diagnostic"], results[2]["diagnostic"]]), json!([null, null]));
}

#[test]
fn an_agent_that_prints_but_never_hears_from_its_model_gets_one_too() {
    let w = World::with_agent("claude", "stall_after = '1s'");
    let mut play = recorded("claude-completed").then("gate");
    play.stdout.truncate(play.stdout.find('\n').unwrap() + 1);
    assert_has(text(&w.play(1, play)["diagnostic"]), "last activity: output");
    assert_eq!(w.play(2, recorded("claude-killed").then("gate"))["diagnostic"], Value::Null);
}
