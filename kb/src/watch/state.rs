//! What `kb watch` shows. The selection is a task, not a place, so a key never
//! acts on one that has just moved under it.

use crate::context::Context;
use anyhow::Result;
use kb_board::store::TaskFilter;
use kb_board::{Board, RunId, Status, TaskId, TaskRef, time::Time};
use kb_ops::Extent;
use kb_ops::needs::{self, Need, Remedy};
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
const PATCH_BYTES: u64 = 4 << 20;

/// What a line that is being typed is for.
#[derive(Clone)]
pub enum Prompt {
    Cancel,
    Comment,
    /// For a task that waits to land, and needs nobody.
    Reject,
    /// With the entry that was shown.
    Remedy(Box<Need>, Remedy),
}

/// What the lower part shows.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pane {
    #[default]
    Log,
    Diff,
    Needs,
}

/// A task's patch, or why there is none.
pub struct Patch {
    /// The task, and when it had last changed.
    of: (TaskId, Time),
    pub text: String,
    commit: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub tenant: Option<String>,
    pub pane: Pane,
    /// How many lines of the pane are above its top. Drawing keeps it within them.
    pub scroll: std::cell::Cell<usize>,
    pub patch: Option<Patch>,
    pub overview: Option<Overview>,
    pub columns: [Vec<Card>; COLUMNS.len()],
    pub selected: Option<Card>,
    /// The entry of the task that was selected at the last drawing.
    need: Option<Need>,
    pub log: String,
    /// The run and the state of its files that `log` was read at.
    log_of: Option<(RunId, (u64, i64))>,
    pub prompt: Option<(TaskId, Prompt, String)>,
    pub message: String,
    pub trouble: Option<String>,
}

impl State {
    pub fn refresh(&mut self, cx: &Context, board: &mut Board) -> Result<()> {
        let home = &cx.home;
        self.overview = Some(Overview::with_needs(home, board, self.tenant.as_deref())?);
        let filter = TaskFilter { tenant: self.tenant.clone(), ..TaskFilter::outlines() };
        let limit = (self.place().map_or(0, |(_, row)| row) + AHEAD) as u32;
        let run = board.read(|tx| {
            for (column, status) in self.columns.iter_mut().zip(COLUMNS) {
                *column = Card::column(tx, status, &filter, TaskId(0), limit)?;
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
        let selected = self.selected.as_ref().map(|card| card.task);
        self.need = selected.map(|task| needs::of_task(home, board, task)).transpose()?.flatten();
        let log_of = run.map(|run| (run.id, home.run_dir(run.id).output()));
        if log_of != self.log_of || log_of.is_some_and(|(_, files)| files == (0, 0)) {
            self.log = log_of
                .map(|(run, _)| kb_ops::logs::tail(home, board, run, LOG_BYTES))
                .transpose()?
                .unwrap_or_default();
            self.log_of = log_of;
        }
        if self.pane == Pane::Diff { self.read_patch(cx, board) } else { Ok(()) }
    }

    fn read_patch(&mut self, cx: &Context, board: &mut Board) -> Result<()> {
        let Some(card) = &self.selected else { return Ok(()) };
        let name = TaskRef::Id(card.task);
        let task = board.read(|tx| tx.in_brief(&name))?;
        let of = (task.id, task.updated_at);
        if self.patch.as_ref().is_some_and(|patch| patch.of == of) {
            return Ok(());
        }
        let mut read = || -> Result<Patch> {
            let diff = cx.diff(board, &name, Extent::ToReview)?;
            let (patch, is_cut) = diff.text(PATCH_BYTES)?;
            let notes = diff
                .caveat
                .iter()
                .map(String::as_str)
                .chain(is_cut.then_some("this is only the start"));
            let text = notes.map(|note| format!("({note})\n")).chain([patch]).collect();
            Ok(Patch { of, text, commit: task.work.as_ref().map(|_| diff.to) })
        };
        self.patch =
            Some(read().unwrap_or_else(|why| Patch { of, text: format!("{why:#}"), commit: None }));
        self.scroll.set(0);
        Ok(())
    }

    pub fn of_tenant(tenant: Option<String>) -> Self {
        Self { tenant, ..Self::default() }
    }

    /// The selected task's entry, once that has been drawn.
    pub fn need(&self) -> Option<&Need> {
        self.need.as_ref().filter(|need| need.task == self.selected.as_ref().map(|card| card.task))
    }

    /// The selected task's commit, if its diff is what the pane shows.
    pub fn commit_shown(&self) -> Option<String> {
        let selected = self.selected.as_ref()?.task;
        self.patch.as_ref().filter(|patch| patch.of.0 == selected)?.commit.clone()
    }

    pub fn toggle(&mut self, pane: Pane) {
        self.pane = if self.pane == pane { Pane::Log } else { pane };
        self.patch = None;
        self.scroll.set(0);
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
