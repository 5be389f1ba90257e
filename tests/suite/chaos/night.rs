//! A bad night, with seconds for hours: the model service fails, the board is locked, the disk
//! is nearly full and processes are killed, each again and again and at once. Only a timer acts.
//!
//! `KB_NIGHT_TASKS` sets how many tasks, and `KB_SEED` when each trouble comes.

use super::*;
use fastrand::Rng;
use std::collections::BTreeSet;
use std::process::Command;

const NAME: &str = "chaos::night::every_task_lands_after_a_bad_night";
const INSIDE: &str = "KB_NIGHT_HAS_ITS_DISK";

struct Night<'a> {
    w: &'a World,
    is_over: &'a AtomicBool,
}

#[test]
fn every_task_lands_after_a_bad_night() {
    if std::env::var_os(INSIDE).is_some() {
        return play();
    }
    let disk = tempfile::tempdir().unwrap();
    let on_a_small_disk = |script: &str| {
        let mut command = Command::new("unshare");
        let script = format!("mount -t tmpfs -o size=400m none \"$TMPDIR\" && {script}");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script]);
        command.env("TMPDIR", disk.path()).env(INSIDE, "1");
        command
    };
    if shared_server().is_some()
        || !on_a_small_disk("true").status().is_ok_and(|ended| ended.success())
    {
        return left_out_for_want_of("SQLite and user namespaces");
    }
    let mut again = on_a_small_disk(&format!("exec \"$0\" --exact --nocapture {NAME}"));
    let output = again.arg(std::env::current_exe().unwrap()).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{said}");
    assert!(output.status.success() && said.contains("1 passed"));
}

fn play() {
    let (seed, tasks) = (setting("KB_SEED", 1), setting("KB_NIGHT_TASKS", 40));
    println!(
        "to repeat: KB_SEED={seed} KB_NIGHT_TASKS={tasks} cargo test --test suite chaos::night"
    );
    let w = evening(tasks);
    let (began, is_over) = (Instant::now(), AtomicBool::new(false));
    let night = Night { w: &w, is_over: &is_over };
    let rng = |trouble: u64| Rng::with_seed(seed * 4 + trouble);
    let (spells, (kills, killed_runs)) = thread::scope(|scope| {
        let flag = Flag(&is_over);
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                w.command("tick; sleep 0.1").output().unwrap();
            }
        });
        let spells = [Night::fail_the_service, Night::lock_the_board, Night::fill_the_disk];
        let spells: Vec<_> = (0..)
            .zip(spells)
            .map(|(number, spell)| {
                let (night, rng) = (&night, rng(number));
                scope.spawn(move || night.repeat(rng, spell))
            })
            .collect();
        let kills = scope.spawn(|| night.kill(rng(3)));
        night.await_morning(tasks);
        drop(flag);
        let spells: Vec<_> = spells.into_iter().map(|spell| spell.join().unwrap()).collect();
        (spells, kills.join().unwrap())
    });
    let outcomes = judge(&w, tasks, &killed_runs);
    let troubles =
        json!({"outages": spells[0], "locks": spells[1], "low_disks": spells[2], "kills": kills});
    let seconds = began.elapsed().as_secs();
    println!(
        "{:#}",
        json!({"seed": seed, "tasks": tasks, "seconds": seconds, "troubles": troubles, "outcomes": outcomes})
    );
}

fn evening(tasks: u64) -> World {
    let w = World::local("");
    w.make_repo();
    w.configure(&format!(
        "max_running = 4\nttl = '2s'\npickup = '2s'\nkill_grace = '100ms'\ncooldown = '200ms'\nmin_free_disk = '100MiB'
[profile.p]\nagent = 'claude'\nprogram = 'night-agent'\nsandbox = false\nworkspace = 'clone:{}'\nverify = ['land-check']\nland = 'main'
# A kill counts as a failure, and chance may pick one task again and again.
failure_limit = 100\npause_after = 'none'",
        w.path("repo").display()
    ));
    w.write("success", recorded("claude-completed").stdout);
    let task = |n: u64| json!({"title": format!("Task {n}"), "assignee": "p", "key": format!("k{n}"), "parents": n.is_multiple_of(5).then(|| [format!("k{}", n - 1)])});
    w.feed("kb add -", (1..=tasks).map(task).collect::<Value>().to_string()).ok();
    w
}

