//! What is in a git workspace now, whatever a worker has done to git there.

use super::keep::Keep;
use super::record::usable_record;
use super::{Git, Record, clone};
use anyhow::{Result, ensure};
use kb_board::{TaskId, text};
use kb_git::command::stdout;
use kb_git::files::{self, Files, Reading, SubmoduleCommit};
use kb_git::submodules::Submodule;
use kb_git::{Edit, Edits};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A workspace's files as a tree object that no ref holds yet.
pub struct Draft {
    pub record: Record,
    pub(super) path: PathBuf,
    pub(super) repo: Git,
    /// The workspace's own git, unless a worker has broken that.
    pub(super) own: Option<Git>,
    /// In place of that, since the repository's own git must not run among its files.
    spare: Option<(Git, TempDir)>,
    pub head: String,
    pub(super) files: Files,
    /// Those files, less what `setup` has written.
    tree: String,
}

impl Draft {
    /// `None` if there is no workspace that a worker can have been in.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        usable_record(path)?.map(|record| Self::read(path, record)).transpose()
    }

    pub(super) fn read(path: &Path, record: Record) -> Result<Self> {
        record.prepare(path);
        let repo = Git::repository(&record.repo)?;
        let own = clone::open(path, &record);
        Self::read_with(path, record, repo, own)
    }

    /// With no `own`, the files are laid over the last commit that the repository knows of.
    pub(super) fn read_with(
        path: &Path,
        record: Record,
        repo: Git,
        own: Option<Git>,
    ) -> Result<Self> {
        ensure!(path.exists(), "the workspace {} is gone", path.display());
        repo.note_held(&record.base);
        let head = own
            .as_ref()
            .and_then(|own| own.commit("HEAD").or_else(|| own.branch_tip(&record.branch)));
        let head = head.unwrap_or(record.resumed_at.clone());
        let has_leaked = has_copies(own.as_ref().unwrap_or(&repo), &record, &head)?;
        let head = if has_leaked { record.base.clone() } else { head };
        let spare = own.is_none().then(|| spare_git(&repo, path, &record)).transpose()?;
        let git = own.as_ref().or(spare.as_ref().map(|(git, _)| git)).unwrap_or(&repo);
        let files = files::read(Reading {
            git,
            rules: Some(&clone::rules(&repo, &record)?),
            has_index: own.is_some(),
            head: &head,
            base: Some(&record.base),
            repo: Some(&repo),
            never: &record.copied,
            budget: record.max_snapshot,
        })?;
        let tree = without_setups_files(git, &record, &head, &files.tree)?;
        Ok(Self { record, path: path.into(), repo, own, spare, head, files, tree })
    }

    /// The repository that has its objects.
    pub fn git(&self) -> &Git {
        self.own.as_ref().or(self.spare.as_ref().map(|(git, _)| git)).unwrap_or(&self.repo)
    }

    pub fn tree(&self) -> &str {
        &self.tree
    }

    /// Whether the task's branch lacks anything: uncommitted work, or commits
    /// made on another branch or on none.
    pub fn is_beyond_branch(&self) -> Result<bool> {
        let git = self.git();
        let is_on_branch =
            git.contains(&format!("refs/heads/{}", self.record.branch), &self.head)?;
        Ok(!is_on_branch || git.tree_of(&self.head)? != self.tree)
    }

    /// What could not be read into the tree, and why.
    pub fn left_out(&self) -> Option<String> {
        const NAMED: usize = 5;
        let left_out = &self.files.left_out;
        let named = left_out.iter().take(NAMED);
        let mut parts: Vec<_> =
            named.map(|(path, why)| format!("{path:?} ({})", text::head(why, 300))).collect();
        if left_out.len() > NAMED {
            parts.push(format!("{} more", left_out.len() - NAMED));
        }
        (!parts.is_empty())
            .then(|| format!("left out, and kept in {}: {}", self.path.display(), parts.join(", ")))
    }

    /// A repository in the workspace whose history a save would not keep.
    pub fn other_repository(&self) -> Result<Option<PathBuf>> {
        let top = self.record.git(&self.path);
        if self.own.is_none() && self.path.join(".git").is_dir() {
            return Ok(Some(".git".into()));
        }
        let mut ours = vec![PathBuf::new()];
        ours.extend(Submodule::all(&top).into_iter().map(|submodule| submodule.path));
        let dirs =
            self.git().paths(["ls-tree", "-r", "-d", "--name-only", "-z", &self.files.tree])?;
        let has_git =
            |dir: &PathBuf| fs::symlink_metadata(self.path.join(dir).join(".git")).is_ok();
        Ok(dirs.into_iter().find(|dir| !ours.contains(dir) && has_git(dir)))
    }

    /// One commit with HEAD's history and all the files: HEAD itself, if that is all there is.
    /// `known` is used again if it is the same but for its time.
    pub(super) fn commit(&self, message: &str, known: Option<&str>) -> Result<String> {
        let git = self.git();
        let mut parents = vec![self.head.clone()];
        let merging = self.own.as_ref().and_then(|own| own.commit("MERGE_HEAD"));
        // The base is among them so that a worker's reset shows as a change to whoever merges the branch.
        let others = [merging, self.record.persons_commit.clone(), Some(self.record.base.clone())];
        for other in others.into_iter().flatten() {
            if !parents.iter().any(|parent| git.contains(parent, &other).unwrap_or(false)) {
                parents.push(other);
            }
        }
        if parents.len() == 1 && git.tree_of(&self.head)? == self.tree {
            return Ok(self.head.clone());
        }
        let shape = format!("{} {}", self.tree, parents.join(" "));
        let shape_of = |commit: &str| {
            git.run(["rev-list", "-1", "--no-commit-header", "--format=%T %P", commit, "--"])
        };
        match known.filter(|known| shape_of(known).is_ok_and(|known| known == shape)) {
            Some(known) => Ok(known.into()),
            None => git.commit_tree(
                &self.tree,
                &parents.iter().map(String::as_str).collect::<Vec<_>>(),
                message,
            ),
        }
    }

    /// Puts a commit of this workspace in the repository, with all that it needs. Returns its ref.
    pub(super) fn keep(&self, why: Keep, task: TaskId, commit: &str) -> Result<String> {
        for SubmoduleCommit { from, to, commit, base } in &self.files.submodule_commits {
            let is_shared = |base: &&str| [from, to].iter().all(|git| git.commit(base).is_some());
            to.take_from(from, commit, base.as_deref().filter(is_shared))?;
            Keep::Work.hold(to, task, commit)?;
        }
        let holder = match (&self.own, &self.spare) {
            (Some(own), _) => own.clone(),
            (_, Some((_, folder))) => self.record.git(&folder.path().join(SPARE)),
            _ => return why.hold(&self.repo, task, commit),
        };
        clone::return_large_files(&self.repo, &holder.dir)?;
        self.repo.take_from(&holder, commit, Some(&self.record.base))?;
        why.hold(&self.repo, task, commit)
    }

    /// Keeps what a clone has on its other branches and in its stash.
    pub(super) fn keep_side_work(&self, task: TaskId) -> Result<()> {
        let Some(own) = &self.own else { return Ok(()) };
        for commit in clone::own_commits(own)? {
            if self.repo.commit(&commit).is_none() {
                self.repo.take_from(own, &commit, Some(&self.record.base))?;
                Keep::Salvage.hold(&self.repo, task, &commit)?;
            }
        }
        Ok(())
    }

    /// Saves all that the repository lacks. Returns the commit of the files, if the task's branch lacks that.
    pub fn salvage(&self, task: TaskId, known: Option<&str>) -> Result<Option<String>> {
        let commit = self.commit(&format!("Unreviewed draft of task {task}"), known)?;
        let is_on_branch = self
            .repo
            .branch_tip(&self.record.branch)
            .is_some_and(|tip| self.repo.contains(&tip, &commit).unwrap_or(false));
        if !is_on_branch {
            self.keep(Keep::Salvage, task, &commit)?;
        }
        self.keep_side_work(task)?;
        Ok((!is_on_branch).then_some(commit))
    }
}

