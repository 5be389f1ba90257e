//! `kb land`, and what it and `land` refuse.

use super::*;

fn with_no_target() -> World {
    World::with_clone("", "exec land-worker")
}

#[test]
fn kb_land_takes_done_and_reviewed_tasks_to_the_branch_they_were_built_on() {
    let w = with_no_target();
    w.git("branch next");
    w.add_tasks(3);
    w.sh("kb edit 2 --review; kb run --until-idle");
    assert_has(w.attempt("kb land 1 2").ok().err, "tasks 1, 2 will land with no check");
    w.sh(
        "kb land 3 --onto next --method merge; kb run --until-idle; kb land 1; kb run --until-idle",
    );
    assert_eq!(w.landed(), [1, 2]);
    assert_eq!(w.git("log --merges --format=%s next"), "Change 3");
    assert_has(w.sh("kb report --format text"), "landed on main, with no check");
}

#[test]
fn long_names_do_not_push_a_missing_check_out_of_the_report() {
    let w = with_no_target();
    w.add_tasks(1);
    w.sh(&format!("kb edit 1 --branch {}; kb run --until-idle", "long".repeat(25)));
    w.sh("kb land 1; kb run --until-idle");
    assert_has(w.sh("kb report --format text | tr -s ' \\n' ' '"), "landed on main, with no check");
}

#[test]
fn bad_input_is_refused_with_its_cause_and_queues_nothing() {
    let w = with_no_target();
    w.does("2", "true");
    w.add_tasks(3);
    w.sh("kb edit 3 --branch three; kb add -- true; kb run --until-idle; kb add later --assignee nobody");
    let own = w.show(1)["branch"].as_str().unwrap().to_owned();
    w.sh(&format!("kb land 3 --onto {own}"));
    let before = w.sh("kb list");
    for (command, cause) in [
        ("kb land 1 --onto gone", "there is no branch gone"),
        ("kb land 1 --onto gone --dry-run", "there is no branch gone"),
        ("kb land 1 --onto 'a b'", "a b"),
        ("kb land 1 --method pr", "there is no remote origin"),
        ("kb land 1 --method fold", "squash"),
        ("kb land 1 2", "task 2 has no work to land: it changed nothing"),
        ("kb land 4", "task 4 has no work to land"),
        ("kb land 5", "task 5 is ready"),
        ("kb land 9", "9"),
        (&format!("kb land 1 --onto {own}"), "is a cycle"),
        ("kb land 1 --onto three", "is a cycle"),
        ("kb add x --assignee p --land gone", "there is no branch gone"),
        ("kb add x --assignee p --land main --branch main", "a cycle"),
        ("kb add --land main -- true", "`land` needs work in git"),
        ("kb edit 3 --land gone", "there is no branch gone"),
    ] {
        w.attempt(command).fails(2, cause);
    }
    assert_eq!(w.sh("kb list"), before);
}

#[test]
fn a_target_that_has_gone_is_waited_for() {
    let w = landing("");
    w.in_queue(1);
    w.sh("git -C repo branch -m main trunk; kb run --until-idle");
    assert_has(w.show(1)["reason"].clone(), "there is no branch main");
    w.sh("kb land 1 --onto trunk; kb run --until-idle");
    assert_eq!(w.read("repo/task-1"), "1\n");
}

#[test]
fn a_child_waits_for_a_parent_that_is_done_and_not_landed() {
    let w = landing("");
    w.add_tasks(2);
    w.sh("kb link 1 2; kb edit 1 --land none; kb run --until-idle");
    assert_eq!(w.landed(), [0; 0]);
    assert_has(w.show(2)["reason"].clone(), "`kb land 1` first");
    w.sh("kb land 1; kb run --until-idle");
    assert_eq!(w.landed(), [1, 2]);
}

#[test]
fn a_worker_cannot_land_or_choose_its_own_target() {
    let w = with_no_target();
    w.does("2", "touch new; kb land 1 2>$W/land || :; kb edit --land main 2>$W/edit || :");
    w.add_tasks(2);
    w.sh("kb link 1 2; kb run --until-idle");
    assert_has(w.read("land"), "a run cannot land a task");
    assert_has(w.read("edit"), "a run cannot change");
    assert_eq!(w.landed(), [0; 0]);
}
