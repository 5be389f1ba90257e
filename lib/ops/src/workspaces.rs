//! The checks on a task's workspace that need this machine.

use kb_board::{Result, Spec, Workspace, invalid};
use kb_host::git::{self, Git};
use kb_host::paths;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// Anchors workspaces to the current directory and asks git about them, once
/// for each distinct question in a batch.
#[derive(Default)]
pub struct WorkspaceCheck {
    last: Option<(Workspace, Workspace)>,
    checked: HashSet<(PathBuf, Option<String>)>,
    current: HashMap<PathBuf, Option<String>>,
}

impl WorkspaceCheck {
    /// Notes the branch that the repository is on, so that a later `git switch` there does not
    /// move a clone's start. `by_default` is the workspace of the task's profile.
    pub fn note_branch(&mut self, spec: &mut Spec, by_default: Option<&Workspace>) {
        let Some(workspace) = spec.workspace.as_ref().or(by_default) else { return };
        let Some(repo) = workspace.repo() else { return };
        let current = self.current.entry(repo.into());
        spec.queued_on = current.or_insert_with(|| Git::repository(repo).ok()?.current()).clone();
    }

    pub fn check(&mut self, spec: &mut Spec) -> Result<()> {
        if let Some(given) = spec.workspace.take() {
            let anchored = match &self.last {
                Some((last, anchored)) if *last == given => anchored.clone(),
                _ => paths::anchored(given.clone())?,
            };
            spec.workspace = Some(anchored.clone());
            self.last = Some((given, anchored));
        }
        if let Some(branch) = &spec.branch {
            git::check_branch_name(branch)?;
        }
        match &spec.workspace {
            // A parent may be what makes the repository or the base.
            Some(Workspace::Worktree(repo) | Workspace::Clone(repo))
                if spec.parents.iter().all(Vec::is_empty) =>
            {
                if self.checked.insert((repo.clone(), spec.base.clone())) {
                    Git::repository(repo)
                        .and_then(|git| git.base(spec.base.as_deref()))
                        .map_err(|error| error.at("`workspace`"))?;
                }
                Ok(())
            }
            Some(Workspace::Scratch | Workspace::Dir(_))
                if spec.branch.is_some() || spec.base.is_some() =>
            {
                Err(invalid!(
                    "`branch` and `base` need a worktree; give the workspace clone:REPO or worktree:REPO"
                ))
            }
            Some(Workspace::Scratch | Workspace::Dir(_)) if spec.require_change == Some(true) => {
                Err(invalid!(
                    "`require_change` needs git to tell a change; give the workspace clone:REPO or worktree:REPO"
                ))
            }
            _ => Ok(()),
        }
    }
}
