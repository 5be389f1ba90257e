//! Foreseeing which of many commits conflict with each other, with one git command.

use crate::Git;
use anyhow::{Context, Result};

impl Git {
    /// For each pair, the files in which they conflict. It goes by their history, so it is only a
    /// forecast. The merges are steered by the attributes of `steering`.
    pub fn collisions(&self, pairs: &[[&str; 2]], steering: &str) -> Result<Vec<Vec<String>>> {
        let (git, _attributes) = self.with_attributes_of(steering)?;
        let input = String::from_iter(pairs.iter().map(|[one, other]| format!("{one} {other}\n")));
        let flags = ["--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories"];
        let output = git
            .with(["merge.directoryRenames=false"])
            .feed(["merge-tree"].into_iter().chain(flags), input)?;
        // Each answer is a status, a tree, its files and an empty field.
        let mut fields = output.split('\0');
        let mut answer = || {
            fields.nth(1).context("git has not merged them all")?;
            Ok(fields.by_ref().take_while(|name| !name.is_empty()).map(String::from).collect())
        };
        pairs.iter().map(|_| answer()).collect()
    }
}
