//! A user's git repository, at `$W/repo`.

use super::{Value, World, json};

impl World {
    /// With a profile `p` that runs `script` in a clone of the repository.
    pub fn with_clone(keys: &str, script: &str) -> Self {
        let world = Self::with_profile("", "");
        world.make_repo();
        let command = json!(["sh", "-ec", script]);
        let workspace = world.workspace();
        world.configure(&format!(
            "max_running = 50\n[profile.p]\ncommand = {command}\nworkspace = {workspace}\n{keys}"
        ));
        world
    }

    #[track_caller]
    pub fn work(&self, task: i64) -> String {
        self.show(task)["work"]["commit"].as_str().expect("work").into()
    }

    /// A file of the task's work.
    #[track_caller]
    pub fn work_file(&self, task: i64, name: &str) -> String {
        self.git(&format!("show {}:{name}", self.work(task)))
    }

    /// Commits a file to a branch of the repository, as a person would, and switches back.
    pub fn commit_to(&self, branch: &str, name: &str, text: &str) -> String {
        self.sh(&format!(
            "cd repo; git worktree add -q --force ../person {branch}; cd ../person
             echo '{text}' >{name}; git add {name}; git commit -qm 'by a person'; git worktree remove ."
        ));
        self.git(&format!("rev-parse {branch}"))
    }

    /// With one commit, on `main`.
    pub fn make_repo(&self) {
        self.write(
            "home/.gitconfig",
            "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n",
        );
        self.sh("git init -q repo; cd repo; echo one >file; echo ignored >.gitignore; git add .; git commit -qm first");
    }

    pub fn workspace(&self) -> Value {
        json!(format!("clone:{}", self.path("repo").display()))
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
