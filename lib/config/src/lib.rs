//! `config.toml`: this host's cap, its defaults and its profiles.
//!
//! The top level and each `[profile.NAME]` take the same keys. A profile is
//! made of layers: its agent's preset, then the top level, then its own keys.
//! In a repository two more follow: the `.kb.toml` there, and then its `[repo.NAME]`.

mod forge;
mod forge_token;
mod needs;
mod profile;
mod project_file;
mod repo;
mod section;
mod sink;
mod values;

pub use forge::{ForgeKind, ForgeSettings};
pub use needs::{Inject, Login, Needs};
pub use profile::{Pattern, Profile, Rule, Rules, Stdin};
pub use project_file::PROJECT_FILE;
pub use repo::{Repo, RepoSettings};
pub use sink::{Secret, Sink, SinkKind};

use kb_board::policy::{Delegation, Policy, ProfilePolicy};
use kb_board::time::Window;
use kb_board::{Result, Task, Workspace, bounds, invalid, text};
use section::Section;
use serde::Deserialize;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use values::{Fault, from_toml, locate};

const DEFAULT_MAX_RUNNING: u32 = 4;
const DEFAULT_FORGE_EVERY: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Config {
    /// Live workers on this host.
    pub max_running: u32,
    /// What a task that names no profile runs under.
    pub defaults: Profile,
    pub profiles: BTreeMap<String, Profile>,
    pub repos: Vec<Repo>,
    pub delegation: Delegation,
    pub sinks: BTreeMap<String, Sink>,
    forge_every: Option<Window>,
}

impl Config {
    pub fn parse(source: &str) -> Result<Self> {
        Self::resolve(source).map_err(|fault| locate(source, fault))
    }

    fn resolve(source: &str) -> std::result::Result<Self, Fault> {
        let mut top: Section = from_toml(source).map_err(in_the_wrong_table)?;
        let misplaced = [
            ("command", top.command.as_ref().map(|key| key.span())),
            ("agent", top.agent.as_ref().map(|key| key.span())),
        ];
        if let Some((key, Some(span))) = misplaced.into_iter().find(|(_, span)| span.is_some()) {
            return Err((span.start, format!("`{key}` belongs under a [profile.NAME]")));
        }
        let sections = top.profile.take().unwrap_or_default();
        let all = sections.values().map(toml::Spanned::get_ref).chain([&top]);
        let mut named: Vec<_> = all.flat_map(Section::named_profiles).collect();
        let mut sinks = BTreeMap::new();
        for (name, sink) in top.notify.take().unwrap_or_default() {
            let at = sink.span().start;
            sink.get_ref().check(&name).map_err(|why| (at, format!("[notify.{name}] {why}")))?;
            sinks.insert(name, sink.into_inner());
        }
        let mut repos = Vec::new();
        for (name, section) in top.repo.take().unwrap_or_default() {
            let (at, section) = (section.span().start, section.into_inner());
            bounds::check_label("repo", &name).map_err(|why| (at, why.to_string()))?;
            let path = section.path.clone().ok_or((at, format!("[repo.{name}] needs a `path`")))?;
            needs::check_paths(std::slice::from_ref(path.get_ref()))
                .map_err(|why| (path.span().start, why))?;
            named.extend(section.assignee.clone());
            let own = section.settings()?;
            own.forge.check().map_err(|why| (at, format!("[repo.{name}] {why}")))?;
            repos.push(Repo { name: Some(name), path: path.into_inner(), own, ..Repo::default() });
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
            let gives_way = !section.get_ref().has_sandbox_settings();
            let layers: Vec<Section> = presets.chain([top.clone(), section.into_inner()]).collect();
            let mut profile =
                layers.into_iter().try_fold(bare.clone(), |base, layer| layer.over(&base))?;
            profile.confinement.gives_way = gives_way;
            let limits = &profile.limits;
            let daily_cost = limits.daily_cost.0.or(limits.board_daily_cost);
            let money =
                limits.max_cost.0.map(|_| "`max_cost`").or(daily_cost.map(|_| "`daily_cost`"));
            money
                .map_or(Ok(()), |limit| profile.check_priced(&name, limit))
                .map_err(|why| (at, why))?;
            profiles.insert(name, profile);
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
            repos,
            sinks,
            forge_every: top.forge_every,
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
        let mut lines = source.lines().filter(is_live).take_while(|line| {
            !["[profile", "[repo"].iter().any(|table| line.trim_start().starts_with(table))
        });
        let Some(line) = lines
            .find(|line| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with("database"))
        else {
            return Ok(None);
        };
        let top = toml::from_str::<Top>(source).or_else(|_| toml::from_str(line));
        Ok(top.map_err(|_| invalid!("`database` must be a quoted postgres:// URL"))?.database)
    }

    pub fn policy(&self) -> Policy {
        let policy = |profile: &Profile| {
            let within =
                |repo: &Repo| (repo.path.clone(), repo.shape(profile, &self.defaults).policy());
            ProfilePolicy { in_repos: self.repos.iter().map(within).collect(), ..profile.policy() }
        };
        let profiles = self.profiles.iter().map(|(name, profile)| (name.clone(), policy(profile)));
        Policy {
            max_running: self.max_running,
            defaults: policy(&self.defaults),
            profiles: profiles.collect(),
            delegation: self.delegation.clone(),
        }
    }

    pub fn repo_at(&self, path: &Path) -> Option<&Repo> {
        self.repos.iter().find(|repo| repo.path == path)
    }

    /// A repository that the config does not list has the defaults.
    pub fn forge_of(&self, repo: &Path) -> ForgeSettings {
        self.repo_at(repo).map(|repo| repo.own.forge.clone()).unwrap_or_default()
    }

    /// The pause between two passes over a repository's forge.
    pub fn forge_every(&self, repo: &Path) -> Duration {
        self.forge_of(repo).every.or(self.forge_every).map_or(DEFAULT_FORGE_EVERY, |every| every.0)
    }

    /// For when each repository's `.kb.toml` has been read.
    pub fn hide_forge_tokens(&mut self) {
        forge_token::hide(
            &self.repos,
            self.profiles.values_mut().chain([&mut self.defaults]).collect(),
        );
    }

    pub fn repo_named(&self, name: &str) -> Result<&Repo> {
        self.repos.iter().find(|repo| repo.label() == name).ok_or_else(|| {
            let known = Vec::from_iter(self.repos.iter().map(Repo::label));
            let known = if known.is_empty() { "none".into() } else { text::listed(&known, 20) };
            invalid!(
                "config.toml has no [repo.{name}] (it has {known}); `kb init --repo PATH` adds one"
            )
        })
    }

    /// An assignee's profile, with the settings of the repository that `workspace`, or else its own, is a clone of.
    pub fn profile_in(
        &self,
        assignee: Option<&str>,
        workspace: Option<&Workspace>,
    ) -> Option<Cow<'_, Profile>> {
        let profile = self.profile(assignee)?;
        let path = workspace.or(profile.workspace.as_ref()).and_then(Workspace::repo);
        Some(match path.and_then(|path| self.repo_at(path)) {
            Some(repo) => Cow::Owned(repo.shape(profile, &self.defaults)),
            None => Cow::Borrowed(profile),
        })
    }

