//! Finding a repository, and asking it about names.

use crate::Git;
use anyhow::Result;
use std::fs::File;
use std::path::{Path, PathBuf};

/// A path or a name that git cannot use. Whoever gave it must correct it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

impl Git {
    /// The repository whose top, or git directory, is `path`.
    pub fn repository(path: &Path) -> Result<Self, BadInput> {
        let mut git = Self::at(path);
        let refuse = |why: String| {
            BadInput(format!("{} is not a git repository that kb can use: {why}", path.display()))
        };
        if !path.is_dir() {
            return Err(refuse("there is no such directory".into()));
        }
        let ask = ["rev-parse", "--show-prefix", "--path-format=absolute", "--git-common-dir"];
        let answer = git.run(ask).map_err(|why| refuse(format!("{why:#}")))?;
        match answer.split_once('\n').unwrap_or(("", &answer)) {
            ("", common_dir) => {
                git.common_dir = Some(common_dir.into());
                git.unkept = Some(Default::default());
                Ok(git)
            }
            (prefix, _) => {
                Err(refuse(format!("it is only the folder {prefix} of one; name the top")))
            }
        }
    }

    /// The commit that `name` stands for, if any.
    pub fn commit(&self, name: &str) -> Option<String> {
        self.object(&format!("{name}^{{commit}}"))
    }

    pub fn object(&self, name: &str) -> Option<String> {
        self.run(["rev-parse", "--verify", "--quiet", "--end-of-options", name]).ok()
    }

    /// The commit that a task's `base` names; with none, HEAD.
    pub fn base(&self, base: Option<&str>) -> Result<String, BadInput> {
        let place = self.dir.display();
        self.commit(base.unwrap_or("HEAD")).ok_or_else(|| match base {
            Some(base) => {
                BadInput(format!("the base {base:?} is not a commit or a branch in {place}"))
            }
            None => BadInput(format!("the repository {place} is empty; make a first commit")),
        })
    }

    pub fn branch_tip(&self, branch: &str) -> Option<String> {
        self.commit(&format!("refs/heads/{branch}"))
    }

    /// The full name of the branch that HEAD is on.
    pub fn head_ref(&self) -> Option<String> {
        self.run(["symbolic-ref", "--quiet", "HEAD"]).ok()
    }

    /// The branch that is checked out, or else the commit. `None` in an empty repository.
    pub fn current(&self) -> Option<String> {
        let commit = self.commit("HEAD")?;
        let branch = self.run(["symbolic-ref", "--quiet", "--short", "HEAD"]);
        Some(branch.unwrap_or(commit))
    }

    /// The directories in which the branch is checked out.
    pub fn checkouts_of(&self, branch: &str) -> Result<Vec<PathBuf>> {
        let list = self.run(["worktree", "list", "--porcelain", "-z"])?;
        let line = format!("branch refs/heads/{branch}");
        let entries =
            list.split("\0\0").filter(|entry| entry.split('\0').any(|field| field == line));
        let places =
            entries.filter_map(|entry| entry.split('\0').next()?.strip_prefix("worktree "));
        places.map(|place| self.files_at(place.into())).collect()
    }

    /// Git lists the first checkout as the git directory, if that lies apart from it, as a
    /// submodule's does. That path stays if nothing says where the files are.
    fn files_at(&self, listed: PathBuf) -> Result<PathBuf> {
        if listed != self.common_dir()? {
            return Ok(listed);
        }
        let is_first = Path::new(&self.run(["rev-parse", "--absolute-git-dir"])?) == listed;
        let inside = if is_first { self.clone() } else { Self::at(&listed) };
        Ok(inside.run(["rev-parse", "--show-toplevel"]).map_or(listed, Into::into))
    }

