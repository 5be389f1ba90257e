//! `config.toml`: this host's cap, its defaults and its profiles.
//!
//! The top level and each `[profile.NAME]` take the same keys. A profile is
//! made of layers: its agent's preset, then the top level, then its own keys.

mod needs;
mod profile;
mod section;
mod sink;

pub use needs::Needs;
pub use profile::{Pattern, Profile, Rule, Rules, Stdin};

pub use sink::{Secret, Sink, SinkKind};

use kb_board::policy::{Delegation, Policy};
use kb_board::{Result, bounds, invalid, text};
use section::{Fault, Section};
use serde::Deserialize;
use std::collections::BTreeMap;

const DEFAULT_MAX_RUNNING: u32 = 4;

#[derive(Debug, Clone)]
pub struct Config {
    /// Live workers on this host.
    pub max_running: u32,
    /// What a task that names no profile runs under.
    pub defaults: Profile,
    pub profiles: BTreeMap<String, Profile>,
    pub delegation: Delegation,
    pub sinks: BTreeMap<String, Sink>,
}

impl Config {
    pub fn parse(source: &str) -> Result<Self> {
        Self::resolve(source).map_err(|(at, why)| {
            let line = text::head(source, at).matches('\n').count();
            // Only the key is quoted: a value may be a secret.
            let key = source.lines().nth(line).and_then(|text| text.split_once('='));
            let key = key.map(|(key, _)| format!("`{}`", key.trim()));
            match key.filter(|key| !why.contains(key)) {
                Some(key) => invalid!("line {}: {key}: {why}", line + 1),
                None => invalid!("line {}: {why}", line + 1),
            }
        })
    }

