//! Judges a chaos run by what the workers logged and the kernel shows, and
//! holds the board to that.

use crate::harness::*;
use procfs::process::Process;
use std::collections::{BTreeMap, HashMap};

/// Ask before any wait for an idle board: a process that outlived its run holds
/// its task's lock, and so that wait, for minutes.
pub fn saw_overlap(w: &World) -> bool {
    w.read("log").contains("overlap")
}

pub fn refuse_overlap(w: &World) {
    assert!(!saw_overlap(w), "a task had two live workers");
}

/// For a process of a sandbox that is about to be killed. To kb the wrapper is the worker,
/// so it is right to stop whatever outlives that.
pub fn note_broken_sandbox(w: &World, pid: i32) {
    let parent = |process: &Process| Process::new(process.stat().ok()?.ppid).ok();
    let run_of = |process: Process| {
        process
            .cmdline()
            .ok()?
            .iter()
            .find_map(|word| word.strip_prefix("--run=").map(String::from))
    };
    if let Some(run) = std::iter::successors(Process::new(pid).ok(), parent).find_map(run_of) {
        w.write(&format!("broken/{run}"), "");
    }
}

/// For a logger that is about to be killed or stopped. Its arguments are its run's logs.
pub fn note_struck_logger(w: &World, pid: i32) {
    let words = Process::new(pid).and_then(|process| process.cmdline()).unwrap_or_default();
    let folder = words.last().and_then(|log| std::path::Path::new(log).parent()?.file_name());
    if let Some(run) = folder {
        w.write(&format!("struck-loggers/{}", run.display()), "");
    }
}

/// What is still in a pipe goes with the last of the three processes that have it open.
fn may_have_lost_its_pipe(w: &World, run: &Value) -> bool {
    w.path(&format!("struck-loggers/{}", run["id"])).exists() && run["salvage"]["source"] == "reap"
}

#[test]
fn each_process_of_a_sandbox_is_traced_to_its_run() {
    if !can_sandbox() {
        return;
    }
    let w = World::new("sandbox = true\n[profile.p]\ncommand = ['sleep', '600']");
    w.add_for_profile();
    w.tick();
    wait_until("the worker to start", || w.processes().iter().any(|(_, name)| name == "sleep"));
    let mut traced = 0;
    for (pid, name) in w.processes() {
        if name == "kb-sandbox" || name == "bwrap" {
            note_broken_sandbox(&w, pid);
            std::fs::remove_file(w.path("broken/1")).expect(&name);
            traced += 1;
        }
    }
    assert!(traced >= 3, "the wrapper, bwrap and the first process are missing");
}

/// Returns the run's figures if all is well.
pub fn judge(w: &World, tasks_added: usize, may_be_cut_off: bool) -> Value {
    refuse_overlap(w);
    let log = w.read("log");
    assert_eq!(w.leftovers(), [], "processes were left behind");
    wait_until("the last supervisor to go", || w.processes().is_empty());

    let tasks = w.lines("kb list | kb show -");
    assert!(tasks.len() >= tasks_added, "acknowledged tasks were lost");
    let stuck = tasks.iter().filter(|task| task["status"] != "done");
    let stuck: Vec<_> =
        stuck.map(|task| json!([task["id"], task["status"], task["reason"]]).to_string()).collect();
    assert!(stuck.is_empty(), "tasks are stuck: {stuck:?}");
    let runs = tasks.iter().flat_map(|task| task["runs"].as_array().unwrap());
    let runs: HashMap<u64, &Value> = runs.map(|run| (run["id"].as_u64().unwrap(), run)).collect();

    let in_git = tasks.iter().any(|task| !task["work"].is_null());
    let (mut words, mut seen) = (BTreeMap::<&str, u64>::new(), std::collections::HashSet::new());
    for line in log.lines() {
        let (word, numbers) = line.split_once(' ').unwrap();
        let [task, id, step] =
            numbers.split(' ').map(|number| number.parse().unwrap()).collect::<Vec<u64>>()[..]
        else {
            panic!("{line}")
        };
        let run = runs[&id];
        let is_completed = run["outcome"] == "completed";
        let holds = match word {
            "started" => seen.insert(("started", id)) && !seen.contains(&("completed", task)),
            "beat" => run["checkpoint"].as_u64() >= Some(step),
            "printed" => {
                is_completed
                    || may_have_lost_its_pipe(w, run)
                    || run["salvage"]["stdout_tail"]
                        .as_str()
                        .unwrap()
                        .contains(&format!("output {step}"))
            }
            // A check, a review or a landing may still send it back.
            "completed" if in_git => {
                run["verdict"] == "completed" && run["summary"] == format!("run {id}")
            }
            "completed" => {
                seen.insert(("completed", task))
                    && is_completed
                    && run["summary"] == format!("run {id}")
            }
            "terminated" if w.path(&format!("broken/{id}")).exists() => true,
            // Otherwise only being cut off from a shared board excuses that.
            "terminated" => may_be_cut_off && (is_completed || run["outcome"] == "reclaimed"),
            _ => false,
        };
        assert!(holds, "the board does not bear out {line:?}: {run}");
        *words.entry(word).or_default() += 1;
    }

    if w.url.is_none() {
        let db = w.database();
        assert_eq!(
            db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
            "ok"
        );
        assert!(!db.prepare("PRAGMA foreign_key_check").unwrap().exists([]).unwrap());
    }

    let mut outcomes = BTreeMap::<String, u64>::new();
    for run in runs.values() {
        let name = format!(
            "{} {}",
            run["outcome"].as_str().unwrap(),
            run["cause"].as_str().unwrap_or_default()
        );
        *outcomes.entry(name.trim().into()).or_default() += 1;
    }
    assert!(words["completed"] > 0 && outcomes.len() > 1, "the run proved nothing");
    json!({"tasks": tasks.len(), "runs": runs.len(), "adoptions": w.events("adopted").len(), "outcomes": outcomes, "acknowledged": words})
}
