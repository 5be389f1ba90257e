//! The git work of a run, done in a process of its own so that the supervisor
//! can time it and stop it. What it finds goes to the run's `snapshot.json`.

use anyhow::{Context, Result};
use kb_board::{EXIT_CONFLICT, text};
use kb_cli::Quiet;
use kb_host::RunDir;
use kb_host::git::{Checkout, Conflict, Snapshot};

fn checkout(dir: &RunDir) -> Result<Checkout> {
    dir.plan()?.and_then(|plan| plan.checkout).context("the run's plan has no git workspace")
}

/// The last line that this prints becomes the run's error.
pub fn check_out(dir: &RunDir) -> Result<()> {
    let surprises = checkout(dir)?.check_out().map_err(|error| {
        eprintln!("{}", text::head(&text::inert(&format!("{error:#}")).replace('\n', " "), 990));
        Quiet(if error.is::<Conflict>() { EXIT_CONFLICT as u8 } else { 1 })
    })?;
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
