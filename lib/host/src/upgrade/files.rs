//! The files of formats 1 and 2, as format 3 has them. Each step can be taken twice.

use crate::ledger::{Ledger, Phase};
use crate::plan::{Plan, PlanHead};
use crate::{Home, JsonFile, RunDir, if_exists, linux};
use anyhow::Result;
use kb_board::store::shapes::{fill, footing};
use kb_board::{Board, Cause, Course, Lease, Place, Run, Said, Step};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};

pub fn carry_forward(home: &Home, board: &mut Board) -> Result<()> {
    for dir in entries(&home.dir.join("runs"))?.into_iter().map(RunDir) {
        if let Some(plan) = dir.older_plan() {
            let run = board.read(|tx| tx.run(plan.lease.run))?;
            carry_unsent(home, &dir, &plan.lease)?;
            carry_run(home, &dir, plan, run.unwrap_or_default())?;
        }
    }
    for path in entries(&home.dir.join("heartbeats"))? {
        carry_late_beat(home, path)?;
    }
    _ = fs::remove_dir(home.dir.join("heartbeats"));
    for folder in ["worktrees", "copies", "landing"] {
        entries(&home.dir.join(folder))?.into_iter().try_for_each(carry_record)?;
    }
    entries(&home.landing())?.into_iter().try_for_each(remove_landing_workspace)
}

/// A merge queue had a clone of its own, which held nobody's work.
fn remove_landing_workspace(path: PathBuf) -> Result<()> {
    if !path.is_dir() {
        return Ok(());
    }
    if let Some(known) = crate::git::record(&path).read()? {
        known.release()?;
    }
    let beside = ["json", "setup", "passed"].map(|end| path.with_extension(end));
    beside.iter().chain([&path]).try_for_each(|path| crate::remove_whole(path))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_exists(fs::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.path())).collect()
}

/// What the board could not take was kept with its run.
fn carry_unsent(home: &Home, dir: &RunDir, lease: &Lease) -> Result<()> {
    for kind in ["heartbeat", "verdict"] {
        let file = dir.json_file::<Value>(&format!("unsent-{kind}.json"));
        let Ok(Some(mut said)) = file.read() else { continue };
        fill(&mut said, json!({"options": []}));
        home.keep_unsent(lease, linux::now().wall, serde_json::from_value(json!({kind: said}))?)?;
        file.remove()?;
    }
    Ok(())
}

/// A heartbeat that came during a big batch had a folder of its own.
fn carry_late_beat(home: &Home, path: PathBuf) -> Result<()> {
    let file = JsonFile::<Value>::at(path);
    let Ok(Some(late)) = file.read() else { return Ok(()) };
    let (lease, at) = serde_json::from_value(json!([late["lease"], late["at"]]))?;
    home.keep_unsent(&lease, at, Said::Heartbeat(serde_json::from_value(late)?))?;
    Ok(file.remove()?)
}

/// It keeps what is needed to read the run's logs. A run that is still open has no process
/// left, and gets a ledger from which the next `kb-reap` closes it.
fn carry_run(
    home: &Home,
    dir: &RunDir,
    PlanHead { lease, task, .. }: PlanHead,
    run: Run,
) -> Result<()> {
    for name in ["ledger.json", "snapshot.json", "merged.json"] {
        if_exists(fs::remove_file(dir.path().join(name)))?;
    }
    if run.is_open() && run.lease() == lease {
        let mut ledger = Ledger { boot: String::new(), ..Ledger::new()? };
        ledger.state.phase = Phase::Closing;
        ledger.state.course =
            Some(Course { halt: Some(Cause::Upgraded), ..Course::at(Step::Worker) });
        dir.write_ledger(&ledger)?;
        // The database may have moved while the run lay cut off.
        if let Place::Postgres(address) = home.place()? {
            dir.address().write(&address)?;
        }
    }
    dir.write_plan(&Plan { lease, task, ..Plan::lost(&run, Step::Worker) })
}

/// A file that is no record of a workspace is left for whoever reads it.
fn carry_record(path: PathBuf) -> Result<()> {
    if path.extension().is_none_or(|end| end != "json") {
        return Ok(());
    }
    let file = JsonFile::<Value>::at(path);
    let is_record = |record: &Value| record.get("resumed_at").is_some();
    let Some(mut record) = file.read().ok().flatten().filter(is_record) else { return Ok(()) };
    let is_old_worktree = record["is_clone"] != true;
    fill(&mut record, json!({"is_old_worktree": is_old_worktree}));
    fill(&mut record, json!({"copied": [], "borrowed": []}));
    footing(&mut record);
    file.write(&record)
}
