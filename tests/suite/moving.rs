//! A board that is moved or copied while it is in use.

use crate::harness::*;

#[test]
fn a_run_whose_board_is_moved_ends_there_and_is_not_run_again() {
    let keys = "verify = ['test', '-e', 'new']";
    for w in World::with_either(keys, "echo $KB_RUN >>$W/ran; gate; echo work >new") {
        w.add_for_profile();
        w.tick();
        w.await_file("ran");
        w.sh("mv board moved; touch go; export KB_BOARD=$W/moved; kb run --until-idle; kb wait");
        let task = &w.lines("kb show 1 --board ./moved")[0];
        assert_eq!((w.read("ran"), w.path("board").exists()), ("1\n".into(), false));
        assert_eq!(w.git(&format!("show {}:new", task["work"]["commit"])), "work");
    }
}

#[test]
fn a_copy_of_a_board_is_noticed_and_leaves_the_originals_worktrees_alone() {
    let w = World::with_repo(
        "failure_limit = 1",
        "echo $KB_BOARD >>new; git add new; git commit -qm step; exit 1",
    );
    w.add_for_profile();
    w.drain();
    let state =
        || w.sh("git -C board/worktrees/1 rev-parse HEAD; git -C board/worktrees/1 status --short");
    let before = state();
    w.sh("cp -a board copy; export KB_BOARD=$W/copy; kb unblock 1; kb run --until-idle");
    assert_has(w.lines("kb show 1 --board ./copy")[0]["reason"].clone(), "this board is a copy");
    assert!(
        w.attempt("kb doctor --board ./copy").lines().iter().any(|line| line["check"] == "copy")
    );
    assert_eq!(state(), before);
    assert!(!w.attempt("kb doctor").out.contains("copy"));
}
