//! A task's own variables. They may hold secrets, so they are kept in a file that only
//! the user can read, on the host that added the task, and never on the board.

use crate::{Home, JsonFile, linux, private_dir};
use anyhow::Result;
use kb_board::{KeptEnv, Task, invalid};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Variables {
    /// Those that were named one by one.
    pub given: BTreeMap<String, String>,
    /// All that the shell had, if that was asked for.
    pub shell: BTreeMap<String, String>,
    /// Where that shell looked for programs. It is no secret, and is on the board.
    #[serde(skip)]
    pub path: Option<String>,
}

impl Variables {
    /// Whether a task cannot do without them. It can without `path`.
    pub fn are_required(&self) -> bool {
        !self.given.is_empty() || !self.shell.is_empty()
    }

    /// The `PATH` that a task with these has, if they or its profile's `env` have a say.
    /// `usual` is the one that it would have otherwise.
    pub fn search_path(&self, profile: &BTreeMap<String, String>, usual: &str) -> Option<String> {
        let asked = [&self.given, &self.shell, profile].into_iter().find_map(|set| set.get("PATH"));
        asked.cloned().or_else(|| {
            let own = self.path.as_ref()?;
            let more = usual.split(':').filter(|dir| !own.split(':').any(|known| known == *dir));
            Some([&**own].into_iter().chain(more).collect::<Vec<_>>().join(":"))
        })
    }
}

impl Home {
    pub fn variables_folder(&self) -> PathBuf {
        self.dir.join("variables")
    }

    fn variables_file(&self, name: &str) -> JsonFile<Variables> {
        JsonFile::at(self.variables_folder().join(name))
    }

    pub fn keep(&self, variables: &Variables) -> Result<KeptEnv> {
        let mut file = None;
        if variables.are_required() {
            private_dir(&self.variables_folder())?;
            let name = file.insert(linux::random_uuid()?);
            self.variables_file(name).write_synced(variables)?;
        }
        let has_own =
            [&variables.given, &variables.shell].iter().any(|set| set.contains_key("PATH"));
        Ok(KeptEnv {
            host: self.host_id()?,
            path: variables.path.clone().filter(|_| !has_own),
            file,
        })
    }

    pub fn variables_of(&self, task: &Task) -> Result<Variables> {
        let Some(KeptEnv { host, path, file }) = &task.kept_env else {
            return Ok(Variables::default());
        };
        let path = if *host == self.host_id()? { path.clone() } else { None };
        let Some(file) = file else { return Ok(Variables { path, ..Variables::default() }) };
        // Another host, or an export, may have given the name.
        let is_plain = file.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let kept = is_plain.then(|| self.variables_file(file).read()).transpose()?.flatten();
        let kept = kept.ok_or_else(|| {
            invalid!(
                "the variables that it was added with are on another host, \
                 or `kb gc` has removed them; add the task again"
            )
        })?;
        Ok(Variables { path, ..kept })
    }
}
