//! A user's git repository, at `$W/repo`.

use super::{Value, World, json};

impl World {
    /// With a profile `p` that runs `script` in a worktree of the repository.
    pub fn with_repo(keys: &str, script: &str) -> Self {
        let world = Self::with_profile("", "");
        world.make_repo();
        let (command, workspace) = (json!(["sh", "-ec", script]), world.worktree());
        world.configure(&format!(
            "max_running = 50\n[profile.p]\ncommand = {command}\nworkspace = {workspace}\n{keys}"
        ));
        world
    }

    /// With one commit, on `main`.
    pub fn make_repo(&self) {
        self.write(
            "home/.gitconfig",
            "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n",
        );
        self.sh("git init -q repo; cd repo; echo one >file; echo ignored >.gitignore; git add .; git commit -qm first");
    }

    pub fn worktree(&self) -> Value {
        json!(format!("worktree:{}", self.path("repo").display()))
    }

    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        self.sh(&format!("git -C repo {args}")).trim_end().into()
    }

    /// Every file of the user's checkout with its mode, and its index and HEAD.
    pub fn checkout_fingerprint(&self) -> String {
        self.sh("cd repo; find . -path ./.git -prune -o -printf '%p %m\\n' -type f -exec sha256sum {} + | sort
                 sha256sum .git/index .git/HEAD .git/config .git/refs/heads/main")
    }
}
