//! Putting `kb-sandbox` before each step of a sandboxed run that runs the workspace's code.

use anyhow::Result;
use kb_board::{Error, Step, Workspace};
use kb_config::{Config, Profile};
use kb_host::launch::{self, Part};
use kb_host::plan::Plan;
use kb_host::sandbox::{self, Project, Sandbox};
use kb_host::{Home, Stream};
use kb_prompts::facts::Facts;
use std::fs;
use std::path::PathBuf;

const PARENTS_SHOWN: usize = 200;

pub fn confine(home: &Home, config: &Config, facts: &Facts, mut plan: Plan) -> Result<Plan> {
    let Facts { task, run, .. } = facts;
    let profile = &super::profile::of_run(config, facts)
        .unwrap_or_else(|| config.profile_for(None, task).into_owned());
    let Some(confinement) = super::profile::sandbox_for_commands(profile, facts) else {
        return Ok(plan);
    };
    let is_for_commands_only = run.sandbox.is_none();
    Sandbox::check_workspace(home, &plan.workspace)?;
    // Somebody waits for these two. Any other claim lapses, and its task then waits for the cure.
    let is_awaited = run.is_delegated() || run.is_takeover();
    sandbox::require()
        .map_err(|why| if is_awaited { why } else { Error::Unavailable(why.to_string()) })?;

    let is_scratch = plan.workspace == home.scratch(task.id);
    let dir = match &task.workspace {
        Some(Workspace::Dir(path)) if plan.copy.is_none() => Some(&**path),
        _ => None,
    };
    let state = home.agent_state_of(run);
    let has_had_worker = facts.has_had_worker() || state.join("caches").exists();
    for step in &mut plan.steps {
        let part = match step.name {
            Step::Worker if is_for_commands_only => continue,
            Step::Worker if task.command.is_none() => Part::Worker,
            Step::Setup if is_scratch && !has_had_worker => Part::Target,
            Step::Setup if dir.is_some() => Part::Setup,
            Step::Verify => Part::Check,
            _ => Part::Helper,
        };
        step.wrap(&launch::sandbox(home, run.id, part, None)?);
    }

    let project = match (&plan.check, run.parent_run) {
        (Some(check), _) => Some(Project::of(home, &check.preparation)),
        // A child works in its caller's directory.
        (None, Some(caller)) => home.run_dir(caller).plan()?.and_then(|plan| plan.sandbox?.project),
        (None, None) => (profile.setup.is_some() && (is_scratch || dir.is_some()))
            .then(|| Project::of(home, &sandbox::preparation(dir, profile, Some(&confinement)))),
    };
    project.iter().try_for_each(Project::note_use)?;
    let mut readable =
        if run.is_landing() { Vec::new() } else { named_by_brief(home, profile, facts)? };
    // Unconfined git will run what is set there.
    readable.extend(is_for_commands_only.then(|| plan.workspace.join(".git")));
    plan.sandbox = Some(Sandbox {
        is_for_commands_only,
        project,
        state: Some(state),
        needs: profile.needs.clone(),
        agent: profile.agent,
        programs: programs(profile, facts),
        confinement,
        readable,
    });
    Ok(plan)
}

pub(super) fn named_by_brief(
    home: &Home,
    profile: &Profile,
    facts: &Facts,
) -> Result<Vec<PathBuf>> {
    let mut paths = vec![home.run_dir(facts.run.id).adapted_brief()];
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

/// Those that the user has named. What a sandboxed run or a `.kb.toml` has named opens nothing.
fn programs(profile: &Profile, Facts { task, .. }: &Facts) -> Vec<PathBuf> {
    let own =
        [&task.command, &task.verify].into_iter().flatten().filter(|_| task.sandbox.is_none());
    let named = own.map(|argv| &argv.words()[0]).chain(profile.named_programs());
    named.map(PathBuf::from).chain(profile.program().map(Into::into)).collect()
}
