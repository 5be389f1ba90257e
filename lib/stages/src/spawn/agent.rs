//! What a known agent needs beyond a command: the conversation to resume, and
//! its preset's files and variables.

use anyhow::Result;
use kb_agents::template::Values;
use kb_board::rules::resume::{self, Occasion};
use kb_board::{Agent, Run};
use kb_config::Profile;
use kb_host::plan::AgentPlan;
use kb_host::{Home, private_dir, sandbox};
use kb_prompts::facts::Facts;
use serde_json::{Value, json};
use std::{collections::BTreeMap, fs};

/// The folders of the board that a brief points into.
const READABLE: [&str; 3] = ["runs", "attachments", "skills"];

/// Also returns the run whose conversation is resumed.
pub fn plan<'a>(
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
    let earlier_tokens = shared.fold((0, 0), |(input, output), usage| {
        (
            usage.input_tokens.unwrap_or(0).saturating_add(input),
            usage.output_tokens.unwrap_or(0).saturating_add(output),
        )
    });
    let most = facts.task.max_iterations.or(profile.max_iterations).map(Into::into);
    let (own_limit, max_rounds) =
        if kb_agents::limits_its_turns(agent) { (most, None) } else { (None, most) };
    (AgentPlan { agent, resumes, earlier_tokens, max_rounds, own_limit }, last)
}

/// Fills in the names that presets use inside arguments, variables and files.
pub fn equip(
    home: &Home,
    profile: &Profile,
    run: &Run,
    env: &mut BTreeMap<String, String>,
    values: &mut Values,
) -> Result<()> {
    let dir = home.run_dir(run.id);
    let readable = READABLE.map(|name| home.path().join(name));
    readable.iter().try_for_each(|folder| private_dir(folder))?;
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
