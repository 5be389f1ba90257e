//! The merge queue. Each test judges by the repository's refs and files.

mod asking;
mod checkouts;
mod collecting;
mod conflicts;
mod crowd;
mod exactness;
mod gates;
mod kills;
mod pull_requests;
mod queue;
mod red_checks;
mod remotes;
mod removal;
mod repairs;
mod reverts;
mod seeing;
mod setbacks;
mod shared_branches;
mod stacks;
mod terms;

use crate::harness::*;

const CHECKED: &str = "land = 'main'\nverify = ['land-check']\n";

/// With a profile `p` whose tasks land on `main`, which is checked out.
fn landing(keys: &str) -> World {
    World::with_clone(&format!("{CHECKED}{keys}"), "exec land-worker")
}

/// As [`landing`], on a bare `origin`. Its reflog has each commit that `main` has been.
fn landing_on_remote(keys: &str) -> World {
    let w = landing(&format!("land_remote = 'origin'\n{keys}"));
    w.sh(
        "git clone -q --bare repo origin.git; git -C origin.git config core.logAllRefUpdates always
          git -C repo remote add origin $W/origin.git; git -C repo fetch -q origin",
    );
    w
}

impl World {
    /// Sets what the worker does at a task, or at `TASK.ATTEMPT`.
    fn does(&self, place: &str, script: &str) {
        self.write(&format!("does/{place}"), script);
    }

    fn add_tasks(&self, count: usize) {
        let task =
            |number| format!("{}\n", json!({"title": format!("Change {number}"), "assignee": "p"}));
        self.feed("kb add -", (1..=count).map(task).collect::<String>()).ok();
    }

    /// Runs `count` tasks up to their review.
    fn in_review(&self, count: usize) {
        self.add_tasks(count);
        self.sh("kb list | kb edit - --review");
        self.drain();
    }

    fn accept_all(&self) {
        self.sh("kb list --status review | kb accept -");
    }

    /// Brings `count` tasks to `landing` together, so that they form one queue.
    fn in_queue(&self, count: usize) {
        self.in_review(count);
        self.accept_all();
    }

    /// The tasks on the first-parent line of `main`, the oldest first.
    fn landed_in(&self, repo: &str) -> Vec<i64> {
        let format = "'--format=%(trailers:key=Kb-Task,valueonly)'";
        let log = self.sh(&format!("git -C {repo} log --reverse --first-parent {format} main --"));
        log.split_whitespace().map(|id| id.parse().unwrap()).collect()
    }

    fn landed(&self) -> Vec<i64> {
        self.landed_in("repo")
    }

    /// For each landing check, the tasks that it saw.
    fn checks(&self) -> Vec<String> {
        self.read("checks").lines().map(Into::into).collect()
    }

    /// Fails unless each commit that `main` has pointed to passes the check.
    #[track_caller]
    fn assert_always_green(&self, repo: &str) {
        self.sh(&format!(
            "for commit in $(git -C {repo} log -g --format=%H refs/heads/main); do
                 rm -rf judged; mkdir judged; git -C {repo} archive $commit | tar -xC judged
                 (cd judged; land-check)
             done"
        ));
    }
}
