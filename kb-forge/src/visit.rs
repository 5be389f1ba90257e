//! What the work on issues and on pull requests shares, for one remote of one repository.

use crate::failure::ends_the_pass;
use crate::forge::Forge;
use crate::hold::Hold;
use crate::line::{Kind, Line};
use crate::marks;
use anyhow::Result;
use kb_board::{Actor, Status, Task, TaskId, Tx, text};
use kb_cli::output;
use kb_config::{Config, ForgeSettings};
use kb_git::Git;
use kb_host::{Home, Secrets};
use std::cell::RefCell;

pub struct Visit<'a> {
    pub home: &'a Home,
    pub config: &'a Config,
    pub settings: &'a ForgeSettings,
    pub hold: &'a Hold<'a>,
    pub git: &'a Git,
    pub remote: &'a str,
    pub forge: Forge<'a>,
    /// The token, and all else that this host knows to be secret.
    pub secrets: Secrets,
    /// What has gone wrong with single issues and requests.
    pub errors: &'a RefCell<Vec<anyhow::Error>>,
}

impl Visit<'_> {
    pub fn read<T>(&self, job: impl FnOnce(&Tx) -> kb_board::Result<T>) -> Result<T> {
        Ok(self.hold.board.borrow_mut().read(job)?)
    }

    pub fn write<T>(&self, job: impl FnOnce(&Tx) -> kb_board::Result<T>) -> Result<T> {
        Ok(self.hold.board.borrow_mut().write(job)?)
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.read(|tx| tx.task(id))
    }

    /// An issue's key. It is as `kb import github` has it, so that the two make one task of an issue.
    pub fn key_of(&self, number: u64) -> String {
        let address = self.forge.repository.html_url.split_once("://").unwrap_or_default().1;
        let repository = address.trim_start_matches("github.com/");
        format!("{}:{repository}#{number}", self.settings.kind).to_lowercase()
    }

    /// Tasks as readers of the forge know them, each by its issue if it has one.
    pub fn names(&self, tasks: &[TaskId]) -> Result<String> {
        let mut names = Vec::new();
        for &id in tasks {
            let task = self.task(id)?;
            let known =
                task.labelled().filter(|known| known.repository == self.forge.repository.id);
            let name = known.map_or(format!("task {id}"), |known| format!("#{}", known.number));
            let fate = if task.status == Status::Cancelled { " (cancelled)" } else { "" };
            names.push(format!("{name}{fate}"));
        }
        Ok(text::listed(&names, 10))
    }

    /// Who acts on the board for the forge.
    pub fn actor(&self) -> Actor {
        Actor::person(self.settings.kind.as_str())
    }

    /// Whatever goes wrong with one issue or request, the others are still seen to.
    pub fn carry_on(&self, result: Result<()>) -> Result<()> {
        match result {
            Err(error) if ends_the_pass(&error) => return Err(error),
            Err(error) => self.errors.borrow_mut().push(error),
            Ok(()) => {}
        }
        Ok(())
    }

    /// A pass goes on if nobody reads its lines.
    pub fn tell(
        &self,
        kind: Kind,
        task: impl Into<Option<TaskId>>,
        url: &str,
        detail: Option<&str>,
    ) {
        _ = output::json([Line {
            kind,
            task: task.into(),
            url: url.into(),
            detail: detail.map(Into::into),
        }]);
    }

    /// The forge's text, as the board and an agent may have it.
    pub fn incoming(&self, said: &str) -> String {
        self.secrets.mask_values(&said.replace("\r\n", "\n").replace('\0', "")).trim().into()
    }

    /// Text about a task, with no secret and nothing that the forge would act on.
    pub fn outgoing(&self, task: &Task, said: &str) -> String {
        let masked =
            self.home.secrets(Some(self.config), Some(task)).mask(&self.secrets.mask(said));
        marks::without_marks(&kb_host::git::harmless(&text::inert(&text::uncoloured(&masked))))
    }
}
