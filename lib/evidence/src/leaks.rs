//! The secrets that a change would publish.

use crate::Secrets;
use crate::diff::Texts;
use crate::roles::Reading;
use anyhow::Result;
use kb_board::{Flag, FlagKind, text};
use std::collections::{BTreeSet, HashMap};

const MOST_LINES: usize = 100;

#[derive(Default)]
pub struct Leaks {
    pub flags: Vec<Flag>,
    /// A digest of each line that has one. A later run, which may not know the secret, knows the line by this.
    pub lines: BTreeSet<String>,
}

struct Search<'a> {
    reading: &'a Reading<'a>,
    secrets: &'a Secrets,
    earlier: &'a BTreeSet<String>,
    /// For each value that has been found, whether the base has it.
    in_base: HashMap<String, bool>,
    leaks: Leaks,
}

impl Reading<'_> {
    /// `earlier` has the [`Leaks::lines`] of the task's last work.
    pub fn leaks(&self, secrets: &Secrets, earlier: &BTreeSet<String>) -> Result<Leaks> {
        let mut search = Search {
            reading: self,
            secrets,
            earlier,
            in_base: HashMap::new(),
            leaks: Leaks::default(),
        };
        let range = [&*self.change.commit, "--not", &self.change.base, "--"];
        let messages = self.repo.run(["rev-list", "--format=%B"].into_iter().chain(range))?;
        search.look_at("a commit message", &Texts { old: String::new(), new: messages });
        for file in &self.diff.files {
            let mut texts = self.diff.texts(file)?;
            if file.old.is_none() {
                texts.new += &format!("\n{}", file.name);
            }
            search.look_at(&secrets.mask(&file.name), &texts);
        }
        Ok(search.leaks)
    }
}

impl Search<'_> {
    fn look_at(&mut self, place: &str, texts: &Texts) {
        let new = &texts.new;
        let mut what = None;
        for found in self.secrets.find(new) {
            // Of a key with many lines, one is enough to know it by.
            let value = new[found.place.clone()]
                .lines()
                .map(str::trim)
                .max_by_key(|line| line.len())
                .unwrap_or_default();
            if !self.is_in_base(value) {
                what.get_or_insert(found.what);
                if self.leaks.lines.len() >= MOST_LINES {
                    break;
                }
                let at = found.place.start + new[found.place].find(value).unwrap_or(0);
                let line = new[new[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next();
                self.leaks.lines.extend(line.map(|line| text::digest(&line.trim())));
            }
        }
        if !self.earlier.is_empty() {
            let digests = texts.added().into_iter().map(|line| text::digest(&line));
            for line in digests.filter(|line| self.earlier.contains(line)) {
                what.get_or_insert("a secret that an earlier run was handed".into());
                self.leaks.lines.insert(line);
            }
        }
        let flag =
            |what| Flag::new(FlagKind::Secret, vec![place.into()], format!("it gives away {what}"));
        self.leaks.flags.extend(what.map(flag));
    }

    /// What the base has already, in any file, is no secret of this change's.
    fn is_in_base(&mut self, value: &str) -> bool {
        let Reading { repo, change, .. } = self.reading;
        // A file with very many keys has a new one among them.
        if self.in_base.len() >= MOST_LINES && !self.in_base.contains_key(value) {
            return false;
        }
        let search = ["grep", "--quiet", "--text", "-F", "-f", "-", &change.base, "--"];
        *self.in_base.entry(value.into()).or_insert_with(|| repo.feed(search, value).is_ok())
    }
}
