//! Real ticks, supervisors and workers, while random ones are killed and stopped.
//!
//! `KB_CHAOS_FAULTS` sets how many faults, `KB_CHAOS_GAP` the most milliseconds between two, and
//! `KB_SEED` the choices made. The kernel's scheduling is not seeded, so two runs with one seed still differ.

mod five_promises;
mod forge;
mod hosts;
mod landing;
mod night;
mod oracle;

use crate::harness::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

const CONFIG: &str = "max_running = 6\nttl = '500ms'\npickup = '1s'\nkill_grace = '100ms'\nexit_grace = '1h'
                      failure_limit = 1000\n[profile.p]\ncommand = ['chaos-worker']\nfinish = 'call'";

/// A kind of process, and the names that it goes by.
type Victims = (&'static str, &'static [&'static str]);

/// Each kind is as likely a victim as any other that is running.
const VICTIMS: [Victims; 5] = [
    ("supervisor", &["kb-supervise"]),
    ("worker", &["chaos-worker"]),
    ("stage", &["kb-reap", "kb-reclaim", "kb-promote", "kb-claim", "kb-spawn"]),
    ("command", &["kb", "kb-heartbeat"]),
    ("logger", &["kb-logger"]),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// The most milliseconds between two faults. The pipes keep the same pace.
fn gap() -> u64 {
    setting("KB_CHAOS_GAP", 40)
}

/// Ends the ticking threads even when the test fails.
struct Flag<'a>(&'a AtomicBool);

impl Drop for Flag<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn the_three_promises_hold_under_random_kills_and_stops() {
    play(World::new(CONFIG), sized(150, 300), &VICTIMS);
}

/// The wrapper and `bwrap` are victims too.
#[test]
fn in_a_sandbox_the_promises_hold_as_well() {
    if can_sandbox() {
        let w = World::new("");
        let shared = json!([w.path("log"), w.path("locks")]);
        w.configure(&format!(
            "sandbox = true\npass_env = ['W']\nsandbox_write = {shared}\n{CONFIG}"
        ));
        play(w, 150, &[&VICTIMS[..], &[("sandbox", &["kb-sandbox", "bwrap"])]].concat());
    }
}

fn play(w: World, faults: u64, victims: &[Victims]) {
    let (seed, faults) = (setting("KB_SEED", 1), setting("KB_CHAOS_FAULTS", faults));
    println!(
        "to repeat: KB_SEED={seed} KB_CHAOS_FAULTS={faults} cargo test --test suite {}",
        thread::current().name().unwrap_or_default()
    );
    w.sh("mkdir locks; touch log");
    let began = Instant::now();
    let (counts, added) = storm(&w, seed, faults, victims, plain_task);
    let seconds = began.elapsed().as_secs();
    oracle::refuse_overlap(&w);
    w.drain();
    // A server on a busy machine can take longer than this short `ttl` to answer.
    let figures = oracle::judge(&w, added, w.url.is_some());
    println!(
        "{:#}",
        json!({"seed": seed, "seconds": seconds, "faults": counts, "figures": figures})
    );
}

/// Ticks, adds tasks and injects faults. Returns the signals sent, and how many tasks it added.
fn storm(
    w: &World,
    seed: u64,
    faults: u64,
    victims: &[Victims],
    task: impl Fn(usize) -> Value + Sync,
) -> (BTreeMap<String, u64>, usize) {
    let (is_over, added) = (AtomicBool::new(false), AtomicUsize::new(0));
    // With little else to aim at, the faults would kill every `kb add`.
    feed(w, &added, &task);
    assert!(added.load(Relaxed) > 0, "the first tasks were refused");
    let counts = thread::scope(|scope| {
        let _flag = Flag(&is_over);
        let gap = Duration::from_millis(gap()).as_secs_f64();
        let scripts = [
            format!("tick; sleep {gap}"),
            format!("tick; sleep {}", gap * 2.0),
            "kb run --until-idle --interval 200ms".to_owned(),
        ];
        let tickers = scripts.map(|script| {
            let is_over = &is_over;
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    w.command(&script).output().unwrap();
                }
            })
        });
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                feed(w, &added, &task);
            }
        });
        let counts = inject(w, fastrand::Rng::with_seed(seed), faults, victims);
        is_over.store(true, Relaxed);
        while !tickers.iter().all(|ticker| ticker.is_finished()) {
            if oracle::saw_overlap(w) {
                w.kill_all();
            }
            thread::sleep(Duration::from_millis(50));
        }
        counts
    });
    (counts, added.into_inner())
}

