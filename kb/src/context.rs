//! What every subcommand is given: the board, who is asking, and how to print.

use crate::table;
use anyhow::Result;
use kb_board::{Actor, Task, TaskId, TaskRef, Tx};
use kb_cli::output;
use kb_host::Home;
use std::io::IsTerminal;

/// How many records are read in one transaction, so that none is held while printing.
pub const PAGE: u32 = 1000;

pub struct Context {
    pub home: Home,
    pub actor: Actor,
    /// Print tables and prose rather than JSON.
    pub for_person: bool,
}

impl Context {
    pub fn new(home: Home, actor: Actor, json: bool) -> Self {
        Self { home, actor, for_person: !json && std::io::stdout().is_terminal() }
    }

    /// Applies a rule to all of the tasks or to none, and wakes their supervisors.
    pub fn change(
        &self,
        names: &[TaskRef],
        rule: impl Fn(&Tx, &TaskRef) -> kb_board::Result<Task>,
    ) -> Result<Vec<Task>> {
        let tasks: Vec<Task> =
            self.home.open()?.write(|tx| names.iter().map(|name| rule(tx, name)).collect())?;
        tasks.iter().filter_map(|task| task.run).for_each(|run| self.home.wake_pipe(run).wake());
        Ok(tasks)
    }

    /// For the commands that may be a board's first.
    pub fn make_board(&self) -> Result<()> {
        if self.actor.lease().is_none()
            && self.home.create(crate::boards::first_config)?
            && self.for_person
        {
            output::say(format_args!("made a board in {}", self.home.path().display()));
        }
        Ok(())
    }

    pub fn print_ids(&self, ids: impl Iterator<Item = TaskId>) -> Result<()> {
        let mut board = self.home.open()?;
        for page in ids.collect::<Vec<_>>().chunks(PAGE as usize) {
            self.print_tasks(
                &board
                    .read(|tx| page.iter().map(|&id| tx.task(id)).collect::<Result<Vec<_>, _>>())?,
            )?;
        }
        Ok(())
    }

    pub fn print_tasks(&self, tasks: &[Task]) -> Result<()> {
        if self.for_person { table::tasks(tasks) } else { output::json(tasks) }
    }

    /// One record: as JSON, or as a sentence for a person.
    pub fn print(
        &self,
        record: impl serde::Serialize,
        sentence: impl std::fmt::Display,
    ) -> Result<()> {
        if self.for_person {
            output::prose(&format!("{sentence}\n"))
        } else {
            output::json([record])
        }
    }
}
