//! Running `setup` and the check on the untouched target, before any agent is paid.
//!
//! That teaches kb the project's hosts, and fills its package caches. It is done again when the
//! target may fetch other things. Tests that fail decide nothing, since a task may be there to mend them.
//! A check that cannot run at all puts a hold on the repository's tasks.

use super::checker::Checker;
use super::trials::Trial;
use anyhow::{Context, Result};
use kb_board::{EXIT_CANNOT_CHECK, Network, text};
use kb_cli::Quiet;
use kb_host::git::ThrowawayCopy;
use kb_host::plan::{LONGEST_SURVEY, Plan, Subject};
use kb_host::sandbox::Project;
use kb_host::{Home, RunDir};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

#[derive(Serialize, Deserialize)]
struct Survey {
    commit: String,
    has_passed: bool,
    at: SystemTime,
    /// With another `PATH`, a program may be missing.
    search_path: Option<String>,
}

/// A run's first step.
pub fn run(home: &Home, dir: &RunDir) -> Result<()> {
    let plan = &dir.plan()?.context("the run has no plan")?;
    let Some(project) = project_to_survey(home, plan) else { return Ok(()) };
    match survey_or_hold(home, plan, &project) {
        Ok(None) => {}
        Ok(Some(reason)) => {
            eprintln!("{reason}");
            return Err(Quiet(EXIT_CANNOT_CHECK as u8).into());
        }
        Err(why) => dir.log_problem(format_args!("cannot survey the target: {why:#}")),
    }
    Ok(())
}

/// Returns the reason for a hold.
fn survey_or_hold(home: &Home, plan: &Plan, project: &Project) -> Result<Option<String>> {
    let _turn = project.await_turn()?;
    let check = plan.check.as_ref().context("the run's plan has no check")?;
    // A run that started beside this one may just have found out.
    if let Some(reason) = check.hold.as_ref().and_then(|name| home.reason_for_hold(name)) {
        return Ok(Some(reason));
    }
    let mut checker = Checker::new(home, plan)?;
    let longest =
        plan.limits.max_runtime.0.map_or(LONGEST_SURVEY, |most| most.0.min(LONGEST_SURVEY));
    let mut obstacle = None;
    let mut tried = None;
    // A landing may mend the target meanwhile.
    while let Some(tip) = target_tip(&checker, plan).filter(|tip| tried.as_ref() != Some(tip)) {
        obstacle = if_due(&mut checker, plan, tried.insert(tip), longest)?;
        if obstacle.is_none() {
            break;
        }
    }
    checker.give_back()?;
    let Some((name, obstacle)) = check.hold.as_ref().zip(obstacle) else { return Ok(None) };
    let reason = format!(
        "the check cannot run on the target of {}: {obstacle}",
        check.checkouts.repo.display()
    );
    let reason = text::inert(&plan.secrets().mask_values(&reason)).replace('\n', " ");
    let reason = text::head(&reason, 900).into();
    home.put_hold(name, &reason)?;
    Ok(Some(reason))
}

/// For the check's own job, of whose time it takes half at most. Returns whether the project has gained a host.
pub(super) fn within_check(checker: &mut Checker, plan: &Plan, tip: Option<&str>) -> Result<bool> {
    let Some((project, tip)) = project_to_survey(checker.home(), plan).zip(tip) else {
        return Ok(false);
    };
    let before = project.hosts();
    let longest = checker.time_left()?.map_or(LONGEST_SURVEY, |left| LONGEST_SURVEY.min(left / 2));
    if_due(checker, plan, tip, longest)?;
    Ok(project.hosts() != before)
}

pub(super) fn target_tip(checker: &Checker, plan: &Plan) -> Option<String> {
    let checkout = match &plan.check.as_ref()?.of {
        Subject::Goal(goal) => goal,
        _ => plan.checkout.as_ref().or(plan.copy.as_ref().and_then(ThrowawayCopy::checkout))?,
    };
    checkout.newest_target_tip(&checker.repo())
}

/// Returns why the check cannot run, if a survey was due and has found that.
fn if_due(
    checker: &mut Checker,
    plan: &Plan,
    tip: &str,
    longest: Duration,
) -> Result<Option<String>> {
    let Some((project, check)) = project_to_survey(checker.home(), plan).zip(plan.check.as_ref())
    else {
        return Ok(None);
    };
    let search_path = plan.env.get("PATH").cloned();
    let record = project.survey::<Survey>(&check.settings);
    let holds = |last: Survey| {
        // A host that was refused since may be one that the target needs now, or that a failure kept it from.
        let is_doubted = project.refused_at().is_some_and(|refused| refused > last.at);
        match (last.commit == tip, last.has_passed) {
            (true, has_passed) => has_passed || !is_doubted,
            (false, true) => {
                !is_doubted && checker.may_fetch_otherwise(&last.commit, tip).is_ok_and(|may| !may)
            }
            (false, false) => false,
        }
    };
    if record
        .read()
        .ok()
        .flatten()
        .filter(|last| last.search_path == search_path)
        .is_some_and(holds)
    {
        return Ok(None);
    }
    let has_passed = matches!(checker.survey(tip, longest)?, Trial::Passed);
    let obstacle = checker.obstacle();
    match obstacle {
        Some(_) => record.remove()?,
        None => record.write(&Survey {
            commit: tip.into(),
            has_passed,
            at: SystemTime::now(),
            search_path,
        })?,
    }
    Ok(obstacle)
}

/// After work has failed its check for want of a program, the next run sees whether the target does too.
pub(super) fn doubt(home: &Home, plan: &Plan) -> Result<()> {
    if let Some((project, check)) = project_to_survey(home, plan).zip(plan.check.as_ref()) {
        project.survey::<Survey>(&check.settings).remove()?;
    }
    Ok(())
}

fn project_to_survey(home: &Home, plan: &Plan) -> Option<Project> {
    let check = plan.check.as_ref().filter(|check| check.has_something_to_survey())?;
    let can_learn =
        plan.sandbox.as_ref().is_some_and(|own| own.confinement.network != Network::Closed);
    (can_learn || check.hold.is_some()).then(|| Project::of(home, &check.preparation))
}
