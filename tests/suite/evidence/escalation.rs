//! A stronger profile gets a task in place of its being blocked.

use super::*;

fn with_stronger(script: &str) -> World {
    let strong = json!(["sh", "-c", format!("cp $KB_BRIEF $W/strong-brief; {script}")]);
    project(&format!(
        "escalate = 'strong'\n[profile.strong]\ncommand = {strong}\nfailure_limit = 1\nescalate = 'p'"
    ))
}

fn profiles(w: &World, task: i64) -> Value {
    column(w.show(task)["runs"].as_array().unwrap(), "profile")
}

#[test]
fn it_gets_the_workspace_and_the_salvage_and_meets_the_first_profiles_gate() {
    let w = with_stronger(&format!("{FIX}; {TEST}"));
    w.task("echo draft >half; echo out of my depth; exit 1");
    w.task("touch easy");
    w.drain();
    assert_eq!([profiles(&w, 1), profiles(&w, 2)], [json!(["p", "p", "strong"]), json!(["p"])]);
    assert_has(w.read("strong-brief"), "out of my depth");
    assert_eq!(
        (w.proof(1), w.git("show main:half"), w.events("escalated").len()),
        (json!("proved"), "draft".into(), 1)
    );
    let report = w.sh("kb report --format text");
    assert_has(report.clone(), "Profile p: 1 of 2 landed");
    assert_has(report, "Profile strong: 1 of 1 landed");
}

#[test]
fn it_happens_once_and_a_task_that_asks_a_question_is_not_escalated() {
    let w = with_stronger("exit 1");
    w.task("exit 1");
    w.task("kb block --reason 'which one?'");
    w.drain();
    assert_eq!([profiles(&w, 1), profiles(&w, 2)], [json!(["p", "p", "strong"]), json!(["p"])]);
    assert_eq!([w.status(1), w.status(2)], ["blocked", "blocked"]);
}

#[test]
fn a_paused_stronger_profile_holds_back_only_the_tasks_that_it_has() {
    let w = with_stronger("touch new");
    w.sh("kb pause strong");
    w.task("exit 1");
    w.drain();
    w.task("touch easy");
    w.drain();
    assert_eq!([w.status(1), w.status(2)], ["ready", "done"]);
    w.sh("kb resume strong; kb run --until-idle");
    assert_eq!(w.status(1), "done");
}

#[test]
fn a_broken_setup_does_not_use_it_up() {
    let w = project("setup = ['false']\nescalate = 'strong'\n[profile.strong]\ncommand = ['true']");
    w.task("touch new");
    w.drain();
    assert_eq!((w.status(1), profiles(&w, 1)), ("blocked".into(), json!(["p", "p"])));
}
