//! A task as a line or two of a list.

use super::screen::{self, Screen, Tone};
use kb_board::store::TaskFilter;
use kb_board::*;
use serde::Serialize;

/// A task in a list, in few enough bytes that a page of them is small.
#[derive(Clone, Serialize)]
pub struct Card {
    pub task: TaskId,
    pub title: String,
    pub status: Status,
    pub assignee: Option<String>,
    /// Why it waits, how far it is, or its result.
    pub detail: String,
    /// These are of its open run.
    pub run: Option<RunId>,
    pub age_seconds: Option<u64>,
    pub progress: Option<Progress>,
    pub cost_usd: Option<f64>,
}

impl Card {
    pub fn of(tx: &Tx, task: Task) -> kb_board::Result<Self> {
        let run = task.run.map(|id| tx.run(id)).transpose()?.flatten();
        let news = run.as_ref().and_then(|run| run.note.clone().or(run.usage.activity.clone()));
        Ok(Self {
            detail: text::head(&news.unwrap_or_else(|| crate::table::detail(&task)), 400).into(),
            age_seconds: run.as_ref().map(|run| tx.now.wall.since(run.claimed_at).as_secs()),
            progress: run.as_ref().and_then(|run| run.progress),
            cost_usd: run.and_then(|run| run.usage.cost_usd),
            task: task.id,
            title: task.title,
            status: task.status,
            assignee: task.assignee,
            run: task.run,
        })
    }

    /// A page of one status: of finished tasks the newest first, and of others the oldest.
    pub fn column(
        tx: &Tx,
        status: Status,
        filter: &TaskFilter,
        after: TaskId,
        limit: u32,
    ) -> kb_board::Result<Vec<Self>> {
        let filter = TaskFilter {
            statuses: vec![status],
            newest_first: status.is_final(),
            ..filter.clone()
        };
        tx.tasks(&filter, after, limit)?.into_iter().map(|task| Self::of(tx, task)).collect()
    }

    /// Its age and progress, if it runs.
    pub fn pace(&self) -> String {
        let age = self
            .age_seconds
            .map(|seconds| crate::table::span(std::time::Duration::from_secs(seconds)));
        age.into_iter()
            .chain(self.progress.map(|progress| progress.to_string()))
            .collect::<Vec<_>>()
            .join("  ")
    }
}

pub fn lines_for_a_card(screen: &Screen) -> usize {
    if screen.width < 70 { 2 } else { 1 }
}

pub fn draw_cards(screen: &mut Screen, cards: &[Card]) {
    let widest = |text: fn(&Card) -> String| {
        cards
            .iter()
            .map(|card| unicode_width::UnicodeWidthStr::width(&*text(card)))
            .max()
            .unwrap_or(0)
    };
    let (id, pace, title) = (
        widest(|card| card.task.to_string()),
        widest(Card::pace),
        widest(|card| screen::cut(&card.title, 200)),
    );
    for card in cards {
        let number = (Tone::Of(card.status), &*format!("  {:>id$}  ", card.task));
        let pace = (
            Tone::Plain,
            &*if pace == 0 { String::new() } else { screen::cell(&card.pace(), pace + 2) },
        );
        let detail = (Tone::Faint, &*screen::cut(&card.detail, screen.width));
        if lines_for_a_card(screen) == 1 {
            let title = screen::cell(&card.title, title.min(screen.width * 2 / 5)) + "  ";
            screen.line(&[number, (Tone::Plain, &title), pace, detail]);
        } else {
            screen.line(&[number, (Tone::Plain, &screen::cut(&card.title, screen.width))]);
            screen.line(&[(Tone::Plain, &" ".repeat(id + 4)), pace, detail]);
        }
    }
}
