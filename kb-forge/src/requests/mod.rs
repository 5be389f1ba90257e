//! Seeing each task's pull request through, from its opening to its merge.

mod body;
mod checks;
mod judging;
mod reviews;

use crate::address::Address;
use crate::failure::needs_person;
use crate::forge::{Head, Pull};
use crate::line::Kind;
use crate::visit::Visit;
use anyhow::{Context, Result, ensure};
use kb_board::rules::claim::batch_of;
use kb_board::rules::forge::requests;
use kb_board::{PullRequest, RequestEnd, Status, Task, TaskId};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

struct Requests<'a> {
    visit: &'a Visit<'a>,
    tasks: &'a [TaskId],
    open: RefCell<Vec<Pull>>,
    /// The tips of the remote's branches that have been fetched.
    tips: RefCell<HashMap<String, Option<String>>>,
    /// The bases for which this pass has stood still, so that the forge can catch up.
    waited_for: RefCell<HashSet<String>>,
}

pub fn follow_all(visit: &Visit, tasks: &[TaskId]) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    let open = visit.forge.open_pulls()?.into();
    let requests =
        Requests { visit, tasks, open, tips: RefCell::default(), waited_for: RefCell::default() };
    for &id in tasks {
        visit.carry_on(requests.follow(id).with_context(|| format!("task {id}")))?;
    }
    Ok(())
}

