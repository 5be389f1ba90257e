//! The variables that a run's steps are given.

use anyhow::Result;
use kb_config::Profile;
use kb_host::{Home, Variables, launch};
use kb_prompts::facts::Facts;
use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

/// What is added to the tick's own environment. The run's variables come last,
/// so that no profile can set them.
pub fn environment(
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

    // A landing checks the work of many tasks, and a sandbox is given only what was named.
    let mut kept = if run.is_landing() { Variables::default() } else { home.variables_of(task)? };
    if run.sandbox.is_some() {
        kept.shell.clear();
    }
    let path = search_path(profile, &kept)?;
    let mut variables = kept.shell;
    variables.extend(profile.env.clone());
    variables.extend(kept.given);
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
        ("KB_MODEL", profile.model_for(Some((task, run))).cloned()),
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
        ("PATH", Some(path)),
    ];
    variables.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    Ok(variables)
}

/// The user's order is kept if the tools are on it already.
fn search_path(profile: &Profile, kept: &Variables) -> Result<String> {
    let usual = env::var_os("PATH").unwrap_or_default().to_string_lossy().into_owned();
    let given = Some(kept.search_path(&profile.env, &usual).unwrap_or(usual))
        .filter(|path| !path.is_empty())
        .unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let tools = launch::tools_dir()?;
    let first = env::split_paths(&given).find(|dir| dir.join("kb").is_file());
    Ok(if first.as_ref() == Some(&tools) { given } else { format!("{}:{given}", tools.display()) })
}
