//! The plan for the check of a commit: a task's, a landing's or a goal's.

use kb_board::{Argv, RunKind, text};
use kb_config::{Config, Profile};
use kb_host::git::{Checkout, WarmCheckouts};
use kb_host::plan::{Check, Subject};
use kb_host::{Variables, sandbox};
use kb_prompts::facts::Facts;
use std::path::Path;

/// The branch that a check's checkout is on.
pub struct Place<'a> {
    pub repo: &'a Path,
    pub branch: &'a str,
}

pub fn plan(
    of: Subject,
    place: Place,
    command: Option<Argv>,
    profile: &Profile,
    facts: &Facts,
    variables: &Variables,
) -> Check {
    let Facts { task, run, .. } = facts;
    let confinement = super::profile::sandbox_for_commands(profile, facts);
    let preparation = sandbox::preparation(Some(place.repo), profile, confinement.as_ref());
    let is_configured = [&profile.verify, &profile.landing.land_verify].contains(&&command);
    Check {
        checkouts: WarmCheckouts {
            // A merge queue's checkout follows the target, and would be ahead of most tasks.
            name: format!("{preparation}-{}", if run.is_landing() { "landing" } else { "task" }),
            repo: place.repo.into(),
            branch: place.branch.into(),
            copy: profile.copy.iter().map(Into::into).collect(),
            is_sandboxed: confinement.is_some(),
        },
        settings: text::digest(&(&command, variables)),
        setup: profile.setup.clone(),
        is_trusted: true,
        hold: None,
        is_from_person: is_configured || task.added_by.is_none(),
        preparation,
        command,
        of,
    }
}

/// The hold that the run's survey may put on the repository's tasks. It is for an agent's task, or one in
/// a repository that the config lists, that starts from the target: other work may have what that lacks.
pub fn hold(
    config: &Config,
    profile: &Profile,
    facts: &Facts,
    source: Option<&Checkout>,
) -> Option<String> {
    let (Facts { task, run, .. }, source) = (facts, source?);
    let is_listed = config.repo_at(&source.repo).is_some_and(|repo| repo.name.is_some());
    let is_agent = profile.agent.is_some() && task.command.is_none();
    let is_on_target = source.ancestors.iter().all(|ancestor| ancestor.landed.is_some());
    let is_paid = matches!(run.kind, RunKind::Worker | RunKind::Plan) && (is_agent || is_listed);
    let own = config.profile_for(task.assignee.as_deref(), task);
    own.policy().hold_for(task).filter(|_| is_paid && is_on_target)
}
