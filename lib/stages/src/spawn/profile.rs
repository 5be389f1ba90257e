//! The profile that a run has, in its task's repository.

use kb_board::{Confinement, RunKind};
use kb_config::{Config, Profile};
use kb_prompts::facts::Facts;

/// `None` if the config no longer has it.
pub fn of_run(config: &Config, facts: &Facts) -> Option<Profile> {
    let Facts { task, run, .. } = facts;
    let mut profile = config.profile_of(run, task, facts.author())?;
    if task.is_goal() && run.kind == RunKind::Check {
        // Its checkout is prepared as those of its tasks were.
        let parts = facts.parents.iter().map(|parent| &parent.task);
        for part in parts.filter(|part| part.work.is_some() && part.repo() == task.repo()) {
            let theirs = config.profile_for(part.assignee.as_deref(), part);
            profile.setup = theirs.setup.clone().or(profile.setup);
            let more = theirs.copy.iter().filter(|path| !profile.copy.contains(path));
            profile.copy.extend(Vec::from_iter(more.cloned()));
        }
    }
    Some(profile)
}

/// What confines the run's `setup` and its checks.
pub fn sandbox_for_commands(
    profile: &Profile,
    Facts { task, run, .. }: &Facts,
) -> Option<Confinement> {
    run.sandbox.clone().or_else(|| profile.policy().sandbox_for_commands_of(task))
}
