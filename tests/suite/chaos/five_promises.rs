//! The storm with everything on: clones, sandboxes, checks, a reviewer, stacks and landing.
//!
//! Each attempt adds an empty file, named by its run, to its task's folder. So a list of
//! names says whose work a check, a reviewer, a child or `main` has had.

use super::*;
use std::collections::HashSet;

/// A kill can leave a task for a person, as when its branch could not be set. This one never accepts.
const SEND_BACK: &str = "kb list --status review | kb reject - --reason again
    kb list --status blocked | kb unblock -";

#[test]
fn the_five_promises_hold_under_random_kills_and_stops() {
    if !can_sandbox() {
        return;
    }
    let (seed, faults) = (setting("KB_SEED", 1), setting("KB_CHAOS_FAULTS", sized(150, 300)));
    println!(
        "to repeat: KB_SEED={seed} KB_CHAOS_FAULTS={faults} cargo test --test suite chaos::five"
    );
    let w = evening();
    let more =
        [("sandbox", &["kb-sandbox", "bwrap"][..]), ("git", &["git"]), ("check", &["chaos-coder"])];
    let began = Instant::now();
    let is_over = AtomicBool::new(false);
    let (counts, added) = thread::scope(|scope| {
        let _flag = Flag(&is_over);
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                w.attempt(&format!("sleep 3; {SEND_BACK}"));
            }
        });
        storm(&w, seed, faults, &[&VICTIMS[..], &more].concat())
    });
    let landed_in_the_storm = w.lines("kb list --status done").len();
    oracle::refuse_overlap(&w);
    for _ in 0..5 {
        w.sh(&format!("{SEND_BACK}; kb run --until-idle"));
    }
    let by_hand =
        w.events("rejected").iter().filter(|event| event["payload"]["reason"] == "again").count();
    let figures = oracle::judge(&w, added, w.url.is_some());
    let seen = judge_the_work(&w);
    assert_eq!(w.sh("find . -name escaped"), "", "a worker got out of its sandbox");
    let seconds = began.elapsed().as_secs();
    println!(
        "{}",
        json!({"seed": seed, "seconds": seconds, "faults": counts, "figures": figures, "seen": seen,
               "landed_in_the_storm": landed_in_the_storm, "left_to_a_person": by_hand})
    );
}

fn evening() -> World {
    let w = World::new("");
    w.make_repo();
    w.sh("mkdir locks outside; touch log seen; echo key >outside/secret");
    let shared = json!([w.path("log"), w.path("seen"), w.path("locks")]);
    w.configure(&format!(
        "max_running = 3\nttl = '2s'\npickup = '1s'\nkill_grace = '100ms'\nexit_grace = '1h'\nfailure_limit = 1000
sandbox = true\npass_env = ['W']\nsandbox_write = {shared}\nmin_free_disk = 'none'\nenv = {{ PAUSE = '0' }}
[profile.p]\ncommand = ['chaos-coder', 'work']\nfinish = 'call'\nworkspace = 'clone:{}'
verify = ['chaos-coder', 'check']\nreviewer = 'r'\nmax_review_rounds = 1000\nstack = true
land = 'main'\nland_verify = ['chaos-coder', 'land']
[profile.r]\ncommand = ['chaos-coder', 'review']",
        w.path("repo").display()
    ));
    w
}

/// The third and the fourth promise, by `main` and by what each step saw. Returns how much that was.
fn judge_the_work(w: &World) -> BTreeMap<String, usize> {
    let log = w.read("seen");
    let seen: HashSet<&str> = log.lines().collect();
    let names = |paths: &[&str]| paths.iter().map(|path| format!("{path},")).collect::<String>();
    let files_at = |commit: &str| w.git(&format!("ls-tree -r --name-only {commit} | grep ^task-"));
    let landed = files_at("main");

    let trailers = w.git("log '--format=%(trailers:key=Kb-Task,valueonly)' main");
    let mut ids: Vec<i64> = trailers.split_whitespace().map(|id| id.parse().unwrap()).collect();
    ids.sort();
    assert_eq!(json!(ids), column(&w.lines("kb list"), "id"), "each task lands once");
    for id in ids {
        let folder = format!("task-{id}/");
        let own: Vec<_> = landed.lines().filter_map(|path| path.strip_prefix(&folder)).collect();
        for step in ["checked", "reviewed"] {
            let line = format!("{step} {id} {}", names(&own));
            let own_lines =
                || log.lines().filter(|line| line.split(' ').nth(1) == Some(&id.to_string()));
            assert!(
                seen.contains(&*line),
                "what landed was never {line}: {:#?}",
                Vec::from_iter(own_lines())
            );
        }
    }
    for tip in w.git("rev-list --walk-reflogs main").lines().rev().skip(1) {
        let line = format!("green {}", names(&files_at(tip).lines().collect::<Vec<_>>()));
        assert!(seen.contains(&*line), "main was at {tip}, which no check had passed");
    }

    let mut counts = BTreeMap::new();
    for line in log.lines() {
        let (word, rest) = line.split_once(' ').unwrap();
        let holds = match word {
            "wrote" => {
                landed.lines().any(|path| path == format!("task-{}", rest.replace(' ', "/")))
            }
            "started" | "reviewed" => seen.contains(&*format!("checked {rest}")),
            "checked" | "green" => true,
            _ => false,
        };
        assert!(holds, "the repository does not bear out {line:?}");
        *counts.entry(word.to_owned()).or_default() += 1;
    }
    assert_eq!(w.git("status --short"), "");
    w.git("fsck --no-dangling");
    counts
}
