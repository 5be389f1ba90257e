//! `kb list`.

use crate::context::{Context, PAGE};
use anyhow::Result;
use kb_board::store::{Search, TaskFilter};
use kb_board::{Board, Status, Task, TaskId, TaskRef, Workspace};
use kb_cli::output;

#[derive(clap::Args)]
pub struct List {
    /// Only these: todo, ready, running, review, landing, blocked, done, cancelled
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    /// Only this assignee's tasks
    #[arg(long)]
    assignee: Option<String>,
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
    /// Only the tasks for this repository, by its name in the config
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Only this goal's tasks
    #[arg(long, value_name = "TASK")]
    goal: Option<TaskRef>,
    /// Only those with all these words in their title, key, assignee, tenant or body, in any case
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    search: Option<String>,
    /// Include archived tasks
    #[arg(long)]
    all: bool,
}

impl List {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let filter = TaskFilter {
            only: board.read(|tx| cx.visible(tx))?,
            statuses: self.status,
            assignee: self.assignee,
            tenant: self.tenant,
            goal: self.goal.map(|name| board.read(|tx| cx.look_up_id(tx, &name))).transpose()?,
            with_archived: self.all,
            ..TaskFilter::default()
        };
        let mut is_empty = true;
        let config = self.repo.is_some().then(|| cx.home.config()).transpose()?;
        let repo = self.repo.map(|name| cx.repo_named(&name)).transpose()?;
        let is_wanted = |task: &&Task| {
            let Some(config) = &config else { return true };
            let usual =
                config.profile(task.assignee.as_deref()).and_then(|own| own.workspace.as_ref());
            task.workspace.as_ref().or(usual).and_then(Workspace::repo) == repo.as_deref()
        };
        let mut print = |tasks: &[Task]| {
            let tasks = Vec::from_iter(tasks.iter().filter(is_wanted).cloned());
            is_empty &= tasks.is_empty();
            cx.print_tasks(&tasks)
        };
        if let Some(words) = self.search {
            let search = Search { words, with_archived: self.all, ..Search::default() };
            let mut found = board.read(|tx| tx.search(&search))?;
            found.retain(|(id, _)| filter.only.as_ref().is_none_or(|only| only.contains(id)));
            for page in found.chunks(PAGE as usize) {
                let only = Some(page.iter().map(|(id, _)| *id).collect());
                pages(&mut board, &TaskFilter { only, ..filter.clone() }, &mut print)?;
            }
        } else {
            pages(&mut board, &filter, print)?;
        }
        if is_empty && cx.for_person {
            output::say("no tasks");
        }
        Ok(())
    }
}

/// Visits the tasks in id order, in flat memory.
pub fn pages(
    board: &mut Board,
    filter: &TaskFilter,
    mut visit: impl FnMut(&[Task]) -> Result<()>,
) -> Result<()> {
    let mut after = TaskId(0);
    loop {
        let page = board.read(|tx| tx.tasks(filter, after, PAGE))?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.id;
        visit(&page)?;
    }
}
