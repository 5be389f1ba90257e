//! Random histories of a real board on a virtual clock.
//!
//! The model plays the workers, their supervisors, the ticks and a person, and
//! keeps its own account of who is alive and what was acknowledged. After each
//! step the board must agree. `KB_SEED=N` repeats one history, and
//! `KB_HISTORIES=N` tries more of them.

mod goals;
mod invariants;
mod landing;
mod reading_ahead;
mod reviewers;
mod silence;
mod steps;
mod takeovers;
mod waits;

use kb_board::time::{Awake, Now, Time};
use kb_board::*;
use kb_config::Config;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const HISTORIES: u64 = 3;
/// How many more are tried for a turn that those did not reach.
const SPARE_HISTORIES: u64 = 20;
const STEPS: usize = 600;
/// Every outcome of a run, and each turn of a landing, a goal, a review, a takeover and a wait.
const MUST_REACH: [&str; 27] = [
    "completed",
    "blocked",
    "crashed",
    "protocol_violation",
    "timed_out",
    "spawn_failed",
    "verify_failed",
    "rate_limited",
    "reclaimed",
    "cancelled",
    "event landed",
    "event sent_back",
    "event landing_waits",
    "event flaky",
    "event restacked",
    "event planned",
    "a goal is checked",
    "a goal is done",
    "a cycle through a goal is refused",
    "a reviewer accepts",
    "a reviewer rejects",
    "a task is taken over",
    "a worker is stopped for a takeover",
    "the task in an `after` ends",
    "a stacked child is accepted first",
    "a landing behind a cancelled task",
    "a landing that no host claims",
];
const CONFIG: &str = "max_running = 4\nallow_commands = true\nttl = '30s'\npickup = '10s'\nbackoff = '5s'\ncooldown = '20s'\n\
                      land_verify = ['check']\nland_batch = 3\n\
                      [profile.a]\ncommand = ['a']\nmax_running = 2\npause_after = 4\n\
                      [profile.r]\ncommand = ['r']\n\
                      [profile.b]\ncommand = ['b']\nfinish = 'call'\nfailure_limit = 3";

/// With the tip of the branch, which is what a waiting landing watches.
#[derive(Clone)]
struct Clock(Arc<Mutex<Now>>, Arc<Mutex<String>>);

impl Site for Clock {
    fn now(&self, _: Option<Time>) -> Now {
        self.0.lock().unwrap().clone()
    }

    fn stamp(&self, _: &[std::path::PathBuf]) -> String {
        self.1.lock().unwrap().clone()
    }
}

/// What has really become of a claim, whatever the board thinks.
#[derive(Debug, Clone, PartialEq)]
enum Life {
    Claimed,
    Manual,
    Alive,
    Dead(Course),
    Closed,
}

struct Worker {
    lease: Lease,
    task: TaskId,
    kind: RunKind,
    life: Life,
    /// The last note and the verdict that the board acknowledged.
    note: Option<String>,
    verdict: Option<VerdictKind>,
    was_cancelled: bool,
    /// Its parents' work, as that was when it started.
    built_on: Vec<BuiltOn>,
}

/// All tasks and runs, and the newest event.
#[derive(Debug, Default, PartialEq)]
struct State {
    tasks: Vec<Task>,
    runs: Vec<Run>,
    landings: Vec<Run>,
    /// For each task, those in its `after` that it still waits for.
    unended: BTreeMap<TaskId, Vec<TaskId>>,
    newest_event: EventId,
}

impl State {
    fn task(&self, id: TaskId) -> &Task {
        self.tasks.iter().find(|task| task.id == id).unwrap()
    }
}

