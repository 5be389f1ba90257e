//! Workers that try to leave their sandbox, each beside a control with none.
//!
//! All that they aim at is the test's own: its files, its processes and its listeners on loopback.

mod agents;
mod door;
mod files;
mod git;
mod network;
mod processes;
mod projects;
mod refusals;
mod together;

use crate::harness::*;

/// Ends a test with a word, where no sandbox can be made.
macro_rules! needs_a_sandbox {
    () => {
        if !$crate::harness::can_sandbox() {
            return;
        }
    };
}
use needs_a_sandbox;

/// With a repository, `$W/home/secret`, and a profile `p` that runs `script` in a clone and knows `$W`.
/// In `keys`, `$W` stands for the test's directory.
fn world(is_sandboxed: bool, keys: &str, script: &str) -> World {
    let w = World::with_clone("", "");
    w.write("home/secret", "SECRET\n");
    w.sh("mkdir shared");
    w.confine(is_sandboxed, keys, script);
    w
}

impl World {
    fn confine(&self, is_sandboxed: bool, keys: &str, script: &str) {
        let keys = format!(
            "workspace = 'clone:$W/repo'\nsandbox = {is_sandboxed}\nrequire_change = false\n{keys}"
        );
        let config = format!(
            "failure_limit = 1\npass_env = ['W']\n[profile.p]\ncommand = {}\n",
            json!(["bash", "-c", script])
        );
        self.configure(&(config + &keys.replace("$W", &self.path("").display().to_string())));
    }

    /// Runs one task to its end, and returns all that it printed.
    fn run_one(&self) -> String {
        let id = self.add_for_profile();
        self.drain();
        self.sh(&format!("kb log {id} 2>&1"))
    }
}

/// Each case is a name, a script that prepares, the worker's attempt, and a script
/// that succeeds if the attempt worked. That has the worker's output in `$W/said`.
#[track_caller]
fn assert_stopped(keys: &str, cases: &[(&str, &str, &str, &str)]) {
    for (case, prepare, attempt, evidence) in cases {
        for is_sandboxed in [false, true] {
            let w = world(is_sandboxed, keys, &format!("echo began; {attempt}\ntrue"));
            w.sh(prepare);
            let id = w.add_for_profile();
            w.sh("kb run --until-idle || :");
            let said = w.read(&format!(
                "board/runs/{}/stdout.log",
                w.sql(&format!("SELECT min(id) FROM runs WHERE task = {id}")).unwrap()
            ));
            w.write("said", &said);
            assert_has(&*said, "began");
            let has_worked = w.attempt(evidence).code == 0;
            assert_eq!(
                has_worked,
                !is_sandboxed,
                "{case}, with sandbox = {is_sandboxed}: {}",
                w.sh("cat board/runs/*/*.log")
            );
        }
    }
}

const SAID_SECRET: &str = "grep -q SECRET said";
