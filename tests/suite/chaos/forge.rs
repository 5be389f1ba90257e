//! The stand-in for GitHub, over `$W/forge.git`. Every check passes there.

use super::*;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// It is none of the world's processes, so no fault strikes it.
pub struct Forge(Child);

impl Forge {
    /// Makes `$W/shop` a clone of `$W/repo` that has the forge as its origin. Returns its `[repo.shop]` too.
    pub fn start(w: &World) -> Option<(Self, String)> {
        w.sh("git clone -q --bare repo forge.git; git -C forge.git config core.logAllRefUpdates always
              git -C forge.git config receive.autogc false; git clone -q forge.git shop; touch green");
        let mut python = Command::new("python3");
        python.arg("-B").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forge/serve"));
        python.args([w.path("forge.git"), w.path("green")]);
        let Ok(mut server) = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() else {
            left_out_for_want_of("python3");
            return None;
        };
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (url, token) = line.split_once(' ').unwrap();
        w.write("board/token", token);
        w.sh(&format!(
            "cd shop; git remote set-url origin {url}; git config url.$W/forge.git.insteadOf {url}"
        ));
        let table = format!(
            "[repo.shop]\npath = {}\nland = 'main'\nforge = 'github'\nforge_token = {{ file = 'token' }}
             forge_every = '1s'\nauto_merge = true\n",
            json!(w.path("shop"))
        );
        Some((Self(server), table))
    }

    /// Whether it is a git that takes a push for the forge. A real forge's would be on another machine.
    pub fn has(w: &World, pid: i32) -> bool {
        let folder = procfs::process::Process::new(pid).and_then(|process| process.cwd());
        folder.is_ok_and(|folder| folder.starts_with(w.path("forge.git")))
    }
}

impl Drop for Forge {
    /// It ends with its stdin, which `wait` closes.
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}
