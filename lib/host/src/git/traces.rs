//! What landed tasks have left in a repository: their branches, and kb's refs.
//!
//! Each question is put to git once for many tasks, since a process for each would take most of the time.

use super::branch::{MOVE_MARK, maker_mark};
use super::deleting::delete_refs;
use super::keep::Keep;
use super::{Git, after_rebase, rebases, target};
use anyhow::Result;
use kb_board::{Landed, TaskId};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A bundle has only what the target lacked, so it is useless if the target is rewritten and pruned.
/// A ref here holds what the bundles were built on. One is enough until the target is rewritten.
const ANCHORS: &str = "refs/kb/collected/";

/// A ref's full name, and its commit.
type Ref = (String, String);

pub struct Traces {
    repo: Git,
    /// By the task whose id they bear. Another board's task may have the same id.
    refs: BTreeMap<TaskId, Vec<(Keep, Ref)>>,
    /// The tip of each branch, and the names of those that are checked out or being rebased.
    branches: BTreeMap<String, String>,
    checked_out: BTreeSet<String>,
    /// The commits under [`ANCHORS`].
    anchors: Vec<String>,
}

pub struct LandedTask {
    pub id: TaskId,
    pub landed: Landed,
    pub branch: String,
    /// An open task uses its branch, or starts from one of its commits.
    pub is_needed: bool,
    /// Those that the board names for it. A ref is its own if one of these contains the ref's commit.
    pub commits: BTreeSet<String>,
}

/// What can go of one task.
#[derive(Default)]
pub struct Spent {
    /// Its name and its tip.
    pub branch: Option<(String, String)>,
    pub refs: Vec<Ref>,
    /// The names of those refs whose commits would be lost with them.
    pub unique: Vec<String>,
    /// Why its branch stays, if it does.
    pub kept_because: Option<&'static str>,
}

impl Traces {
    pub fn in_repository(path: &Path) -> Result<Self> {
        let repo = Git::repository(path)?;
        let format = "--format=%(refname) %(objectname)%(if)%(worktreepath)%(then) here%(end)";
        let listing = repo.run(["for-each-ref", format, "refs/kb", "refs/heads"])?;
        let (mut refs, mut branches) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        let (mut checked_out, mut anchors) = (BTreeSet::new(), Vec::new());
        for line in listing.lines() {
            let [name, commit, rest @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            if let Some(branch) = name.strip_prefix("refs/heads/") {
                branches.insert(branch.to_owned(), commit.to_string());
                checked_out.extend((!rest.is_empty()).then(|| branch.to_owned()));
            } else if name.starts_with(ANCHORS) {
                anchors.push(commit.to_string());
            } else if let Some((why, task)) =
                Keep::of(name).filter(|(why, _)| *why != Keep::Borrowed)
            {
                refs.entry(task).or_default().push((why, (name.to_string(), commit.to_string())));
            }
        }
        checked_out.extend(rebases::under_way(&repo.common_dir()?)?.into_keys());
        Ok(Self { repo, refs, branches, checked_out, anchors })
    }

    pub fn holds(&self, task: TaskId, commit: &str) -> bool {
        self.refs_of(task).any(|(_, (_, held))| held == commit)
    }

    pub fn has_any_of(&self, task: TaskId, branch: &str) -> bool {
        self.refs.contains_key(&task) || self.branches.contains_key(branch)
    }

    /// One answer for each task. If the target has been rebased, a task's `landed` is set to where it is now.
    pub fn spent(&self, tasks: &mut [LandedTask]) -> Result<Vec<Spent>> {
        let on_target = self.on_target(tasks)?;
        let first_entries = self.first_reflog_entries(tasks)?;
        let spent = |task: &mut LandedTask| {
            let kept = |why| Ok(Spent { kept_because: Some(why), ..Spent::default() });
            if task.is_needed {
                return kept("an open task uses it");
            }
            if !on_target.contains(&task.landed.commit) {
                match after_rebase(&self.repo, &task.landed)? {
                    Some(landed) => task.landed = landed,
                    None => return kept("the target no longer has the task's commit"),
                }
            }
            let tip = self.branches.get(&task.branch);
            let kept_because =
                tip.and_then(|tip| self.why_keep(task, tip, first_entries.get(&task.branch)));
            let own = self.own_refs(task)?;
            let unique = own.iter().filter(|(why, (_, commit))| {
                matches!(why, Keep::Work | Keep::Salvage) && !on_target.contains(commit)
            });
            Ok(Spent {
                branch: tip
                    .filter(|_| kept_because.is_none())
                    .map(|tip| (task.branch.clone(), tip.clone())),
                unique: unique.map(|(_, (name, _))| name.clone()).collect(),
                refs: own.into_iter().map(|(_, found)| found).collect(),
                kept_because,
            })
        };
        tasks.iter_mut().map(spent).collect()
    }

    /// For the task's branch. Once the start of its reflog has expired, only its name says that kb made it.
    fn why_keep(
        &self,
        task: &LandedTask,
        tip: &str,
        first_entry: Option<&String>,
    ) -> Option<&'static str> {
        let is_ours = match first_entry.filter(|entry| *entry != MOVE_MARK) {
            Some(entry) => *entry == maker_mark(task.id),
            None => task.branch.starts_with(&format!("kb/{}-", task.id)),
        };
        if !is_ours {
            Some("kb did not make it for this task")
        } else if self.checked_out.contains(&task.branch) {
            Some("it is checked out")
        } else if !self.repo.contains(&task.landed.work, tip).unwrap_or(false) {
            Some("it has commits that did not land")
        } else {
            None
        }
    }

