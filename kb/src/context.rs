//! What every subcommand is given: the board, who is asking, and how to print.

use crate::table;
use anyhow::Result;
use kb_board::rules::add::Added;
use kb_board::{Task, TaskId, Tx};
use kb_cli::output;
use kb_ops::view::words;
use kb_ops::{Batch, Client};

/// How many records are read in one transaction, so that none is held while printing.
pub const PAGE: u32 = 1000;

pub struct Context {
    client: Client,
    /// Print tables and prose rather than JSON.
    pub for_person: bool,
}

impl std::ops::Deref for Context {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Context {
    pub fn new(client: Client, json: bool) -> Self {
        Self { client, for_person: output::is_for_person(json) }
    }

    /// Says what adding a batch has come across, and returns its tasks.
    pub fn tell_of(&self, batch: Batch) -> Vec<Added> {
        batch.warnings.iter().for_each(output::say);
        self.mention_board(batch.made_board);
        batch.tasks
    }

    /// For the other commands that may be a board's first.
    pub fn make_board(&self) -> Result<()> {
        self.mention_board(self.init_if_first()?);
        Ok(())
    }

    fn mention_board(&self, is_new: bool) {
        if is_new && self.for_person {
            output::say(format_args!("made a board in {}", self.home.path().display()));
        }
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
        if !self.for_person {
            return output::json(tasks);
        }
        let detail =
            |tx: &Tx, task| Ok((tx.repo_name(task), words::detail_with_relatives(tx, task)?));
        let details: Vec<_> =
            self.home.open()?.read(|tx| tasks.iter().map(|task| detail(tx, task)).collect())?;
        table::tasks(tasks, details)
    }

    /// The path of the repository that `--repo` names.
    pub fn repo_named(&self, name: &str) -> kb_board::Result<std::path::PathBuf> {
        Ok(self.home.config()?.repo_named(name)?.path.clone())
    }

    /// One record: as JSON, or as a sentence for a person.
    pub fn print(
        &self,
        record: impl serde::Serialize,
        sentence: impl std::fmt::Display,
    ) -> Result<()> {
        output::record(self.for_person, record, sentence)
    }
}