/// As deep in its folder as a workspace is in a board.
const SPARE: &str = "spare/clone";

fn spare_git(repo: &Git, workspace: &Path, record: &Record) -> Result<(Git, TempDir)> {
    let folder = tempfile::tempdir()?;
    let own = record.git(workspace);
    let spare = clone::init(repo, &folder.path().join(SPARE), record)?;
    clone::share(repo, &spare, record)?;
    Ok((spare.lent_to(&own), folder))
}

/// Whether a worker has committed something from `copy`. Its history is then left behind, and only its files are taken.
fn has_copies(git: &Git, record: &Record, head: &str) -> Result<bool> {
    if record.copied.is_empty() {
        return Ok(false);
    }
    let range = format!("{}..{head}", record.base);
    let mut ask =
        git.command(["--literal-pathspecs", "rev-list", "-1", "--full-history", &range, "--"]);
    Ok(!stdout(ask.args(&record.copied).output()?)?.is_empty())
}

/// `tree`, with each file that is still as `setup` left it put back.
fn without_setups_files(git: &Git, known: &Record, head: &str, tree: &str) -> Result<String> {
    if known.by_setup.is_empty() {
        return Ok(tree.into());
    }
    let (uncommitted, whole) = (git.differences(head, tree)?, git.differences(&known.base, tree)?);
    let mut edits = Edits::new();
    for (path, written) in &known.by_setup {
        let path = PathBuf::from(path);
        // What `setup` has made of the worker's own change may be needed, so the worker can commit that.
        let difference =
            uncommitted.get(&path).or(whole.get(&path).filter(|_| written.is_from_base));
        if let Some(difference) = difference.filter(|difference| difference.new == written.entry) {
            edits.insert(path, Edit::Entry(difference.old.clone()));
        }
    }
    if edits.is_empty() { Ok(tree.into()) } else { git.edited(tree, &edits) }
}
