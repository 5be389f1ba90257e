//! The settings of one repository: `[repo.NAME]` in the config, and the `.kb.toml` that it has committed.

use crate::values::{Fault, git_name, inner_paths, patterns};
use crate::{ForgeKind, ForgeSettings, Profile, Secret};
use kb_board::time::Window;
use kb_board::{Argv, LandMethod, Patterns};
use serde::Deserialize;
use std::path::PathBuf;
use toml::Spanned;

/// A repository that the config lists, or that a profile's `workspace` names.
#[derive(Debug, Clone, Default)]
pub struct Repo {
    /// `None` if it has no `[repo.NAME]`.
    pub name: Option<String>,
    pub path: PathBuf,
    pub own: RepoSettings,
    pub committed: RepoSettings,
    /// Why its `.kb.toml` cannot be used.
    pub fault: Option<String>,
    /// It has a remote named `upstream`, so it is taken for a fork's clone, whose pull requests go there.
    pub has_upstream: bool,
}

#[derive(Debug, Clone, Default)]
pub struct RepoSettings {
    pub setup: Option<Argv>,
    pub verify: Option<Argv>,
    land_verify: Option<Argv>,
    pub copy: Option<Vec<String>>,
    /// In these two, `Some(None)` lifts what a layer below has.
    pub land: Option<Option<String>>,
    pub land_remote: Option<Option<String>>,
    pub land_method: Option<LandMethod>,
    tests: Option<Patterns>,
    protect: Patterns,
    require_proof: Option<bool>,
    review: Option<bool>,
    stack: Option<bool>,
    auto_merge: Option<bool>,
    pub forge: ForgeSettings,
    /// It names a forge or a label, so its work lands by pull requests unless it says otherwise.
    names_forge: bool,
}

/// Either kind, as it is written.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [repo.NAME]")]
pub struct RepoSection {
    pub path: Option<Spanned<PathBuf>>,
    setup: Option<Argv>,
    verify: Option<Argv>,
    land_verify: Option<Argv>,
    copy: Option<Spanned<Vec<String>>>,
    land: Option<Spanned<String>>,
    land_remote: Option<Spanned<String>>,
    land_method: Option<LandMethod>,
    tests: Option<Vec<Spanned<String>>>,
    protect: Option<Vec<Spanned<String>>>,
    require_proof: Option<bool>,
    review: Option<Spanned<bool>>,
    stack: Option<Spanned<bool>>,
    auto_merge: Option<Spanned<bool>>,
    forge: Option<Spanned<ForgeKind>>,
    forge_url: Option<Spanned<String>>,
    forge_token: Option<Spanned<Secret>>,
    forge_every: Option<Spanned<Window>>,
    label: Option<Spanned<String>>,
    pub assignee: Option<Spanned<String>>,
}

impl RepoSection {
    /// The place of a key that only the user's config may have.
    pub(crate) fn users_own_key(&self) -> Option<usize> {
        fn at<T>(key: &Option<Spanned<T>>) -> Option<usize> {
            key.as_ref().map(|key| key.span().start)
        }
        let switches = [&self.review, &self.stack, &self.auto_merge].map(at);
        let texts = [&self.forge_url, &self.label, &self.assignee].map(at);
        let others =
            [at(&self.path), at(&self.forge), at(&self.forge_token), at(&self.forge_every)];
        switches.into_iter().chain(texts).chain(others).flatten().min()
    }

    pub(crate) fn settings(self) -> Result<RepoSettings, Fault> {
        Ok(RepoSettings {
            setup: self.setup,
            verify: self.verify,
            land_verify: self.land_verify,
            copy: self.copy.map(inner_paths).transpose()?,
            land: self.land.map(git_name).transpose()?,
            land_remote: self.land_remote.map(git_name).transpose()?,
            land_method: self.land_method,
            tests: self.tests.map(patterns).transpose()?,
            protect: patterns(self.protect.unwrap_or_default())?,
            require_proof: self.require_proof,
            review: self.review.map(Spanned::into_inner),
            stack: self.stack.map(Spanned::into_inner),
            auto_merge: self.auto_merge.map(Spanned::into_inner),
            names_forge: self.forge.is_some() || self.label.is_some(),
            forge: ForgeSettings {
                kind: self.forge.map(Spanned::into_inner).unwrap_or_default(),
                url: self.forge_url.map(Spanned::into_inner),
                token: self.forge_token.map(Spanned::into_inner),
                every: self.forge_every.map(Spanned::into_inner),
                label: self.label.map(Spanned::into_inner),
                assignee: self.assignee.map(Spanned::into_inner),
            },
        })
    }
}

