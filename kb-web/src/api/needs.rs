//! The list of needs as the page shows it, and the decisions that it sends back.

use super::markdown;
use anyhow::Result;
use kb_board::{TaskId, invalid, text};
use kb_ops::needs::{self, Need, Remedy};
use kb_ops::view::{collisions, words};
use kb_ops::{Client, Terms};
use serde::Deserialize;
use serde_json::{Value, json};

pub fn shown(need: &Need) -> Value {
    let offer = |remedy: &Remedy| json!({"remedy": remedy, "label": remedy.label(), "question": remedy.question()});
    let mut shown = json!(need);
    markdown::add(&mut shown, &["reason", "summary", "findings"]);
    shown["offers"] = need.remedies.iter().map(offer).collect();
    shown["facts"] = need.facts().into();
    shown["group"] = need.group().into();
    shown["gist"] = gist(need).into();
    shown["warnings"] = need.warnings.lines().into();
    shown
}

/// The line under its title, with what matters most first.
fn gist(need: &Need) -> String {
    let reason = need.reason.as_deref().map(|reason| text::head(reason, 400));
    let is_markdown = need.kind == "review" || need.answer.is_some();
    let said =
        reason.map(|reason| if is_markdown { markdown::plain(reason) } else { reason.into() });
    let mut parts = Vec::from_iter(need.repo.clone());
    if need.kind == "review" {
        parts.extend(need.evidence.flag_lines());
        parts.extend(need.warnings.lines());
        parts.extend(collisions::in_words(&need.conflicts));
        parts.extend(need.evidence.files.clone());
        parts.extend(need.drafts.clone());
    }
    parts.extend(said);
    words::one_line(&parts.join(" · "))
}

/// A remedy for an entry, as the page was showing that.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    task: Option<TaskId>,
    version: String,
    remedy: Remedy,
    #[serde(default)]
    text: String,
    #[serde(default)]
    terms: Terms,
}

impl Decision {
    pub fn apply(self, client: &Client) -> Result<String> {
        let (home, board) = (&client.home, &mut client.home.open()?);
        // The list also has what is about no one task, and who shares an obstacle to landing.
        let mut entries = needs::list(home, board, None, 0)?;
        entries
            .extend(self.task.map(|task| needs::of_task(home, board, task)).transpose()?.flatten());
        let need = entries.into_iter().find(|need| need.version == self.version);
        let need = need
            .ok_or_else(|| invalid!("that has changed since it was shown, so nothing was done"))?;
        client.see_to(&need, self.remedy, &self.text, self.terms)
    }
}
