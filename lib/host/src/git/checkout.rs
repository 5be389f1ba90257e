//! Making a task's worktree, or finding it again.
//!
//! This may be killed at any point and run again. It overwrites files only in a
//! worktree that no worker has been in, and moves aside what it cannot use.

use super::found::{Found, Treatment};
use super::{Git, Record, RemoteAttempt, Worktree, check_branch_name, record};
use crate::files::private_dir;
use crate::{if_exists, setup_mark};
use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::path::Path;

/// The parents' work cannot be merged without a person.
#[derive(Debug)]
pub struct Conflict(String);

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Conflict {}

impl Worktree {
    /// No other process of this task may be running.
    pub fn check_out(&self) -> Result<()> {
        let repo = Git::repository(&self.repo)?;
        check_branch_name(&self.branch)?;
        private_dir(self.path.parent().unwrap_or(&self.path))?;
        let record_file = record(&self.path);
        let tree = Git::worktree(&self.path);
        let recorded = record_file.read()?;
        let found = match &recorded {
            None => Found::NoRecord,
            Some(record) if record.repo != self.repo || record.branch != self.branch => {
                Found::AnotherBranch
            }
            Some(record) if !record.is_ready => Found::HalfMade,
            Some(_) if tree.commit("HEAD").is_none() => Found::Broken,
            Some(_) => Found::Ready,
        };
        let own = match found {
            Found::NoRecord | Found::AnotherBranch => None,
            _ => recorded,
        };
        let caught_up_to =
            if found == Found::HalfMade { None } else { own.as_ref().and_then(|own| own.carried) };
        let newer = self.carried.as_ref().filter(|remote| Some(remote.run) > caught_up_to);

        self.bundles.iter().try_for_each(|bundle| repo.unbundle(bundle))?;
        self.clear_away(found.treatment(newer.is_some()))?;
        let mut known = match (newer, own) {
            (Some(remote), _) => self.restore_remote(&repo, remote)?,
            (None, Some(own)) if found == Found::Ready => own,
            (None, own) => self.make(&repo, own.filter(|own| !own.resumed_at.is_empty()))?,
        };
        self.remove_stale_locks(&tree)?;
        known.resumed_at = tree.commit("HEAD").context("the worktree has no commit")?;
        known.is_ready = true;
        record_file.write_synced(&known)
    }

    fn clear_away(&self, treatment: Treatment) -> Result<()> {
        if treatment == Treatment::Keep {
            return Ok(());
        }
        setup_mark::remove(&self.path)?;
        if treatment == Treatment::Delete {
            if_exists(fs::remove_dir_all(&self.path))?;
        } else if self.path.symlink_metadata().is_ok() {
            let aside = self.path.with_extension(format!("kept-{}", crate::linux::now().wall.0));
            fs::rename(&self.path, &aside)?;
            eprintln!(
                "kb: {} was not this task's worktree any more; its files are in {}",
                self.path.display(),
                aside.display()
            );
        }
        Ok(())
    }

    /// Makes the worktree as another host left it, uncommitted work included.
    fn restore_remote(&self, repo: &Git, carried: &RemoteAttempt) -> Result<Record> {
        let find = |name: &String| {
            repo.commit(name).with_context(|| {
                format!(
                    "the commits of run {} did not come from its host; fetch its branch {} into {}",
                    carried.run,
                    self.branch,
                    self.repo.display()
                )
            })
        };
        let head = find(&carried.head)?;
        let draft = carried.draft.as_ref().map(find).transpose()?;
        if let Some(tip) = repo.branch_tip(&self.branch).filter(|tip| *tip != head) {
            repo.keep(&tip)?;
            let _lock = repo.lock()?;
            repo.forget_worktree(&self.path)?;
            repo.run(["branch", "--force", "--no-track", "--", &self.branch, &head])?;
        }
        let base = find(&carried.base)?;
        let carried = Some(carried.run);
        let record = Record {
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            base,
            resumed_at: head,
            is_ready: false,
            carried,
        };
        let record = self.make(repo, Some(record))?;
        if let Some(draft) = draft {
            Git::worktree(&self.path).run(["restore", &format!("--source={draft}"), "--", ":/"])?;
        }
        Ok(record)
    }

    /// `earlier` is the record of a worktree that was ready once and is gone.
    fn make(&self, repo: &Git, earlier: Option<Record>) -> Result<Record> {
        let start = match repo.branch_tip(&self.branch) {
            Some(tip) => tip,
            None => earlier
                .as_ref()
                .and_then(|earlier| repo.commit(&earlier.resumed_at))
                .map_or_else(|| self.start(repo), Ok)?,
        };
        let fresh = || Record {
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            base: start.clone(),
            resumed_at: String::new(),
            is_ready: false,
            carried: None,
        };
        let known = Record { is_ready: false, ..earlier.unwrap_or_else(fresh) };
        record(&self.path).write_synced(&known)?;
        self.register(repo, &start)?;
        // The slow part runs outside the lock, beside other tasks' checkouts.
        Git::worktree(&self.path).run([
            "checkout",
            "--force",
            "--quiet",
            "--no-recurse-submodules",
        ])?;
        Ok(known)
    }

