//! The board's columns, a page of each.

use super::markdown;
use super::query::{Query, number};
use kb_board::store::{Search, TaskFilter};
use kb_board::*;
use kb_ops::view::{Card, Overview};
use serde_json::{Value, json};
use std::time::Duration;

const CARDS: u32 = 25;
/// As far back as `kb report` looks by default.
const NIGHT: Duration = Duration::from_secs(12 * 60 * 60);

/// A column's status, as a parameter, gives the task that its page follows.
pub fn columns(tx: &Tx, overview: &Overview, query: &Query) -> kb_board::Result<Value> {
    let given = |name: &str| query.get(name).cloned().unwrap_or_default();
    let search = Search {
        words: given("text"),
        assignee: given("assignee"),
        tenant: given("tenant"),
        with_archived: false,
    };
    let found = (!search.is_blank()).then(|| tx.search(&search)).transpose()?;

    let mut page = json!(overview);
    page["night_cost_usd"] = tx.cost_since(tx.now.wall - NIGHT)?.into();
    for status in Status::ALL {
        let after = query.get(status.as_str()).map_or(Ok(TaskId(0)), |id| number(id))?;
        let mut filter = TaskFilter::outlines();
        let mut count = overview.counts.of(status);
        if let Some(found) = &found {
            let mut ids: Vec<_> =
                found.iter().filter(|task| task.1 == status).map(|task| task.0).collect();
            count = ids.len() as i64;
            if status.is_final() {
                ids.reverse();
            }
            let is_past = |id: &TaskId| {
                after == TaskId(0) || if status.is_final() { *id < after } else { *id > after }
            };
            filter.only = Some(ids.into_iter().filter(is_past).take(CARDS as usize + 1).collect());
        }
        let mut cards = Card::column(tx, status, &filter, after, CARDS + 1)?;
        let has_more = cards.len() > CARDS as usize;
        cards.truncate(CARDS as usize);
        // These show a summary or a question. Any other reason may be a program's output.
        let has_markdown = |card: &&mut Card| {
            matches!(status, Status::Review | Status::Done) || card.question.is_some()
        };
        cards
            .iter_mut()
            .filter(has_markdown)
            .for_each(|card| card.detail = markdown::plain(&card.detail));
        page["columns"][status.as_str()] =
            json!({"cards": cards, "has_more": has_more, "count": count});
    }
    Ok(page)
}
