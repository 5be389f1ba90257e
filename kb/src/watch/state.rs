//! What `kb watch` shows. The selection is a task, not a place, so a key never
//! acts on one that has just moved under it.

use anyhow::Result;
use kb_board::store::TaskFilter;
use kb_board::{Board, RunId, Status, TaskId};
use kb_host::Home;
use kb_ops::view::{Card, Overview};

pub const COLUMNS: [Status; 7] = [
    Status::Todo,
    Status::Ready,
    Status::Running,
    Status::Review,
    Status::Landing,
    Status::Blocked,
    Status::Done,
];
/// How many more of a column are read than the selection has come down it.
const AHEAD: usize = 100;
const LOG_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub enum Prompt {
    Cancel,
    Reject,
    Comment,
}

#[derive(Default)]
pub struct State {
    pub overview: Option<Overview>,
    pub columns: [Vec<Card>; COLUMNS.len()],
    pub selected: Option<Card>,
    pub log: String,
    /// The run and the state of its files that `log` was read at.
    log_of: Option<(RunId, (u64, i64))>,
    pub prompt: Option<(TaskId, Prompt, String)>,
    pub message: String,
    pub trouble: Option<String>,
}

impl State {
    pub fn refresh(&mut self, home: &Home, board: &mut Board) -> Result<()> {
        let limit = (self.place().map_or(0, |(_, row)| row) + AHEAD) as u32;
        let run = board.read(|tx| {
            self.overview = Some(Overview::figures(tx)?);
            for (column, status) in self.columns.iter_mut().zip(COLUMNS) {
                *column = Card::column(tx, status, &TaskFilter::default(), TaskId(0), limit)?;
            }
            // What needs a person comes first.
            let first = || {
                [5, 3, 2, 4, 1, 0, 6]
                    .into_iter()
                    .find_map(|column: usize| self.columns[column].first())
            };
            let Some(task) = self.selected.as_ref().or_else(first).map(|card| card.task) else {
                return Ok(None);
            };
            match self.selected.insert(Card::of(tx, tx.task(task)?)?).run {
                Some(open) => tx.run(open),
                None => tx.latest_run(task),
            }
        })?;
        let log_of = run.map(|run| (run.id, home.run_dir(run.id).output()));
        if log_of != self.log_of || log_of.is_some_and(|(_, files)| files == (0, 0)) {
            self.log = log_of
                .map(|(run, _)| kb_ops::log_tail(home, board, run, LOG_BYTES))
                .transpose()?
                .unwrap_or_default();
            self.log_of = log_of;
        }
        Ok(())
    }

    /// The selected task's column and row.
    pub fn place(&self) -> Option<(usize, usize)> {
        let task = self.selected.as_ref()?.task;
        self.columns.iter().enumerate().find_map(|(column, cards)| {
            Some((column, cards.iter().position(|card| card.task == task)?))
        })
    }

    /// Empty columns are passed over.
    pub fn step(&mut self, across: isize, down: isize) {
        let Some((column, row)) = self.place() else { return self.selected = None };
        let mut way = (1..=COLUMNS.len() as isize)
            .map_while(|steps| self.columns.get(column.checked_add_signed(across * steps)?));
        if let Some(cards) = way.find(|cards| !cards.is_empty()) {
            self.selected =
                Some(cards[row.saturating_add_signed(down).min(cards.len() - 1)].clone());
        }
    }
}
