//! What kb has found out about a change, beyond that its check passed.

use crate::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

crate::names! {
    /// The gravest come first.
    #[derive(PartialOrd, Ord)]
    pub enum FlagKind {
        Secret = "secret",
        CheckChanged = "check_changed",
        TestsChanged = "tests_changed",
        UndoesTarget = "undoes_target",
        Dependencies = "dependencies",
        StrayFiles = "stray_files",
    }
}

impl FlagKind {
    /// Whether it stops work for a review. The others only inform.
    pub fn holds(self) -> bool {
        !matches!(self, Self::Dependencies | Self::StrayFiles)
    }
}

/// Something in a change that whoever reviews it should look at.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flag {
    pub kind: FlagKind,
    /// Up to 100.
    pub files: Vec<String>,
    pub detail: String,
}

impl Flag {
    pub fn new(kind: FlagKind, files: Vec<String>, detail: impl Into<String>) -> Self {
        Self { kind, files, detail: detail.into() }
    }

    /// One flag for each kind, the gravest first.
    pub fn gather(flags: impl IntoIterator<Item = Self>) -> Vec<Self> {
        const MOST_FILES: usize = 100;
        const LONGEST_DETAIL: usize = 1000;
        let mut flags = Vec::from_iter(flags);
        flags.sort_by_key(|flag| flag.kind);
        let join = |alike: &[Self]| {
            let (mut files, mut details) = (Vec::new(), Vec::new());
            for flag in alike {
                for file in &flag.files {
                    if files.len() < MOST_FILES && !files.contains(file) {
                        files.push(file.clone());
                    }
                }
                if details.len() < MOST_FILES && !details.contains(&&*flag.detail) {
                    details.push(&*flag.detail);
                }
            }
            Self::new(alike[0].kind, files, text::head(&details.join("; "), LONGEST_DETAIL))
        };
        flags.chunk_by(|one, next| one.kind == next.kind).map(join).collect()
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = format!("{}  {}: {}", self.kind, text::listed(&self.files, 4), self.detail);
        f.write_str(&text::inert(&line).replace('\n', " "))
    }
}

crate::names! {
    pub enum Proof {
        /// The check, with the change's tests, fails without the rest of the change.
        Proved = "proved",
        Unproven = "unproven",
    }
}
