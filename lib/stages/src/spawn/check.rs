//! The plan for the check of a commit: a task's, a landing's or a goal's.

use kb_board::{Argv, Run, text};
use kb_config::Profile;
use kb_host::Variables;
use kb_host::git::WarmCheckouts;
use kb_host::plan::{Check, Subject};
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
    run: &Run,
    variables: &Variables,
) -> Check {
    let preparation = text::digest(&(place.repo, profile.policy().preparation, &run.sandbox));
    Check {
        checkouts: WarmCheckouts {
            // A merge queue's checkout follows the target, and would be ahead of most tasks.
            name: format!("{preparation}-{}", if run.is_landing() { "landing" } else { "task" }),
            repo: place.repo.into(),
            branch: place.branch.into(),
            copy: profile.copy.iter().map(Into::into).collect(),
            is_sandboxed: run.sandbox.is_some(),
        },
        settings: text::digest(&(&command, variables)),
        setup: profile.setup.clone(),
        is_trusted: true,
        preparation,
        command,
        of,
    }
}
