//! Codex takes the addresses of its services from its `config.toml` alone.

use super::{Keys, Settings, assignments};
use crate::job::{Job, expanded};
use anyhow::Result;
use kb_config::Inject;
use serde::Deserialize;
use std::collections::BTreeMap;

const CONFIG: &str = "~/.codex/config.toml";
const ADDRESS_VARIABLE: &str = "OPENAI_BASE_URL";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    openai_base_url: Option<String>,
    model_providers: BTreeMap<String, Provider>,
}

#[derive(Deserialize)]
struct Provider {
    base_url: Option<String>,
    env_key: Option<String>,
    experimental_bearer_token: Option<String>,
}

/// Codex itself says what is wrong with one that cannot be read.
fn config(settings: &mut Settings) -> Config {
    toml::from_str(settings.text_mut(expanded(CONFIG.as_ref()))).unwrap_or_default()
}

/// Adds a rule for each service that the config names.
pub fn add_providers(
    keys: &mut Keys,
    rules: &mut Vec<Inject>,
    settings: &mut Settings,
) -> Result<()> {
    let Config { openai_base_url, model_providers } = config(settings);
    if let Some(address) = openai_base_url {
        let is_openais =
            |rule: &&mut Inject| rule.address_variable.as_deref() == Some(ADDRESS_VARIABLE);
        for rule in rules.iter_mut().filter(is_openais) {
            (rule.address_variable, rule.address) = (None, Some(address.clone()));
            keys.add(rule, None, None)?;
        }
    }
    for (name, provider) in model_providers.into_iter().filter(|(_, one)| one.base_url.is_some()) {
        let key = provider.env_key.unwrap_or(format!("model_providers.{name}"));
        let rule = Inject { key, address: provider.base_url, ..Inject::default() };
        keys.add(&rule, None, provider.experimental_bearer_token)?;
        rules.push(rule);
    }
    Ok(())
}

/// A subscription has a service of its own, so the config is given an address only if Codex will use a key.
pub fn point_at_proxy(keys: &Keys, job: &Job, settings: &mut Settings) {
    let login = |name| assignments::value(&settings.login, name);
    let uses_key = job.variable("CODEX_API_KEY").is_some()
        || (login("OPENAI_API_KEY").is_some() && login("refresh_token").is_none());
    if let Some(address) = keys.addresses.get(ADDRESS_VARIABLE).filter(|_| uses_key) {
        let text = settings.text_mut(expanded(CONFIG.as_ref()));
        let rest = text.trim_start_matches('\u{feff}');
        *text = format!("openai_base_url = {}\n{rest}", serde_json::json!(address));
    }
}
