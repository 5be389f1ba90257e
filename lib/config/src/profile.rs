//! A profile with all its layers worked in, and what it makes of a task.

use crate::needs::Needs;
use kb_agents::template::{Part, Template, Values};
use kb_board::limits::Limits;
use kb_board::policy::{LandingPolicy, ProfilePolicy};
use kb_board::time::Span;
use kb_board::{Agent, Argv, Confinement, EvidenceRules, Run, Task, Toolset, Toolsets, Workspace};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, num::NonZeroU32, path::Path};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Profile {
    pub agent: Option<Agent>,
    /// What it is good for, as a planner is told.
    pub description: Option<String>,
    /// These seven are the parts of [`Profile::worker`].
    #[serde(skip)]
    pub command: Option<Template>,
    #[serde(skip)]
    pub(super) program: Option<String>,
    #[serde(skip)]
    pub(super) args: Template,
    #[serde(skip)]
    pub(super) wrapper: Template,
    #[serde(skip)]
    pub(super) permissions: Template,
    #[serde(skip)]
    pub(super) unrestricted_permissions: Template,
    pub unrestricted: bool,
    #[serde(skip)]
    pub(super) interactive: Option<Template>,
    pub allow: Vec<String>,
    #[serde(flatten)]
    pub rules: Rules,
    pub max_running: Option<u32>,
    pub env: BTreeMap<String, String>,
    pub unset_env: Vec<String>,
    pub files: BTreeMap<String, String>,
    pub stdin: Stdin,
    pub model: Option<String>,
    pub fallback: Option<String>,
    pub escalate: Option<String>,
    pub reviewer: Option<String>,
    #[serde(flatten)]
    pub evidence: EvidenceRules,
    pub max_iterations: Option<NonZeroU32>,
    pub workspace: Option<Workspace>,
    /// Paths in the repository's checkout that a new git workspace gets a copy of.
    pub copy: Vec<String>,
    pub setup: Option<Argv>,
    pub verify: Option<Argv>,
    pub rate_limit_pattern: Option<Pattern>,
    pub sandbox: bool,
    /// The user has written `sandbox = false`.
    #[serde(skip)]
    pub has_opted_out: bool,
    /// Those of its commands that a repository's `.kb.toml` gave, and why that file cannot be used, if it cannot.
    #[serde(skip)]
    pub committed_commands: Vec<Argv>,
    #[serde(skip)]
    pub(super) fault: Option<String>,
    #[serde(flatten)]
    pub confinement: Confinement,
    pub needs: Needs,
    #[serde(flatten)]
    pub landing: LandingPolicy,
    /// How long a task keeps its workspace and its branch once it has landed.
    pub gc_after: Option<Span>,
    #[serde(flatten)]
    pub limits: Limits,
}

kb_board::names! {
    /// What a worker reads on its standard input.
    #[derive(Default)]
    pub enum Stdin { #[default] Null = "null", Brief = "brief" }
}

/// The user's additions to what `kb-approve` knows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub allow_dangerous: Vec<Rule>,
    pub deny: Vec<Rule>,
}

/// The words of a command, which may hold `*` and `?`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule(String);

impl TryFrom<String> for Rule {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let rule = Self(text);
        if rule.words().is_empty() {
            Err(format!("{:?} is empty, or leaves a quote open", rule.0))
        } else {
            Ok(rule)
        }
    }
}

impl Rule {
    pub fn words(&self) -> Vec<String> {
        shlex::split(&self.0).unwrap_or_default()
    }
}

