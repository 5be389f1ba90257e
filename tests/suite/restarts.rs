//! Reboots, shutdowns, upgrades, and clocks and names that change.

use crate::harness::*;

const SLOW_THEN_QUICK: &str =
    "[ $KB_ATTEMPT = 2 ] && exit; echo before; touch ready; exec sleep 300";

#[test]
fn after_a_reboot_the_first_tick_salvages_and_requeues_with_no_failure() {
    // A power cut may also leave the run's own records empty.
    for harm in [
        r#"sed -i 's/"boot":"......../"boot":"00000000/' ledger.json"#,
        ": >ledger.json; : >plan.json; rm -r ../../live",
    ] {
        let w = World::new("failure_limit = 1");
        let task = w.add_script(SLOW_THEN_QUICK);
        w.launch(task);
        w.await_file("ready");
        w.await_output(1, "before\n");
        w.kill_all();
        w.sh(&format!("cd board/runs/1; {harm}"));
        assert_eq!(column(&w.tick(), "kind"), json!(["reaped", "spawned"]));
        w.await_end(task);
        assert_eq!(w.outcomes(task), ["reclaimed:host_restarted", "completed"]);
        assert_eq!(w.show(task)["runs"][0]["salvage"]["stdout_tail"], "before\n");
    }
}

#[test]
fn a_shutdown_counts_no_failure_whichever_process_hears_of_it_first() {
    for worker_first in [false, true] {
        let w = World::new("failure_limit = 1");
        let task = w.add_script(SLOW_THEN_QUICK);
        let (worker, supervisor) = w.launch(task);
        w.await_file("ready");
        assert!(!worker_first || w.signal(worker, SIGTERM));
        assert!(w.signal(supervisor, SIGTERM));
        assert_eq!(w.await_end(task)["salvage"]["stdout_tail"], "before\n");
        assert_eq!(
            (w.outcomes(task), w.status(task)),
            (vec!["reclaimed:shutdown".into()], "ready".into())
        );
    }
}

#[test]
fn a_clock_step_or_a_sleep_takes_no_task_from_anyone() {
    // A server's clock is the one that a shared board goes by.
    let w = World::local("");
    let task = w.add_script("gate");
    w.launch(task);
    w.sh("kb add by-hand; kb-claim --manual 2; kb add -- true; kb-claim");
    // To the board, a wall clock that jumps a day ahead is every stored time falling a day behind.
    w.sql("UPDATE runs SET expires_at = expires_at - 86400000, claimed_at = claimed_at - 86400000")
        .unwrap();
    assert_eq!(w.sh("tick"), "");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["running", "running", "running"]));
}

#[test]
fn a_host_that_loses_even_its_id_still_knows_its_workers() {
    let w = World::new("ttl = '100ms'");
    let task = w.add_script("gate; kb complete");
    w.kill(w.launch(task).1);
    w.sh("rm board/host");
    wait_until("an extension", || column(&w.lines("kb-reclaim"), "kind") == json!(["extended"]));
    w.open_gate("go");
    w.drain();
    assert_eq!(w.outcomes(task), ["completed"]);
}

#[test]
fn a_tick_under_another_host_name_and_pid_namespace_leaves_a_live_orphan_alone() {
    let w = World::new("ttl = '100ms'");
    let container = "unshare --map-root-user --uts --pid --fork --mount-proc";
    if w.attempt(&format!("{container} true")).code != 0 {
        return left_out_for_want_of("user namespaces");
    }
    let task = w.add_script("gate; kb complete");
    w.kill(w.launch(task).1);
    let tick = format!("{container} sh -c 'hostname elsewhere; tick'");
    wait_until("an extension", || column(&w.lines(&tick), "kind") == json!(["extended"]));
    w.open_gate("go");
    w.drain();
    assert_eq!(w.outcomes(task), ["completed"]);
}

#[test]
fn replacing_the_binaries_harms_no_worker_and_no_loop() {
    let mut w = World::new("");
    let install = format!(
        "mkdir -p bin; for tool in '{}'/kb*; do case $tool in *.*) ;; *) install \"$tool\" bin/.new; mv bin/.new bin/${{tool##*/}};; esac; done",
        w.tools.display()
    );
    w.sh(&install);
    w.tools = w.path("bin");
    let first = w.add_script("touch started; gate; kb-heartbeat --note upgraded");
    let _run = w.start("kb run");
    w.await_file("started");
    w.sh(&install);
    let second = w.add_script("touch go");
    w.sh("kb wait");
    assert_eq!([w.outcomes(first), w.outcomes(second)], [["completed"]; 2]);
    assert_eq!(w.last_run(first)["note"], "upgraded");
}

#[test]
fn a_supervisor_that_is_too_old_for_the_board_leaves_the_ending_to_the_next_reap() {
    // On a shared board, one that cannot renew for that long must stop its worker.
    let w = World::new(if shared_server().is_some() { "" } else { "ttl = '50ms'" });
    let task = w.add_script("gate; echo made it");
    let (_, supervisor) = w.launch(task);
    let format = w.format();
    w.set_format(format + 1);
    w.open_gate("go");
    wait_until("the supervisor to leave", || !is_alive(supervisor));
    w.set_format(format);
    assert_eq!(column(&w.tick(), "outcome"), json!(["completed"]));
    assert_eq!(w.show(task)["result"], "made it");
}
