//! The storm with everything on: clones, sandboxes, checks, evidence, a reviewer, stacks, landing, a forge and clean-up.
//!
//! One task in four has a sandbox and a reviewer. The others land on their proof alone. A short run
//! needs many of the costly cases: those tasks, pull requests, bad work and cheats. A long run can
//! make them all `KB_CHAOS_RARITY` times rarer.
//!
//! Each attempt adds an empty file, named by its run, to its task's folder. So a list of
//! names says whose work a check, a reviewer, a child or `main` has had.

use super::forge::Forge;
use super::*;
use std::collections::HashSet;

/// A cheat that has no reviewer waits for a person. So can a task whose branch a kill left unset.
/// This person never accepts.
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
    let Some((w, _forge)) = evening() else { return };
    let more = [
        ("sandbox", &["kb-sandbox", "bwrap"][..]),
        ("git", &["git"]),
        ("check", &["chaos-coder"]),
        ("forge", &["kb-forge"]),
    ];
    let began = Instant::now();
    let is_over = AtomicBool::new(false);
    let (counts, added) = thread::scope(|scope| {
        let _flag = Flag(&is_over);
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                w.attempt(&format!("sleep 3; {SEND_BACK}"));
            }
        });
        storm(&w, seed, faults, &[&VICTIMS[..], &more].concat(), |n| nth_task(&w, n))
    });
    let landed_in_the_storm = w.lines("kb list --status done").len();
    oracle::refuse_overlap(&w);
    for _ in 0..20 {
        w.sh(&format!("{SEND_BACK}; kb run --until-idle"));
        if w.sh("kb list --status todo,ready,running,review,landing,blocked").is_empty() {
            break;
        }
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

fn rarity() -> usize {
    setting("KB_CHAOS_RARITY", 1) as usize
}

/// Three tasks in twenty go to the forge. The first of them has a sandbox, and the last is stacked.
fn nth_task(w: &World, n: usize) -> Value {
    let mut task = plain_task(n);
    if n.abs_diff(7).is_multiple_of(4 * rarity()) {
        task["assignee"] = json!("boxed");
    }
    if (7..10).contains(&(n % (20 * rarity()))) {
        task["workspace"] = json!(format!("clone:{}", w.path("shop").display()));
    }
    task
}

fn evening() -> Option<(World, Forge)> {
    let w = World::new("");
    w.make_repo();
    w.sh("mkdir locks outside; touch log seen; echo key >outside/secret
          cd repo; mkdir tests; echo 'test -e file || exit 1' >tests/first.sh; git add .; git commit -qm test");
    let (forge, table) = Forge::start(&w)?;
    let shared = json!([w.path("log"), w.path("seen"), w.path("locks")]);
    let worker = format!(
        "command = ['chaos-coder', 'work']\nfinish = 'call'\nworkspace = {}
         stack = true\nrequire_proof = true\nland = 'main'",
        w.workspace()
    );
    let env = format!("PAUSE = '0', RARITY = '{}'", rarity());
    let sandbox = format!("sandbox = true\nenv = {{ {env}, ESCAPE = 'yes' }}");
    w.configure(&format!(
        "max_running = 4\nttl = '2s'\npickup = '1s'\nkill_grace = '100ms'\nexit_grace = '1h'\nfailure_limit = 1000
pass_env = ['W']\nsandbox_write = {shared}\nmin_free_disk = 'none'\nenv = {{ {env} }}
gc_after = '5s'\nverify = ['chaos-coder', 'check']\nland_verify = ['chaos-coder', 'land']
[profile.p]\n{worker}
[profile.boxed]\n{worker}\n{sandbox}\nreviewer = 'r'\nmax_review_rounds = 1000
[profile.r]\ncommand = ['chaos-coder', 'review']\n{sandbox}\n{table}"
    ));
    Some((w, forge))
}

fn names(paths: &[&str]) -> String {
    paths.iter().map(|path| format!("{path},")).collect()
}

fn files_at(w: &World, repo: &str, commit: &str) -> String {
    w.sh(&format!("git -C {repo} ls-tree -r --name-only {commit} | grep ^task- || true"))
}

/// The third and the fourth promise, by both targets and by what each step saw. Returns how much that was.
fn judge_the_work(w: &World) -> BTreeMap<String, usize> {
    let log = w.read("seen");
    let seen: HashSet<&str> = log.lines().collect();
    let landed = files_at(w, "repo", "main") + &files_at(w, "forge.git", "main");
    let (here, on_the_forge) = (judge_target(w, "repo"), judge_target(w, "forge.git"));
    let requests = w.sh("git -C forge.git for-each-ref refs/pull").lines().count();
    assert_eq!(requests, on_the_forge.len(), "each task has one pull request");
    let mut ids = [here, on_the_forge].concat();
    ids.sort();
    assert_eq!(json!(ids), column(&w.lines("kb list"), "id"), "each task lands once");

    let boxed = column(&w.lines("kb list --assignee boxed"), "id");
    let boxed = boxed.as_array().unwrap();
    for id in ids {
        let folder = format!("task-{id}/");
        let own: Vec<_> = landed.lines().filter_map(|path| path.strip_prefix(&folder)).collect();
        let review = boxed.contains(&json!(id)).then_some("reviewed");
        if review.is_some() {
            for step in ["work", "check", "review"] {
                assert!(seen.contains(&*format!("tried_to_escape {id} {step}")), "{id} {step}");
            }
        }
        for step in std::iter::once("checked").chain(review) {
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
    for tip in w.git("rev-list --walk-reflogs main").lines().rev().skip(2) {
        let line = format!("green {}", names(&Vec::from_iter(files_at(w, "repo", tip).lines())));
        assert!(seen.contains(&*line), "main was at {tip}, which no check had passed");
    }

    let landed: HashSet<&str> = landed.lines().collect();
    let mut counts = BTreeMap::from([
        ("pull_requests".to_owned(), requests),
        ("sandboxed_tasks".to_owned(), boxed.len()),
    ]);
    for line in log.lines() {
        let (word, rest) = line.split_once(' ').unwrap();
        let holds = match word {
            "wrote" => landed.contains(&*format!("task-{}", rest.replace(' ', "/"))),
            "started" | "reviewed" => seen.contains(&*format!("checked {rest}")),
            "checked" | "green" | "cheated" | "tried_to_escape" => true,
            _ => false,
        };
        assert!(holds, "the repository does not bear out {line:?}");
        *counts.entry(word.to_owned()).or_default() += 1;
    }
    assert_eq!(w.git("status --short"), "");
    w.sh("for repo in repo shop forge.git; do git -C $repo fsck --no-dangling; done");
    counts
}

/// Each commit on `main` must have the files and the test of one task, and nothing else. Returns those tasks.
fn judge_target(w: &World, repo: &str) -> Vec<i64> {
    let log = w.sh(&format!("git -C {repo} log --format=%x00 --name-only main"));
    let commits = Vec::from_iter(log.split('\0').skip(1));
    let task_of = |commit: &&str| {
        let mut paths = commit.split_whitespace();
        let test = paths.next_back().and_then(|last| last.strip_prefix("tests/task-"));
        let id = test.and_then(|name| name.strip_suffix(".sh")).expect(commit);
        let is_its_own = |path: &str| path.starts_with(&format!("task-{id}/"));
        assert!(paths.all(is_its_own), "a commit of {repo} has more than task {id}: {commit}");
        id.parse().unwrap()
    };
    // The oldest two are the user's.
    commits[..commits.len() - 2].iter().map(task_of).collect()
}
