//! A supervisor is killed or stopped, and the next `kb-reap` replaces it.

use crate::harness::*;
use crate::process_trees::AWKWARD_CHILDREN;

#[test]
fn an_adopted_worker_carries_on_and_its_verdict_counts() {
    let w = World::new("finish = 'call'");
    let task = w.add_script("gate; kb-heartbeat --note still-here; kb complete --summary finished");
    let (worker, supervisor) = w.launch(task);
    w.kill(supervisor);
    assert_eq!(column(&w.lines("kb-reap --dry-run"), "kind"), json!(["adopted"]));
    let lines = w.lines("for n in 1 2 3 4; do tick & done; wait");
    assert_eq!(
        (column(&lines, "kind"), column(&lines, "pid")),
        (json!(["adopted"]), json!([worker]))
    );
    w.open_gate("go");
    let run = w.await_end(task);
    assert_eq!(
        [&run["outcome"], &run["summary"], &run["note"]],
        ["completed", "finished", "still-here"]
    );
    assert_eq!(
        (&run["supervisor_pid"], w.events("adopted").len()),
        (&lines[0]["supervisor_pid"], 1)
    );
}

#[test]
fn limits_still_hold_and_every_descendant_is_still_found() {
    let w = World::new("kill_grace = '200ms'\nmax_runtime = '4s'");
    // The children are born, and orphaned, while nobody is watching.
    let task = w.add_script(&format!("gate; {AWKWARD_CHILDREN} sleep 300"));
    w.kill(w.launch(task).1);
    w.open_gate("go");
    w.await_file("ready");
    w.drain();
    assert_eq!(
        (w.outcomes(task), w.leftovers()),
        (vec!["timed_out:max_runtime".into(), "completed".into()], vec![])
    );
    assert!(!w.path("overlap").exists());
}

#[test]
fn a_worker_that_ended_unwatched_is_settled_by_its_verdict_or_says_its_status_is_lost() {
    let w = World::new("kill_grace = '200ms'");
    let (silent, spoke) =
        (w.add_script(&format!("gate; {AWKWARD_CHILDREN}")), w.add_script("gate; kb complete"));
    let lines = w.tick_below_reaper();
    lines.iter().for_each(|line| w.kill(pid(&line["supervisor_pid"])));
    w.open_gate("go");
    lines.iter().for_each(|line| w.await_reaping(pid(&line["pid"])));
    w.drain();
    assert_eq!(w.outcomes(silent), ["crashed:exit_status_lost", "completed"]);
    assert_has(w.show(silent)["runs"][0]["error"].clone(), "exit status is lost");
    assert_eq!((w.outcomes(spoke), w.leftovers()), (vec!["completed".into()], vec![]));
    assert!(!w.path("overlap").exists());
}

#[test]
fn an_adopted_workers_exit_status_is_true_or_said_to_be_lost() {
    let w = World::new("");
    let task = w.add_script("gate; exit 7");
    w.kill(w.launch(task).1);
    w.sh("kb-reap");
    w.open_gate("go");
    let run = w.await_end(task);
    let kernel = procfs::KernelVersion::current().unwrap();
    let may_be_lost = (kernel.major, kernel.minor) < (6, 15);
    assert!(run["exit_code"] == 7 || (may_be_lost && run["cause"] == "exit_status_lost"), "{run}");
}

#[test]
fn a_stopped_supervisor_is_replaced_and_the_exit_status_that_it_held_is_kept() {
    let w = World::new("");
    let task = w.add_script("gate; echo fine");
    let (worker, first) = w.launch(task);
    wait_until("the supervisor to settle", || w.last_run(task)["pid"] == worker);
    let other = w.add_script("gate");
    let (other_worker, second) = w.launch(other);
    w.stop(second);
    assert_eq!(column(&w.lines("kb-reap"), "kind"), json!(["adopted"]));
    assert!(!is_alive(second) && is_alive(other_worker));

    w.stop(first);
    w.open_gate("go");
    wait_until("the worker to end", || !is_alive(worker));
    w.sh("kb-reap");
    let run = w.last_run(task);
    assert_eq!(
        json!([run["outcome"], run["exit_code"], run["summary"]]),
        json!(["completed", 0, "fine"])
    );
}

