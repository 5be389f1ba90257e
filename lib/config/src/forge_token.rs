//! The variables that hold a forge's token, which no worker is to get.

use crate::{Profile, Repo, Secret};
use kb_board::LandMethod;

/// Where `gh` looks for a token before it uses its own login.
const GH_VARIABLES: [&str; 4] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Takes each from every profile that does not ask for it by name.
pub fn hide(repos: &[Repo], profiles: Vec<&mut Profile>) {
    let by_request = profiles.iter().any(|profile| profile.landing.land_method == LandMethod::Pr);
    let has_forge = |repo: &Repo| {
        let method = repo.method(&repo.committed, LandMethod::default());
        by_request || repo.own.forge.label.is_some() || method == LandMethod::Pr
    };
    let mut names = Vec::new();
    for repo in repos {
        match &repo.own.forge.token {
            Some(Secret::Env(name)) => names.push(name.clone()),
            None if has_forge(repo) => names.extend(GH_VARIABLES.map(String::from)),
            _ => {}
        }
    }
    if repos.is_empty() && by_request {
        names.extend(GH_VARIABLES.map(String::from));
    }
    names.sort();
    names.dedup();
    for profile in profiles {
        let asked = &profile.confinement.pass_env;
        profile.unset_env.extend(names.iter().filter(|name| !asked.contains(name)).cloned());
    }
}
