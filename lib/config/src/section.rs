//! One layer of the config as it is written, and laying it over those below.

use crate::needs::{self, Needs};
use crate::repo::RepoSection;
use crate::values::{Fault, git_name, inner_paths, patterns};
use crate::{Pattern, Profile, Rule, Rules, Sink, Stdin};
use kb_agents::template::{Part, Template};
use kb_board::limits::{Dollars, Finish, Limits, OrNone, Percent, Size};
use kb_board::policy::{Delegation, LandingPolicy};
use kb_board::time::{Span, Window};
use kb_board::{
    Agent, Argv, Confinement, EvidenceRules, FlagKind, LandMethod, Network, Toolsets, Workspace,
};
use serde::Deserialize;
use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

/// In place of a profile's name, it lifts that of a layer below.
const NOBODY: &str = kb_board::NO_REVIEWER;

macro_rules! define_section {
    ($($name:ident: $type:ty = $default:expr,)*) => {
        /// The top level or one profile, as written.
        #[derive(Clone, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table such as [profile.NAME]")]
        pub struct Section {
            pub profile: Option<BTreeMap<String, toml::Spanned<Section>>>,
            pub repo: Option<BTreeMap<String, toml::Spanned<RepoSection>>>,
            pub delegation: Option<Delegation>,
            pub notify: Option<BTreeMap<String, toml::Spanned<Sink>>>,
            database: Option<String>,
            pub agent: Option<toml::Spanned<Agent>>,
            pub command: Option<toml::Spanned<Template>>,
            program: Option<String>,
            description: Option<String>,
            args: Option<Template>,
            wrapper: Option<Template>,
            interactive: Option<Template>,
            permissions: Option<Template>,
            unrestricted_permissions: Option<Template>,
            unrestricted: Option<bool>,
            allow: Option<Vec<String>>,
            allow_dangerous: Option<Vec<Rule>>,
            deny: Option<Vec<Rule>>,
            unset_env: Option<Vec<String>>,
            files: Option<toml::Spanned<BTreeMap<String, String>>>,
            max_iterations: Option<NonZeroU32>,
            pub max_running: Option<u32>,
            env: Option<toml::Spanned<BTreeMap<String, String>>>,
            stdin: Option<Stdin>,
            model: Option<String>,
            pub fallback: Option<toml::Spanned<String>>,
            escalate: Option<toml::Spanned<String>>,
            tests: Option<Vec<toml::Spanned<String>>>,
            protect: Option<Vec<toml::Spanned<String>>>,
            require_proof: Option<bool>,
            allow_flags: Option<Vec<FlagKind>>,
            pub reviewer: Option<toml::Spanned<String>>,
            workspace: Option<Workspace>,
            copy: Option<toml::Spanned<Vec<String>>>,
            setup: Option<Argv>,
            verify: Option<Argv>,
            rate_limit_pattern: Option<Pattern>,
            land: Option<toml::Spanned<String>>,
            land_method: Option<LandMethod>,
            land_remote: Option<toml::Spanned<String>>,
            land_verify: Option<Argv>,
            land_batch: Option<NonZeroU32>,
            stack: Option<bool>,
            auto_merge: Option<bool>,
            gc_after: Option<OrNone<Span>>,
            pub forge_every: Option<kb_board::time::Window>,
            sandbox: Option<bool>,
            sandbox_read: Option<toml::Spanned<Vec<PathBuf>>>,
            sandbox_write: Option<toml::Spanned<Vec<PathBuf>>>,
            network: Option<Network>,
            pass_env: Option<Vec<String>>,
            may_assign: Option<Vec<toml::Spanned<String>>>,
            needs: Option<toml::Spanned<Needs>>,
            $(pub $name: Option<$type>,)*
        }

        impl Section {
            fn limits_over(&self, base: &Limits) -> Limits {
                Limits { $($name: self.$name.unwrap_or(base.$name),)* ..*base }
            }
        }
    };
}
kb_board::with_limits!(define_section);

impl Section {
    /// The other profiles that it hands work to.
    pub fn named_profiles(&self) -> impl Iterator<Item = toml::Spanned<String>> {
        let optional = [self.reviewer.clone(), self.escalate.clone()].into_iter().flatten();
        let listed = self.may_assign.clone().into_iter().flatten().chain(self.fallback.clone());
        listed.chain(optional.filter(|name| name.get_ref() != NOBODY))
    }

    pub fn has_sandbox_settings(&self) -> bool {
        self.sandbox.is_some()
            || self.network.is_some()
            || self.sandbox_read.is_some()
            || self.sandbox_write.is_some()
            || self.pass_env.is_some()
    }

