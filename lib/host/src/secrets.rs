//! Where secrets come from: those that the config names, and those that kb hands to a run.

use crate::home::read_text;
use crate::{Home, paths, read_plain};
use kb_board::{Task, invalid};
use kb_config::{Config, Secret};
use kb_evidence::Secrets;
use std::path::Path;

const LONGEST_FILE: usize = 1 << 20;

impl Home {
    /// The value of a secret of the config. A file's path is from the board's directory.
    pub fn reveal(&self, secret: &Secret) -> kb_board::Result<String> {
        let (place, value) = match secret {
            Secret::Given(text) => ("the value in config.toml".into(), text.clone()),
            Secret::Env(name) => {
                let value =
                    std::env::var(name).map_err(|_| invalid!("the variable {name} is not set"))?;
                (format!("the variable {name}"), value)
            }
            Secret::File(path) => {
                let path = if path.starts_with("~") {
                    paths::absolute(path)?
                } else {
                    self.path().join(path)
                };
                let place = path.display().to_string();
                let text =
                    read_text(&path).map_err(|why| invalid!("cannot read {place}: {why}"))?;
                let text = text.ok_or_else(|| invalid!("there is no file {place}"))?;
                (place, text)
            }
        };
        match value.trim() {
            "" => Err(invalid!("{place} is empty")),
            value => Ok(value.into()),
        }
    }

    /// All that this host knows of: in this process's variables, the config's, and the task's own and its `copy`.
    pub fn secrets(&self, config: Option<&Config>, task: Option<&Task>) -> Secrets {
        let profiles = config
            .into_iter()
            .flat_map(|config| config.profiles.values().chain([&config.defaults]));
        let own = task.and_then(|task| self.variables_of(task).ok()).unwrap_or_default();
        let named = profiles.clone().flat_map(|profile| profile.env.clone()).chain(own.shell);
        let tokens =
            config.iter().flat_map(|config| &config.repos).flat_map(|repo| &repo.own.forge.token);
        let tokens =
            tokens.filter_map(|token| Some(("forge_token".into(), self.reveal(token).ok()?)));
        let secrets =
            Secrets::of_environment().with_named(named.chain(tokens)).with_given(own.given);
        match task.and_then(Task::repo) {
            Some(repo) => {
                let own = config.and_then(|config| config.repo_at(repo));
                let lists =
                    own.into_iter().flat_map(|own| own.own.copy.iter().chain(&own.committed.copy));
                let lists = lists.chain(profiles.map(|profile| &profile.copy));
                lists.fold(secrets, |all, copy| with_copied(all, repo, copy))
            }
            None => secrets,
        }
    }
}

/// Adds those of each `.env` file that `copy` names.
pub(crate) fn with_copied(secrets: Secrets, repo: &Path, copy: &[impl AsRef<Path>]) -> Secrets {
    let files = copy.iter().filter(|path| path.as_ref().to_string_lossy().contains(".env"));
    let texts = files.filter_map(|path| read_plain(&repo.join(path), LONGEST_FILE).ok());
    texts.fold(secrets, |all, text| {
        all.with_file(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}'))
    })
}
