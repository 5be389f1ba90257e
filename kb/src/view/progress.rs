//! How far `kb run` and `kb wait` are: a few lines that stay at the foot of a terminal.

use super::card;
use super::counts::draw_counts;
use super::screen::{self, Screen};
use anyhow::Result;
use kb_board::store::TaskFilter;
use kb_board::time::Awake;
use kb_board::{Board, Status, TaskId, Tx};
use kb_cli::output;
use kb_host::linux;
use kb_ops::view::{Card, Counts};
use std::time::Duration;

const MOST_CARDS: usize = 8;
const LEAST_GAP: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Progress {
    tenant: Option<String>,
    /// With none, all of the tenant's.
    tasks: Vec<TaskId>,
    latest: Option<(Counts, Vec<Card>)>,
    next_look: Awake,
    drawn: usize,
    said: String,
}

impl Progress {
    pub fn of(tenant: Option<String>, tasks: Vec<TaskId>) -> Self {
        Self { tenant, tasks, ..Self::default() }
    }

    /// Counting a huge board takes a while, so at most a twentieth of the time goes to it.
    fn look(&mut self, board: &mut Board) -> Result<()> {
        let began = linux::awake();
        if self.next_look <= began {
            self.latest = Some(board.read(|tx| self.read(tx))?);
            self.next_look = linux::awake() + LEAST_GAP.max(linux::awake().since(began) * 20);
        }
        Ok(())
    }

    fn read(&self, tx: &Tx) -> kb_board::Result<(Counts, Vec<Card>)> {
        if self.tasks.is_empty() {
            let filter = TaskFilter { tenant: self.tenant.clone(), ..TaskFilter::default() };
            let running = Card::column(tx, Status::Running, &filter, TaskId(0), MOST_CARDS as u32)?;
            return Ok((Counts(tx.counts(self.tenant.as_deref())?), running));
        }
        let mut counts = Status::ALL.map(|status| (status, 0));
        let mut running = Vec::new();
        for &id in &self.tasks {
            let task = tx.task(id)?;
            counts[task.status as usize].1 += 1;
            if task.run.is_some() && running.len() < MOST_CARDS {
                running.push(Card::of(tx, task)?);
            }
        }
        Ok((Counts(counts.into()), running))
    }

    /// Nothing else may be printed until the next [`Progress::erase`].
    pub fn draw(&mut self, board: &mut Board) -> Result<()> {
        self.look(board)?;
        self.erase()?;
        if let Some((counts, running)) = &self.latest
            && screen::is_capable()
        {
            let mut screen = Screen::default();
            let room = screen::size().1 / 2 / card::lines_for_a_card(&screen);
            screen.line(&[]);
            draw_counts(&mut screen, counts);
            card::draw_cards(&mut screen, &running[..running.len().min(room)]);
            self.drawn = screen.print()?;
        }
        Ok(())
    }

    pub fn erase(&mut self) -> Result<()> {
        match std::mem::take(&mut self.drawn) {
            0 => Ok(()),
            lines => output::bytes(format!("\x1b[{lines}F\x1b[J").as_bytes()),
        }
    }

    /// A plain line on stderr, if the counts have changed.
    pub fn say(&mut self, board: &mut Board) -> Result<()> {
        self.look(board)?;
        let line = self.latest.as_ref().map(|(counts, _)| counts.to_string()).unwrap_or_default();
        if line != self.said {
            output::say(&line);
            self.said = line;
        }
        Ok(())
    }
}