#[test]
fn a_cancel_that_no_supervisor_heard_is_carried_out() {
    let w = World::new("");
    let task = w.add_script("sleep 300");
    w.kill(w.launch(task).1);
    w.sh("kb cancel 1");
    assert_eq!(w.status(task), "running");
    w.drain();
    assert_eq!((w.status(task), w.leftovers()), ("cancelled".into(), vec![]));
}

#[test]
fn reclaim_alone_extends_a_live_orphan_and_settles_a_dead_one() {
    let w = World::new("ttl = '100ms'");
    let task = w.add(json!({"command": ["sleep", "300"]}));
    let (worker, supervisor) = w.launch(task);
    w.kill(supervisor);
    wait_until("an extension", || column(&w.lines("kb-reclaim"), "kind") == json!(["extended"]));
    w.kill(worker);
    wait_until("the run to close", || {
        column(&w.lines("kb-reclaim"), "outcome") == json!(["crashed"])
    });
}

#[test]
fn a_recycled_pid_is_never_signalled() {
    let w = World::new("kill_grace = 0");
    let task = w.add_script("sleep 300");
    w.launch(task);
    w.kill_all();
    // Both recorded pids now belong to a later process, and a stopped one at that.
    let mut ledger: Value = serde_json::from_str(&w.read("board/runs/1/ledger.json")).unwrap();
    let bystander = w.start("exec sleep 300").id() as i32;
    w.stop(bystander);
    let started = procfs::process::Process::new(bystander).unwrap().stat().unwrap().starttime;
    for role in ["supervisor", "child"] {
        ledger[role] = json!({"pid": bystander, "started": started - 1});
    }
    w.write("board/runs/1/ledger.json", ledger.to_string());
    w.sql(&format!("UPDATE runs SET pid = {bystander}, supervisor_pid = {bystander}")).unwrap();

    assert_eq!(column(&w.lines("kb-reap"), "outcome"), json!(["crashed"]));
    let status = procfs::process::Process::new(bystander).unwrap().status().unwrap();
    assert_eq!((&status.state[..1], status.shdpnd, status.sigpnd), ("T", 0, 0));
}

#[test]
fn a_claim_or_spawn_killed_at_any_point_runs_the_task_once_with_no_failure() {
    let w = World::new("max_running = 99\npickup = '2s'");
    w.feed("kb add - -- sh -c 'echo $KB_TASK >>log'", "{}".repeat(60)).ok();
    // The delays sweep across the life of both tools.
    w.sh("for n in $(seq 1 30); do
            timeout --foreground -s KILL 0.0$(printf %02d $n) kb-claim --max 1 | kb-spawn || true
            kb-claim --max 1 >claim; timeout --foreground -s KILL 0.0$(printf %02d $n) kb-spawn <claim || true
          done");
    w.sh("kb run --until-idle; kb wait");
    assert_eq!(w.sh("sort -n log"), w.sh("seq 1 60"));
    assert_eq!(
        w.events("completed").len() + w.events("reclaimed").len(),
        w.events("claimed").len()
    );
}

#[test]
fn a_daemon_is_not_taken_for_a_worker_whose_start_was_never_noted() {
    let w = World::new("kill_grace = '100ms'");
    let task = w.add_script("[ $KB_ATTEMPT = 2 ] || { setsid sleep 300 & touch ready; gate; }");
    let line = w.tick_below_reaper().remove(0);
    w.await_file("ready");
    w.kill(pid(&line["supervisor_pid"]));
    let mut ledger: Value = serde_json::from_str(&w.read("board/runs/1/ledger.json")).unwrap();
    ledger["child"].take();
    w.write("board/runs/1/ledger.json", ledger.to_string());
    w.open_gate("go");
    w.await_reaping(pid(&line["pid"]));
    w.drain();
    assert_eq!(w.outcomes(task), ["crashed:exit_status_lost", "completed"]);
    assert_eq!(w.leftovers(), []);
}