/// Every fifth task is a child of the one before it.
fn plain_task(n: usize) -> Value {
    let parents = (n % 5 == 4).then(|| [(n - 1).to_string()]);
    json!({"title": "t", "assignee": "p", "key": n.to_string(), "parents": parents})
}

/// Keeps a few tasks queued. A batch is tried until it is acknowledged.
fn feed(w: &World, added: &AtomicUsize, task: impl Fn(usize) -> Value) {
    let queued = w.attempt("kb list --status ready,todo,landing");
    if queued.code != 0 || queued.out.lines().count() > 10 {
        return thread::sleep(Duration::from_millis(5 * gap()));
    }
    let first = added.load(Relaxed);
    if w.feed("kb add -", (first..first + 10).map(task).collect::<Value>().to_string()).code == 0 {
        added.store(first + 10, Relaxed);
    }
}

/// Returns how many signals each kind of victim was sent.
fn inject(
    w: &World,
    mut rng: fastrand::Rng,
    faults: u64,
    victims: &[Victims],
) -> BTreeMap<String, u64> {
    let (mut counts, mut stopped) = (BTreeMap::new(), Vec::new());
    let mut last = Instant::now();
    let deadline = Instant::now() + Duration::from_secs(60 + faults / 2);
    while counts.values().sum::<u64>() < faults && Instant::now() < deadline {
        // After an overlap the queue may never move again, and leave nothing to aim at.
        if rng.u8(0..50) == 0 && oracle::saw_overlap(w) {
            return counts;
        }
        // The time that a fault takes counts towards the next gap.
        let due = last + Duration::from_millis(rng.u64(0..=gap()));
        thread::sleep(due.saturating_duration_since(Instant::now()));
        last = Instant::now();
        for (pid, _) in stopped.extract_if(.., |(_, until)| *until <= Instant::now()) {
            w.signal(pid, SIGCONT);
        }
        let processes = w.processes();
        let running = |names: &[&str]| -> Vec<i32> {
            processes
                .iter()
                .filter(|(_, name)| names.contains(&&**name))
                .filter(|(pid, _)| !forge::Forge::has(w, *pid))
                .map(|(pid, _)| *pid)
                .collect()
        };
        let kinds = victims.iter().map(|&(kind, names)| (kind, running(names)));
        let kinds: Vec<_> = kinds.filter(|(_, pids)| !pids.is_empty()).collect();
        let Some((kind, pids)) = rng.choice(kinds) else { continue };
        let pid = rng.choice(pids).unwrap();
        let signal = if rng.bool() { SIGKILL } else { SIGSTOP };
        if (kind, signal) == ("sandbox", SIGKILL) {
            oracle::note_broken_sandbox(w, pid);
        }
        if kind == "logger" {
            oracle::note_struck_logger(w, pid);
        }
        if w.signal(pid, signal) {
            *counts.entry(format!("{kind} {signal}")).or_default() += 1;
            // A supervisor stays stopped for long enough that it has to be replaced.
            let millis = if kind == "supervisor" { 3000 } else { rng.u64(0..400) };
            stopped.extend(
                (signal == SIGSTOP).then(|| (pid, Instant::now() + Duration::from_millis(millis))),
            );
        }
    }
    stopped.iter().for_each(|&(pid, _)| _ = w.signal(pid, SIGCONT));
    assert_eq!(counts.values().sum::<u64>(), faults, "there was too little to aim at");
    counts
}