impl RepoSettings {
    fn commands(&self) -> [&Option<Argv>; 3] {
        [&self.setup, &self.verify, &self.land_verify]
    }

    fn lay_over(&self, profile: &mut Profile) {
        let own = self.clone();
        let Profile { setup, verify, copy, landing, evidence, limits, .. } = profile;
        *setup = own.setup.or(setup.take());
        *verify = own.verify.or(verify.take());
        *copy = own.copy.unwrap_or(copy.clone());
        landing.land_verify = own.land_verify.or(landing.land_verify.take());
        landing.land = own.land.unwrap_or(landing.land.take());
        landing.land_remote = own.land_remote.unwrap_or(landing.land_remote.take());
        landing.land_method = own.land_method.unwrap_or(landing.land_method);
        landing.stack = own.stack.unwrap_or(landing.stack);
        landing.auto_merge = own.auto_merge.unwrap_or(landing.auto_merge);
        evidence.tests = own.tests.or(evidence.tests.take());
        evidence.protect = evidence.protect.clone().with(&own.protect);
        evidence.require_proof = own.require_proof.unwrap_or(evidence.require_proof);
        limits.review = own.review.unwrap_or(limits.review);
    }
}

impl Repo {
    /// The profile as it works in this repository.
    pub(crate) fn shape(&self, base: &Profile, defaults: &Profile) -> Profile {
        let mut profile = base.clone();
        // What a profile says of its own repository's build and branches is wrong for another.
        if self.name.is_some() && base.repo().is_some_and(|own| own != self.path) {
            let Profile { setup, verify, copy, landing, .. } = defaults.clone();
            (profile.setup, profile.verify, profile.copy) = (setup, verify, copy);
            profile.landing.land_verify = landing.land_verify;
            profile.landing.land = landing.land;
            profile.landing.land_remote = landing.land_remote;
        }
        let usual_method = profile.landing.land_method;
        self.committed.lay_over(&mut profile);
        self.own.lay_over(&mut profile);
        let landing = &mut profile.landing;
        landing.land_method = self.method(&self.committed, usual_method);
        if self.has_upstream && landing.land_method == LandMethod::Pr {
            landing.land_remote.get_or_insert("upstream".into());
        }
        let pairs = self.committed.commands().into_iter().zip(self.own.commands());
        profile.committed_commands =
            pairs.filter_map(|(theirs, own)| theirs.clone().filter(|_| own.is_none())).collect();
        // An agent with no sandbox may run the check that the user has named.
        profile.allow.extend(self.own.verify.iter().map(Argv::to_string));
        profile.fault.clone_from(&self.fault);
        profile
    }

    /// How its work lands, given its `.kb.toml` and what a profile says.
    pub fn method(&self, committed: &RepoSettings, usual: LandMethod) -> LandMethod {
        let implied = self.own.names_forge.then_some(LandMethod::Pr);
        self.own.land_method.or(committed.land_method).or(implied).unwrap_or(usual)
    }

    /// The keys for which `[repo.NAME]` overrides another value in `.kb.toml`.
    pub fn hidden_keys(&self) -> Vec<&'static str> {
        let pairs = self.committed.commands().into_iter().zip(self.own.commands());
        let keys = ["setup", "verify", "land_verify"].into_iter().zip(pairs);
        let differ = |theirs: &Option<Argv>, own: &Option<Argv>| {
            theirs.is_some() && own.is_some() && theirs != own
        };
        keys.filter(|(_, (theirs, own))| differ(theirs, own)).map(|(key, _)| key).collect()
    }

    /// What views call it.
    pub fn label(&self) -> String {
        let folder = || self.path.file_name().unwrap_or_default().to_string_lossy().into();
        self.name.clone().unwrap_or_else(folder)
    }
}