    /// As [`Config::profile_in`], with the defaults in place of a profile that this host lacks.
    pub fn profile_for(&self, assignee: Option<&str>, task: &Task) -> Cow<'_, Profile> {
        let within = |name| self.profile_in(name, task.workspace.as_ref());
        within(assignee).or_else(|| within(None)).expect("there are always defaults")
    }

    /// The profile that a run has. A fallback prepares and checks the work as the assignee would,
    /// and a reviewer prepares and checks its copy as `author` did.
    pub fn profile_of(
        &self,
        run: &kb_board::Run,
        task: &Task,
        author: Option<&str>,
    ) -> Option<Profile> {
        let within = |name| self.profile_in(name, task.workspace.as_ref()).map(Cow::into_owned);
        let mut profile = within(run.profile.as_deref())?;
        let lender = match (author.and_then(|name| within(Some(name))), &run.fallback_for) {
            (Some(author), _) => Profile { workspace: profile.workspace.take(), ..author },
            (None, Some(assignee)) => within(Some(assignee))?,
            (None, None) => return Some(profile),
        };
        let Profile { workspace, copy, setup, verify, committed_commands, .. } = lender;
        Some(Profile { workspace, copy, setup, verify, committed_commands, ..profile })
    }

    /// The profile for an assignee, which is the defaults for no assignee.
    pub fn profile(&self, assignee: Option<&str>) -> Option<&Profile> {
        assignee.map_or(Some(&self.defaults), |name| self.profiles.get(name))
    }
}

/// If the unknown key is one that a profile has, its nearest neighbour is no help.
fn in_the_wrong_table((at, why): Fault) -> Fault {
    let is_a_profiles = |key: &&str| {
        let alone = toml::Table::from_iter([(key.to_string(), toml::Value::Integer(0))]);
        !alone
            .try_into::<Section>()
            .is_err_and(|error| error.message().starts_with("unknown field"))
    };
    let unknown = why.strip_prefix("unknown key `").and_then(|rest| rest.split('`').next());
    match unknown.filter(is_a_profiles) {
        Some(key) => (
            at,
            format!(
                "`{key}` does not belong in this table; put it in a profile, or above the first table"
            ),
        ),
        None => (at, why),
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
            ("[repo.r]\ngc_after = '3d'", "line 2: `gc_after` does not belong in this table"),
            ("[delegation]\nsandbox = true", "line 2: `sandbox` does not belong in this table"),
            ("[profiles.p]", "line 1: unknown key `profiles`; the nearest known one is `profile`"),
            ("\nttl = 'soon'", "line 2: `ttl`: \"soon\" is not a duration"),
            ("max_output = 'big'", "line 1: `max_output`: \"big\" is not a size"),
            ("command = ['x']", "line 1: `command` belongs under"),
            (
                "[profile.p]\ncommand = 'make test'",
                "line 2: `command`: expected a list of arguments",
            ),
            (
                "[profile.p]\nagent = 'codex'\nmax_cost = 5",
                "line 1: `max_cost` cannot bound [profile.p], since codex reports no cost; give",
            ),
            ("max_cost = 5\n[profile.p]\nagent = 'gemini'", "line 2: `max_cost` cannot bound"),
            ("daily_cost = 5\n[profile.p]\nagent = 'hermes'", "line 2: `daily_cost` cannot bound"),
            ("[profile.p]\nagent = 'codex'\ndaily_cost = 5", "line 1: `daily_cost` cannot bound"),
            ("rate_limit_pattern = '('", "line 1: `rate_limit_pattern`: not a regular"),
        ] {
            let message = Config::parse(source).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