/// A regular expression that is known to compile.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;
    fn try_from(source: String) -> Result<Self, String> {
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

impl Profile {
    /// The command, with the program, the permissions and the extra arguments put in.
    /// In a sandbox, the agent's own prompts would only be in the way.
    pub fn worker(&self, is_sandboxed: bool) -> Option<Template> {
        let permissions = if self.unrestricted || is_sandboxed {
            &self.unrestricted_permissions
        } else {
            &self.permissions
        };
        let mut command = self.command.clone()?;
        if let Some(program) = &self.program {
            command.0[0] = Part::Word(program.clone());
        }
        if !command.needs("{args}") {
            command.0.push(Part::Word("{args}".into()));
        }
        command.0.splice(..0, self.wrapper.0.clone());
        Some(command.splice("{permissions}", permissions).splice("{args}", &self.args))
    }

    /// Refuses a limit in dollars, such as `max_cost`, that would not bound this profile.
    pub fn check_priced(&self, name: &str, limit: &str) -> Result<(), String> {
        match self.agent {
            Some(agent) if !kb_agents::reports_cost(agent) && self.limits.prices.0.is_none() => {
                Err(format!(
                    "{limit} cannot bound [profile.{name}], since {agent} reports no cost; give the profile \
                     its dollars for a million tokens, as in prices = {{ input = 1.25, output = 10 }}"
                ))
            }
            _ => Ok(()),
        }
    }

    /// The repository that its tasks are for, unless they name another.
    pub fn repo(&self) -> Option<&Path> {
        self.workspace.as_ref()?.repo()
    }

    /// Whether it has been given a place to work that is no repository.
    pub fn shuns_repos(&self) -> bool {
        self.workspace.is_some() && self.repo().is_none()
    }

    /// The programs that the user has named for `setup` and the checks.
    pub fn named_programs(&self) -> impl Iterator<Item = &String> {
        let commands = [&self.setup, &self.verify, &self.landing.land_verify].into_iter().flatten();
        commands.filter(|argv| !self.committed_commands.contains(argv)).map(|argv| &argv.words()[0])
    }

    /// What its `command` runs.
    pub fn program(&self) -> Option<&str> {
        let Some(Part::Word(first)) = self.command.as_ref()?.0.first() else { return None };
        Some(self.program.as_ref().unwrap_or(first))
    }

    /// The command that opens a conversation in the agent's own interface.
    pub fn interactive(&self, conversation: &str) -> Option<Vec<String>> {
        let mut values = self.values(None);
        values.set("conversation", [conversation]);
        let mut words = self.interactive.as_ref()?.fill(&values);
        if let (Some(first), Some(program)) = (words.first_mut(), &self.program) {
            first.clone_from(program);
        }
        (!words.is_empty()).then_some(words)
    }

    /// A task's own model is one of its assignee's agent, and would mean nothing to a fallback.
    pub fn model_for<'a>(&'a self, attempt: Option<(&'a Task, &Run)>) -> Option<&'a String> {
        match attempt {
            Some((task, run)) if run.fallback_for.is_none() => {
                task.model.as_ref().or(self.model.as_ref())
            }
            _ => self.model.as_ref(),
        }
    }

    /// The values for its command that the config and the task settle.
    pub fn values(&self, attempt: Option<(&Task, &Run)>) -> Values {
        let (task, run) = attempt.unzip();
        let mut values = Values::default();
        values.set("model", self.model_for(attempt));
        values.set_inner(
            "max_iterations",
            task.and_then(|task| task.max_iterations).or(self.max_iterations),
        );
        let verdicts: &[&str] =
            if run.is_some_and(Run::is_review) { &["kb accept", "kb reject"] } else { &[] };
        let allowed: Vec<_> = kb_agents::ALWAYS_ALLOWED
            .iter()
            .copied()
            .chain(verdicts.iter().copied())
            .chain(self.allow.iter().map(String::as_str))
            .collect();
        values.set_inner("json_allow", [serde_json::json!(allowed)]);
        values.set_inner("allow", allowed);

        // A switch has one empty value or none, so it keeps or drops what it stands in.
        let toolsets = run.map_or(self.limits.toolsets, |run| run.limits.toolsets);
        let is_child = run.is_some_and(Run::is_delegated);
        values.set_inner("if_child", is_child.then_some(""));
        let is_sandboxed = run.map_or(self.sandbox, |run| run.sandbox.is_some());
        values.set_inner("if_sandbox", is_sandboxed.then_some(""));
        for toolset in Toolset::ALL {
            values.set_inner(&format!("if_no_{toolset}"), (!toolsets.has(toolset)).then_some(""));
        }
        values.set_inner("toolsets", (is_child || toolsets != Toolsets::all()).then_some(toolsets));
        values
    }

    /// The part that the board's rules go by.
    pub fn policy(&self) -> ProfilePolicy {
        ProfilePolicy {
            limits: self.limits.clone(),
            workspace: self.workspace.clone(),
            max_running: self.max_running,
            has_command: self.command.is_some(),
            is_agent: self.agent.is_some(),
            takes_budget: self
                .worker(self.sandbox)
                .is_some_and(|command| command.mentions("{budget}")),
            fallback: self.fallback.clone(),
            escalate: self.escalate.clone(),
            reviewer: self.reviewer.clone(),
            evidence: self.evidence.clone(),
            landing: self.landing.clone(),
            verify: self.verify.clone(),
            sandbox: self.sandbox.then(|| self.confinement.clone()),
            preparation: kb_board::text::digest(&(&self.setup, &self.copy, &self.env)),
            has_committed_commands: !self.committed_commands.is_empty(),
            project_sandbox: (!self.has_opted_out).then(|| self.confinement.clone()),
            fault: self.fault.clone(),
            in_repos: BTreeMap::new(),
        }
    }
}
