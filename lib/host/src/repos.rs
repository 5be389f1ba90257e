//! The repositories that a config names, and the `.kb.toml` at the tip of each one's target.

use crate::files::stamp;
use crate::git::{Git, local_ref, ref_files};
use crate::{Home, JsonFile, paths, private_dir};
use anyhow::{Result, ensure};
use kb_board::policy::LandingPolicy;
use kb_board::{LandMethod, Target, invalid, text};
use kb_config::{Config, PROJECT_FILE, Repo, RepoSettings};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const LONGEST: usize = 1 << 20;

/// What git has said, which stands until one of the files changes. So a tick starts no git for it.
#[derive(Serialize, Deserialize)]
struct Reading {
    files: Vec<PathBuf>,
    stamp: String,
    answer: String,
}

impl Home {
    /// Adds those that profiles name, and reads the file of each.
    pub(crate) fn settle_repos(&self, config: &mut Config) -> kb_board::Result<()> {
        let mut repos = Vec::<Repo>::new();
        for repo in std::mem::take(&mut config.repos) {
            let path = paths::absolute(&repo.path)?;
            if let Some(other) = repos.iter().find(|other| other.path == path) {
                let (one, other) = (other.label(), repo.label());
                return Err(invalid!("[repo.{one}] and [repo.{other}] have the same `path`"));
            }
            repos.push(Repo { path, ..repo });
        }
        let profiles = || config.profiles.values().chain([&config.defaults]);
        for path in profiles().filter_map(|profile| profile.repo()) {
            if repos.iter().all(|known| known.path != path) {
                repos.push(Repo { path: path.into(), ..Repo::default() });
            }
        }
        for repo in &mut repos {
            let mut its_profiles = profiles().filter(|profile| profile.repo() == Some(&repo.path));
            let usual = &its_profiles
                .find(|profile| profile.landing.land.is_some())
                .unwrap_or(&config.defaults)
                .landing;
            repo.has_upstream = self.has_upstream(&repo.path).unwrap_or(false);
            match self.committed_settings(repo, usual) {
                Ok(settings) => repo.committed = settings,
                Err(why) => {
                    let place = repo.path.display();
                    repo.fault = Some(format!("the {PROJECT_FILE} of {place}: {why:#}"));
                }
            }
        }
        config.repos = repos;
        Ok(())
    }

    /// `usual` is what its profiles say. If the file names another target, the one there counts.
    fn committed_settings(&self, repo: &Repo, usual: &LandingPolicy) -> Result<RepoSettings> {
        let target = |file: &RepoSettings| {
            let land = repo.own.land.clone().or(file.land.clone()).flatten().or(usual.land.clone());
            let own_remote = repo.own.land_remote.clone().or(file.land_remote.clone());
            let method = repo.method(file, usual.land_method);
            let upstream =
                (repo.has_upstream && method == LandMethod::Pr).then(|| "upstream".into());
            (land, method.remote(own_remote.unwrap_or(usual.land_remote.clone()).or(upstream)))
        };
        let first = target(&RepoSettings::default());
        let mut settings = RepoSettings::of_project_file(&self.source(&repo.path, &first)?)?;
        let named = target(&settings);
        if named != first
            && let source = self.source(&repo.path, &named)?
            && !source.is_empty()
        {
            settings = RepoSettings::of_project_file(&source)?;
        }
        for path in settings.copy.iter().flatten().filter(|_| repo.own.copy.is_none()) {
            let Ok(real) = repo.path.join(path).canonicalize() else { continue };
            let overlaps = |other: &Path| real.starts_with(other) || other.starts_with(&real);
            let has_board = self.path().starts_with(&repo.path) && overlaps(self.path());
            ensure!(
                real.starts_with(&repo.path) && !overlaps(&repo.path.join(".git")) && !has_board,
                "`copy`: {path:?} leads out of the repository's files; only your own config.toml can name it"
            );
        }
        Ok(settings)
    }

