//! Whether someone with write access has asked for an issue, and stands behind its text.

use crate::forge::{Deed, Forge, Issue};
use anyhow::Result;
use kb_board::time::Time;

pub struct GoAhead {
    /// The id of the event by which they last gave it the label, or reopened it.
    pub event: u64,
    pub at: Time,
    /// The issue, unless its text may be a stranger's later edit.
    pub vouched: Option<Issue>,
}

/// `None` if its label was given by someone with no write access, as an issue's template can do.
pub fn go_ahead(forge: &Forge, issue: &Issue, label: &str) -> Result<Option<GoAhead>> {
    let events = forge.dialect.events(forge, issue)?;
    let is_ours =
        |deed: &Deed| matches!(deed, Deed::Labelled(name) if name.eq_ignore_ascii_case(label));
    let Some(labelling) = events.iter().rfind(|event| is_ours(&event.deed)) else {
        return Ok(None);
    };
    if forge.writer(&labelling.by)?.is_none() {
        return Ok(None);
    }
    let (mut event, mut at) = (labelling.id, labelling.at);
    for reopening in
        events.iter().filter(|event| event.deed == Deed::Reopened && event.id > labelling.id)
    {
        if forge.writer(&reopening.by)?.is_some() {
            (event, at) = (reopening.id, reopening.at);
        }
    }
    // Only an issue's author and those with write access can edit it.
    if forge.writer(&issue.author)?.is_some() {
        return Ok(Some(GoAhead { event, at, vouched: Some(issue.clone()) }));
    }
    // Neither API says when an issue's text was edited, so nothing at all may have happened to it
    // since. It is read again, because the list was read before the events.
    let is_untouched = |issue: &Issue| issue.updated_at <= labelling.at;
    let again = if is_untouched(issue) { forge.issue(issue.number)? } else { None };
    Ok(Some(GoAhead { event, at, vouched: again.filter(is_untouched) }))
}
