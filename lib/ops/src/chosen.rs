//! What `kb init --repo` works out for a repository, and its `[repo.NAME]` in the config.

use anyhow::{Context, Result};
use kb_board::{Argv, Workspace, invalid, text};
use kb_config::{Config, PROJECT_FILE, Repo, RepoSettings};
use kb_host::git::{self, Git};
use kb_host::{paths, repos};
use serde::Serialize;
use serde_json::json;
use std::path::{Path, PathBuf};
use toml_edit::{Array, DocumentMut, value};

#[derive(Serialize)]
pub struct Chosen {
    pub repo: PathBuf,
    pub land: String,
    /// These two are for the config. Neither is proposed if the project or the config has a check already.
    pub setup: Option<Argv>,
    pub verify: Option<Argv>,
    /// The kind of project that they were proposed for.
    pub ecosystem: Option<&'static str>,
    #[serde(skip)]
    pub has_check: bool,
}

impl Chosen {
    /// `setup` and `verify` are the user's own.
    pub fn for_repo(
        path: &Path,
        config: &Config,
        setup: Option<Argv>,
        verify: Option<Argv>,
    ) -> Result<Self> {
        let mut repo = paths::absolute(path)?;
        let git = Git::repository(&repo)?;
        git.base(None)?;
        let known = config.repos.iter().find(|known| git::is_same_repository(&known.path, &repo));
        let mut profiles = Vec::new();
        if let Some(known) = known {
            repo.clone_from(&known.path);
            let workspace = Workspace::Clone(repo.clone());
            let within = |name: &String| config.profile_in(Some(name), Some(&workspace));
            profiles.extend(config.profiles.keys().filter_map(within));
        }
        let earlier = profiles.iter().find_map(|profile| profile.landing.land.clone());
        let current = || {
            git.current().filter(|name| git.branch_tip(name).is_some() && !name.starts_with("kb/"))
        };
        let branch = earlier.clone().or_else(current).ok_or_else(|| {
            invalid!(
                "{} is on no branch of yours; switch to the one that work should land on",
                path.display()
            )
        })?;
        let remote = profiles.iter().find_map(|profile| profile.landing.land_remote.clone());
        let tip = repos::tip_of_target(&git, Some(&branch), &remote).ok_or_else(|| {
            invalid!("work is to land on {branch}, and there is no such branch; correct `land` in config.toml")
        })?;
        let committed = repos::project_file(&git, &tip)
            .and_then(|source| Ok(RepoSettings::of_project_file(&source)?))
            .map_err(|why| invalid!("{PROJECT_FILE} on {branch}: {why:#}"))?;
        let land = earlier.or(committed.land.clone().flatten()).unwrap_or(branch);

        let has_check =
            committed.verify.is_some() || profiles.iter().any(|profile| profile.verify.is_some());
        let has_setup =
            committed.setup.is_some() || profiles.iter().any(|profile| profile.setup.is_some());
        // A check of the user's own gets the `setup` of the tool that it runs.
        let suits = |proposal: &kb_ecosystems::Proposal| {
            verify.as_ref().map_or(!has_check, |own| own.words()[0] == proposal.verify.words()[0])
        };
        let proposal = kb_ecosystems::proposals(&git, &tip)?.into_iter().find(suits);
        let ecosystem = proposal.as_ref().map(|proposal| proposal.ecosystem);
        let (usual_setup, usual_check) = proposal.map(|one| (one.setup, one.verify)).unzip();
        let setup = setup.or(usual_setup.flatten().filter(|_| !has_setup));
        let verify = verify.or(usual_check);
        Ok(Self { repo, land, has_check: has_check || verify.is_some(), setup, verify, ecosystem })
    }

    pub(crate) fn free_name(&self, others: &[Repo]) -> String {
        let folder = slug::slugify(self.repo.file_name().unwrap_or_default().to_string_lossy());
        let stem = if folder.is_empty() { "repo" } else { text::head(&folder, 40) };
        let names =
            std::iter::once(stem.to_owned()).chain((2..).map(|count| format!("{stem}-{count}")));
        let is_taken = |name: &String| {
            others.iter().any(|other| other.path != self.repo && other.label() == *name)
        };
        names.into_iter().find(|name| !is_taken(name)).expect("there is always another number")
    }

    /// A JSON string or list is TOML too.
    pub(crate) fn table(&self, name: &str) -> String {
        let line = |key, argv: &Option<Argv>, example| match argv {
            Some(argv) => format!("{key} = {}", json!(argv)),
            None => format!("# {key} = {example}"),
        };
        format!(
            "
# A key here overrides the project's own .kb.toml, and both override a profile.
[repo.{name}]
path = {path}
# `setup` prepares each new clone. `verify` must pass after each task, and again before it lands.
{setup}
{verify}
# Work lands on this branch, as one commit for each task.
land = {land}
# land_remote = \"origin\"    # land on that remote's branch
# forge = \"github\"          # or by pull requests, which kb sees through to their merge
# copy = [\".env\"]           # ignored files that a clone needs
",
            path = json!(self.repo),
            setup = line("setup", &self.setup, r#"["npm", "ci"]"#),
            verify = line("verify", &self.verify, r#"["make", "test"]"#),
            land = json!(self.land),
        )
    }

    /// The text of a config with this repository, and its name there. All else stays, with its comments.
    pub(crate) fn added_to(&self, source: &str, config: &Config) -> Result<(String, String)> {
        let known = config.repo_at(&self.repo);
        let Some(name) = known.and_then(|known| known.name.clone()) else {
            let name = self.free_name(&config.repos);
            let mut table = self.table(&name);
            let is_unreviewed = config
                .profiles
                .values()
                .any(|profile| !profile.limits.review && !profile.shuns_repos());
            let lands_already = config.profiles.values().any(|profile| {
                profile.repo() == Some(&self.repo) && profile.landing.land.is_some()
            });
            if is_unreviewed && !lands_already {
                table += "# Each change waits for `kb accept`, whatever its profile says.\nreview = true\n";
            }
            return Ok((format!("{}\n{table}", source.trim_end()), name));
        };
        let mut document: DocumentMut = source.parse()?;
        let table = document["repo"][&name].as_table_like_mut().context("[repo] is no table")?;
        for (key, argv) in [("setup", &self.setup), ("verify", &self.verify)] {
            let Some(argv) = argv else { continue };
            let item = table.entry(key).or_insert(value(""));
            let comment = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
            let mut list = Array::from_iter(argv.words());
            *list.decor_mut() = comment;
            *item = value(list);
        }
        Ok((document.to_string(), name))
    }
}
