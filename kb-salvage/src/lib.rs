//! Prints what a run has produced, for a program, a prompt or `git apply`.

use anyhow::Result;
use clap::Parser;
use kb_board::{
    Board, Outcome, Run, RunId, Salvage, Task, TaskId, TaskRef, Via, Workspace, bounds, invalid,
    text,
};
use kb_cli::{BoardArgs, LeaseArgs, input, output};
use kb_host::Home;
use kb_host::git::{Draft, Git};
use kb_ops::Client;
use kb_prompts::handover;
use serde_json::{Value, json};
use std::process::ExitCode;

const EXAMPLES: &str = "Examples:
  kb-salvage 7 --text
  kb-salvage 7 --as-task | kb add -
  kb-salvage 7 --patch | git apply";

/// Save and print what a run has produced.
#[derive(Parser)]
#[command(name = "kb-salvage", version, after_help = EXAMPLES)]
#[command(group(clap::ArgGroup::new("form").args(["text", "as_task", "patch"])))]
pub struct Args {
    /// Tasks, by id or key, or - for those on stdin [default: $KB_TASK]
    tasks: Vec<String>,
    /// The run with this id, in place of the task's latest
    #[arg(long, value_name = "RUN")]
    run: Option<RunId>,
    /// Print Markdown, for a prompt
    #[arg(long)]
    text: bool,
    /// Print a follow-up task, for `kb add -`
    #[arg(long)]
    as_task: bool,
    /// Print a git workspace's uncommitted work, for `git apply`
    #[arg(long)]
    patch: bool,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    lease: LeaseArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let (home, mut board) = args.board.open()?;
        let client =
            Client { home: home.clone(), actor: args.lease.actor(&home, Via::CommandLine)? };
        let names = match (&args.tasks[..], args.run) {
            ([], Some(run)) => {
                let run = board
                    .read(|tx| tx.run(run))?
                    .ok_or_else(|| invalid!("there is no run {run}"))?;
                vec![TaskRef::Id(run.task)]
            }
            (tasks, _) => input::task_refs_or_own(tasks)?,
        };
        for name in names {
            let (task, run, salvage) = kb_ops::salvage(&client, &mut board, &name, args.run)?;
            if args.patch {
                patch(&home, &mut board, &task, &run, &salvage)?;
            } else if args.text {
                output::prose(&handover::attempt(&run, Some(&salvage), usize::MAX))?;
            } else if args.as_task {
                let task = board.read(|tx| tx.task(task.id))?;
                if let Some(repo) = task.repo().and_then(|repo| Git::repository(repo).ok()) {
                    // The new task starts from one of them.
                    home.restore_commits(&mut board, &run, &repo)?;
                }
                output::json([follow_up(&home, &task, &run, &salvage)])?;
            } else {
                output::json([Record {
                    task: run.task,
                    run: run.id,
                    outcome: run.outcome,
                    salvage,
                }])?;
            }
        }
        Ok(())
    })
}

#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct Record {
    task: TaskId,
    run: RunId,
    outcome: Option<Outcome>,
    #[serde(flatten)]
    salvage: Salvage,
}

/// It has the same worker and place. Its key makes adding it twice harmless.
fn follow_up(home: &Home, task: &Task, run: &Run, salvage: &Salvage) -> Value {
    let account = handover::attempt(run, Some(salvage), 32 << 10);
    let body =
        text::head(task.body.as_deref().unwrap_or_default(), bounds::TEXT - account.len() - 200);
    let own_work = task.work.as_ref().filter(|work| work.run == run.id).map(|work| &work.commit);
    let base = task.repo().and(own_work.or(run.changes.as_ref().map(|changes| &changes.head)));
    let workspace = match &task.workspace {
        Some(Workspace::Scratch) => {
            let path = home.scratch(task.id);
            path.exists().then_some(Workspace::Dir(path))
        }
        other => other.clone(),
    };
    json!({
        "title": text::head(&format!("Follow up: {}", task.title), bounds::TITLE),
        "key": format!("salvage-{}-{}", task.id, run.id),
        "body": format!("{body}\n\nThis carries on from task {}.\n\n{account}", task.id).trim_start(),
        "assignee": task.assignee, "command": task.command, "verify": task.verify, "review": task.review,
        "priority": task.priority, "tenant": task.tenant, "model": task.model, "skills": task.skills,
        "max_runtime": task.max_runtime, "max_iterations": task.max_iterations, "workspace": workspace,
        "base": base,
        "metadata": {"salvaged_task": task.id, "salvaged_run": run.id},
    })
}

fn patch(home: &Home, board: &mut Board, task: &Task, run: &Run, salvage: &Salvage) -> Result<()> {
    let Some(repo) = task.repo() else {
        return Err(invalid!(
            "task {} has no clone, so there is no patch; its files are in its workspace",
            task.id
        )
        .into());
    };
    let live = run.is_open().then(|| Draft::of(&home.worktree(task.id))).transpose()?.flatten();
    if let Some(draft) = live {
        draft.left_out().into_iter().for_each(output::say);
        return output::of_command(draft.git().patch(&draft.head, draft.tree()));
    }
    salvage.commit_error.iter().for_each(output::say);
    let own_work = task.work.as_ref().filter(|work| work.run == run.id && work.uncommitted);
    let Some(commit) = salvage.commit.as_ref().or(own_work.map(|work| &work.commit)) else {
        if salvage.commit_error.is_none() {
            output::say(format_args!(
                "run {} left no uncommitted work; `kb diff {}` shows what is committed",
                run.id, task.id
            ));
        }
        return Ok(());
    };
    let git = Git::repository(repo)?;
    home.fetch_commits(board, run, &git)?;
    output::of_command(git.patch(&format!("{commit}^"), commit))
}