    fn refs_of(&self, task: TaskId) -> impl Iterator<Item = &(Keep, Ref)> {
        self.refs.get(&task).into_iter().flatten()
    }

    /// That leaves out what a worker had in its stash or on other branches, which no record names.
    fn own_refs(&self, task: &LandedTask) -> Result<Vec<(Keep, Ref)>> {
        let has_pushed = task.landed.url.is_some();
        let (mut own, others): (Vec<_>, Vec<_>) =
            (self.refs_of(task.id).cloned()).partition(|(why, (_, commit))| {
                (*why == Keep::Pushed && has_pushed) || task.commits.contains(commit)
            });
        if own.is_empty() || others.is_empty() {
            return Ok(own);
        }
        let mut ask = vec!["for-each-ref".to_owned(), "--format=%(refname)".into()];
        ask.extend(own.iter().map(|(_, (_, commit))| format!("--merged={commit}")));
        ask.extend(others.iter().map(|(_, (name, _))| name.clone()));
        let contained = self.repo.run(ask)?;
        own.extend(others.into_iter().filter(|(_, (name, _))| contained.contains(name)));
        Ok(own)
    }

    /// Those of the tasks' commits that their targets have.
    fn on_target(&self, tasks: &[LandedTask]) -> Result<BTreeSet<String>> {
        let mut by_target = BTreeMap::<_, BTreeSet<&String>>::new();
        for task in tasks {
            let commits = by_target.entry(target::local_ref(&task.landed.target)).or_default();
            commits.extend(self.refs_of(task.id).map(|(_, (_, commit))| commit));
            commits.insert(&task.landed.commit);
        }
        let mut found = BTreeSet::new();
        for (target, commits) in by_target {
            let Some(tip) = self.repo.commit(&target) else { continue };
            let wanted: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
            let answers = self.repo.feed(["cat-file", "--batch-check=%(objectname)"], wanted)?;
            let present = Vec::from_iter(answers.lines().filter(|line| !line.ends_with("missing")));
            let walk = format!("^{tip}\n{}", present.join("\n"));
            let beyond = self.repo.feed(["rev-list", "--stdin"], walk)?;
            let beyond = BTreeSet::from_iter(beyond.lines());
            found.extend(present.into_iter().filter(|id| !beyond.contains(id)).map(String::from));
        }
        Ok(found)
    }

    /// By the branch's name.
    fn first_reflog_entries(&self, tasks: &[LandedTask]) -> Result<BTreeMap<String, String>> {
        let names = tasks.iter().map(|task| &task.branch);
        let names = names.filter(|name| self.branches.contains_key(*name));
        let names = BTreeSet::from_iter(names.map(|name| format!("refs/heads/{name}")));
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let ask = ["log", "--walk-reflogs", "--no-show-signature", "--format=%gD %gs"];
        let log =
            self.repo.run(ask.into_iter().chain(names.iter().map(|name| &**name)).chain(["--"]))?;
        let read = |line: &str| {
            let (entry, message) = line.strip_prefix("refs/heads/")?.split_once(' ')?;
            Some((entry.split_once("@{")?.0.to_owned(), message.to_owned()))
        };
        // The oldest comes last, and so stays.
        Ok(log.lines().filter_map(read).collect())
    }

    /// Puts back the refs of an earlier bundle, and adds them to `spent`.
    pub fn restore(&self, bundle: &[u8], spent: &mut Spent) -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bundle)?;
        self.repo.unbundle(file.path())?;
        for found in self.repo.read_bundle(file.path())? {
            if !spent.refs.contains(&found) {
                spent.unique.push(found.0.clone());
                spent.refs.push(found);
            }
        }
        Ok(())
    }

    /// A bundle of what would be lost with these refs.
    pub fn bundle(&self, task: &LandedTask, spent: &Spent) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("bundle");
        self.repo.write_bundle(&spent.unique, &["--not", &task.landed.commit], &file)?;
        Ok(std::fs::read(file)?)
    }

    /// Holds what the bundles of these tasks are built on.
    pub fn anchor<'a>(&self, tasks: impl Iterator<Item = &'a LandedTask>) -> Result<()> {
        let new = Vec::from_iter(tasks.map(|task| task.landed.commit.as_str()));
        if new.is_empty() {
            return Ok(());
        }
        let old = self.anchors.iter().map(String::as_str);
        let newest =
            self.repo.run(["merge-base", "--independent"].into_iter().chain(old).chain(new))?;
        let name = |commit: &str| format!("{ANCHORS}{commit}");
        for commit in newest.lines() {
            self.repo.keep(&name(commit), commit)?;
        }
        let outdated = self.anchors.iter().filter(|old| !newest.contains(*old));
        delete_refs(&self.repo, &outdated.map(|old| (name(old), None)).collect())
    }

    /// The refs that hold what these clones borrow.
    pub fn borrowed_by(&self, clones: impl Iterator<Item = PathBuf>) -> Result<Vec<String>> {
        super::clone::holders(&self.repo, clones)
    }

    /// Removes all of these or none. It fails if one has moved. `borrowed` are refs that only a clone needed.
    pub fn remove<'a>(
        &self,
        spent: impl Iterator<Item = &'a Spent>,
        borrowed: impl Iterator<Item = &'a String>,
    ) -> Result<()> {
        let mut all = BTreeMap::from_iter(borrowed.map(|name| (name.clone(), None)));
        for Spent { branch, refs, .. } in spent {
            let branch = branch.clone().map(|(name, tip)| (format!("refs/heads/{name}"), tip));
            all.extend(
                refs.iter().cloned().chain(branch).map(|(name, commit)| (name, Some(commit))),
            );
        }
        delete_refs(&self.repo, &all)
    }
}
