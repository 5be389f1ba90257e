//! What "the check passed" means: a checkout of its own, flags, proof and what they hold.

mod checkout;
mod escalation;
mod flags;
mod holding;
mod publishing;
mod showing;

use crate::harness::*;

pub const FIX: &str = "sed -i 's/- \\$2/+ $2/' calc.sh";
pub const TEST: &str =
    "echo '. ./calc.sh; [ $(add 1 2) = 3 ] || { echo FAIL add; exit 1; }' >tests/add.sh";

/// A project whose `add` has a bug that no test covers. The worker runs `$W/does/TASK.ATTEMPT` or `$W/does/TASK`.
pub fn project(keys: &str) -> World {
    let check = if keys.contains("verify") { "" } else { "verify = ['sh', 'test.sh']" };
    let w = World::with_clone(&format!("land = 'main'\n{check}\n{keys}"), "exec land-worker");
    w.write("repo/calc.sh", "add() { echo $(($1 - $2)); }\ntwice() { echo $(($1 * 2)); }\n");
    w.write(
        "repo/tests/twice.sh",
        ". ./calc.sh\n[ $(twice 2) = 4 ] || { echo FAIL twice; exit 1; }\n",
    );
    w.write("repo/test.sh", "for test in tests/*.sh; do sh $test || exit 1; done\n");
    w.sh("cd repo; git add .; git commit -qm project");
    w
}

impl World {
    /// Adds a task whose worker runs `script`.
    fn task(&self, script: &str) -> i64 {
        let task = self.add_for_profile();
        self.write(&format!("does/{task}"), script);
        task
    }

    fn flags(&self, task: i64) -> Value {
        column(self.show(task)["work"]["flags"].as_array().unwrap(), "kind")
    }

    fn proof(&self, task: i64) -> Value {
        self.show(task)["work"]["proof"].clone()
    }

    fn commits_on_main(&self) -> usize {
        self.git("rev-list --count main").parse().unwrap()
    }
}
