//! The git work of a run, done in a process of its own so that the supervisor
//! can time it and stop it.

use anyhow::{Context, Result};
use kb_board::{EXIT_CONFLICT, text};
use kb_cli::Quiet;
use kb_host::RunDir;
use kb_host::git::{Conflict, Draft, Snapshot, Worktree};

fn worktree(dir: &RunDir) -> Result<Worktree> {
    dir.plan()?.and_then(|plan| plan.worktree).context("the run's plan has no worktree")
}

/// The last line that this prints becomes the run's error.
pub fn check_out(dir: &RunDir) -> Result<()> {
    worktree(dir)?.check_out().map_err(|error| {
        eprintln!("{}", text::head(&text::inert(&format!("{error:#}")).replace('\n', " "), 990));
        Quiet(if error.is::<Conflict>() { EXIT_CONFLICT as u8 } else { 1 }).into()
    })
}

pub fn snapshot(dir: &RunDir) -> Result<()> {
    let worktree = worktree(dir)?;
    let saved = Draft::of(&worktree.path)
        .and_then(|draft| draft.map(|draft| draft.save(worktree.task)).transpose());
    let failed =
        |error| Some(Snapshot { error: Some(format!("{error:#}")), ..Snapshot::default() });
    let mut snapshot = saved.unwrap_or_else(failed).unwrap_or_default();
    if dir.address().path().exists()
        && snapshot.changes.is_some()
        && let Err(why) = worktree.bundle(&snapshot, &dir.bundle())
    {
        snapshot.error.get_or_insert(format!("{why:#}"));
    }
    dir.snapshot().write(&snapshot)
}
