//! A board that is moved while it is in use.

use crate::harness::*;

#[test]
fn a_run_whose_board_is_moved_ends_there_and_is_not_run_again() {
    let keys = "verify = ['test', '-e', 'new']";
    let w = World::with_clone(keys, "echo $KB_RUN >>$W/ran; gate; echo work >new");
    w.add_for_profile();
    w.tick();
    w.await_file("ran");
    w.sh("mv board moved; touch go; export KB_BOARD=$W/moved; kb run --until-idle; kb wait");
    let task = &w.lines("kb show 1 --board ./moved")[0];
    assert_eq!((w.read("ran"), w.path("board").exists()), ("1\n".into(), false));
    assert_eq!(w.git(&format!("show {}:new", task["work"]["commit"])), "work");
}
