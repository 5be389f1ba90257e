//! Reading a `.kb.toml`. Whoever can commit to a repository writes it, so it has no key that gives any right.

use crate::repo::{RepoSection, RepoSettings};
use crate::section::Section;
use crate::values::{from_toml, locate};

pub const PROJECT_FILE: &str = ".kb.toml";

impl RepoSettings {
    pub fn of_project_file(source: &str) -> kb_board::Result<Self> {
        let source = &source.replace("\r\n", "\n").replace('\r', "\n");
        let users_own = |at| (at, "only your own config.toml can set this".to_owned());
        let read = match from_toml::<RepoSection>(source) {
            Ok(section) => {
                section.users_own_key().map_or_else(|| section.settings(), |at| Err(users_own(at)))
            }
            Err((at, _)) if from_toml::<Section>(source).is_ok() => Err(users_own(at)),
            Err(fault) => Err(fault),
        };
        read.map_err(|fault| locate(source, fault))
    }
}
