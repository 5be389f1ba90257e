//! `kb diff`: from the commit that a task started at to its worktree as it is now.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Board, TaskRef, Workspace, invalid};
use kb_cli::{input, output};
use kb_host::git::{self, Draft, Git};

#[derive(clap::Args)]
pub struct Diff {
    /// Tasks, by id or key, or - for those on stdin [default: $KB_TASK]
    tasks: Vec<String>,
    /// Print only the files and their counts
    #[arg(long)]
    stat: bool,
    /// Leave out what is not on the task's branch
    #[arg(long)]
    committed: bool,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        for name in input::task_refs_or_own(&self.tasks)? {
            let (git, base, to, is_draft) = span(cx, &mut board, &name, self.committed)?;
            if is_draft {
                output::say(
                    "this includes work that is not on the task's branch; --committed leaves it out",
                );
            }
            output::of_command(if self.stat {
                git.stat(&base, &to)
            } else {
                git.patch(&base, &to)
            })?;
        }
        Ok(())
    }
}

/// The repository, the two ends of the task's change, and whether the second goes beyond its branch.
pub fn span(
    cx: &Context,
    board: &mut Board,
    name: &TaskRef,
    committed: bool,
) -> Result<(Git, String, String, bool)> {
    let (task, runs) =
        board.read(|tx| tx.named(name).and_then(|task| Ok((task.clone(), tx.runs(task.id)?))))?;
    let path = cx.home.worktree(task.id);
    let live = git::record(&path)
        .read()
        .filter(|record| record.is_ready)
        .map(|record| (record.base, record.branch, record.resumed_at));
    let last = runs.into_iter().rfind(|run| run.changes.is_some());
    let host = cx.home.host_id()?;
    let elsewhere = last.clone().filter(|run| !cx.home.has(run, &host));
    let live = live.filter(|_| elsewhere.is_none());
    let recorded = last
        .and_then(|run| run.changes)
        .map(|changes| (changes.base, changes.branch, changes.head));
    let (Some(Workspace::Worktree(repo)), Some((base, branch, head))) =
        (&task.workspace, live.or(recorded))
    else {
        return Err(
            invalid!("task {} has not run in a worktree, so it has no diff", task.id).into()
        );
    };
    let git = Git::repository(repo)?;
    elsewhere.as_ref().map(|run| cx.home.fetch_commits(board, run, &git)).transpose()?;
    let draft = if committed || elsewhere.is_some() { None } else { Draft::of(&path)? };
    Ok(match draft {
        Some(draft) if draft.is_beyond_branch()? => (git, base, draft.tree, true),
        _ => {
            let tip = git.branch_tip(&branch).filter(|_| elsewhere.is_none());
            (git, base, tip.unwrap_or(head), false)
        }
    })
}
