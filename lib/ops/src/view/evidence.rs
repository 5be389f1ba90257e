//! What every view says of a change: its files, its proof and its flags.

use kb_board::{Flag, Proof, Task, Work, text};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeSet;

/// So many files are named, and the rest are counted.
const MOST_FILES: usize = 4;

kb_board::names! {
    /// How closely a change needs reading, the closest first.
    #[derive(PartialOrd, Ord)]
    pub enum Risk {
        /// It has a flag that holds it.
        Flagged = "flagged",
        Empty = "empty",
        Unchecked = "unchecked",
        Unproven = "unproven",
        Proved = "proved",
    }
}

/// It is empty for a task that has no work.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Evidence {
    pub risk: Option<Risk>,
    /// The files that change most, with their lines.
    pub files: Option<String>,
    pub proof: Option<Proof>,
    pub proof_detail: Option<String>,
    pub flags: Vec<Flag>,
}

impl Risk {
    pub fn of(task: &Task) -> Option<Self> {
        Some(match task.work.as_ref()?.proof {
            _ if !task.holding_flags().is_empty() => Self::Flagged,
            _ if task.has_changed_nothing() => Self::Empty,
            None => Self::Unchecked,
            Some(Proof::Unproven) => Self::Unproven,
            Some(Proof::Proved) => Self::Proved,
        })
    }
}

impl Evidence {
    pub fn of(task: &Task) -> Self {
        let Some(work) = task.work.as_ref() else { return Self::default() };
        Self {
            risk: Risk::of(task),
            files: (!work.is_empty()).then(|| largest_files(work)),
            proof: work.proof,
            proof_detail: work.proof_detail.clone(),
            flags: work.flags.clone(),
        }
    }

    /// The test files that the task's work changes, which is where its proof lies.
    pub fn tests_of(task: &Task) -> Vec<String> {
        let patterns = task.demands().evidence.tests.unwrap_or_else(kb_ecosystems::tests);
        task.work
            .iter()
            .flat_map(|work| &work.files)
            .filter(|file| patterns.matches(file))
            .cloned()
            .collect()
    }

    /// Its proof, and how that is known.
    pub fn proof_line(&self) -> Option<String> {
        let proof = self.proof.filter(|_| self.risk != Some(Risk::Empty))?;
        Some(format!("{proof}: {}", super::words::one_line(self.proof_detail.as_deref()?)))
    }

    pub fn flag_lines(&self) -> Vec<String> {
        self.flags.iter().map(ToString::to_string).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        self.files.clone().into_iter().chain(self.flag_lines()).chain(self.proof_line()).collect()
    }
}

/// The files that change most, with their lines, and how many more there are.
fn largest_files(work: &Work) -> String {
    let names = BTreeSet::from_iter(work.files.iter().chain(work.lines.keys()));
    let mut files = Vec::from_iter(names.into_iter().map(|file| (file, work.lines.get(file))));
    files
        .sort_by_key(|(_, lines)| std::cmp::Reverse(lines.map(|[added, removed]| added + removed)));
    let describe = |(file, lines): (&String, Option<&[u64; 2]>)| {
        let counts = ["+", "-"]
            .into_iter()
            .zip(lines.into_iter().flatten())
            .filter(|(_, count)| **count > 0);
        let name = super::words::one_line(file);
        counts.fold(name, |text, (sign, count)| format!("{text} {sign}{count}"))
    };
    let files = Vec::from_iter(files.into_iter().map(describe));
    if work.has_unlisted_files() {
        let named = Vec::from_iter(files.into_iter().take(MOST_FILES));
        format!("{} and more ({})", named.join(", "), work.diffstat)
    } else {
        text::listed(&files, MOST_FILES)
    }
}