    /// The directory that all worktrees of the repository share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        if let Some(known) = &self.common_dir {
            return Ok(known.clone());
        }
        Ok(self.run(["rev-parse", "--path-format=absolute", "--git-common-dir"])?.into())
    }

    pub fn objects(&self) -> Result<PathBuf> {
        Ok(self.common_dir()?.join("objects").canonicalize()?)
    }

    /// Where one of git's own files is, such as `index` or `hooks`.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.run(["rev-parse", "--path-format=absolute", "--git-path", name])?.into())
    }

    /// Its folders of objects, of large files and of hooks, those that it borrows objects from, and what
    /// else git needs in order to write its files: git-crypt's keys and the user's own attributes.
    pub fn stores(&self) -> Result<Vec<PathBuf>> {
        let mut stores = vec![self.objects()?];
        let mut at = 0;
        while let Some(store) = stores.get(at).cloned() {
            let listing =
                std::fs::read_to_string(store.join("info/alternates")).unwrap_or_default();
            for other in listing.lines().filter_map(|line| store.join(line).canonicalize().ok()) {
                if !stores.contains(&other) {
                    stores.push(other);
                }
            }
            at += 1;
        }
        stores.push(stores[0].with_file_name("lfs/objects"));
        stores.extend(stores[0].with_file_name("hooks").canonicalize());
        stores.push(self.crypt_keys()?);
        stores.extend(self.users_attributes());
        Ok(stores)
    }

    /// The folder that git-crypt has once it is unlocked.
    pub fn crypt_keys(&self) -> Result<PathBuf> {
        Ok(self.common_dir()?.join("git-crypt"))
    }

    /// The file of attributes that holds in all of the user's repositories, if they have one.
    pub fn users_attributes(&self) -> Option<PathBuf> {
        let named = self.run(["config", "--path", "core.attributesFile"]).ok();
        let settings = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let settings =
            settings.map(PathBuf::from).or(std::env::home_dir().map(|home| home.join(".config")));
        let usual = settings.map(|folder| folder.join("git/attributes"));
        named.map(|path| self.dir.join(path)).or(usual).filter(|file| file.is_file())
    }

    /// Makes this checkout's index and files those of `commit`, with a process for each core.
    pub fn write_files(&self, commit: &str) -> Result<()> {
        self.with(["checkout.workers=0"]).run(["read-tree", "--reset", "-u", commit]).map(drop)
    }

    /// Locks the git directory itself, which adds no file to it.
    pub fn lock(&self) -> Result<File> {
        Self::lock_at(&self.common_dir()?)
    }

    pub fn lock_at(common_dir: &Path) -> Result<File> {
        let dir = File::open(common_dir)?;
        dir.lock()?;
        Ok(dir)
    }
}

/// The repository that `dir` is in, by a path that outlasts any worktree, and its commit there.
pub fn place_of(dir: &Path) -> Result<(PathBuf, String), BadInput> {
    let git = Git::at(dir);
    let common = git.common_dir().map_err(|why| BadInput(format!("{why:#}")))?;
    let top = match common.parent() {
        Some(top) if common.ends_with(".git") => top,
        _ => &common,
    };
    Ok((top.into(), git.base(None)?))
}

/// A repository has a path for each of its worktrees.
pub fn is_same_repository(one: &Path, other: &Path) -> bool {
    let git_dir = |path| Git::repository(path).ok()?.common_dir;
    one == other || git_dir(one).is_some_and(|found| Some(found) == git_dir(other))
}

/// The directories that a commit in `workspace` writes to, if it is the top of a checkout.
pub fn directories(workspace: &Path) -> Vec<String> {
    let ask = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir"];
    let listing = Git::workspace(workspace).run(ask).unwrap_or_default();
    listing.lines().map(Into::into).collect()
}

pub fn check_branch_name(branch: &str) -> Result<(), BadInput> {
    let ask = ["check-ref-format", &format!("refs/heads/{branch}")];
    let is_valid =
        Git::at(Path::new("/")).succeeds(ask).map_err(|why| BadInput(format!("{why:#}")))?;
    if is_valid && !branch.starts_with('-') && !["HEAD", "@"].contains(&branch) {
        return Ok(());
    }
    Err(BadInput(format!(
        "`branch`: {branch:?} is not a valid branch name; `git help check-ref-format` has the rules"
    )))
}
