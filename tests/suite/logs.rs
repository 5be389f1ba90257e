//! A log has all that its step wrote.

use crate::harness::*;

const REDIRECTS: &str =
    "seq 200000 >&2; echo second >/dev/stderr; echo third | tee /dev/stderr >/dev/stdout";

fn numbers(last: usize) -> String {
    (1..=last).map(|number| format!("{number}\n")).collect()
}

fn logger(w: &World) -> Option<i32> {
    w.processes().into_iter().find(|(_, name)| name == "kb-logger").map(|(pid, _)| pid)
}

#[test]
fn a_redirect_to_dev_stderr_erases_nothing() {
    let w = World::empty();
    w.sh(&format!("sh -c '{REDIRECTS}' 2>>control"));
    assert_eq!(w.read("control"), "third\n");

    let words = json!(["sh", "-c", REDIRECTS]);
    for is_sandboxed in [false, true].into_iter().filter(|wanted| !wanted || can_sandbox()) {
        let keys = format!("sandbox = {is_sandboxed}\nsetup = {words}\nverify = {words}");
        let w = World::with_clone(&keys, &format!("touch new; {REDIRECTS}"));
        w.add_for_profile();
        w.drain();
        let once = numbers(200_000) + "second\nthird\n";
        assert!(w.read("board/runs/1/stderr.log") == once, "sandbox = {is_sandboxed}");
        assert!(w.read("board/runs/1/verify.log") == once.clone() + "third\n");
        assert!(w.read("board/runs/1/setup.log").starts_with(&(once + "third\n")));
    }
}

#[test]
fn the_loss_of_the_logger_or_of_the_supervisor_loses_no_output() {
    for fault in ["kill the logger", "stop the logger", "kill the supervisor", "kill both"] {
        let w = World::new("");
        w.add_script("seq 9; gate; seq 10 200000; kb complete --summary whole; touch ended");
        let (_, supervisor) = w.launch(1);
        w.await_output(1, &numbers(9));
        let first = logger(&w).unwrap();
        match fault {
            "kill the logger" => w.kill(first),
            "stop the logger" => assert!(w.signal(first, SIGSTOP)),
            "kill the supervisor" => w.kill(supervisor),
            _ => [supervisor, first].into_iter().for_each(|pid| w.kill(pid)),
        }
        w.open_gate("go");
        if fault != "kill both" {
            // No tick is needed for the worker to get on.
            w.await_file("ended");
        }
        w.drain();
        assert_eq!(w.outcomes(1), ["completed"], "{fault}");
        assert!(w.read("board/runs/1/stdout.log") == numbers(200_000), "{fault}");
        assert_eq!(logger(&w), None, "{fault}");
    }
}

#[test]
fn loggers_that_are_killed_in_mid_flood_neither_lose_nor_repeat_a_line() {
    let w = World::new("");
    w.add_script("n=0; until [ -e $W/go ]; do seq $((n + 1)) $((n + 5000)); n=$((n + 5000)); sleep 0.01; done; echo $n >$W/last");
    w.launch(1);
    for _ in 0..5 {
        wait_until("a logger", || logger(&w).is_some_and(|pid| w.signal(pid, SIGKILL)));
        let size = w.read("board/runs/1/stdout.log").len();
        wait_until("more output", || w.read("board/runs/1/stdout.log").len() > size);
    }
    w.open_gate("go");
    w.await_end(1);
    assert!(w.read("board/runs/1/stdout.log") == numbers(w.read("last").trim().parse().unwrap()));
}

#[test]
fn a_pipe_that_an_outside_program_keeps_open_does_not_hold_the_task() {
    let w = World::new("");
    w.add_script("echo said; gate");
    w.launch(1);
    w.await_file("board/runs/1/stdout.pipe");
    let _kept =
        std::fs::File::options().write(true).open(w.path("board/runs/1/stdout.pipe")).unwrap();
    w.open_gate("go");
    assert_eq!(w.await_end(1)["outcome"], "completed");
    assert_eq!(w.read("board/runs/1/stdout.log"), "said\n");
}
