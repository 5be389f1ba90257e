//! Which of the board's repositories a person's new task is for.

use kb_board::{Spec, Workspace};
use kb_config::{Config, Profile};
use kb_host::git::{self, Git};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// It asks git once for each distinct question in a batch.
#[derive(Default)]
pub struct RepoChoice {
    /// The top of the checkout that the current directory is in.
    here: OnceCell<Option<PathBuf>>,
    /// For the path of a checkout, that by which the config knows its repository.
    known: HashMap<PathBuf, Option<PathBuf>>,
    pub warning: Option<String>,
}

impl RepoChoice {
    /// A profile's task that names no place is for the listed repository that it is added in.
    pub fn choose(&mut self, config: &Config, spec: &mut Spec) {
        let profile = config.profile(spec.assignee.as_deref());
        let is_open = spec.workspace.is_none() && !profile.is_some_and(Profile::shuns_repos);
        if !is_open || config.repos.iter().all(|repo| repo.name.is_none()) {
            return;
        }
        let top =
            || Git::at(".".as_ref()).run(["rev-parse", "--show-toplevel"]).ok().map(Into::into);
        let here = self.here.get_or_init(top).clone();
        if let Some(here) = here.clone().filter(|here| self.known_path(config, here).is_some()) {
            spec.workspace = Some(Workspace::Clone(here));
        } else if let Some(usual) = profile.and_then(Profile::repo)
            && (config.repos.len() > 1 || here.is_some())
        {
            spec.workspace = Some(Workspace::Clone(usual.into()));
            self.warning = Some(format!(
                "this folder is in no repository that the board knows, so the task is for {}; \
                 --repo NAME picks another, and `kb init --repo .` adds one",
                usual.display()
            ));
        }
    }

    /// A worktree of a listed repository is that repository, and has its settings.
    pub fn use_known_path(&mut self, config: &Config, spec: &mut Spec) {
        if let Some(Workspace::Clone(path)) = &mut spec.workspace
            && let Some(known) = self.known_path(config, path)
        {
            *path = known;
        }
    }

    fn known_path(&mut self, config: &Config, path: &Path) -> Option<PathBuf> {
        let find = || {
            let mut listed = config.repos.iter().filter(|repo| repo.name.is_some());
            let same = || listed.find(|repo| git::is_same_repository(&repo.path, path));
            config.repo_at(path).or_else(same).map(|repo| repo.path.clone())
        };
        self.known.entry(path.into()).or_insert_with(find).clone()
    }
}
