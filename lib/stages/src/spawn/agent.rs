//! What a known agent needs beyond a command: the conversation to resume, and
//! its preset's files and variables.

use super::sandbox::named_by_brief;
use anyhow::Result;
use kb_agents::{Reader, template::Values};
use kb_board::rules::resume::{self, Occasion};
use kb_board::{Agent, Run, Usage, text};
use kb_config::Profile;
use kb_host::plan::{AgentPlan, Journal};
use kb_host::{Home, linux, private_dir, sandbox};
use kb_prompts::facts::Facts;
use serde_json::{Value, json};
use std::{collections::BTreeMap, env, fs, path::PathBuf};

/// The folders of the board that a brief points into.
const READABLE: [&str; 3] = ["runs", "attachments", "skills"];

/// Also returns the run whose conversation is resumed.
pub fn plan<'a>(
    home: &Home,
    agent: Agent,
    profile: &Profile,
    facts: &'a Facts,
) -> (AgentPlan, Option<(&'a Run, Occasion)>) {
    let earlier = || facts.earlier.iter().map(|(run, _)| run);
    let last = resume::resumable(&facts.run, agent, &earlier().collect::<Vec<_>>());
    let resumes = last.and_then(|(last, _)| last.usage.conversation_id.clone());
    let shared = earlier()
        .map(|run| &run.usage)
        .filter(|usage| resumes.is_some() && usage.conversation_id == resumes);
    let total = |field: fn(&Usage) -> Option<u64>| {
        shared.clone().filter_map(field).fold(0, u64::saturating_add)
    };
    let earlier_tokens = (total(|usage| usage.input_tokens), total(|usage| usage.output_tokens));
    let earlier_cached_tokens = total(|usage| usage.cached_tokens);
    let most = facts.task.max_iterations.or(profile.max_iterations).map(Into::into);
    let (own_limit, max_rounds) =
        if kb_agents::limits_its_turns(agent) { (most, None) } else { (None, most) };
    let prices = facts.run.limits.prices.0;
    let journal = journal(home, agent, profile, facts);
    (
        AgentPlan {
            agent,
            resumes,
            earlier_tokens,
            earlier_cached_tokens,
            max_rounds,
            own_limit,
            prices,
            journal,
        },
        last,
    )
}

/// What the agent has billed for the conversation that it resumes.
pub fn spent_before(agent: &AgentPlan, facts: &Facts) -> Option<f64> {
    let usages = facts.earlier.iter().map(|(run, _)| &run.usage);
    let shared =
        usages.filter(|usage| agent.resumes.is_some() && usage.conversation_id == agent.resumes);
    shared
        .filter(|usage| !usage.cost_estimated)
        .filter_map(|usage| usage.cost_usd)
        .reduce(|sum, cost| sum + cost)
}

/// It is in the first folder that the preset keeps.
fn journal(
    home: &Home,
    agent: Agent,
    profile: &Profile,
    Facts { run, .. }: &Facts,
) -> Option<Journal> {
    let kept = profile.needs.keep.first()?;
    let variable = |name: &str| {
        profile.env.get(name).map(PathBuf::from).or_else(|| Some(env::var_os(name)?.into()))
    };
    let folder = match profile.needs.moved_by.get(kept).and_then(|name| variable(name)) {
        _ if run.sandbox.is_some() => home.agent_state_of(run).join(text::digest(kept)),
        Some(moved) => moved,
        None => variable("HOME")?.join(kept.strip_prefix("~").ok()?),
    };
    // Only a journal that all sessions share has a name before the agent has started.
    let shared = Reader::new(agent, Default::default()).journal_path();
    let offset = shared
        .and_then(|path| folder.join(path).symlink_metadata().ok())
        .map_or(0, |file| file.len());
    Some(Journal { folder, since: linux::now().wall, offset, opening: opening(run) })
}

/// The start of a prompt by which a run is known in a journal that many share.
fn opening(run: &Run) -> String {
    format!("Task {}, run {}.", run.task, run.id)
}

/// Fills in the names that presets use inside arguments, variables and files.
pub fn equip(
    home: &Home,
    profile: &Profile,
    facts: &Facts,
    env: &mut BTreeMap<String, String>,
    values: &mut Values,
) -> Result<()> {
    let run = &facts.run;
    let dir = home.run_dir(run.id);
    let mut readable = Vec::from(READABLE.map(|name| home.path().join(name)));
    readable.iter().try_for_each(|folder| private_dir(folder))?;
    if run.sandbox.is_some() {
        // Gemini will not start with a folder that it cannot see.
        let mut seen = named_by_brief(home, profile, facts)?;
        seen.push(dir.path().into());
        readable.retain(|folder| seen.iter().any(|path| path.starts_with(folder)));
    }
    let rules: Value =
        readable.iter().map(|folder| (format!("{}/*", folder.display()), "allow")).collect();

    let own = env.iter().filter(|(name, _)| {
        (name.starts_with("KB_") && !profile.env.contains_key(*name) && *name != "KB_LEASE")
            || *name == "PATH"
    });
    let mut variables: Vec<_> = own.map(|(name, value)| (name.clone(), value.clone())).collect();
    if let Some(confinement) = &run.sandbox {
        variables.extend(sandbox::proxy_variables(&confinement.network));
        variables.push((sandbox::door::SOCKET_VARIABLE.into(), sandbox::DOOR.into()));
    } else {
        // Arguments can be seen by other users, so there the lease is named by a file.
        let lease_file = dir.path().join("lease");
        fs::write(&lease_file, run.lease().reveal())?;
        variables.push(("KB_LEASE_FILE".into(), lease_file.display().to_string()));
    }
    values.set_inner(
        "toml_variable",
        variables.iter().map(|(name, value)| format!("{name}={}", json!(value))),
    );
    values.set_inner("opening", [opening(run)]);
    values.set_inner("adapted_brief", [dir.adapted_brief().display()]);
    values.set_inner("run_dir", [dir.path().display()]);
    values.set_inner("readable", readable.iter().map(|folder| folder.display()));
    values.set_inner("json_readable", [rules]);
    for (name, given) in profile.env.iter().filter(|(_, given)| given.contains("{{")) {
        match values.fill_lines(given) {
            filled if filled.is_empty() => env.remove(name),
            filled => env.insert(name.clone(), filled),
        };
    }
    for (name, text) in &profile.files {
        fs::write(dir.path().join(name), values.fill_lines(text))?;
    }
    Ok(())
}