    /// One of its keys that has a meaning only at the top level.
    pub fn host_key(&self) -> Option<&'static str> {
        let keys = [
            ("profile", self.profile.is_some()),
            ("repo", self.repo.is_some()),
            ("delegation", self.delegation.is_some()),
            ("notify", self.notify.is_some()),
            ("forge_every", self.forge_every.is_some()),
            ("database", self.database.is_some()),
        ];
        keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }

    pub fn over(self, base: &Profile) -> Result<Profile, Fault> {
        let limits = self.limits_over(&base.limits);
        let base = base.clone();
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
        let mut files = base.files;
        if let Some(own) = self.files {
            if let Some(name) = own
                .get_ref()
                .keys()
                .find(|name| name.contains(['/', '\0']) || name.starts_with('.') || name.is_empty())
            {
                return Err((
                    own.span().start,
                    format!("`files`: {name:?} is not a plain file name"),
                ));
            }
            files.extend(own.into_inner());
        }
        if let Some(command) = self
            .command
            .as_ref()
            .filter(|command| !matches!(command.get_ref().0.first(), Some(Part::Word(_))))
        {
            return Err((command.span().start, "`command` must start with a program".into()));
        }
        Ok(Profile {
            agent: self.agent.map(toml::Spanned::into_inner),
            command: self.command.map(toml::Spanned::into_inner).or(base.command),
            program: self.program.or(base.program),
            description: self.description,
            args: self.args.unwrap_or(base.args),
            wrapper: self.wrapper.unwrap_or(base.wrapper),
            interactive: self.interactive.or(base.interactive),
            permissions: self.permissions.unwrap_or(base.permissions),
            unrestricted_permissions: self
                .unrestricted_permissions
                .unwrap_or(base.unrestricted_permissions),
            unrestricted: self.unrestricted.unwrap_or(base.unrestricted),
            allow: self.allow.unwrap_or(base.allow),
            rules: Rules {
                allow_dangerous: [
                    base.rules.allow_dangerous,
                    self.allow_dangerous.unwrap_or_default(),
                ]
                .concat(),
                deny: [base.rules.deny, self.deny.unwrap_or_default()].concat(),
            },
            unset_env: self.unset_env.unwrap_or(base.unset_env),
            files,
            max_iterations: self.max_iterations.or(base.max_iterations),
            max_running: self.max_running,
            env,
            stdin: self.stdin.unwrap_or(base.stdin),
            model: self.model.or(base.model),
            fallback: self.fallback.map(toml::Spanned::into_inner).or(base.fallback),
            reviewer: profile_name(self.reviewer, base.reviewer),
            escalate: profile_name(self.escalate, base.escalate),
            evidence: EvidenceRules {
                tests: self.tests.map(patterns).transpose()?.or(base.evidence.tests),
                protect: base.evidence.protect.with(&patterns(self.protect.unwrap_or_default())?),
                require_proof: self.require_proof.unwrap_or(base.evidence.require_proof),
                allow_flags: self.allow_flags.unwrap_or(base.evidence.allow_flags),
            },
            workspace: self.workspace.or(base.workspace),
            copy: self.copy.map_or(Ok(base.copy), inner_paths)?,
            setup: self.setup.or(base.setup),
            verify: self.verify.or(base.verify),
            rate_limit_pattern: self.rate_limit_pattern.or(base.rate_limit_pattern),
            sandbox: self.sandbox.unwrap_or(base.sandbox),
            has_opted_out: self.sandbox.map_or(base.has_opted_out, |is_on| !is_on),
            committed_commands: Vec::new(),
            fault: None,
            confinement: Confinement {
                sandbox_read: more_paths(base.confinement.sandbox_read, self.sandbox_read)?,
                sandbox_write: more_paths(base.confinement.sandbox_write, self.sandbox_write)?,
                network: self.network.unwrap_or(base.confinement.network),
                pass_env: [base.confinement.pass_env, self.pass_env.unwrap_or_default()].concat(),
                gives_way: false,
                may_assign: self.may_assign.map_or(base.confinement.may_assign, |names| {
                    names.into_iter().map(toml::Spanned::into_inner).collect()
                }),
            },
            needs: match self.needs {
                Some(own) => {
                    own.get_ref().clone().over(base.needs).map_err(|why| (own.span().start, why))?
                }
                None => base.needs,
            },
            landing: LandingPolicy {
                land: self.land.map_or(Ok(base.landing.land), git_name)?,
                land_method: self.land_method.unwrap_or(base.landing.land_method),
                land_remote: self.land_remote.map_or(Ok(base.landing.land_remote), git_name)?,
                land_verify: self.land_verify.or(base.landing.land_verify),
                land_batch: self.land_batch.unwrap_or(base.landing.land_batch),
                stack: self.stack.unwrap_or(base.landing.stack),
                auto_merge: self.auto_merge.unwrap_or(base.landing.auto_merge),
            },
            gc_after: self.gc_after.map_or(base.gc_after, |after| after.0),
            limits,
        })
    }
}

fn profile_name(own: Option<toml::Spanned<String>>, base: Option<String>) -> Option<String> {
    own.map(toml::Spanned::into_inner).or(base).filter(|name| name != NOBODY)
}

fn more_paths(
    base: Vec<PathBuf>,
    own: Option<toml::Spanned<Vec<PathBuf>>>,
) -> Result<Vec<PathBuf>, Fault> {
    let Some(own) = own else { return Ok(base) };
    needs::check_paths(own.get_ref()).map_err(|why| (own.span().start, why))?;
    Ok([base, own.into_inner()].concat())
}
