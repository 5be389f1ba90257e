//! The git work of a run, done in a process of its own so that the supervisor
//! can time it and stop it. What it finds goes to a file of the run.

use crate::check::Checker;
use crate::commands::Commands;
use anyhow::{Context, Result};
use kb_board::{Advance, Argv, EXIT_NOTHING_TO_LAND, Exit, Objection, bounds, text};
use kb_cli::Quiet;
use kb_host::git::{Checkout, Landing, Snapshot, ThrowawayCopy};
use kb_host::launch::Part;
use kb_host::plan::Plan;
use kb_host::{Home, RunDir};
use std::fs::File;
use std::time::Duration;

/// It ends before the job's own time is up.
const HOOK_LIMIT: Duration = Duration::from_secs(9 * 60);

fn plan(dir: &RunDir) -> Result<Plan> {
    dir.plan()?.context("the run has no plan")
}

fn checkout(dir: &RunDir) -> Result<Checkout> {
    plan(dir)?.checkout.context("the run's plan has no git workspace")
}

fn landing(plan: &Plan) -> Result<&Landing> {
    plan.landing.as_ref().context("the run's plan has nothing to land")
}

/// The last line that a run's first step prints becomes its error.
fn explained(error: anyhow::Error) -> Quiet {
    eprintln!("{}", text::head(&text::inert(&format!("{error:#}")).replace('\n', " "), 990));
    Quiet(1)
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

pub fn note_setup(dir: &RunDir) -> Result<()> {
    checkout(dir)?.note_setup()
}

/// If it fails, the work is still saved, and the check can go on.
pub fn commit(home: &Home, dir: &RunDir) -> Result<()> {
    let Some(mut snapshot) = dir.snapshot().read()? else { return Ok(()) };
    let Some(work) = snapshot.work.clone().filter(|work| work.conflicts.is_empty()) else {
        return Ok(());
    };
    if let Some(Objection::Protected(_)) = snapshot.objection {
        return Ok(());
    }
    let (plan, read_at) = (&plan(dir)?, snapshot.read_at);
    let passes_hook = || {
        // This stands if the job is cut off.
        snapshot.objection = Some(Objection::Hook("it did not finish".into()));
        dir.snapshot().write(&snapshot)?;
        let hook = Argv::new(["git", "hook", "run", "pre-commit"].map(Into::into).into())
            .map_err(anyhow::Error::msg)?;
        let (exit, output) = Commands { home, plan, part: Part::Helper }.capture(
            &hook,
            &plan.workspace,
            HOOK_LIMIT,
        )?;
        snapshot.objection.take_if(|_| exit.is_some());
        if exit.is_some_and(|exit| exit != Exit::Code(0)) {
            snapshot.objection = Some(Objection::Hook(text::tail(&output, bounds::NOTE).into()));
        }
        dir.snapshot().write(&snapshot)?;
        Ok(snapshot.objection.is_none())
    };
    if let Err(why) = checkout(dir)?.commit_leftovers(&work, read_at, passes_hook) {
        snapshot.error.get_or_insert(format!("the clone was not put on its branch: {why:#}"));
        dir.snapshot().write(&snapshot)?;
    }
    Ok(())
}

pub fn publish(dir: &RunDir) -> Result<()> {
    let snapshot = dir.snapshot().read()?.filter(|snapshot| snapshot.objection.is_none());
    let Some(mut snapshot) = snapshot else { return Ok(()) };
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

pub fn merge(home: &Home, dir: &RunDir) -> Result<()> {
    let plan = &plan(dir)?;
    let checkout_of = |commit: &str| Checker::new(home, plan)?.checkout_of(commit);
    let (merged, has_passed) = landing(plan)?.merge(&checkout_of).map_err(explained)?;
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

pub fn land(home: &Home, dir: &RunDir) -> Result<()> {
    let Some(mut merged) = dir.merged().read()? else { return Ok(()) };
    let plan = &plan(dir)?;
    let checkout_of = |commit: &str| Checker::new(home, plan)?.checkout_of(commit);
    merged.advance = Some(landing(plan)?.land(&merged, &checkout_of)?);
    dir.merged().write(&merged)?;
    if merged.advance == Some(Advance::Done) {
        // It may have mended the target.
        home.lift_holds(Duration::ZERO);
    }
    if merged.advance == Some(Advance::Done) && dir.checked().path().exists() {
        Checker::new(home, plan)?.note_landing()?;
    }
    Ok(())
}
