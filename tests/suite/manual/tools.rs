//! The reference of the tools.

use super::*;

#[test]
fn one_tick_starts_a_ready_task() {
    let [tick] = blocks("docs/tools.md", "The tick");
    let w = World::new("");
    w.add_script("echo ran");
    assert_eq!(column(&w.lines(&tick), "kind"), json!(["spawned"]));
    assert_eq!(w.await_end(1)["summary"], "ran");
}

#[test]
fn bob_does_a_task_by_hand() {
    let [by_hand] = blocks("docs/tools.md", "Working by hand");
    let w = World::new("");
    if !has_jq(&w) {
        return;
    }
    w.sh("kb add hers --assignee alice; kb add his --assignee bob");
    w.sh(&by_hand);
    assert_eq!([w.status(1), w.status(2)], ["ready", "done"]);
    let run = w.last_run(2);
    assert_eq!(
        json!([run["kind"], run["note"], run["summary"]]),
        json!(["manual", "halfway", "done"])
    );
}

#[test]
fn a_pipe_retries_the_blocked_tasks() {
    let [pipe] = blocks("docs/tools.md", "Tools");
    let w = World::new("");
    w.sh(&format!("kb add a; kb add b; kb block 1 --reason why; kb cancel 2; {pipe}"));
    assert_eq!([w.status(1), w.status(2)], ["ready", "cancelled"]);
}