    fn resolve(source: &str) -> std::result::Result<Self, Fault> {
        let mut top: Section = toml::from_str(source).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            (at, text::suggest_field(error.message().trim(), "key"))
        })?;
        let misplaced = [
            ("command", top.command.as_ref().map(|key| key.span())),
            ("agent", top.agent.as_ref().map(|key| key.span())),
        ];
        if let Some((key, Some(span))) = misplaced.into_iter().find(|(_, span)| span.is_some()) {
            return Err((span.start, format!("`{key}` belongs under a [profile.NAME]")));
        }
        let sections = top.profile.take().unwrap_or_default();
        let all = sections.values().map(toml::Spanned::get_ref).chain([&top]);
        let named: Vec<_> = all.flat_map(Section::named_profiles).collect();
        let mut sinks = BTreeMap::new();
        for (name, sink) in top.notify.take().unwrap_or_default() {
            let at = sink.span().start;
            sink.get_ref().check(&name).map_err(|why| (at, format!("[notify.{name}] {why}")))?;
            sinks.insert(name, sink.into_inner());
        }
        let max_running = top.max_running.take().unwrap_or(DEFAULT_MAX_RUNNING);
        let mut bare = Profile::default();
        bare.limits.board_daily_cost = top.daily_cost.take().and_then(|cost| cost.0);
        let defaults = top.clone().over(&bare)?;
        let mut profiles = BTreeMap::new();
        for (name, section) in sections {
            let at = section.span().start;
            bounds::check_label("profile", &name).map_err(|why| (at, why.to_string()))?;
            if let Some(key) = section.get_ref().host_key() {
                return Err((at, format!("`{key}` belongs at the top level, not in a profile")));
            }
            let agent = section.get_ref().agent.as_ref().map(|agent| *agent.get_ref());
            if agent == Some(kb_board::Agent::Acp) && section.get_ref().command.is_none() {
                return Err((at, "agent = \"acp\" needs the `command` that starts the agent, such as [\"opencode\", \"acp\"]".into()));
            }
            let presets = agent.into_iter().flat_map(kb_agents::preset);
            let presets =
                presets.map(|preset| toml::from_str(preset).expect("a preset is a valid profile"));
            let layers: Vec<Section> = presets.chain([top.clone(), section.into_inner()]).collect();
            profiles.insert(
                name,
                layers.into_iter().try_fold(bare.clone(), |base, layer| layer.over(&base))?,
            );
        }
        let can_work =
            |name: &String| profiles.get(name).is_some_and(|profile| profile.command.is_some());
        if let Some(name) = named.iter().find(|name| !can_work(name.get_ref())) {
            let why =
                format!("there is no [profile.{}] with an `agent` or a `command`", name.get_ref());
            return Err((name.span().start, why));
        }
        Ok(Self {
            max_running,
            defaults,
            profiles,
            sinks,
            delegation: top.delegation.unwrap_or_default(),
        })
    }

    /// The `database` key alone. A fault elsewhere in the file must not hide the board.
    pub fn database(source: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Top {
            database: Option<String>,
        }
        let is_live = |line: &&str| !line.trim_start().starts_with('#');
        let mut lines = source
            .lines()
            .filter(is_live)
            .take_while(|line| !line.trim_start().starts_with("[profile"));
        let Some(line) = lines
            .find(|line| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with("database"))
        else {
            return Ok(None);
        };
        let top = toml::from_str::<Top>(source).or_else(|_| toml::from_str(line));
        Ok(top.map_err(|_| invalid!("`database` must be a quoted postgres:// URL"))?.database)
    }

    pub fn policy(&self) -> Policy {
        let profiles = self.profiles.iter().map(|(name, profile)| (name.clone(), profile.policy()));
        Policy {
            max_running: self.max_running,
            defaults: self.defaults.policy(),
            profiles: profiles.collect(),
            delegation: self.delegation.clone(),
        }
    }

    /// The profile that a run has. A fallback prepares and checks the work as the assignee would,
    /// and a reviewer prepares its copy as `author` did.
    pub fn profile_of(&self, run: &kb_board::Run, author: Option<&str>) -> Option<Profile> {
        let profile = self.profile(run.profile.as_deref())?.clone();
        if let Some(Profile { copy, setup, .. }) =
            author.and_then(|name| self.profiles.get(name)).cloned()
        {
            return Some(Profile { copy, setup, ..profile });
        }
        let Some(assignee) = &run.fallback_for else { return Some(profile) };
        let Profile { workspace, copy, setup, verify, .. } = self.profiles.get(assignee)?.clone();
        Some(Profile { workspace, copy, setup, verify, ..profile })
    }

    /// The profile for an assignee, which is the defaults for no assignee.
    pub fn profile(&self, assignee: Option<&str>) -> Option<&Profile> {
        assignee.map_or(Some(&self.defaults), |name| self.profiles.get(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kb_board::time::Window;

    #[test]
    fn a_profile_starts_from_the_top_level() {
        let source = "ttl = 90\nmax_runtime = '1h'\nenv = { A = '1' }\n\
                      [profile.p]\nmax_runtime = 'none'\nenv = { B = '2' }";
        let config = Config::parse(source).unwrap();
        let profile = &config.profiles["p"];
        assert_eq!(profile.limits.ttl, Window::secs(90));
        assert_eq!(profile.limits.max_runtime.0, None);
        assert_eq!(profile.env.len(), 2);
        assert_eq!((config.max_running, profile.max_running), (4, None));
    }

    #[test]
    fn a_fault_names_its_line_and_key() {
        for (source, expected) in [
            (
                "\n[profile.p]\nmax_runtim = 1",
                "line 3: unknown key `max_runtim`; the nearest known one is `max_runtime`",
            ),
            ("[profiles.p]", "line 1: unknown key `profiles`; the nearest known one is `profile`"),
            ("\nttl = 'soon'", "line 2: `ttl`: \"soon\" is not a duration"),
            ("max_output = 'big'", "line 1: `max_output`: \"big\" is not a size"),
            ("command = ['x']", "line 1: `command` belongs under"),
            (
                "[profile.p]\ncommand = 'make test'",
                "line 2: `command`: expected a list of arguments",
            ),
            ("rate_limit_pattern = '('", "line 1: `rate_limit_pattern`: not a regular"),
        ] {
            let message = Config::parse(source).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
