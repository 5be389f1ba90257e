//! `kb diff`: from the commit that a task started at to its worktree as it is now.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Workspace, invalid};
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
            let (task, runs) = board.read(|tx| {
                tx.named(&name).and_then(|task| Ok((task.clone(), tx.runs(task.id)?)))
            })?;
            let path = cx.home.worktree(task.id);
            let live = git::record(&path)
                .read()
                .filter(|record| record.is_ready)
                .map(|record| (record.base, record.branch, record.resumed_at));
            let recorded = runs
                .into_iter()
                .rev()
                .find_map(|run| run.changes)
                .map(|changes| (changes.base, changes.branch, changes.head));
            let (Some(Workspace::Worktree(repo)), Some((base, branch, head))) =
                (&task.workspace, live.or(recorded))
            else {
                return Err(invalid!(
                    "task {} has not run in a worktree, so it has no diff",
                    task.id
                )
                .into());
            };
            let git = Git::repository(repo)?;
            let draft = if self.committed { None } else { Draft::of(&path)? };
            let to = match draft {
                Some(draft) if draft.is_beyond_branch()? => {
                    output::say(format_args!(
                        "this includes work that is not on {branch}; --committed leaves it out"
                    ));
                    draft.tree
                }
                _ => git.branch_tip(&branch).unwrap_or(head),
            };
            output::of_command(if self.stat {
                git.stat(&base, &to)
            } else {
                git.patch(&base, &to)
            })?;
        }
        Ok(())
    }
}