impl Requests<'_> {
    fn follow(&self, id: TaskId) -> Result<()> {
        let visit = self.visit;
        let task = visit.task(id)?;
        let Some(request) = task.request() else { return Ok(()) };
        let is_waiting = visit.read(|tx| requests::unmoved(tx, &task))?.is_some();
        if is_waiting && self.has_new_target(&task, request) {
            return self.push_on_tip(&task, "its target has changed");
        }
        let head = self.head(request)?;
        let pull = match self.find(&task, request, &head)? {
            Some(pull) => pull,
            None if request.number.is_some() => return visit.write(|tx| requests::forget(tx, id)),
            None if is_waiting => self.open_new(&task, request, &head)?,
            None if task.status.is_final() => return visit.write(|tx| requests::let_go(tx, id)),
            None => return Ok(()),
        };
        let is_open = pull.state == "open";
        if request.number.is_none() || (is_open && request.end.is_some()) {
            visit.write(|tx| requests::opened(tx, id, pull.number, &pull.html_url))?;
            visit.tell(Kind::Opened, id, &pull.html_url, None);
        }
        match task.status {
            _ if pull.merged_at.is_some() => self.merged(&task, request, &pull),
            _ if !is_open => self.closed(&task, request, &pull),
            Status::Cancelled => {
                visit.forge.edit_pull(pull.number, "state", "closed")?;
                match visit.forge.merged_pull(pull.number)? {
                    Some(merged) => self.merged(&task, request, &merged),
                    None => self.closed(&task, request, &pull),
                }
            }
            Status::Done => visit.write(|tx| requests::let_go(tx, id)),
            _ => match visit.read(|tx| requests::unmoved(tx, &task))? {
                Some(task) => self.judge(&task, &pull),
                None => Ok(()),
            },
        }
    }

    fn has_new_target(&self, task: &Task, request: &PullRequest) -> bool {
        let profile = self.visit.config.profile_for(task.assignee.as_deref(), task);
        let batch = batch_of(task, &profile.policy());
        batch.is_pull_request() && batch.target != request.push.target
    }

    fn head(&self, request: &PullRequest) -> Result<Head> {
        let Visit { forge, git, settings, remote, .. } = self.visit;
        let repository = if request.push.remote == *remote {
            forge.repository.full_name.clone()
        } else {
            forge.name_of(&Address::of(git, &request.push.remote, settings)?)?
        };
        Ok(Head { repository, branch: request.push.branch.clone() })
    }

    /// One with no number may have been opened all the same, and even closed or merged since.
    fn find(&self, task: &Task, request: &PullRequest, head: &Head) -> Result<Option<Pull>> {
        let forge = &self.visit.forge;
        let is_it = |pull: &Pull| {
            head.is_that_of(pull) && request.number.is_none_or(|own| own == pull.number)
        };
        if let Some(open) = self.open.borrow().iter().find(|pull| is_it(pull)) {
            return Ok(Some(open.clone()));
        }
        if let Some(number) = request.number {
            return Ok(forge.pull(number)?.filter(is_it));
        }
        // One that was closed may have been reopened and merged between two passes.
        let is_merged = |pull: &Pull| {
            pull.merged_at.is_some() && pull.base.branch == request.push.target.branch
        };
        let closed = request.closed.map(|number| forge.pull(number)).transpose()?.flatten();
        if let Some(merged) = closed.filter(is_it).filter(is_merged) {
            return Ok(Some(merged));
        }
        if task.awaited_on_forge().is_none() && !task.status.is_final() {
            return Ok(None);
        }
        let is_new = |pull: &Pull| {
            Some(pull.number) > request.closed
                && request.pushes().any(|push| push.change.commit == pull.head.sha)
        };
        Ok(forge
            .dialect
            .closed_pulls(forge, head)?
            .into_iter()
            .find(|pull| is_it(pull) && is_new(pull)))
    }

    fn open_new(&self, task: &Task, request: &PullRequest, head: &Head) -> Result<Pull> {
        let Visit { forge, config, remote, .. } = self.visit;
        let profile = config.profile_for(task.assignee.as_deref(), task);
        let is_chosen = profile.landing.land_remote.is_some() || task.demands().remote.is_some();
        if let Some(parent) = forge.repository.parent.as_ref().filter(|_| !is_chosen) {
            return Err(needs_person(
                format_args!(
                    "{remote} is a fork of {}, so a pull request could go to either",
                    parent.full_name
                ),
                format_args!(
                    "add that as the remote `upstream`, or set `land_remote = \"{remote}\"` for the fork itself"
                ),
            ));
        }
        let (title, body) = body::of(self.visit, task)?;
        forge.open_pull(head, &request.push.base, &title, &body)
    }

    fn merged(&self, task: &Task, request: &PullRequest, pull: &Pull) -> Result<()> {
        let Visit { git, remote, .. } = self.visit;
        let branch = pull.base.branch.clone();
        self.tips.borrow_mut().remove(&branch);
        if request.pushes().any(|push| push.parent.is_some() && push.base == branch) {
            return self.visit.write(|tx| {
                requests::merged_into_parent(tx, task.id, &pull.html_url, &self.visit.actor())
            });
        }
        let commit =
            pull.merge_commit_sha.clone().context("the forge names no commit for its merge")?;
        // Later tasks start from this, even if the forge is down by then.
        _ = git.fetch_branch(remote, &branch);
        // It may have been merged just before kb's latest push, which only the commit can show.
        ensure!(
            request.earlier_pushes.is_empty() || git.commit(&commit).is_some(),
            "it is merged as {commit}, which cannot be fetched from {remote}"
        );
        let is_in_it =
            |push: &&kb_board::Push| git.has_taken_in(&commit, &push.change).unwrap_or(false);
        let work = request.pushes().find(is_in_it).unwrap_or(&request.push).work.commit.clone();
        let end = RequestEnd::Merged { branch, commit: commit.clone(), work };
        self.visit.write(|tx| requests::ended(tx, task.id, end))?;
        if !request.is_merged() {
            self.visit.tell(Kind::Merged, task.id, &pull.html_url, Some(&commit));
        }
        Ok(())
    }

    fn closed(&self, task: &Task, request: &PullRequest, pull: &Pull) -> Result<()> {
        // A forge closes a request whose base is deleted, as its parent's may be once that is merged.
        let has_lost_its_base = pull.base.branch != request.push.target.branch
            && self.tip(&pull.base.branch)?.is_none();
        self.visit.write(|tx| {
            if has_lost_its_base {
                requests::forget(tx, task.id)?;
            } else {
                requests::ended(tx, task.id, RequestEnd::Closed)?;
            }
            requests::let_go(tx, task.id)
        })?;
        if request.end.is_none() {
            self.visit.tell(Kind::Closed, task.id, &pull.html_url, None);
        }
        Ok(())
    }

    /// With its objects.
    fn tip(&self, branch: &str) -> Result<Option<String>> {
        if let Some(tip) = self.tips.borrow().get(branch) {
            return Ok(tip.clone());
        }
        let tip = self.visit.git.fetch_tip(self.visit.remote, branch)?;
        self.tips.borrow_mut().insert(branch.into(), tip.clone());
        Ok(tip)
    }

    fn push_on_tip(&self, task: &Task, reason: &str) -> Result<()> {
        if self.visit.write(|tx| requests::push_on_tip(tx, task, reason))? {
            self.visit.tell(
                Kind::Requeued,
                task.id,
                task.request_url().unwrap_or_default(),
                Some(reason),
            );
        }
        Ok(())
    }
}
