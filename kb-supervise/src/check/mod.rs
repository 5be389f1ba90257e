//! The job that checks a commit: a task's work, a landing's candidate or a goal's combined work.
//!
//! It is one step of its run, so the run's limits hold for it, and it is done again if it is cut off.

mod checker;
mod known;
mod questions;
pub mod survey;
mod trials;

pub use checker::Checker;

use anyhow::{Context, Result};
use kb_board::{Change, CheckFailure, Checked, Exit, Proof, text};
use kb_cli::Quiet;
use kb_evidence::Version;
use kb_host::git::{ParentsConflict, Standing, Use};
use kb_host::plan::{Plan, Subject};
use kb_host::{Home, RunDir};
use std::collections::BTreeSet;

pub fn run(home: &Home, dir: &RunDir) -> Result<()> {
    let plan = dir.plan()?.context("the run has no plan")?;
    dir.checked().remove()?;
    let checked = check(home, dir, &plan).unwrap_or_else(|error| {
        let why = text::head(&text::inert(&format!("{error:#}")).replace('\n', " "), 900).into();
        if error.is::<ParentsConflict>() {
            CheckFailure::Conflict(why)
        } else {
            CheckFailure::Checkout(why)
        }
        .into()
    });
    dir.checked().write(&checked)?;
    if let Some(CheckFailure::Setup(_) | CheckFailure::Check(Exit::Code(127))) = checked.failure {
        survey::doubt(home, &plan)?;
    }
    match checked.failure {
        None => Ok(()),
        // The supervisor must see a SIGTERM that may be the start of a shutdown.
        Some(CheckFailure::Check(Exit::Signal(signal))) => Err(Quiet(128 + signal as u8).into()),
        Some(CheckFailure::Check(Exit::Code(code))) => Err(Quiet(code as u8).into()),
        Some(_) => Err(Quiet(1).into()),
    }
}

fn check(home: &Home, dir: &RunDir, plan: &Plan) -> Result<Checked> {
    let mut checker = Checker::new(home, plan)?;
    match &plan.check.as_ref().context("the run's plan has no check")?.of {
        Subject::Work => check_work(&mut checker, dir, plan),
        Subject::Landing => check_landing(&mut checker, dir, plan),
        Subject::Goal(goal) => {
            let change = goal.combined_work(&checker.repo())?;
            let failure = match judge(&mut checker, plan, &change.commit, Use::Once, None)? {
                Ok(rewritten) => refuse_rewriting(&mut checker, &change, rewritten)?,
                Err(failure) => Some(failure),
            };
            Ok(Checked { failure, ..Checked::default() })
        }
    }
}

fn check_work(checker: &mut Checker, dir: &RunDir, plan: &Plan) -> Result<Checked> {
    let snapshot = dir.snapshot().read()?.unwrap_or_default();
    // The run fails for any of these, whatever a check would say.
    let is_fit = |work: &kb_board::Work| work.conflicts.is_empty() && snapshot.objection.is_none();
    let Some(work) = snapshot.work.as_ref().filter(|work| is_fit(work)) else {
        return Ok(CheckFailure::Check(Exit::NotStarted("there is no work to check".into())).into());
    };
    let rewritten = match judge(checker, plan, &work.commit, Use::Once, None)? {
        Ok(rewritten) => rewritten,
        Err(failure) => return Ok(failure.into()),
    };
    if work.is_empty() {
        let proof_detail = Some("it changes nothing".into());
        return Ok(Checked { proof: Some(Proof::Unproven), proof_detail, ..Checked::default() });
    }
    if let Some(failure) = refuse_rewriting(checker, &work.change(), rewritten)? {
        return Ok(failure.into());
    }
    let repo = checker.repo();
    let checkout = plan.checkout.as_ref().context("the run's plan has no clone")?;
    let is_on_target = checkout.is_on_target(&repo, &work.start);
    questions::ask(checker, &checkout.reading(&repo, work)?, work, is_on_target)
}

fn check_landing(checker: &mut Checker, dir: &RunDir, plan: &Plan) -> Result<Checked> {
    let batch = &plan.landing.as_ref().context("the run's plan has nothing to land")?.batch;
    let merged = dir.merged().read()?.context("the run has merged nothing")?;
    survey::within_check(checker, plan, Some(&merged.tip))?;
    let commit = batch.baseline.as_ref().unwrap_or(&merged.candidate);
    let purpose = if batch.is_second_look { Use::Afresh } else { Use::ToSave };
    let rewritten = match judge(checker, plan, commit, purpose, Some(&merged.tip))? {
        Ok(rewritten) => rewritten,
        Err(failure) => return Ok(failure.into()),
    };
    if batch.baseline.is_some() {
        checker.save(Standing::Target);
        return Ok(Checked::default());
    }
    checker.save(Standing::Candidate);
    let failure = refuse_rewriting(checker, &Change::new(&merged.tip, commit), rewritten)?;
    Ok(Checked { failure, ..Checked::default() })
}

/// As [`Checker::judge`]. If it fails for want of a host that the target has begun to use, it is run again.
/// `tip` is the target's, if the caller knows it.
fn judge(
    checker: &mut Checker,
    plan: &Plan,
    commit: &str,
    purpose: Use,
    tip: Option<&str>,
) -> Result<Result<BTreeSet<String>, CheckFailure>> {
    let verdict = checker.judge(commit, purpose)?;
    if verdict.is_ok() || plan.sandbox.is_none() {
        return Ok(verdict);
    }
    let tip = tip.map(Into::into).or_else(|| survey::target_tip(checker, plan));
    if survey::within_check(checker, plan, tip.as_deref())? {
        return checker.judge(commit, purpose);
    }
    Ok(verdict)
}

/// What has passed is not the commit if the check has changed its files, unless it always changes those.
fn refuse_rewriting(
    checker: &mut Checker,
    change: &Change,
    rewritten: BTreeSet<String>,
) -> Result<Option<CheckFailure>> {
    let known = checker.known_pass(&Version::of(&change.base))?.unwrap_or_default();
    if rewritten.is_subset(&known) {
        return Ok(None);
    }
    let files = Vec::from_iter(&rewritten - &checker.rewritten_on(&change.base)?);
    Ok((!files.is_empty()).then_some(CheckFailure::Rewrote(files)))
}
