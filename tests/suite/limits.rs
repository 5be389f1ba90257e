//! The limits that a supervisor enforces, scaled down.

use crate::harness::*;

#[test]
fn lazy_renewal_gives_a_silent_worker_all_its_windows_however_often_ticks_come() {
    let w = World::new("ttl = '300ms'\nmax_extensions = 5\nfailure_limit = 1");
    let task = w.add_script("echo working; sleep 300");
    w.sh("kb run --until-idle --interval 20ms");
    let run = w.last_run(task);
    assert_eq!(
        json!([run["cause"], run["extensions"], run["salvage"]["stdout_tail"]]),
        json!(["max_extensions", 5, "working\n"])
    );
    let lasted: i64 = w.sql("SELECT ended_at - started_at FROM runs").unwrap();
    assert!(lasted >= 5 * 300, "{lasted} ms");
}

#[test]
fn a_silent_worker_is_stopped_and_one_that_prints_or_heartbeats_is_not() {
    let w = World::new("stall_after = '2s'");
    let printing = w.add_script("until [ -e go ]; do echo . >&2; sleep 0.1; done");
    let beating = w.add_script("until [ -e go ]; do kb-heartbeat; sleep 0.1; done");
    let silent = w.add_script("sleep 300");
    let _run = w.start("kb run");
    w.attempt(&format!("kb wait {silent}")).fails(1, "is blocked");
    w.sh(&format!("touch go; kb wait {printing} {beating}"));
    assert_eq!(w.outcomes(silent), ["timed_out:stalled"; 2]);
    assert_eq!([w.outcomes(printing), w.outcomes(beating)], [["completed"]; 2]);
}

#[test]
fn a_worker_that_hangs_after_its_verdict_is_stopped_and_the_verdict_stands() {
    let w = World::new("exit_grace = '200ms'");
    let (done, blocked) = (
        w.add_script("kb complete --summary ok; sleep 300"),
        w.add_script("kb block --reason why; sleep 300"),
    );
    w.drain();
    assert_eq!(
        [w.outcomes(done), w.outcomes(blocked)],
        [["completed:exit_grace"], ["blocked:exit_grace"]]
    );
    assert_eq!(w.leftovers(), []);
}

#[test]
fn a_flood_that_ignores_sigterm_is_stopped_with_its_tail_kept() {
    let w = World::new("max_output = '1MiB'\nkill_grace = '1h'\nfailure_limit = 1");
    // About 5 MB a second, for at most a minute.
    let flood = w.add_script("trap '' TERM; for n in $(seq 1 3000); do yes flood | head -c 120000; sleep 0.02; done; touch outlasted");
    let burst = w.add_script("head -c 2000000 /dev/zero");
    w.drain();
    assert_eq!([w.outcomes(flood), w.outcomes(burst)], [["timed_out:max_output"]; 2]);
    let tail = w.last_run(flood)["salvage"]["stdout_tail"].as_str().unwrap().to_owned();
    assert!(tail.len() == 256 * 1024 && w.read("board/runs/1/stdout.log").ends_with(&tail));
    assert!(!w.path("outlasted").exists());
}
