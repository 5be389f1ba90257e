//! A file that cannot be read is not taken for one that is missing.

use crate::harness::*;

#[test]
fn a_run_whose_plan_cannot_be_read_is_reported_and_keeps_its_check() {
    let harms = [
        ("rm plan.json; mkdir plan.json", "Is a directory"),
        ("echo '{\"version\": 3}' >plan.json", "missing field"),
        ("echo '{\"version\": 99}' >plan.json", "upgrade kb"),
    ];
    for (harm, cause) in harms {
        let w = World::new("");
        w.sh("kb add --verify 'touch checked' -- sh -c 'kb complete; touch ready; gate'");
        let (_, supervisor) = w.launch(1);
        w.await_file("ready");
        w.kill(supervisor);
        w.sh(&format!("cd board/runs/1; cp plan.json $W/saved; {harm}"));

        let other = w.add_script("true");
        let lines = w.tick();
        assert_eq!(column(&lines, "kind"), json!(["error", "spawned"]), "{harm}");
        assert_has(lines[0]["error"].clone(), "runs/1/plan.json");
        assert_has(lines[0]["error"].clone(), cause);
        assert_eq!(w.await_end(other)["outcome"], "completed");

        w.sh("rm -r board/runs/1/plan.json; mv saved board/runs/1/plan.json; touch go");
        w.drain();
        assert_eq!(w.outcomes(1), ["completed"], "{harm}");
        assert!(w.path("checked").exists(), "{harm}");
    }
}

#[test]
fn a_clone_whose_record_cannot_be_read_is_neither_replaced_nor_deleted() {
    let w = World::with_clone("failure_limit = 1", "echo precious >>new; exit 1");
    w.add_for_profile();
    w.drain();
    w.sh("echo '[]' >board/worktrees/1.json; kb unblock 1");
    w.drain();
    assert_has(w.show(1)["reason"].clone(), "cannot read");
    let kept = w.lines("kb cancel 1 >&2; kb gc --older-than 0");
    assert_has(kept[0]["reason"].clone(), "worktrees/1.json");
    assert_eq!(w.read("board/worktrees/1/new"), "precious\n");
}

#[test]
fn a_verdict_that_meets_a_refused_login_still_counts() {
    let Some(cluster) = Cluster::start() else { return };
    let w = cluster.host("");
    let task = w.add_script("touch ready; gate; kb block --reason why; echo $? >code; gate again");
    w.launch(task);
    w.await_file("ready");
    let admit = |method: &str| {
        cluster
            .world
            .write("data/pg_hba.conf", format!("local all all trust\nhost all all all {method}\n"));
        cluster.sql("SELECT pg_reload_conf()");
    };
    admit("reject");
    wait_until("logins to fail", || w.attempt("kb list").code == 2);
    w.open_gate("go");
    wait_until("the verdict", || w.read("code") == "2\n");
    admit("trust");
    wait_until("logins to work", || w.attempt("kb list").code == 0);
    w.open_gate("again");
    assert_eq!(w.await_end(task)["outcome"], "blocked");
}
