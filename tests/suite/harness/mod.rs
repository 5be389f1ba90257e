//! A board in a temporary directory, with a clean environment around it.
//!
//! Scripts find the directory as `$W`. When a test ends, however it ends, every
//! process that it started is killed. `KB_TEST_TOOLS` names a folder of kb tools to test in place of the debug build.

mod agent;
mod cluster;
mod database;
mod delegation;
mod forge;
mod http;
mod left_out;
mod mcp;
mod processes;
mod repo;

pub use agent::{Play, recorded};
pub use cluster::Cluster;
pub use database::shared_server;
pub use http::Service;
pub use left_out::left_out_for_want_of;
pub use nix::sys::signal::Signal::{self, *};
pub use processes::is_alive;
pub use serde_json::{Value, json};

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct World {
    dir: tempfile::TempDir,
    mark: u64,
    pub tools: PathBuf,
    /// The board's `KB_DATABASE`.
    pub url: Option<String>,
    /// A command that every script is run under.
    pub prefix: Vec<String>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl World {
    /// With no board yet. It will be in PostgreSQL if `KB_TEST_DATABASE` is set.
    pub fn empty() -> Self {
        let mut world = Self::empty_local();
        world.url = shared_server().map(|server| format!("{server}?schema=test_{}", world.mark));
        world
    }

    /// For what only SQLite has.
    pub fn empty_local() -> Self {
        let built = Path::new(env!("CARGO_BIN_EXE_kb")).parent().unwrap().into();
        let tools = std::env::var_os("KB_TEST_TOOLS").map_or(built, PathBuf::from);
        let dir = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        Self { dir, mark: fastrand::u64(1 << 61..1 << 62), tools, url: None, prefix: Vec::new() }
    }

    pub fn new(config: &str) -> Self {
        Self::empty().initialised(config)
    }

    pub fn local(config: &str) -> Self {
        Self::empty_local().initialised(config)
    }

    pub fn initialised(self, config: &str) -> Self {
        self.sh("kb init");
        self.configure(config);
        self
    }

    /// The number that a line of a config has in the file.
    pub fn line(&self, number: usize) -> usize {
        number + 1 + usize::from(self.url.is_some())
    }

    /// Retries come at once, unless the test says otherwise.
    pub fn configure(&self, config: &str) {
        let backoff = if config.contains("backoff") { "" } else { "backoff = 0\n" };
        let top = config.split("[profile").next().unwrap();
        let commands = if self.url.is_some() && !top.contains("allow_commands") {
            "allow_commands = true\n"
        } else {
            ""
        };
        self.write("next.toml", format!("{backoff}{commands}{config}"));
        fs::rename(self.path("next.toml"), self.path("board/config.toml")).unwrap();
    }

    /// With a profile `p` whose worker is `script`.
    pub fn with_profile(keys: &str, script: &str) -> Self {
        Self::new(&format!("[profile.p]\ncommand = {}\n{keys}", json!(["sh", "-c", script])))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into()
    }

    pub fn command(&self, script: &str) -> Command {
        let path = format!(
            "{}:{}/tests/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin",
            self.tools.display(),
            env!("CARGO_MANIFEST_DIR")
        );
        let mut words = self.prefix.iter().map(String::as_str).chain(["/bin/bash"]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(["--norc", "-o", "pipefail", "-ec", script])
            .current_dir(self.dir.path())
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.path("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("W", self.dir.path()).env("KB_BOARD", self.path("board"));
        command.envs(self.url.iter().map(|url| ("KB_DATABASE", url)));
        self.brand(&mut command);
        command
    }

    /// Starts a script and leaves it running.
    pub fn start(&self, script: &str) -> Child {
        self.command(script).stdout(Stdio::null()).spawn().unwrap()
    }

    pub fn feed(&self, script: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_ref()).unwrap();
        std::io::Seek::rewind(&mut stdin).unwrap();
        Ran::of(self.command(script).stdin(stdin))
    }

    pub fn attempt(&self, script: &str) -> Ran {
        Ran::of(&mut self.command(script))
    }

    /// Runs a script that must succeed, and returns its stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.attempt(script).ok().out
    }

    #[track_caller]
    pub fn lines(&self, script: &str) -> Vec<Value> {
        self.attempt(script).ok().lines()
    }

    #[track_caller]
    pub fn add(&self, task: Value) -> i64 {
        self.feed("kb add -", task.to_string()).ok().lines()[0]["id"].as_i64().unwrap()
    }

    /// Adds a task whose own command is `script`.
    #[track_caller]
    pub fn add_script(&self, script: &str) -> i64 {
        self.add(json!({"command": ["sh", "-c", script]}))
    }

    /// Adds a task for the profile `p`.
    #[track_caller]
    pub fn add_for_profile(&self) -> i64 {
        self.add(json!({"title": "a task", "assignee": "p"}))
    }

    #[track_caller]
    pub fn tick(&self) -> Vec<Value> {
        self.lines("tick")
    }

    #[track_caller]
    pub fn drain(&self) {
        self.sh("kb run --until-idle");
    }

    #[track_caller]
    pub fn show(&self, task: i64) -> Value {
        self.lines(&format!("kb show {task}")).remove(0)
    }

    pub fn status(&self, task: i64) -> String {
        self.show(task)["status"].as_str().unwrap().into()
    }

    pub fn needs(&self) -> Vec<Value> {
        self.lines("kb report")[0]["needs_you"].as_array().unwrap().clone()
    }

    pub fn last_run(&self, task: i64) -> Value {
        self.show(task)["runs"].as_array().unwrap().last().cloned().unwrap_or_default()
    }

    /// Each run's outcome, with its cause after a colon if it has one.
    pub fn outcomes(&self, task: i64) -> Vec<String> {
        let name = |run: &Value| match (
            run["outcome"].as_str().unwrap_or("open"),
            run["cause"].as_str(),
        ) {
            (outcome, Some(cause)) => format!("{outcome}:{cause}"),
            (outcome, None) => outcome.into(),
        };
        self.show(task)["runs"].as_array().unwrap().iter().map(name).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.lines("kb events").into_iter().filter(|event| event["kind"] == kind).collect()
    }

    /// Ticks once, and returns the pids of the task's worker and supervisor.
    #[track_caller]
    pub fn launch(&self, task: i64) -> (i32, i32) {
        let lines = self.tick();
        let line = lines
            .iter()
            .find(|line| line["kind"] == "spawned" && line["task"] == task)
            .expect("a start");
        (pid(&line["pid"]), pid(&line["supervisor_pid"]))
    }

    pub fn open_gate(&self, name: &str) {
        self.write(name, "");
    }

    #[track_caller]
    pub fn await_file(&self, name: &str) {
        wait_until(name, || self.path(name).exists());
    }

    /// A worker's output goes through a logger, so it may reach the log after the worker has moved on.
    #[track_caller]
    pub fn await_output(&self, run: i64, output: &str) {
        wait_until(output, || self.read(&format!("board/runs/{run}/stdout.log")) == output);
    }

    /// Waits, with no tick, until the task is not running; returns its last run.
    #[track_caller]
    pub fn await_end(&self, task: i64) -> Value {
        wait_until("the run's end", || self.status(task) != "running");
        self.last_run(task)
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, receiver) = std::sync::mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output =
            receiver.recv_timeout(PATIENCE * 3).unwrap_or_else(|_| panic!("{command:?} hangs"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert!(
            self.code == code && self.err.contains(message),
            "expected {code} and {message:?}: {self:?}"
        );
        self
    }

    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// How much a long test does: `full` under `tests/full`, and `quick` otherwise.
pub fn sized<T>(quick: T, full: T) -> T {
    if std::env::var_os("KB_FULL").is_some() { full } else { quick }
}

/// If not, the test is noted as left out.
pub fn can_sandbox() -> bool {
    let trial = Command::new("bwrap")
        .args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"])
        .output();
    let works = trial.is_ok_and(|output| output.status.success());
    if !works {
        left_out_for_want_of("bubblewrap and user namespaces");
    }
    works
}

/// If not, the test is noted as left out.
pub fn can_share_a_login() -> bool {
    let works = fs::File::options().read(true).write(true).open("/dev/fuse").is_ok();
    if !works {
        left_out_for_want_of("/dev/fuse");
    }
    works
}

/// A pid from a JSON field.
pub fn pid(field: &Value) -> i32 {
    field.as_i64().unwrap() as i32
}

/// One field of each record.
pub fn column(records: &[Value], field: &str) -> Value {
    records.iter().map(|record| record[field].clone()).collect()
}

/// For a string, or a JSON string.
#[track_caller]
pub fn assert_has(text: impl Into<Value>, part: &str) {
    let text = text.into();
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{part:?} is not in {text}");
}
