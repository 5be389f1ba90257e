//! The checks on a task's workspace that need this machine.

use kb_board::{NO_TARGET, Result, Spec, Target, Workspace, invalid};
use kb_config::Profile;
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
    targets: HashSet<(PathBuf, String)>,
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

    /// Refuses a task that could never land where it or its profile says.
    pub fn check_target(&mut self, spec: &Spec, profile: Option<&Profile>) -> Result<()> {
        let by_default = profile.and_then(|profile| profile.landing.land.as_ref());
        let branch = spec.land.as_ref().or(by_default).filter(|branch| *branch != NO_TARGET);
        let Some(branch) = branch else { return Ok(()) };
        git::check_branch_name(branch)?;
        // With no profile here, another host may know its workspace and its remote.
        let Some(profile) = profile else { return Ok(()) };
        let workspace = spec.workspace.as_ref().or(profile.workspace.as_ref());
        let Some(repo) = workspace.and_then(Workspace::repo) else {
            return match spec.land {
                None => Ok(()),
                Some(_) => Err(invalid!("`land` needs work in git; give the workspace clone:REPO")),
            };
        };
        let remote = profile.landing.land_method.remote(profile.landing.land_remote.clone());
        let target = Target { branch: branch.clone(), remote };
        if !self.targets.insert((repo.into(), target.to_string())) {
            return Ok(());
        }
        // A parent may be what makes the repository.
        Git::repository(repo).map_or(Ok(()), |git| {
            git::check_target(&git, &target).map_err(|error| error.at("`land`"))
        })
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
            Some(Workspace::Clone(repo)) if spec.parents.iter().all(Vec::is_empty) => {
                if self.checked.insert((repo.clone(), spec.base.clone())) {
                    Git::repository(repo)
                        .and_then(|git| git.base(spec.base.as_deref()))
                        .map_err(|error| kb_board::Error::from(error).at("`workspace`"))?;
                }
                Ok(())
            }
            Some(Workspace::Scratch | Workspace::Dir(_))
                if spec.branch.is_some() || spec.base.is_some() =>
            {
                Err(invalid!("`branch` and `base` need git; give the workspace clone:REPO"))
            }
            Some(Workspace::Scratch | Workspace::Dir(_)) if spec.require_change == Some(true) => {
                Err(invalid!(
                    "`require_change` needs git to tell a change; give the workspace clone:REPO"
                ))
            }
            _ => Ok(()),
        }
    }
}
