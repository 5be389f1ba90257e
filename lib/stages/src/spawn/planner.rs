//! Settles everything about a run before it starts: its place, its commands and
//! its environment. An `Error::Invalid` from here is the task's own fault.

use super::environment::environment;
use super::{agent, check, checkout};
use anyhow::{Context, Result};
use kb_agents::template::{Template, Values};
use kb_board::{RunKind, invalid};
use kb_config::{Config, Stdin};
use kb_host::git::{Checkout, ThrowawayCopy};
use kb_host::plan::{Check, Plan, PlannedStep, Subject};
use kb_host::{Home, setup_mark, virtualenvs};
use kb_prompts::{brief, facts::Facts};
use std::path::PathBuf;

pub fn plan(home: &Home, config: &Config, facts: &Facts, bundles: Vec<PathBuf>) -> Result<Plan> {
    let Facts { task, run, .. } = facts;
    let name = run.profile.as_deref().unwrap_or_default();
    let profile = super::profile::of_run(config, facts);
    let profile = &profile.ok_or_else(|| invalid!("config.toml no longer has [profile.{name}]"))?;
    let kind = profile.policy().workspace_for(task);
    let copy = checkout::copy(home, facts, profile, &kind, &bundles);
    let workspace = match &copy {
        Some(copy) => copy.path.clone(),
        None => home.prepare(task.id, &kind)?,
    };
    let verify = match run.kind {
        // A child is checked by its caller.
        RunKind::Delegated | RunKind::Review | RunKind::Plan => None,
        _ if task.is_goal() => task.verify.clone(),
        _ => task.demands().check,
    };
    // A directory that a child shares, or a reviewer has a copy of, is set up already.
    let is_set_up = (task.delegated || run.is_review()) && task.branch.is_none();
    let setup = profile.setup.clone().filter(|_| !is_set_up);
    let setup_mark = match &copy {
        Some(copy) => setup_mark::of(&copy.path),
        None => home.setup_mark(task.id, &kind, run.assignee().unwrap_or_default()),
    };

    if let Some(skill) = task.skills.iter().find(|skill| !home.skill(skill).is_file()) {
        return Err(invalid!(
            "the skill {skill} is missing; put it in {}",
            home.skill(skill).display()
        )
        .into());
    }
    let worker = task
        .command
        .as_ref()
        .map(|own| Template::of(own.words()))
        .or_else(|| profile.worker(run.sandbox.is_some()));
    let worker = worker.or(run.is_takeover().then(Template::default)).ok_or_else(|| {
        invalid!("neither the task nor [profile.{name}] has a `command` any more")
    })?;
    let is_check = run.kind == RunKind::Check;
    let (agent, resumed) = match (profile.agent, &task.command) {
        (Some(agent), None) if !is_check && !run.is_takeover() => {
            Some(agent::plan(home, agent, profile, facts))
        }
        _ => None,
    }
    .unzip();

    let brief = home.run_dir(run.id).brief();
    brief::write(home, facts, &workspace, verify.as_ref(), resumed.flatten())
        .context("cannot write the brief")?;
    // A task's own command is run as it stands.
    let mut values = Values::default();
    if task.command.is_none() {
        values = profile.values(Some((task, run)));
        if !run.is_takeover() && worker.needs("{model}") && values.whole["model"].is_empty() {
            return Err(invalid!(
                "the command uses {{model}}; set `model` on the task or in [profile.{name}]"
            )
            .into());
        }
        values.set("brief", [brief.display()]);
        values.set("board", [home.path().display()]);
        values.set("budget", facts.budget.map(|dollars| dollars.max(1e-6)));
        values.set("conversation", agent.as_ref().and_then(|agent| agent.resumes.as_ref()));
        if profile.agent == Some(kb_board::Agent::Acp) {
            values.set("spent", agent.as_ref().and_then(|agent| agent::spent_before(agent, facts)));
        }
        // The supervisor fills these in, once the checkout is made.
        for name in ["prompt", "git_dir"] {
            if worker.mentions(&format!("{{{name}}}")) {
                values.set(name, None::<String>);
            }
        }
    }
    let mut env = environment(home, profile, facts, &workspace)?;
    // A person may open the agent.
    if agent.is_some() || (run.is_takeover() && profile.agent.is_some() && task.command.is_none()) {
        agent::equip(home, profile, facts, &mut env, &mut values)?;
    }
    if let Some(repo) = task.repo() {
        env.extend(virtualenvs::python_path(repo, &workspace, &env));
    }
    let variables = home.variables_of(task)?;
    let checkout = checkout::plan(facts, profile, &workspace, bundles).filter(|_| copy.is_none());
    let checkout = checkout
        .map(|own| Checkout { variables: variables.given.keys().cloned().collect(), ..own });
    // A sandbox needs the target surveyed with the project's check, even if this run checks nothing.
    let command = match run.kind {
        RunKind::Review => task.demands().check,
        RunKind::Plan => profile.verify.clone(),
        _ => verify.clone(),
    };
    let source = checkout.as_ref().or(copy.as_ref().and_then(ThrowawayCopy::checkout));
    let is_confined = super::profile::sandbox_for_commands(profile, facts).is_some();
    let hold = check::hold(config, profile, facts, source);
    let check = source.filter(|_| verify.is_some() || is_confined).map(|own| {
        let of = if task.is_goal() { Subject::Goal(own.clone().into()) } else { Subject::Work };
        let place = check::Place { repo: &own.repo, branch: &own.branch };
        let is_usual = task.verify.is_none()
            || run.kind == RunKind::Plan
            || (profile.verify.is_none() && task.added_by.is_none());
        let is_trusted = is_usual && !variables.are_required();
        Check {
            is_trusted,
            hold: hold.filter(|_| is_trusted),
            ..check::plan(of, place, command, profile, facts, &variables)
        }
    });
    // No worker follows, and the check has a checkout of its own.
    let setup = setup.filter(|_| !(is_check && checkout.is_some()));
    let checkout = checkout.filter(|_| !task.is_goal());
    let has_clone = checkout.is_some();
    let stdin = (profile.stdin == Stdin::Brief).then_some(brief);
    let needs_survey =
        |check: &Check| check.has_something_to_survey() && (is_confined || check.hold.is_some());
    // A worker's own change, or a conflict, may be what breaks `setup`, and only a worker can mend that.
    let may_fail = has_clone && facts.has_had_worker();
    let steps = [
        check.as_ref().is_some_and(needs_survey).then(PlannedStep::survey),
        has_clone.then(PlannedStep::checkout),
        copy.is_some().then(PlannedStep::copy),
        setup
            .as_ref()
            .map(|command| PlannedStep { may_fail, ..PlannedStep::setup(command, setup_mark) }),
        (has_clone && setup.is_some()).then(PlannedStep::note_setup),
        Some(match run.kind {
            RunKind::Check => PlannedStep::finished_worker(),
            RunKind::Takeover => PlannedStep::stand_in(),
            _ => PlannedStep::worker(worker, values, stdin),
        }),
        has_clone.then(PlannedStep::snapshot),
        has_clone.then(PlannedStep::commit),
        verify.as_ref().map(|command| match check {
            Some(_) => PlannedStep::check(),
            None => PlannedStep::verify(command),
        }),
        has_clone.then(|| PlannedStep::publish(verify.is_some())),
        copy.is_some().then(PlannedStep::discard),
    ];
    Ok(Plan {
        version: Plan::VERSION,
        lease: run.lease(),
        task: task.id,
        limits: run.limits.clone(),
        unset_env: profile.unset_env.clone(),
        steps: steps.into_iter().flatten().collect(),
        rate_limit_pattern: profile.rate_limit_pattern.clone(),
        rules: profile.rules.clone(),
        caller: None,
        last_comment: facts.comments.last().map(|comment| comment.id),
        landing: None,
        sandbox: None,
        workspace,
        env,
        checkout,
        check,
        copy,
        agent,
    })
}
