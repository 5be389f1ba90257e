//! Where the secrets that kb hands to a run come from.

use crate::{Home, read_plain};
use kb_board::Task;
use kb_config::Config;
use kb_evidence::Secrets;
use std::path::Path;

const LONGEST_FILE: usize = 1 << 20;

impl Home {
    /// All that this host knows of: in this process's variables, the config's, and the task's own and its `copy`.
    pub fn secrets(&self, config: Option<&Config>, task: Option<&Task>) -> Secrets {
        let profiles = config
            .into_iter()
            .flat_map(|config| config.profiles.values().chain([&config.defaults]));
        let own = task.and_then(|task| self.variables_of(task).ok()).unwrap_or_default();
        let named = profiles.clone().flat_map(|profile| profile.env.clone()).chain(own.shell);
        let secrets = Secrets::of_environment().with_named(named).with_given(own.given);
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
