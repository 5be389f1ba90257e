//! `kb take`: a person in the place of a worker.

use crate::harness::*;
use std::io::Write;
use std::process::Stdio;

/// The first attempt leaves a file and waits. A later one keeps its brief.
const WORKER: &str = "if [ $KB_ATTEMPT = 1 ]; then echo agent >draft; touch $W/up; gate never; fi; cp $KB_BRIEF $W/brief";

fn running(keys: &str) -> (World, i32) {
    let w = World::with_clone(keys, WORKER);
    w.add_for_profile();
    w.tick();
    w.await_file("up");
    wait_until("the worker's pid", || w.last_run(1)["pid"].is_i64());
    let worker = pid(&w.last_run(1)["pid"]);
    (w, worker)
}

#[test]
fn the_worker_is_stopped_no_tick_gets_between_and_the_next_brief_names_the_person() {
    let (w, worker) = running("");
    w.start("exec kb run --interval 10ms");
    w.sh(&format!("USER=sam kb take 1 -- sh -ec '! kill -0 {worker}; cat draft >mine; tick'"));
    w.sh("kb wait");
    assert_eq!(w.outcomes(1), ["reclaimed:released", "reclaimed:handed_back", "completed"]);
    assert_eq!(
        (w.work_file(1, "mine"), &w.show(1)["runs"][1]["taken_by"]),
        ("agent".into(), &json!("sam"))
    );
    assert_has(w.read("brief"), "## A person has worked on this\n\nsam took");
}

#[test]
fn a_taker_that_is_slow_to_come_back_still_finds_the_task_unclaimed() {
    let w = World::with_profile("", "trap 'touch $W/told; gate' TERM; touch $W/up; gate never");
    w.add_for_profile();
    w.tick();
    w.await_file("up");
    let mut taker = w.start("exec kb take 1 -- true");
    w.await_file("told");
    w.sh(&format!("kill -STOP {}; touch go never", taker.id()));
    w.await_end(1);
    assert_eq!(w.tick(), [] as [Value; 0]);
    w.sh(&format!("kill -CONT {}", taker.id()));
    assert!(taker.wait().unwrap().success());
    assert_eq!(w.outcomes(1), ["reclaimed:released", "reclaimed:handed_back"]);
}

#[test]
fn on_a_terminal_the_person_is_asked_and_their_work_is_checked_like_any_other() {
    for (work, choice, status, outcome) in [
        ("touch fix", "c\nmended\n", "done", "completed"),
        (":", "c\n\n", "ready", "verify_failed"),
        (":", "b\nneeds a key\n", "blocked", "blocked"),
        (":", "x\n\ngo on with the tests\n", "ready", "reclaimed:handed_back"),
    ] {
        let (w, _) = running("verify = ['test', '-e', 'fix']");
        let mut command = w.command("SHELL=/bin/sh script -qfec 'kb take 1' screen");
        let mut taker = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let mut keys = taker.stdin.take().unwrap();
        wait_until("the shell", || w.read("screen").contains("is yours"));
        writeln!(keys, "{work}; exit").unwrap();
        wait_until("the question", || w.read("screen").contains("[H/c/b]"));
        write!(keys, "{choice}").unwrap();
        assert_eq!(taker.wait().unwrap().success(), outcome != "verify_failed");
        assert_eq!((w.status(1), &*w.outcomes(1)[1]), (status.into(), outcome));
        assert_has(w.sh("kb show 1"), choice.trim_end().lines().last().unwrap());
        assert_eq!(w.show(1)["work"]["verified"], status == "done");
    }
}

#[test]
fn a_command_that_fails_blocks_the_task_with_its_work_saved() {
    let (w, _) = running("");
    assert_eq!(w.attempt("kb take 1 -- sh -c 'echo half >mine; exit 3'").code, 1);
    assert_eq!((w.status(1), w.work_file(1, "mine")), ("blocked".into(), "half".into()));
    w.sh("kb take 1 -- kb complete --summary whole");
    assert_eq!(json!([w.status(1), w.show(1)["result"]]), json!(["done", "whole"]));
}

#[test]
fn nothing_of_the_persons_outlives_the_takeover_however_that_ends() {
    for (end, status) in [
        ("kill -9 $taker", "ready"),
        ("kb cancel 1", "cancelled"),
        ("kill -9 $supervisor; until [ \"$(kb-reap)\" ]; do :; done; kb release 1", "ready"),
    ] {
        let (w, _) = running("");
        let taker = w.start("exec kb take 1 -- sh -c 'echo kept >mine; setsid gate never & echo $! >$W/next; mv $W/next $W/job; gate never'");
        w.await_file("job");
        assert_eq!(w.tick(), [] as [Value; 0]);
        w.sh(&format!(
            "taker={}; supervisor={}; {end}",
            taker.id(),
            w.last_run(1)["supervisor_pid"]
        ));
        w.await_end(1);
        assert!(!is_alive(w.read("job").trim().parse().unwrap()), "{end}");
        assert_eq!((w.status(1), w.work_file(1, "mine")), (status.into(), "kept".into()), "{end}");
    }
}

#[test]
fn the_agents_own_interface_opens_the_same_conversation_and_the_agent_then_resumes_it() {
    let w = World::with_agent("claude", "");
    w.attempt("kb take 1 --agent").fails(2, "has had no conversation");
    let first = w.play(1, recorded("claude-completed").then("kb block --reason stuck"));
    w.cue(2, recorded("claude-completed"));
    w.sh("kb take 1 --agent");
    assert_eq!(
        w.read("plays/2/args"),
        format!("--resume\n{}\n", first["conversation_id"].as_str().unwrap())
    );
    assert_eq!(w.play(3, recorded("claude-completed"))["resumed"], true);
    assert_has(w.read("plays/3/stdin"), "A person took this task over");
}

#[test]
fn over_mcp_a_task_is_held_until_it_is_finished() {
    let (w, _) = running("review = true");
    let mut mcp = w.mcp("");
    let taken: Value =
        serde_json::from_str(&mcp.call("take", json!({"task": 1})).unwrap()).unwrap();
    w.sh(&format!("echo theirs >{}/mine", taken["workspace"]));
    w.attempt("kb take 1 -- true").fails(2, "has taken task 1 over already");
    mcp.call("complete", json!({"task": 1, "summary": "by hand"})).unwrap();
    w.await_end(1);
    assert_eq!((w.status(1), w.work_file(1, "mine")), ("review".into(), "theirs".into()));
}

#[test]
fn what_cannot_be_taken_is_named() {
    let w = World::with_profile(
        "[profile.child]\ncommand = ['sh', '-c', 'touch $W/up; gate']",
        "kb take 1 -- true 2>$W/said; kb-delegate --profile child --goal g",
    );
    w.sh("kb add t --assignee p; tick");
    w.await_file("up");
    w.attempt("kb take 2 -- true").fails(2, "it is part of a delegated call");
    w.attempt("kb add later --parent 1; kb take 3 -- true").fails(2, "waits for its parents");
    assert_has(w.read("said"), "only a person can take a task over");
    w.sh("touch go; kb wait 1");
    w.attempt("kb take 1 -- true").fails(2, "`kb reopen` it first");
}
