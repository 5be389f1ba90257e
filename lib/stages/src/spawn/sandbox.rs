//! Putting `kb-sandbox` before each step of a sandboxed run that runs the workspace's code.

use anyhow::Result;
use kb_board::{RunId, Step};
use kb_config::{Config, Profile};
use kb_host::plan::Plan;
use kb_host::sandbox::Sandbox;
use kb_host::{Home, Stream, launch};
use kb_prompts::facts::Facts;
use std::fs;
use std::path::PathBuf;

const PARENTS_SHOWN: usize = 200;

pub fn confine(home: &Home, config: &Config, facts: &Facts, mut plan: Plan) -> Result<Plan> {
    let Facts { task, run, .. } = facts;
    let Some(confinement) = run.sandbox.clone() else { return Ok(plan) };
    Sandbox::check_workspace(home, &plan.workspace)?;
    home.check_sandbox()?;
    let profile =
        &config.profile_of(run, facts.author()).unwrap_or_else(|| config.defaults.clone());

    for step in &mut plan.steps {
        let is_profiles_worker = step.name == Step::Worker && task.command.is_none();
        step.wrap(&wrapper(home, run.id, is_profiles_worker)?);
    }

    let readable =
        if run.is_landing() { Vec::new() } else { named_by_brief(home, profile, facts)? };
    plan.sandbox = Some(Sandbox {
        caches: Some(Sandbox::caches_of(home, run.profile.as_deref(), &confinement)),
        state: Some(home.agent_state_of(run)),
        needs: profile.needs.clone(),
        programs: programs(profile, facts),
        confinement,
        readable,
    });
    Ok(plan)
}

/// The words that confine a command as a step of the run.
pub fn wrapper(home: &Home, run: RunId, with_needs: bool) -> Result<Vec<String>> {
    launch::sandbox(home, run, with_needs.then(|| "--with-needs".into()))
}

pub(super) fn named_by_brief(
    home: &Home,
    profile: &Profile,
    facts: &Facts,
) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(home.run_dir(facts.run.id).path())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("brief")
            || name == "checkpoint.json"
            || profile.files.contains_key(&name)
        {
            paths.push(entry.path());
        }
    }
    for (run, _) in facts.shown() {
        paths.extend(
            [Stream::Stdout, Stream::Stderr].map(|stream| home.run_dir(run.id).log(stream)),
        );
    }
    let with_files = facts.parents.iter().filter(|parent| !parent.attachments.is_empty());
    paths.extend(with_files.take(PARENTS_SHOWN).map(|parent| home.attachments(parent.task.id)));
    if !facts.attachments.is_empty() {
        paths.push(home.attachments(facts.task.id));
    }
    if !facts.task.skills.is_empty() {
        paths.push(home.path().join("skills"));
    }
    Ok(paths)
}

/// Those that a person has named. What a sandboxed run has named opens nothing.
fn programs(profile: &Profile, Facts { task, .. }: &Facts) -> Vec<PathBuf> {
    let mut commands = vec![&profile.setup, &profile.verify, &profile.landing.land_verify];
    if task.sandbox.is_none() {
        commands.extend([&task.command, &task.verify]);
    }
    let mut programs: Vec<PathBuf> =
        commands.into_iter().flatten().map(|argv| (&argv.words()[0]).into()).collect();
    programs.extend(profile.program().map(Into::into));
    programs
}