    /// `git worktree add` reads the other worktrees' records while they may be
    /// half written, so only one runs in a repository at a time.
    fn register(&self, repo: &Git, start: &str) -> Result<()> {
        let _lock = repo.lock()?;
        repo.forget_worktree(&self.path)?;
        let full_name = format!("refs/heads/{}", self.branch);
        let list = repo.run(["worktree", "list", "--porcelain", "-z"])?;
        let holds_branch = |entry: &&str| {
            entry.split('\0').any(|line| line.strip_prefix("branch ") == Some(&full_name))
        };
        if let Some(entry) = list.split("\0\0").find(holds_branch) {
            let place = entry
                .split('\0')
                .find_map(|line| line.strip_prefix("worktree "))
                .unwrap_or_default();
            bail!(
                "the branch {} is already checked out in {place}; give the task another with `kb edit --branch`",
                self.branch
            );
        }
        if repo.branch_tip(&self.branch).is_none() {
            if_exists(fs::remove_file(repo.common_dir()?.join(format!("{full_name}.lock")))).ok();
            repo.run(["update-ref", "-m", "kb: start of the task", &full_name, start, ""])
                .with_context(|| format!("cannot make the branch {}", self.branch))?;
        }
        let mut add = repo.command(["worktree", "add", "--quiet", "--no-checkout", "--"]);
        super::stdout(add.arg(&self.path).arg(&self.branch).output()?).map(drop)
    }

    /// The base, if the task names one, merged with its parents' work; else HEAD.
    fn start(&self, repo: &Git) -> Result<String> {
        let mut start = self.base.as_deref().map(|base| repo.base(Some(base))).transpose()?;
        let common_dir = repo.common_dir()?;
        for parent in &self.parents {
            let its_dir =
                Git::repository(&parent.repo).ok().and_then(|repo| repo.common_dir().ok());
            if its_dir.as_ref() != Some(&common_dir) {
                continue;
            }
            let work = if parent.is_elsewhere { None } else { repo.branch_tip(&parent.branch) };
            let work = work.or_else(|| repo.commit(&parent.head));
            let work = work.with_context(|| {
                format!(
                    "the branch {} of parent task {} is gone; \
                     restore it, or `kb unlink` that parent",
                    parent.branch, parent.task
                )
            })?;
            start = Some(match start {
                Some(ours) => self.merge(repo, &ours, &work, &parent.branch)?,
                None => work,
            });
        }
        Ok(start.map_or_else(|| repo.base(None), Ok)?)
    }

    /// Merges with no working files, so a conflict leaves nothing to clean up.
    fn merge(&self, repo: &Git, ours: &str, theirs: &str, name: &str) -> Result<String> {
        if repo.contains(ours, theirs)? {
            return Ok(ours.into());
        }
        if repo.contains(theirs, ours)? {
            return Ok(theirs.into());
        }
        let output = repo.output([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            ours,
            theirs,
        ])?;
        let listing = String::from_utf8_lossy(&output.stdout).into_owned();
        let mut fields = listing.split_terminator('\0');
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => repo.commit_tree(
                tree,
                &[ours, theirs],
                &format!("Merge {name} into {}", self.branch),
            ),
            (Some(1), Some(_)) => {
                let files: Vec<_> = fields.map(|file| file.escape_debug().to_string()).collect();
                let listed = files.join(", ");
                bail!(Conflict(format!(
                    "merging {name} gives a conflict in {} file(s): {}; merge the parents' branches yourself, \
                     then `kb edit {task} --base THAT_MERGE` and `kb unblock {task}`",
                    files.len(),
                    kb_board::text::head(&listed, 600),
                    task = self.task,
                )))
            }
            _ => super::stdout(output).with_context(|| format!("cannot merge {name}")),
        }
    }

    /// The last attempt's processes are all gone, so these locks have no owner.
    fn remove_stale_locks(&self, tree: &Git) -> Result<()> {
        let own = tree.own_dir()?;
        let common = tree.common_dir()?;
        let locks = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|lock| own.join(lock));
        for lock in
            locks.into_iter().chain([common.join(format!("refs/heads/{}.lock", self.branch))])
        {
            _ = fs::remove_file(lock);
        }
        Ok(())
    }
}

impl Git {
    /// The git directory of this one worktree. A worker may have put a
    /// repository of its own in its place, which is then not ours to touch.
    pub(super) fn own_dir(&self) -> Result<std::path::PathBuf> {
        ensure!(
            self.dir.join(".git").is_file(),
            "{} is no longer a linked worktree",
            self.dir.display()
        );
        Ok(self.run(["rev-parse", "--absolute-git-dir"])?.into())
    }

    /// Locks the git directory itself, which adds no file to it.
    pub fn lock(&self) -> Result<File> {
        let dir = File::open(self.common_dir()?)?;
        dir.lock()?;
        Ok(dir)
    }

    /// Drops git's record of a worktree whose directory is gone. `git worktree
    /// prune` would drop the user's too.
    pub fn forget_worktree(&self, path: &Path) -> Result<()> {
        ensure!(path.symlink_metadata().is_err(), "{} is still there", path.display());
        // This fails if there is no such record, which is as good.
        self.command(["worktree", "remove", "--force", "--force", "--"]).arg(path).output()?;
        Ok(())
    }
}
