//! Setting a task's work beside the repository, at the moment that a person finishes the task.

use crate::Client;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::lease;
use kb_board::rules::review::{self, Acceptance, Part};
use kb_board::{Board, Status, Task, TaskId, TaskRef, Unpublished, Work, invalid};
use kb_host::git::{self, Branch, Checkout, Git};

/// What goes with an acceptance.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    /// The commit that the work must still be.
    pub commit: Option<String>,
    /// What was found.
    pub summary: Option<String>,
    /// The files and folders whose changes are dropped.
    pub without: Vec<String>,
    /// The message of the commit that lands it.
    pub message: Option<String>,
}

impl Client {
    /// The terms, with all that they need from the repository.
    pub(crate) fn acceptance(
        &self,
        board: &mut Board,
        name: &TaskRef,
        terms: &Terms,
    ) -> Result<Acceptance> {
        let Terms { commit, summary, without, message } = terms.clone();
        let task = board.read(|tx| {
            if !without.is_empty() {
                authorize(tx, &self.actor, Action::ChooseWhatLands, Some(name))?;
            }
            authorize(tx, &self.actor, Action::Review, Some(name))?;
            tx.named(name)
        })?;
        let work = match &task.work {
            Some(work) if task.awaits_review() && commit.is_some() => {
                self.beside_any_branch(board, &task, work.clone())?
            }
            Some(work) if task.awaits_review() => self.beside_branch(board, &task, work.clone())?,
            _ => None,
        };
        let waiting =
            task.work.as_ref().filter(|work| task.status == Status::Landing && work.repo.is_dir());
        let part = match work.as_ref().or(waiting) {
            _ if without.is_empty() => None,
            Some(whole) => {
                let repo = Git::repository(&whole.repo)?;
                check_branch_is_own(&repo, &task, whole)?;
                Some(Part { work: git::without(&repo, task.id, whole, &without)?, without })
            }
            None => {
                let id = task.id;
                return Err(invalid!(
                    "task {id} has no change on this host that is in review or waits to land"
                )
                .into());
            }
        };
        Ok(Acceptance { commit, work, summary, message, part })
    }

    /// Refuses now what an acceptance without these paths would refuse.
    pub fn check_paths_to_leave_out(
        &self,
        board: &mut Board,
        id: TaskId,
        paths: &[String],
    ) -> Result<()> {
        let task = board.read(|tx| tx.task(id))?;
        let Some(work) = &task.work else { return Ok(()) };
        let repo = Git::repository(&work.repo)?;
        check_branch_is_own(&repo, &task, work)?;
        let added = git::with_added_commits(&repo, &task, work)?;
        git::leaving_out(&repo, id, added.as_ref().unwrap_or(work), paths).map(drop)
    }

    /// Before `kb complete` by a person or a manual claim: what they have done in
    /// the task's workspace, and on its branch, becomes its work.
    pub(crate) fn take_work_by_hand(&self, name: Option<&TaskRef>) -> Result<()> {
        let mut board = self.home.open()?;
        let task = board.read(|tx| {
            match (authorize(tx, &self.actor, Action::GiveVerdict, name)?, name) {
                (Some(run), _) if run.is_manual() && lease::held(tx, &run.lease()).is_ok() => {
                    tx.task(run.task).map(Some)
                }
                (None, Some(name)) => tx.named(name).map(Some),
                _ => Ok(None),
            }
        })?;
        let Some(task) = task.filter(|task| !task.status.is_final()) else { return Ok(()) };
        let Some(old) = task.work.clone() else { return Ok(()) };
        let is_in_review = task.status == Status::Review;
        let edited = if is_in_review {
            None
        } else {
            Checkout::work_by_hand(&task, &self.home.worktree(task.id))?
        };
        let work = edited.unwrap_or(old.clone());
        let work = self.beside_branch(&mut board, &task, work.clone())?.unwrap_or(work);
        if is_in_review && work.commit != old.commit {
            let id = task.id;
            return Err(invalid!(
                "the branch of task {id} has new commits; `kb accept {id}` takes them in"
            )
            .into());
        }
        Ok(board.write(|tx| review::replace_work(tx, task.id, work, &self.actor))?)
    }

    /// `work` with what a person has added to its branch. A branch that lacks it is set to it.
    pub(crate) fn beside_branch(
        &self,
        board: &mut Board,
        task: &Task,
        work: Work,
    ) -> Result<Option<Work>> {
        let work = self.beside_any_branch(board, task, work)?;
        if let Some(work) = work.as_ref().filter(|_| task.awaits_review()) {
            check_branch_is_own(&Git::repository(&work.repo)?, task, work)?;
        }
        Ok(work)
    }

    /// The same, but a branch that another task has taken over is passed by, and not refused.
    fn beside_any_branch(
        &self,
        board: &mut Board,
        task: &Task,
        work: Work,
    ) -> Result<Option<Work>> {
        let run = board.read(|tx| tx.chosen_run(task.id, Some(work.run)))?;
        let is_here = self.home.has(&run, &self.home.host_id()?)?;
        // On a shared board this host may have no copy of the repository.
        if !work.repo.is_dir() {
            return Ok(None);
        }
        let repo = Git::repository(&work.repo)?;
        self.home.restore_commits(board, &run, &repo)?;
        if repo.commit(&work.commit).is_none() {
            return Ok(None);
        }
        let work = git::with_added_commits(&repo, task, &work)?.unwrap_or(work);
        // A branch that had the work and is gone was merged and deleted.
        if work.is_on_branch() && is_here {
            return Ok(Some(work));
        }
        git::convert_old_worktree(&self.home.worktree(task.id), task.id)?;
        let why = match (Branch { repo: &repo, task: task.id, name: &work.branch })
            .publish(&work.commit)
        {
            Ok(()) => return Ok(Some(Work { branch_commit: Some(work.commit.clone()), ..work })),
            Err(Unpublished::Refused(why)) => why,
            Err(Unpublished::BranchMoved) => "it has commits that the work lacks".into(),
        };
        Err(invalid!(
            "the branch {} cannot be set to the work of task {}: {why}",
            work.branch,
            task.id
        )
        .into())
    }
}

/// Whoever has added commits to the branch expects them to land, so they must say that they do not.
fn check_branch_is_own(repo: &Git, task: &Task, work: &Work) -> Result<()> {
    if !git::has_lost_branch(repo, task, work)? {
        return Ok(());
    }
    let (id, Work { branch, commit, .. }) = (task.id, work);
    Err(invalid!(
        "the branch {branch} now has another task's work, so task {id} cannot be changed, and takes no commits from it; \
         to land all that `kb diff {id}` shows and nothing else, use `kb accept {id} --commit {commit}`"
    )
    .into())
}
