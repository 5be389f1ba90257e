//! `kb revert`.

use super::*;

const TWO_COMMITS: &str =
    "echo a >a; git add a; git commit -qm a; git rm -q file; git commit -qm gone";

#[test]
fn it_takes_back_the_whole_change_and_nothing_else_with_no_worker_and_no_review() {
    for method in ["squash", "merge", "rebase"] {
        let w = landing(&format!("land_method = '{method}'\nreview = true"));
        w.does("1", TWO_COMMITS);
        w.in_queue(2);
        w.sh("kb run --until-idle; kb revert 1; kb revert 1; kb run --until-idle");
        assert_eq!(w.git("ls-tree --name-only main"), ".gitignore\nfile\ntask-2", "{method}");
        assert_eq!(w.git("log -1 --format=%s main"), "Revert \"Change 1\"", "{method}");
        assert_eq!((w.landed(), w.checks().len()), (vec![1, 2, 3], 2));
        assert_eq!(column(w.show(3)["runs"].as_array().unwrap(), "kind"), json!(["check"]));
    }
}

#[test]
fn it_works_on_the_tip_of_a_remote_and_after_gc() {
    let w = landing_on_remote("");
    w.add_tasks(1);
    w.sh("kb run --until-idle; kb gc --landed; git -C repo gc -q --prune=now; kb revert 1; kb run --until-idle");
    assert_eq!(w.sh("git -C origin.git ls-tree --name-only main"), ".gitignore\nfile\n");
}

#[test]
fn a_reverse_that_fails_the_check_or_conflicts_goes_to_a_worker_and_a_review() {
    for later in ["echo lib >app.needs", "echo more >lib"] {
        let w = landing("review = true");
        w.does("1", "echo code >lib");
        w.does("2", "rm -f lib app.needs");
        w.in_queue(1);
        w.sh(&format!("kb run --until-idle; cd repo; {later}; git add .; git commit -qm later"));
        w.sh("kb revert 1; kb run --until-idle");
        assert_eq!((w.landed(), w.status(2)), (vec![1], "review".into()), "{later}");
    }
}

#[test]
fn a_task_with_its_own_command_is_not_run_again() {
    let w = landing("");
    w.sh("kb add --workspace clone:repo --land main -- sh -c 'echo run >>$W/ran; echo task >file'; kb run --until-idle");
    w.sh("cd repo; echo mine >file; git commit -qam mine; kb revert 1; kb run --until-idle");
    assert_eq!((w.status(2), w.read("ran")), ("blocked".into(), "run\n".into()));
    assert_has(w.show(2)["reason"].clone(), "kb take");
}

#[test]
fn only_what_is_on_the_target_can_be_reverted() {
    let w = landing("");
    w.in_review(1);
    w.attempt("kb revert 1").fails(2, "has not landed");
    w.sh("kb accept 1; kb run --until-idle; git -C repo reset -q --hard HEAD~");
    w.attempt("kb revert 1").fails(2, ", the commit of task 1");
}

#[test]
fn it_leaves_what_an_earlier_task_had_done_too() {
    let w = landing("land_method = 'rebase'");
    for id in ["1", "2"] {
        w.does(id, "echo same >file; touch task-$KB_TASK");
    }
    w.in_queue(2);
    w.sh("kb run --until-idle; kb revert 2; kb run --until-idle");
    assert_eq!(w.git("show --format= --name-status main"), "D\ttask-2");
}

#[test]
fn one_that_was_cancelled_or_reverted_can_be_asked_for_again() {
    let w = landing("");
    w.add_tasks(1);
    w.sh("kb run --until-idle; kb revert 1; kb cancel 2");
    w.sh("for id in 1 3 1; do kb revert $id; kb run --until-idle; done");
    assert_eq!(w.landed(), [1, 3, 4, 5]);
    assert!(!w.path("repo/task-1").exists());
}
