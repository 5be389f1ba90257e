//! Workers that try to leave their sandbox, each beside a control with none.
//!
//! All that they aim at is the test's own: its files, its processes and its listeners on loopback.

mod agents;
mod assigning;
mod caches;
mod door;
mod files;
mod git;
mod keys;
mod logins;
mod network;
mod processes;
mod project_hosts;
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

/// Likewise, where no login can be shared with one.
macro_rules! needs_fuse {
    () => {
        needs_a_sandbox!();
        if !$crate::harness::can_share_a_login() {
            return;
        }
    };
}
use needs_fuse;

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

    /// Runs `script` in a network namespace of its own, joined to a second by addresses that count as public.
    /// Both have a web server on port 8000. The file `hosts` has the only names.
    #[track_caller]
    fn with_an_internet(&self, script: &str) -> Ran {
        if !self.path("hosts").exists() {
            self.write("hosts", "203.0.113.2 registry.test tests.test later.test stranger.test\n");
        }
        self.write("serve", r#"use IO::Socket::INET; $s = IO::Socket::INET->new(LocalPort => 8000, Listen => 9) or die;
            open F, ">$ARGV[0]"; while ($c = $s->accept) { while (<$c>) { last if /^\r$/ } print $c "HTTP/1.0 200 OK\r\n\r\nreached"; close $c }"#);
        let wiring = "mount --bind hosts /etc/hosts; ip link set lo up; rm -f far-up near-up
            unshare --net perl serve far-up & far=$!
            perl serve near-up &
            until [ -e far-up ] && [ -e near-up ]; do sleep 0.02; done
            ip link add near type veth peer name far netns $far; ip addr add 203.0.113.1/24 dev near; ip link set near up
            nsenter -n -t $far sh -c 'ip addr add 203.0.113.2/24 dev far; ip link set far up'";
        self.write("story", format!("{wiring}\n{script}"));
        self.attempt("unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc bash -e story").ok()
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
