//! Finding tasks by their words. Neither database ignores case in every script, so it is done here.

use super::Tx;
use crate::{Result, Status, TaskId, TaskRef};
use unicode_normalization::UnicodeNormalization;

const PAGE: u32 = 2000;

/// What is blank asks for nothing.
#[derive(Debug, Clone, Default)]
pub struct Search {
    /// Each must be in the title, key, assignee, tenant or body. `#7` also finds task 7.
    pub words: String,
    /// The whole name, in any case.
    pub assignee: String,
    pub tenant: String,
    pub with_archived: bool,
}

impl Search {
    pub fn is_blank(&self) -> bool {
        [&self.words, &self.assignee, &self.tenant].iter().all(|text| text.trim().is_empty())
    }
}

/// Upper case comes last, since it has one form for ς and σ, and for ß and ss.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_uppercase();
    }
    text.nfkc().collect::<String>().to_lowercase().to_uppercase()
}

impl Tx<'_> {
    /// All that fit, in id order.
    pub fn search(&self, search: &Search) -> Result<Vec<(TaskId, Status)>> {
        let sql = "SELECT id, status, title, key, assignee, tenant, \
            (SELECT body FROM bodies WHERE task = tasks.id) FROM tasks \
            WHERE id > ? AND (archived_at IS NULL OR ? <> 0) ORDER BY id LIMIT ?";
        let with_id = |word: &str| (folded(word), TaskRef::Key(word.into()).hashed_id());
        let words: Vec<_> = search.words.split_whitespace().map(with_id).collect();
        let names = [&search.assignee, &search.tenant].map(|name| folded(name.trim()));
        let mut found = Vec::new();
        let mut after = Some(TaskId(0));
        while let Some(last) = after {
            let mut page = self.rows(sql, &[&last, &search.with_archived, &PAGE], |row| {
                let id = row.get(0)?;
                let text = |at| Ok(folded(&row.get::<Option<String>>(at)?.unwrap_or_default()));
                let texts = (2..7).map(text).collect::<Result<Vec<_>>>()?;
                let has_names =
                    names.iter().zip(&texts[2..]).all(|(name, own)| name.is_empty() || name == own);
                let has_words = words.iter().all(|(word, named)| {
                    *named == Some(id) || texts.iter().any(|text| text.contains(word))
                });
                if has_names && has_words {
                    found.push((id, row.get(1)?));
                }
                Ok(id)
            })?;
            after = page.pop();
        }
        Ok(found)
    }
}