struct Model {
    rng: fastrand::Rng,
    _dir: tempfile::TempDir,
    place: Place,
    board: Board,
    clock: Clock,
    config: Config,
    workers: Vec<Worker>,
    repo: landing::Repo,
    /// Most workers succeed, and most tasks are stacked, so that landing is reached often.
    is_calm: bool,
    state: State,
    /// The task that a person acted on in this step.
    steered: Option<TaskId>,
    /// The tasks that a tick could move after the last step.
    movable: Vec<TaskId>,
    /// The turns that this history has taken, of those that no outcome or event names.
    reached: BTreeSet<&'static str>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let clock = Clock(
            Arc::new(Mutex::new(Now {
                wall: Time(1 << 40),
                awake: Awake(0),
                boot: "first".into(),
            })),
            Arc::default(),
        );
        let place = match std::env::var("KB_TEST_DATABASE") {
            Ok(url) => Place::Postgres(
                store::Address::parse(&url, &format!("model_{}", fastrand::u64(..)), |_| None)
                    .unwrap()
                    .into(),
            ),
            Err(_) => Place::Sqlite(dir.path().join("board.db")),
        };
        Board::create(&place).unwrap();
        Self {
            rng: fastrand::Rng::with_seed(seed),
            board: Self::open(&place, &clock),
            config: Config::parse(CONFIG).unwrap(),
            workers: Vec::new(),
            repo: Default::default(),
            is_calm: seed % 3 == 2,
            state: State::default(),
            steered: None,
            movable: Vec::new(),
            reached: BTreeSet::new(),
            _dir: dir,
            place,
            clock,
        }
    }

    fn open(place: &Place, clock: &Clock) -> Board {
        Board::open(place, Duration::from_secs(30), Box::new(clock.clone())).unwrap()
    }

    /// A rule may refuse, but the storage must never have to.
    fn write<T>(&mut self, rule: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let result = self.board.write_one_unsynced(rule);
        if let Err(error @ (Error::Unusable(_) | Error::Impossible(_) | Error::Unavailable(_))) =
            &result
        {
            panic!("{error}");
        }
        result
    }

    fn read(&mut self) -> State {
        let read = |tx: &Tx| {
            let tasks = tx.tasks(
                &store::TaskFilter { with_archived: true, ..Default::default() },
                TaskId(0),
                u32::MAX,
            )?;
            let runs = tasks.iter().map(|task| tx.all_runs(task.id));
            let runs = runs.collect::<Result<Vec<_>>>()?.concat();
            let (landings, runs) = runs.into_iter().partition(Run::is_landing);
            let mut unended = BTreeMap::new();
            for task in &tasks {
                let earlier = if task.after.is_empty() { Vec::new() } else { tx.unended(task.id)? };
                unended.insert(task.id, earlier);
            }
            Ok(State { tasks, runs, landings, unended, newest_event: tx.newest_event_id()? })
        };
        self.board.read(read).unwrap()
    }
}

struct NameOnFailure(u64);

impl Drop for NameOnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to repeat: KB_SEED={} cargo test -p kb-board --test model", self.0);
        }
    }
}

#[test]
fn every_history_keeps_every_invariant_and_can_be_finished() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
    if let Some(seed) = setting("KB_SEED") {
        play(seed);
        return;
    }
    let histories = setting("KB_HISTORIES").unwrap_or(HISTORIES);
    let mut unreached = BTreeSet::from(MUST_REACH.map(String::from));
    // One seed gives each database another history, so a rare turn may take a few more.
    for seed in 0..histories + SPARE_HISTORIES {
        if seed >= histories && unreached.is_empty() {
            break;
        }
        unreached = &unreached - &play(seed);
    }
    assert!(unreached.is_empty(), "no history reaches {unreached:?}");
}

/// Returns the outcomes, the kinds of event and the other turns that the history has.
fn play(seed: u64) -> BTreeSet<String> {
    let _name = NameOnFailure(seed);
    let mut model = Model::new(seed);
    for _ in 0..STEPS {
        model.step();
        model.check();
    }
    model.finish();
    let events = model.board.read(|tx| tx.events(&Default::default(), EventId(0), u32::MAX));
    let kinds = events.unwrap().into_iter().map(|event| format!("event {}", event.kind));
    let outcomes = model.state.runs.iter().map(|run| run.outcome.unwrap().as_str());
    kinds.chain(outcomes.chain(model.reached).map(String::from)).collect()
}
