//! Children never outlive their parent or their call. No test here runs a tick after the start.

use crate::harness::*;

const STUBBORN: &str = r#"echo so far; setsid sh -c 'trap "" TERM; touch "$W/up"; gate' & gate"#;

fn world() -> World {
    let w =
        World::with_scripts("[delegation]\nmax_concurrent_children = 1", "kill_grace = '200ms'");
    w.write("call", json!({"profile": "p", "tasks": [{"goal": "echo quick"}, {"goal": STUBBORN}, {"goal": "true"}]}).to_string());
    w
}

#[test]
fn sigint_and_sigterm_stop_the_children_and_still_print_the_results() {
    for signal in [SIGINT, SIGTERM] {
        let w = world();
        let mut call = w.start("exec kb-delegate - <call >results");
        w.await_file("up");
        assert!(w.signal(call.id() as i32, signal) && call.wait().unwrap().success());
        let results = w.results("results");
        assert_eq!(column(&results, "status"), json!(["completed", "interrupted", "interrupted"]));
        assert_eq!(
            json!([results[1]["salvage"]["stdout_tail"], results[2]["task"]]),
            json!(["so far\n", null])
        );
        assert_eq!(w.leftovers(), []);
    }
}

#[test]
fn kill_9_of_the_call_or_of_whoever_reads_it_stops_the_children() {
    for script in ["exec kb-delegate - <call", "results=$(kb-delegate - <call); :"] {
        let w = world();
        let caller = w.start(script);
        w.await_file("up");
        w.kill(caller.id() as i32);
        wait_until("all to go", || w.processes().is_empty());
        assert_eq!(w.outcomes(2), ["cancelled:call_ended"]);
        assert_eq!(w.lines("kb list").len(), 2);
    }
}

#[test]
fn a_cancelled_mcp_call_stops_its_children() {
    let w = world();
    let mut mcp = w.mcp("");
    mcp.tell(json!({"id": 9, "method": "tools/call", "params": {"name": "delegate", "arguments": {"profile": "p", "goal": STUBBORN}}}));
    w.await_file("up");
    mcp.tell(json!({"method": "notifications/cancelled", "params": {"requestId": 9}}));
    assert_eq!(w.await_end(1)["cause"], "call_ended");
}

#[test]
fn a_parent_closes_only_after_its_children_however_it_ends() {
    for end in ["kb cancel 1", "exit", "kill the child's supervisor first"] {
        let w = world();
        let parent = w
            .add_parent(r#"kb-delegate - <"$W/call" >/dev/null & echo $! >"$W/caller"; gate exit"#);
        w.launch(parent);
        w.await_file("up");
        if end.starts_with("kill") {
            w.stop(w.read("caller").trim().parse().unwrap());
            w.kill(pid(&w.last_run(3)["supervisor_pid"]));
            w.kill(w.read("caller").trim().parse().unwrap());
        }
        w.sh(if end.starts_with("kb") { end } else { "touch exit" });
        let run = w.await_end(parent);
        assert_eq!((w.status(3), w.leftovers()), ("cancelled".into(), vec![]), "{end}");
        assert!(w.last_run(3)["ended_at"].as_str() <= run["ended_at"].as_str());
    }
}

#[test]
fn the_call_replaces_a_childs_lost_supervisor() {
    let w = world();
    let mut call = w.start(
        "kb-delegate --profile p --goal 'touch up; gate; kb complete --summary kept' >results",
    );
    w.await_file("up");
    w.kill(pid(&w.last_run(1)["supervisor_pid"]));
    wait_until("a new supervisor", || w.events("adopted").len() == 1);
    w.open_gate("go");
    assert!(call.wait().unwrap().success());
    assert_eq!(w.results("results")[0]["summary"], "kept");
}

#[test]
fn a_child_that_cannot_start_is_an_entry() {
    let w = World::with_scripts("", "[profile.none]\ncommand = ['no-such-program']");
    let results = w.delegate(json!({"tasks": [{"goal": "a", "profile": "none"}, {"goal": "kb block --reason why"}, {"goal": "true"}]}));
    assert_eq!(column(&results, "status"), json!(["error", "error", "completed"]));
    assert_has(results[0]["error"].clone(), "no-such-program");
    assert_eq!(results[1]["error"], "blocked: why");
}
