//! Real projects: their settings, their tools, and several of them on one board.

mod git_features;
mod holds;
mod installers;
mod preparing;
mod rehearsal;
mod settings;
mod several;

use crate::harness::*;

/// With `[repo.shop]` at `$W/repo`, and a profile `p` that runs `script`. In the keys, `$W` stands for the test's directory.
fn project(repo_keys: &str, profile_keys: &str, script: &str) -> World {
    let w = World::new("");
    w.make_repo();
    w.configure_project(repo_keys, profile_keys, script);
    w
}

impl World {
    fn configure_project(&self, repo_keys: &str, profile_keys: &str, script: &str) {
        let keys = format!(
            "failure_limit = 1\n[repo.shop]\npath = '$W/repo'\nland = 'main'\n{repo_keys}\n[profile.p]\nworkspace = 'clone:$W/repo'\n"
        );
        let filled = |keys: &str| keys.replace("$W/", &self.path("").display().to_string());
        let command = json!(["sh", "-ec", script]);
        self.configure(&format!("{}command = {command}\n{}", filled(&keys), filled(profile_keys)));
    }

    /// Commits a file in the user's checkout.
    fn commit(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(&format!("repo/{name}"), content);
        self.sh("cd repo; git add .; git commit -qm project");
    }

    fn night(&self) {
        self.attempt("kb run --until-idle");
    }

    #[track_caller]
    fn assert_done(&self, task: i64) {
        assert_eq!(
            self.status(task),
            "done",
            "{}\n{}",
            self.show(task)["reason"],
            self.sh("tail board/runs/*/*.log")
        );
    }

    /// If not, the test is noted as left out.
    fn has(&self, program: &'static str) -> bool {
        let is_there = self.attempt(&format!("command -v {program}")).code == 0;
        if !is_there {
            left_out_for_want_of(program);
        }
        is_there
    }
}
