//! Settles everything about a run before it starts: its place, its commands and
//! its environment. An `Error::Invalid` from here is the task's own fault.

use super::{agent, checkout};
use anyhow::{Context, Result};
use kb_agents::template::{Template, Values};
use kb_board::{RunKind, invalid};
use kb_config::{Config, Profile, Stdin};

use kb_host::plan::{Plan, PlannedStep};
use kb_host::{Home, launch};
use kb_prompts::{brief, facts::Facts};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn plan(home: &Home, config: &Config, facts: &Facts, bundles: Vec<PathBuf>) -> Result<Plan> {
    let Facts { task, run, .. } = facts;
    let name = run.profile.as_deref().unwrap_or_default();
    let profile = config.profile(run.profile.as_deref());
    let profile = profile.ok_or_else(|| invalid!("config.toml no longer has [profile.{name}]"))?;
    let kind = profile.policy().workspace_for(task);
    let workspace = home.prepare(task.id, &kind)?;
    // A child is checked by its caller, and the directory that it shares is set up already.
    let verify = if task.delegated { None } else { task.verify.clone().or(profile.verify.clone()) };
    let setup = if task.delegated && task.branch.is_none() { None } else { profile.setup.clone() };

    if let Some(skill) = task.skills.iter().find(|skill| !home.skill(skill).is_file()) {
        return Err(invalid!(
            "the skill {skill} is missing; put it in {}",
            home.skill(skill).display()
        )
        .into());
    }
    let worker =
        task.command.as_ref().map(|own| Template::of(own.words())).or_else(|| profile.worker());
    let worker = worker.ok_or_else(|| {
        invalid!("neither the task nor [profile.{name}] has a `command` any more")
    })?;
    let is_check = run.kind == RunKind::Check;
    let (agent, resumed) = match (profile.agent, &task.command) {
        (Some(agent), None) if !is_check => Some(agent::plan(agent, profile, facts)),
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
        if worker.needs("{model}") && values.whole["model"].is_empty() {
            return Err(invalid!(
                "the command uses {{model}}; set `model` on the task or in [profile.{name}]"
            )
            .into());
        }
        values.set("brief", [brief.display()]);
        values.set("board", [home.path().display()]);
        values.set("budget", facts.budget.map(|dollars| dollars.max(1e-6)));
        values.set("conversation", agent.as_ref().and_then(|agent| agent.resumes.as_ref()));
        // The supervisor fills these in, once the checkout is made.
        for name in ["prompt", "git_dir"] {
            if worker.mentions(&format!("{{{name}}}")) {
                values.set(name, None::<String>);
            }
        }
    }
    let mut env = environment(home, profile, facts, &workspace)?;
    if agent.is_some() {
        agent::equip(home, profile, &run.lease(), &mut env, &mut values)?;
    }
    let checkout = checkout::plan(facts, profile, &workspace, bundles);
    let stdin = (profile.stdin == Stdin::Brief).then_some(brief);
    let steps = [
        checkout.is_some().then(PlannedStep::checkout),
        setup.map(|command| PlannedStep::setup(&command, home.setup_mark(task.id, &kind, name))),
        Some(if is_check {
            PlannedStep::finished_worker()
        } else {
            PlannedStep::worker(worker, values, stdin)
        }),
        checkout.is_some().then(PlannedStep::snapshot),
        task.has_clone().then(PlannedStep::commit),
        verify.as_ref().map(PlannedStep::verify),
        task.has_clone().then(|| PlannedStep::publish(verify.is_some())),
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
        workspace,
        env,
        checkout,
        agent,
    })
}

/// What is added to the tick's own environment. The run's variables come last,
/// so that no profile can set them.
fn environment(
    home: &Home,
    profile: &Profile,
    facts: &Facts,
    workspace: &Path,
) -> Result<BTreeMap<String, String>> {
    let Facts { task, run, .. } = facts;
    let dir = home.run_dir(run.id);
    let text = |path: &Path| Some(path.display().to_string());
    let checkpoint = dir.path().join("checkpoint.json");
    let latest = facts.earlier.iter().rev().find_map(|(run, _)| run.checkpoint.as_ref());
    if let Some(json) = latest {
        fs::write(&checkpoint, format!("{json}\n"))?;
    }

    let mut variables = profile.env.clone();
    let own = [
        ("KB_BOARD", text(home.path())),
        ("KB_RUN_BOARD", text(home.path())),
        ("KB_TASK", Some(task.id.to_string())),
        ("KB_RUN", Some(run.id.to_string())),
        ("KB_LEASE", Some(run.lease().reveal())),
        ("KB_ATTEMPT", Some(run.attempt.to_string())),
        ("KB_PROFILE", Some(run.profile.clone().unwrap_or_default())),
        ("KB_WORKSPACE", text(workspace)),
        ("KB_BRIEF", text(&dir.brief())),
        ("KB_MODEL", task.model.clone().or(profile.model.clone())),
        ("KB_SKILLS", Some(task.skills.join(",")).filter(|skills| !skills.is_empty())),
        ("KB_TENANT", task.tenant.clone()),
        ("KB_CHECKPOINT", latest.and(text(&checkpoint))),
        ("KB_BRANCH", task.branch.clone()),
        ("KB_REPO", task.repo().and_then(text)),
        ("KB_PORT", run.port.map(|port| port.to_string())),
        (
            "KB_MAX_ITERATIONS",
            task.max_iterations.or(profile.max_iterations).map(|most| most.to_string()),
        ),
        ("KB_ROLE", Some(run.role.to_string())),
        ("KB_DEPTH", Some(run.depth.to_string())),
        ("KB_TOOLSETS", Some(run.limits.toolsets.to_string())),
        ("KB_TOOLS", text(&launch::tools_dir()?)),
        ("PWD", text(workspace)),
        ("PATH", Some(search_path(profile)?)),
    ];
    variables.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    Ok(variables)
}

/// The user's order is kept if the tools are on it already.
fn search_path(profile: &Profile) -> Result<String> {
    let given = profile
        .env
        .get("PATH")
        .cloned()
        .or_else(|| Some(env::var_os("PATH")?.to_string_lossy().into()));
    let given = given
        .filter(|path| !path.is_empty())
        .unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let tools = launch::tools_dir()?;
    let first = env::split_paths(&given).find(|dir| dir.join("kb").is_file());
    Ok(if first.as_ref() == Some(&tools) { given } else { format!("{}:{given}", tools.display()) })
}