    /// Empty if there is no such file.
    fn source(
        &self,
        path: &Path,
        (land, remote): &(Option<String>, Option<String>),
    ) -> Result<String> {
        self.ask_git(path, &(land, remote), |repo| {
            let names = refs_of_target(repo, land.as_deref(), remote);
            let common_dir = repo.common_dir()?;
            let files = Vec::from_iter(names.iter().flat_map(|name| ref_files(&common_dir, name)));
            let stamp = stamp(&files);
            let tip = names.iter().find_map(|name| repo.commit(name));
            let answer = tip.map(|tip| project_file(repo, &tip)).transpose()?.unwrap_or_default();
            Ok(Reading { files, stamp, answer })
        })
    }

    fn has_upstream(&self, path: &Path) -> Result<bool> {
        let answer = self.ask_git(path, &"upstream", |repo| {
            let files = vec![repo.common_dir()?.join("config")];
            let stamp = stamp(&files);
            let answer = repo.remote_url("upstream").map(|_| "yes".into()).unwrap_or_default();
            Ok(Reading { files, stamp, answer })
        });
        Ok(!answer?.is_empty())
    }

    /// The answer is empty for a repository that is missing, which is reported by whatever needs it.
    fn ask_git(
        &self,
        path: &Path,
        question: &impl Serialize,
        ask: impl FnOnce(&Git) -> Result<Reading>,
    ) -> Result<String> {
        let folder = self.path().join("repos");
        let name = text::digest(&(path, question));
        let kept = JsonFile::<Reading>::at(folder.join(format!("{name}.json")));
        if let Ok(Some(last)) = kept.read()
            && last.stamp == stamp(&last.files)
        {
            return Ok(last.answer);
        }
        if !path.is_dir() {
            return Ok(String::new());
        }
        let reading = match Git::repository(path) {
            Ok(repo) => ask(&repo)?,
            Err(_) if !path.join(".git").exists() => return Ok(String::new()),
            Err(why) => return Err(why.into()),
        };
        if self.exists() && private_dir(&folder).is_ok() {
            _ = kept.write(&reading);
        }
        Ok(reading.answer)
    }
}

/// The target's tip as the repository has it, with no word to a remote.
pub fn tip_of_target(repo: &Git, land: Option<&str>, remote: &Option<String>) -> Option<String> {
    refs_of_target(repo, land, remote).iter().find_map(|name| repo.commit(name))
}

/// The first that exists is the target. The branch that is checked out never is, since it may be a worker's.
fn refs_of_target(repo: &Git, land: Option<&str>, remote: &Option<String>) -> Vec<String> {
    let usual =
        || repo.run(["symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"]).ok();
    let branches: Vec<String> = match land {
        Some(branch) => vec![branch.into()],
        None => {
            let usual = usual().and_then(|name| Some(name.strip_prefix("origin/")?.into()));
            usual.into_iter().chain(["main".into(), "master".into()]).collect()
        }
    };
    let refs = |branch: String| {
        [remote.clone(), None].map(|remote| local_ref(&Target { branch: branch.clone(), remote }))
    };
    let mut names = Vec::from_iter(branches.into_iter().flat_map(refs));
    names.dedup();
    names
}

/// The text of a commit's `.kb.toml`, which is empty if it has none.
pub fn project_file(repo: &Git, commit: &str) -> Result<String> {
    let listing = repo.run(["ls-tree", "--long", commit, "--", PROJECT_FILE])?;
    let [mode, _, id, size, ..] = listing.split_whitespace().collect::<Vec<_>>()[..] else {
        return Ok(String::new());
    };
    ensure!(mode.starts_with("100"), "it must be a plain file");
    ensure!(size.parse::<usize>()? <= LONGEST, "it is over its limit of 1MiB");
    let bytes = kb_git::command::checked(repo.output(["cat-file", "blob", id])?)?.stdout;
    std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(&*bytes))
        .map_err(|_| anyhow::anyhow!("it is not UTF-8 text; save it as UTF-8"))
}
