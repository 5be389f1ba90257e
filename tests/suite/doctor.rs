//! `kb doctor`.

use crate::harness::*;

fn checks(w: &World) -> Value {
    column(&w.attempt("kb doctor").fails(1, "").lines(), "check")
}

#[test]
fn each_finding_comes_with_a_fix_that_works() {
    let w = World::new("[profile.p]\ncommand = ['true']");
    w.sh("kb doctor; kb add -- true");
    assert_eq!(checks(&w), json!(["no_tick"]));
    w.drain();
    w.sh("kb add nobodys; kb add a; kb add b; kb add c --assignee p --parent 3 --parent 4; kb block 3 --reason r; kb cancel 4; kb pause p");
    assert_eq!(checks(&w), json!(["paused", "unclaimable", "stranded", "stranded"]));
    for finding in w.attempt("kb doctor").lines() {
        w.sh(&finding["fix"].as_str().unwrap().replace("NAME", "p"));
    }
    w.sh("kb edit 3 --assignee p; kb run --until-idle; kb doctor; kb add -- true; kb doctor");
    w.sql("UPDATE tasks SET updated_at = 0").unwrap();
    w.sql("UPDATE runs SET ended_at = 0").unwrap();
    assert_eq!(checks(&w), json!(["no_tick"]));
}

#[test]
fn it_finds_what_is_wrong_with_the_config_and_the_file() {
    let w = World::local(
        "[profile.p]\nagent = 'claude'\nprogram = 'absent'\n[notify.n]\nkind = 'exec'\ncommand = ['true']",
    );
    assert_eq!(checks(&w), json!(["command", "sink"]));
    w.configure("max_runing = 1");
    assert_eq!(checks(&w), json!(["config"]));
    w.configure("");
    w.database()
        .execute_batch("PRAGMA foreign_keys = off; INSERT INTO parents VALUES (8, 9)")
        .unwrap();
    assert_eq!(checks(&w), json!(["integrity"]));
}

#[test]
fn it_finds_a_disk_that_is_nearly_full() {
    let w = World::empty_local();
    if w.attempt("mkdir board; unshare --map-root-user --mount true").code != 0 {
        return left_out_for_want_of("user namespaces");
    }
    let ran = w.attempt("unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=2m none board && kb init >&2 && kb doctor'");
    assert_eq!(column(&ran.fails(1, "").lines(), "check"), json!(["low_disk"]));
}
