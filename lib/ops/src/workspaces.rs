//! The checks on a task's workspace that need this machine.

use kb_board::{Result, Spec, Workspace, invalid};
use kb_host::git::{self, Git};
use kb_host::paths;
use std::{collections::HashSet, path::PathBuf};

/// Anchors workspaces to the current directory and asks git about them, once
/// for each distinct question in a batch.
#[derive(Default)]
pub struct WorkspaceCheck {
    last: Option<(Workspace, Workspace)>,
    checked: HashSet<(PathBuf, Option<String>)>,
}

impl WorkspaceCheck {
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
            Some(Workspace::Worktree(repo)) if spec.parents.iter().all(Vec::is_empty) => {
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
                    "`branch` and `base` need a worktree; give the workspace worktree:REPO"
                ))
            }
            _ => Ok(()),
        }
    }
}