impl Night<'_> {
    /// False once the night is over.
    fn pass(&self, millis: u64) -> bool {
        let until = Instant::now() + Duration::from_millis(millis);
        while Instant::now() < until && !self.is_over.load(Relaxed) {
            thread::sleep(Duration::from_millis(20));
        }
        !self.is_over.load(Relaxed)
    }

    /// Returns how many spells of the trouble there were.
    fn repeat(&self, mut rng: Rng, spell: fn(&Self, &mut Rng)) -> u32 {
        let (mut spells, mut calm) = (0, rng.u64(500..3000));
        while self.pass(calm) {
            spell(self, &mut rng);
            spells += 1;
            calm = rng.u64(8000..20_000);
        }
        spells
    }

    fn fail_the_service(&self, rng: &mut Rng) {
        let stream = rng.choice(["claude-overloaded", "claude-refused"]).unwrap();
        self.w.write("next", recorded(stream).stdout);
        self.w.sh("mv next outage");
        self.pass(rng.u64(4000..8000));
        // The other troubles may have kept every agent from starting so far.
        while self.w.events("rate_limited").is_empty() && self.pass(200) {}
        self.w.sh("rm outage");
    }

    /// For longer than a lease lasts.
    fn lock_the_board(&self, rng: &mut Rng) {
        let db = self.w.database();
        wait_until("the lock", || db.execute_batch("BEGIN IMMEDIATE").is_ok());
        self.pass(rng.u64(2500..5000));
    }

    fn fill_the_disk(&self, rng: &mut Rng) {
        self.w.sh("fallocate -l $(( $(df -B1 --output=avail . | tail -n 1) - 10000000 )) filler");
        self.pass(rng.u64(3000..7000));
        self.w.sh("rm filler");
    }

    /// Returns how many of each kind were killed, and the runs whose agents were.
    fn kill(&self, mut rng: Rng) -> (BTreeMap<&'static str, u32>, BTreeSet<u64>) {
        let (mut counts, mut runs) = (BTreeMap::new(), BTreeSet::new());
        while self.pass(rng.u64(100..1200)) {
            let (kind, names) =
                rng.choice([VICTIMS[0], VICTIMS[2], ("agent", &["night-agent"])]).unwrap();
            let agents = self.w.read("agents");
            let run_of = |pid: i32| {
                agents
                    .lines()
                    .rev()
                    .find_map(|line| line.strip_prefix(&format!("{pid} "))?.parse::<u64>().ok())
            };
            let mut running = self.w.processes();
            running.retain(|(pid, name)| {
                names.contains(&&**name) && (kind != "agent" || run_of(*pid).is_some())
            });
            if let Some((pid, _)) = rng.choice(running)
                && self.w.signal(pid, SIGKILL)
            {
                *counts.entry(kind).or_default() += 1;
                runs.extend(run_of(pid).filter(|_| kind == "agent"));
            }
        }
        (counts, runs)
    }

    /// It fails if two minutes go by with no task done.
    fn await_morning(&self, tasks: u64) {
        let (mut done, mut since) = (0, Instant::now());
        while done < tasks {
            self.pass(500);
            let now = self.w.attempt("kb list --status done").out.lines().count() as u64;
            if now > done {
                (done, since) = (now, Instant::now());
            }
            assert_eq!(self.w.attempt("kb list --status blocked").out, "");
            assert!(
                since.elapsed().as_secs() < 120,
                "{}",
                self.w.sh("kb status --format text; kb-claim --explain")
            );
        }
    }
}

/// Judges by the repository, and returns how the runs ended.
fn judge(w: &World, tasks: u64, killed_runs: &BTreeSet<u64>) -> BTreeMap<String, u32> {
    let log = w.git("log '--format=%(trailers:key=Kb-Task,valueonly)' main");
    let mut landed: Vec<u64> = log.split_whitespace().map(|id| id.parse().unwrap()).collect();
    landed.sort();
    assert_eq!(landed, (1..=tasks).collect::<Vec<_>>());
    assert!(landed.iter().all(|id| w.read(&format!("repo/task-{id}")) == format!("{id}\n")));
    assert_eq!(w.git("status --short"), "");

    let mut outcomes = BTreeMap::<String, u32>::new();
    for run in
        w.lines("kb list | kb show -").iter().flat_map(|task| task["runs"].as_array().unwrap())
    {
        let outcome = run["outcome"].as_str().unwrap();
        let is_free = ["completed", "rate_limited", "reclaimed"].contains(&outcome);
        assert!(
            is_free || killed_runs.contains(&run["id"].as_u64().unwrap()),
            "a failure with no kill: {run}"
        );
        let name = format!("{outcome} {}", run["cause"].as_str().unwrap_or_default());
        *outcomes.entry(name.trim().into()).or_default() += 1;
    }
    let met_outage = outcomes.keys().any(|name| name.starts_with("rate_limited"));
    assert!(
        met_outage && !w.events("adopted").is_empty(),
        "the night proved nothing: {outcomes:?}"
    );
    outcomes.insert("times told of the disk".into(), w.events("low_disk").len() as u32);
    outcomes
}
