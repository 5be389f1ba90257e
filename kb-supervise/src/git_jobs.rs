//! The git work of a run, done in a process of its own so that the supervisor
//! can time it and stop it. What it finds goes to a file of the run.

use anyhow::{Context, Result};
use kb_board::{EXIT_CONFLICT, EXIT_NOTHING_TO_LAND, text};
use kb_cli::Quiet;
use kb_host::RunDir;
use kb_host::git::{Checkout, Landing, ParentsConflict, Snapshot, ThrowawayCopy};
use std::fs::File;

fn checkout(dir: &RunDir) -> Result<Checkout> {
    dir.plan()?.and_then(|plan| plan.checkout).context("the run's plan has no git workspace")
}

fn landing(dir: &RunDir) -> Result<Landing> {
    dir.plan()?.and_then(|plan| plan.landing).context("the run's plan has nothing to land")
}

/// The last line that a run's first step prints becomes its error.
fn explained(error: anyhow::Error) -> Quiet {
    eprintln!("{}", text::head(&text::inert(&format!("{error:#}")).replace('\n', " "), 990));
    Quiet(if error.is::<ParentsConflict>() { EXIT_CONFLICT as u8 } else { 1 })
}

pub fn check_out(dir: &RunDir) -> Result<()> {
    let surprises = checkout(dir)?.check_out().map_err(explained)?;
    Ok(kb_prompts::surprises::prepend(&dir.brief(), &surprises)?)
}

pub fn snapshot(dir: &RunDir) -> Result<()> {
    let bundle = dir.address().path().exists().then(|| dir.bundle());
    let snapshot = checkout(dir)?.snapshot(bundle.as_deref());
    dir.snapshot().write(&snapshot.unwrap_or_else(Snapshot::failed))
}

/// If it fails, the files are still those of the work, and the check can go on.
pub fn commit(dir: &RunDir) -> Result<()> {
    let Some(mut snapshot) = dir.snapshot().read()? else { return Ok(()) };
    let Some(work) = snapshot.work.as_ref().filter(|work| work.conflicts.is_empty()) else {
        return Ok(());
    };
    if let Err(why) = checkout(dir)?.commit_leftovers(&work.commit) {
        snapshot.error.get_or_insert(format!("the clone was not put on its branch: {why:#}"));
        dir.snapshot().write(&snapshot)?;
    }
    Ok(())
}

pub fn publish(dir: &RunDir) -> Result<()> {
    let Some(mut snapshot) = dir.snapshot().read()? else { return Ok(()) };
    checkout(dir)?.publish(&mut snapshot)?;
    dir.snapshot().write(&snapshot)
}

fn throwaway(dir: &RunDir) -> Result<ThrowawayCopy> {
    dir.plan()?.and_then(|plan| plan.copy).context("the run's plan has nothing to copy")
}

pub fn copy(dir: &RunDir) -> Result<()> {
    File::create(dir.copy_mark())?;
    throwaway(dir)?.make().map_err(explained)?;
    Ok(kb_prompts::brief::append_change(dir)?)
}

/// A run that never started may be closed long after, when the copy in that place is a later run's.
pub fn discard(dir: &RunDir) -> Result<()> {
    if !dir.copy_mark().exists() {
        return Ok(());
    }
    ThrowawayCopy::discard(&throwaway(dir)?.path)
}

pub fn merge(dir: &RunDir) -> Result<()> {
    let landing = landing(dir)?;
    let (merged, has_passed) = landing.merge().map_err(explained)?;
    dir.merged().write(&merged)?;
    if has_passed {
        File::create(dir.passed_mark())?;
    }
    // The check of a baseline merges no task.
    if merged.has_candidate() || merged.fates.is_empty() {
        Ok(())
    } else {
        Err(Quiet(EXIT_NOTHING_TO_LAND as u8).into())
    }
}

pub fn land(dir: &RunDir) -> Result<()> {
    let Some(mut merged) = dir.merged().read()? else { return Ok(()) };
    merged.advance = Some(landing(dir)?.land(&merged)?);
    dir.merged().write(&merged)
}
