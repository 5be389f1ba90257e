//! A batch that has SQLite's one write lock for long. Here it is stopped half way in.

use crate::harness::*;

/// A manual claim on task 1, and the pid of the `kb add`.
fn stopped_in_a_batch(claim_flags: &str) -> (World, Value, i32) {
    let w = World::local("");
    let lease =
        w.lines(&format!("kb add t | kb-claim --manual {claim_flags} -"))[0]["lease"].take();
    w.write("tasks", "{\"title\": \"t\"}\n".repeat(20_000));
    let adder = w.start("exec kb add --file tasks").id() as i32;
    w.await_file("board/board.busy");
    w.stop(adder);
    (w, lease, adder)
}

#[test]
fn heartbeats_are_answered_at_once_and_are_on_the_board_in_order_when_the_batch_is() {
    let (w, lease, adder) = stopped_in_a_batch("");
    w.sh(&format!("kb-heartbeat --lease {lease} --note one --checkpoint 1"));
    w.sh(&format!("kb-heartbeat --lease {lease} --note two"));
    w.attempt(&format!("kb-heartbeat --lease 1-{}", "0".repeat(32))).fails(3, "lease");
    assert_eq!(w.sh("kb list | wc -l"), "1\n");

    w.signal(adder, SIGCONT);
    wait_until("the batch", || !is_alive(adder));
    let notes: Vec<_> =
        w.events("heartbeat").iter().map(|event| event["payload"]["note"].clone()).collect();
    assert_eq!(notes, ["one", "two"]);
    assert_eq!(w.last_run(1)["checkpoint"], 1);
    assert_eq!(w.sh("kb list | wc -l; ls board/unsent"), "20001\n");
}

#[test]
fn a_batch_that_is_killed_adds_nothing_and_loses_no_heartbeat() {
    let (w, lease, adder) = stopped_in_a_batch("");
    w.sh(&format!("kb-heartbeat --lease {lease} --note kept"));
    w.kill(adder);
    w.sh(&format!("kb block 1 --lease {lease} --reason r"));
    assert_eq!(w.last_run(1)["note"], "kept");
    assert_eq!(w.sh("kb list | wc -l"), "1\n");
}

#[test]
fn a_lease_that_was_renewed_beside_a_batch_is_not_taken_back() {
    let (w, lease, adder) = stopped_in_a_batch("--ttl 3s");
    wait_until("the lease's first end", || !w.lines("kb-reclaim --dry-run").is_empty());
    w.sh(&format!("kb-heartbeat --lease {lease}"));
    w.kill(adder);
    assert_eq!(w.sh("kb-reclaim"), "");
    assert_eq!(w.status(1), "running");
}

#[test]
fn a_verdict_waits_for_as_long_as_the_batch_goes_on() {
    let (w, lease, adder) = stopped_in_a_batch("");
    let mut verdict = w.start(&format!("touch begun; exec kb complete 1 --lease {lease}"));
    w.await_file("begun");
    let began = std::time::Instant::now();
    wait_until("a command's usual patience to pass", || began.elapsed().as_secs() > 11);
    w.signal(adder, SIGCONT);
    assert!(verdict.wait().unwrap().success());
    assert_eq!(w.status(1), "done");
}
