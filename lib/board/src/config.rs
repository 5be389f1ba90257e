//! `config.toml`: this host's cap, its defaults and its profiles.
//!
//! The top level and each `[profile.NAME]` take the same keys. A profile
//! starts from the top level and overrides it.

use crate::limits::{Finish, Limits, OrNone, Size, with_limits};
use crate::time::{Span, Window};
use crate::{Argv, Result, Task, Workspace, bounds, invalid, text};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, num::NonZeroU32};

const DEFAULT_MAX_RUNNING: u32 = 4;

#[derive(Debug, Clone)]
pub struct Config {
    /// Live workers on this host.
    pub max_running: u32,
    /// What a task that names no profile runs under.
    pub defaults: Profile,
    pub profiles: BTreeMap<String, Profile>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Profile {
    pub command: Option<Argv>,
    pub max_running: Option<u32>,
    pub env: BTreeMap<String, String>,
    pub stdin: Stdin,
    pub model: Option<String>,
    pub workspace: Option<Workspace>,
    pub setup: Option<Argv>,
    pub verify: Option<Argv>,
    pub rate_limit_pattern: Option<Pattern>,
    #[serde(flatten)]
    pub limits: Limits,
}

crate::names! {
    /// What a worker reads on its standard input.
    #[derive(Default)]
    pub enum Stdin { #[default] Null = "null", Brief = "brief" }
}

/// A regular expression that is known to compile.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;
    fn try_from(source: String) -> std::result::Result<Self, String> {
        match regex_lite::Regex::new(&source) {
            Ok(regex) if regex.is_match("") => Err("this pattern matches any output".into()),
            Ok(_) => Ok(Self(source)),
            Err(why) => Err(format!("not a regular expression: {why}")),
        }
    }
}

impl Pattern {
    pub fn is_in(&self, text: &str) -> bool {
        let regex = regex_lite::RegexBuilder::new(&self.0).multi_line(true).build();
        regex.is_ok_and(|regex| regex.is_match(text))
    }
}

macro_rules! define_section {
    ($($name:ident: $type:ty = $default:expr,)*) => {
        /// The top level or one profile, as written.
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table such as [profile.NAME]")]
        struct Section {
            profile: Option<BTreeMap<String, toml::Spanned<Section>>>,
            command: Option<toml::Spanned<Argv>>,
            max_running: Option<u32>,
            env: Option<toml::Spanned<BTreeMap<String, String>>>,
            stdin: Option<Stdin>,
            model: Option<String>,
            workspace: Option<Workspace>,
            setup: Option<Argv>,
            verify: Option<Argv>,
            rate_limit_pattern: Option<Pattern>,
            $($name: Option<$type>,)*
        }

        impl Section {
            fn limits_over(&self, base: &Limits) -> Limits {
                Limits { $($name: self.$name.unwrap_or(base.$name),)* }
            }
        }
    };
}
with_limits!(define_section);

/// A fault in the file, and the byte at which it starts.
type Fault = (usize, String);

impl Section {
    fn over(self, base: &Profile) -> std::result::Result<Profile, Fault> {
        let (limits, base) = (self.limits_over(&base.limits), base.clone());
        let mut env = base.env;
        if let Some(own) = self.env {
            let at = own.span().start;
            for (name, value) in own.into_inner() {
                if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                    return Err((at, format!("`env` cannot set {name:?}: no process can hold it")));
                }
                env.insert(name, value);
            }
        }
        Ok(Profile {
            command: self.command.map(toml::Spanned::into_inner),
            max_running: self.max_running,
            env,
            stdin: self.stdin.unwrap_or(base.stdin),
            model: self.model.or(base.model),
            workspace: self.workspace.or(base.workspace),
            setup: self.setup.or(base.setup),
            verify: self.verify.or(base.verify),
            rate_limit_pattern: self.rate_limit_pattern.or(base.rate_limit_pattern),
            limits,
        })
    }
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
        if let Some(command) = &top.command {
            return Err((command.span().start, "`command` belongs under a [profile.NAME]".into()));
        }
        let sections = top.profile.take().unwrap_or_default();
        let max_running = top.max_running.take().unwrap_or(DEFAULT_MAX_RUNNING);
        let defaults = top.over(&Profile::default())?;
        let mut profiles = BTreeMap::new();
        for (name, section) in sections {
            let at = section.span().start;
            bounds::check_label("profile", &name).map_err(|why| (at, why.to_string()))?;
            if section.get_ref().profile.is_some() {
                return Err((at, "a profile cannot hold another `profile`".into()));
            }
            profiles.insert(name, section.into_inner().over(&defaults)?);
        }
        Ok(Self { max_running, defaults, profiles })
    }

    /// The profile for an assignee, which is the defaults for no assignee.
    pub fn profile(&self, assignee: Option<&str>) -> Option<&Profile> {
        assignee.map_or(Some(&self.defaults), |name| self.profiles.get(name))
    }
}

impl Profile {
    /// This profile's limits with the task's own laid over them.
    pub fn limits_for(&self, task: &Task) -> Limits {
        let limits = self.limits.clone();
        Limits {
            max_runtime: OrNone(task.max_runtime.or(limits.max_runtime.0)),
            failure_limit: task.failure_limit.unwrap_or(limits.failure_limit),
            review: task.review.unwrap_or(limits.review),
            ..limits
        }
    }

    pub fn workspace_for(&self, task: &Task) -> Workspace {
        let named = task.workspace.as_ref().or(self.workspace.as_ref());
        named.cloned().unwrap_or(Workspace::Scratch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
