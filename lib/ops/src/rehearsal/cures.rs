//! The line of config that is likeliest to cure what a rehearsal has met.

use kb_board::lacks;
use kb_config::{Profile, Repo};
use kb_host::Home;
use kb_host::git::Git;
use serde_json::json;
use std::path::Path;

pub struct Cures<'a> {
    pub home: &'a Home,
    pub repo: &'a Repo,
    pub git: &'a Git,
    /// The profile, and its name.
    pub profile: &'a Profile,
    pub name: Option<&'a str>,
    pub log: &'a Path,
}

impl Cures<'_> {
    /// `key` is that of the command which has printed `output`.
    pub fn of(&self, key: &str, output: &str) -> String {
        let cure = self.known(key, output).unwrap_or_else(|| {
            format!("mend the project, or give {} another `{key}`", self.repo_table())
        });
        self.with_next_step(&cure)
    }

    pub fn of_blind_check(&self) -> String {
        self.with_next_step(&format!(
            "give {} a `verify` that runs the files of the folder that it starts in, and a `setup` that installs those",
            self.repo_table()
        ))
    }

    fn with_next_step(&self, cure: &str) -> String {
        format!(
            "{cure}\n       The config is {}, and the output is in {}.\n       Then try again with `{}`.",
            self.home.config_path().display(),
            self.log.display(),
            self.home.command("doctor --rehearse")
        )
    }

    fn known(&self, key: &str, output: &str) -> Option<String> {
        let (repo, profile) = (self.repo_table(), self.profile_table());
        if let Some(program) = lacks::missing_program(output) {
            return Some(match which::which(&program) {
                Ok(path) if !self.profile.has_opted_out => {
                    let real = path.canonicalize().unwrap_or(path);
                    format!(
                        "the sandbox lacks a part of {program}; put in {profile}: sandbox_read = {}",
                        json!([real.ancestors().nth(2)])
                    )
                }
                _ => format!(
                    "put {program} on the PATH that kb runs with, or give {repo} a `setup` that installs it in the clone and a `{key}` that runs it from there"
                ),
            });
        }
        if let Some(path) = self.ignored_file_in(output) {
            return Some(format!(
                "a clone lacks the ignored {path}; put in {repo}: copy = {}",
                json!([&self.profile.copy[..], std::slice::from_ref(&path)].concat())
            ));
        }
        if let Some(path) = self.empty_submodule_in(output) {
            return Some(format!(
                "your checkout has no copy of the submodule {path}; run there: git submodule update --init --recursive"
            ));
        }
        if self.profile.has_opted_out {
            return None;
        }
        let refusal = output.lines().rev().find_map(|line| line.split_once("; to allow it: "));
        if let Some((why, line)) = refusal {
            return Some(format!(
                "{}; put in {profile}: {line}",
                why.trim_start_matches("kb-sandbox: ")
            ));
        }
        let has = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
        if has(&["E401", "401 Unauthorized", "401 Error", "HTTP error 401", "status code: 401"]) {
            return Some(format!(
                "a sandbox gets your registries without their tokens; to let a worker read one, name its file in {profile}, as in sandbox_read = [\"~/.npmrc\"]"
            ));
        }
        if has(&["Read-only file system", "EROFS"]) {
            return Some(format!(
                "it writes outside the clone; have it write there, or name the folder in `sandbox_write` of {profile}"
            ));
        }
        lacks::has_ignored_proxy(output).then(|| format!("{} in {profile}", lacks::PROXY_HINT))
    }

    /// A file that the user's checkout has and git ignores, which the output calls missing.
    fn ignored_file_in(&self, output: &str) -> Option<String> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let is_complaint = |line: &&str| {
            ["No such file", "ENOENT", "not found"].iter().any(|sign| line.contains(sign))
        };
        let complaints = Vec::from_iter(output.lines().filter(is_complaint));
        let files = self
            .git
            .paths(list)
            .ok()?
            .into_iter()
            .filter(|path| self.repo.path.join(path).is_file());
        let mut names = files.filter_map(|path| path.to_str().map(String::from));
        names.find(|name| {
            !self.profile.copy.contains(name) && complaints.iter().any(|line| line.contains(name))
        })
    }

    fn empty_submodule_in(&self, output: &str) -> Option<String> {
        let listing = self.git.run(["submodule", "status"]).ok()?;
        let mut empty =
            listing.lines().filter_map(|line| Some(line.strip_prefix('-')?.split_once(' ')?.1));
        empty.find(|path| output.contains(path)).map(Into::into)
    }

    fn repo_table(&self) -> String {
        self.repo
            .name
            .as_ref()
            .map_or_else(|| self.profile_table(), |name| format!("[repo.{name}]"))
    }

    fn profile_table(&self) -> String {
        self.name.map_or("the top level".into(), |name| format!("[profile.{name}]"))
    }
}
