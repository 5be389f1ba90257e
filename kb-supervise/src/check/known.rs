//! The trees that a check is known to pass on.
//!
//! A failure is never kept. It may have been bad luck, and would make every later change look proved.

use anyhow::Result;
use kb_host::plan::Check;
use kb_host::{Home, JsonFile};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

const MOST_KEPT: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct Results {
    /// Each by a digest of what was checked and how, with the files that the check changes there. The newest is last.
    passes: Vec<(String, BTreeSet<String>)>,
    /// The longest that `setup` and a check have taken to pass.
    longest: Duration,
    /// The settings of the checks that have passed on what an earlier one had built.
    pass_warm: BTreeSet<String>,
}

/// Runs may write it side by side. A result that is lost that way is found again.
pub struct Known(JsonFile<Results>);

impl Known {
    pub fn of(home: &Home, check: &Check) -> Self {
        Self(JsonFile::at(home.checks().join(format!("{}.known", check.preparation))))
    }

    fn read(&self) -> Results {
        self.0.read().ok().flatten().unwrap_or_default()
    }

    pub fn pass(&self, name: &str) -> Option<BTreeSet<String>> {
        self.read()
            .passes
            .into_iter()
            .find(|(known, _)| known == name)
            .map(|(_, rewritten)| rewritten)
    }

    pub fn longest(&self) -> Duration {
        self.read().longest
    }

    pub fn passes_warm(&self, settings: &str) -> bool {
        self.read().pass_warm.contains(settings)
    }

    /// `warm` has the check's settings, if it did not start from nothing.
    pub fn note_pass(
        &self,
        name: String,
        rewritten: &BTreeSet<String>,
        took: Duration,
        warm: Option<&str>,
    ) -> Result<()> {
        // What `setup` changes shows only when that runs, so an earlier list is added to.
        let rewritten = &self.pass(&name).unwrap_or_default() | rewritten;
        let mut results = self.read();
        results.pass_warm.extend(warm.map(Into::into));
        results.longest = results.longest.max(took);
        results.passes.retain(|(known, _)| *known != name);
        results.passes.push((name, rewritten));
        results.passes.drain(..results.passes.len().saturating_sub(MOST_KEPT));
        self.0.write(&results)
    }
}
