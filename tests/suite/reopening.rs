//! `kb reopen`.

use crate::harness::*;

#[test]
fn a_reopened_task_carries_on_from_its_work_and_its_children_wait_again() {
    let script =
        "cat log-1 || true; echo $KB_ATTEMPT >>log-$KB_TASK; git add .; git commit -qm log";
    let w = World::with_clone("", script);
    w.sh("kb add a --assignee p; kb add started --assignee p --parent 1; kb run --until-idle
          kb gc --older-than 0; kb add waiting --assignee p --parent 1; kb archive 1");
    let reopened = &w.lines("kb reopen 1 --reason 'It breaks on empty input'")[0];
    assert_eq!(json!([reopened["status"], reopened["started_children"]]), json!(["ready", [2]]));
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["ready", "done", "todo"]));
    w.drain();
    assert_has(w.read("board/runs/3/brief.md"), "Reopened: It breaks on empty input");
    assert_eq!(w.show(3)["result"], "1\n2");

    w.sh("kb reopen 2; kb run --until-idle");
    assert_eq!(
        json!([w.show(2)["result"], w.show(2)["work"]["files"]]),
        json!(["1\n2", ["log-2"]])
    );
}

#[test]
fn only_a_person_reopens_and_only_a_finished_task() {
    let w = World::with_profile("", "kb reopen 1 2>&1 || true");
    w.sh("kb add a; kb add b --parent 1; kb add c --assignee p; kb cancel 1; kb run --until-idle");
    assert_has(w.show(3)["result"].clone(), "a run cannot reopen");
    w.attempt("kb reopen 1 2").fails(2, "only a done or cancelled task");
    assert_eq!(w.status(1), "cancelled");
    w.sh("kb reopen 1; kb complete 1; kb-promote");
    assert_eq!(w.status(2), "ready");
}
