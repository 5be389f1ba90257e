//! What comes next for an open pull request that has its task's work.

use super::checks::{self, Standing};
use super::reviews::{self, Reviews};
use super::{Requests, body};
use crate::forge::{Check, Merging, Pull};
use crate::issues;
use crate::line::Kind;
use anyhow::{Context, Result};
use kb_board::rules::claim::batch_of;
use kb_board::rules::forge::issues::is_outdated;
use kb_board::rules::forge::requests::{self, Feedback, Remark};
use kb_board::rules::landing::{queue, request};
use kb_board::rules::waiting;
use kb_board::{Awaited, Pause, PullRequest, Status, Task, TaskId, text};
use std::time::Duration;

impl Requests<'_> {
    pub(super) fn judge(&self, task: &Task, pull: &Pull) -> Result<()> {
        let (visit, git) = (self.visit, self.visit.git);
        let request = task.request().context("it has no pull request")?;
        let push = &request.push;
        if pull.head.sha != push.change.commit || git.commit(&pull.head.sha).is_none() {
            match git.fetch_tip(&push.remote, &push.branch)? {
                None => return self.push_on_tip(task, "its branch has been deleted"),
                Some(tip) if tip != push.change.commit => return self.take_in(task, pull),
                Some(tip) if tip != pull.head.sha => {
                    return self.wait(
                        task,
                        Awaited::Checks,
                        "waits for the forge to see kb's push",
                    );
                }
                Some(_) => {}
            }
        }
        if pull.base.branch != push.base {
            if request.pushes().all(|earlier| earlier.base != pull.base.branch) {
                let words = format!(
                    "has been moved from {} to {}, and waits to be merged or moved back",
                    push.base, pull.base.branch
                );
                return self.wait(task, Awaited::Person, &words);
            }
            visit.forge.edit_pull(pull.number, "base", &push.base)?;
            visit.tell(
                Kind::Edited,
                task.id,
                &pull.html_url,
                Some(&format!("its base is now {}", push.base)),
            );
        }
        body::update(visit, task, pull)?;
        visit.carry_on(reviews::reply(visit, task, request, pull))?;

        let Reviews { mut demands, objectors } =
            reviews::catch_up(visit, task.id, pull, Some(pull.updated_at))?;
        demands.extend(self.unread_edit(task, request)?);
        let Some(tip) = self.tip(&push.base)? else {
            return self.push_on_tip(task, "its base has been deleted");
        };
        let has_conflict =
            tip != push.change.base && git.conflicts_on_a_forge(&push.change.commit, &tip)?;
        let mut cancelled = visit.read(|tx| queue::undone_ancestors(tx, task))?;
        cancelled.retain(|parent| parent.status == Status::Cancelled);
        let cancelled = Vec::from_iter(cancelled.iter().map(|parent| parent.id));
        // One round mends all that is wrong.
        let to_merge = (has_conflict && push.parent.is_none()).then_some(&*tip);
        match checks::standing(visit, request, &tip)? {
            Standing::Failed(failed) => self.send_back(task, request, demands, &failed, to_merge),
            _ if !demands.is_empty() => self.send_back(task, request, demands, &[], to_merge),
            _ if has_conflict => {
                self.push_on_tip(task, &format!("it conflicts with {}", push.base))
            }
            // The request would show, and bring back, what the base has dropped.
            _ if !git.contains(&tip, &push.change.base)? => {
                self.push_on_tip(task, &format!("{} has been rewritten", push.base))
            }
            Standing::BaseIsMended => {
                self.push_on_tip(task, &format!("{} passes its checks again", push.base))
            }
            _ if !cancelled.is_empty() => {
                let words =
                    format!("is built on {}, so it must not be merged", visit.names(&cancelled)?);
                self.wait(task, Awaited::Parent, &words)
            }
            Standing::Green | Standing::Waits(Awaited::FirstCheck, _) if !objectors.is_empty() => {
                self.wait(
                    task,
                    Awaited::Merge,
                    &format!("waits for a new review by {}", text::listed(&objectors, 5)),
                )
            }
            Standing::Waits(awaited, words) => self.wait(task, awaited, &words),
            Standing::Green => self.merge_if_allowed(task, request, pull, &tip),
        }
    }

    /// The work is for the issue as it was, so an edit asks for more, as a review does.
    fn unread_edit(&self, task: &Task, request: &PullRequest) -> Result<Option<Remark>> {
        let Some(issue) = &task.issue else { return Ok(None) };
        let id = format!("edit-{}", text::digest(&issue.edited_at));
        if request.heard.contains(&id) || !self.visit.read(|tx| is_outdated(tx, task))? {
            return Ok(None);
        }
        let text =
            "The issue has been edited since you began. Make the work fit its new text.".into();
        Ok(Some(Remark { id, author: self.visit.actor().name(), text, gets_reply: false }))
    }

    /// `to_merge` is a commit of the target that the worker is to be given too.
    fn send_back(
        &self,
        task: &Task,
        request: &PullRequest,
        remarks: Vec<Remark>,
        failed: &[Check],
        to_merge: Option<&str>,
    ) -> Result<()> {
        let (visit, url) = (self.visit, task.request_url().unwrap_or_default());
        let faults = [
            (!failed.is_empty()).then(|| format!("fails the check {}", checks::names(failed))),
            (!remarks.is_empty()).then(|| "has comments to answer".into()),
            to_merge.map(|_| format!("conflicts with {}", request.push.base)),
        ];
        let reason =
            format!("{url} {}", Vec::from_iter(faults.into_iter().flatten()).join(", and "));
        let mut setback = request::setback(task, reason.clone());
        setback.output = checks::output(visit, &request.push.change.commit, failed)?;
        setback.commit = to_merge.map_or(setback.commit, Into::into);
        let profile = visit.config.profile_for(task.assignee.as_deref(), task);
        let feedback = Feedback {
            checks: failed.iter().map(|check| checks::id_of(request, check)).collect(),
            has_agent: batch_of(task, &profile.policy()).tasks[0].has_agent,
            setback,
            remarks,
        };
        if visit.write(|tx| requests::send_back(tx, task, feedback, &visit.actor()))? {
            visit.tell(Kind::SentBack, task.id, url, Some(&reason));
        }
        Ok(())
    }

    fn take_in(&self, task: &Task, pull: &Pull) -> Result<()> {
        if self.visit.write(|tx| requests::take_in(tx, task))? {
            self.visit.tell(
                Kind::Requeued,
                task.id,
                &pull.html_url,
                Some("someone has pushed to its branch"),
            );
        }
        Ok(())
    }

    /// For a request whose checks have passed, and that nobody objects to. `tip` is that of its base.
    fn merge_if_allowed(
        &self,
        task: &Task,
        request: &PullRequest,
        pull: &Pull,
        tip: &str,
    ) -> Result<()> {
        let (visit, forge) = (self.visit, &self.visit.forge);
        let parents = visit.read(|tx| {
            let now = requests::unmoved(tx, task)?;
            waiting::awaited(tx, now.as_ref().unwrap_or(task))
        })?;
        if !parents.is_empty() {
            let words = format!(
                "has passed its checks, and is to be merged after {}",
                visit.names(&parents)?
            );
            return self.wait(task, Awaited::Parent, &words);
        }
        let profile = visit.config.profile_for(task.assignee.as_deref(), task);
        if pull.draft == Some(true) {
            let words = "has passed its checks, and is a draft, so it waits to be marked as ready";
            return self.wait(task, Awaited::Merge, words);
        }
        if !profile.landing.auto_merge || !self.board_allows_merge(task)? {
            return self.wait(
                task,
                Awaited::Merge,
                "has passed its checks, and waits to be merged",
            );
        }
        if !issues::still_stands(visit, task)? {
            return Ok(());
        }
        let Some(pull) = self.if_still_mergeable(task.id, request, pull)? else { return Ok(()) };
        // Asking the forge has taken a while.
        if !self.board_allows_merge(task)? {
            return Ok(());
        }
        match forge.dialect.merge(forge, &pull, &request.push.change.base)? {
            Merging::Done => match forge.merged_pull(pull.number)? {
                Some(pull) => self.merged(task, request, &pull),
                None => Ok(()),
            },
            Merging::TooSoon(rest) => self.give_time(task, request, rest),
            Merging::Behind => self.update_in_turn(task, request, tip),
            Merging::Refused(why) => self.wait(
                task,
                Awaited::Merge,
                &format!(
                    "has passed each check that has run, but the forge refuses to merge it: {why}"
                ),
            ),
        }
    }

    fn board_allows_merge(&self, task: &Task) -> Result<bool> {
        self.visit.read(|tx| {
            Ok(requests::unmoved(tx, task)?.is_some() && !tx.pause(Pause::BOARD)?.is_on())
        })
    }

    /// The request as it is now, unless a person has stepped in since the pass listed it.
    /// The next pass deals with what they have done.
    fn if_still_mergeable(
        &self,
        id: TaskId,
        request: &PullRequest,
        listed: &Pull,
    ) -> Result<Option<Pull>> {
        let now = reviews::catch_up(self.visit, id, listed, None)?;
        if !now.demands.is_empty() || !now.objectors.is_empty() {
            return Ok(None);
        }
        Ok(self.visit.forge.pull(listed.number)?.filter(|pull| {
            pull.state == "open"
                && pull.draft != Some(true)
                && pull.head.sha == request.push.change.commit
                && pull.base.branch == request.push.base
        }))
    }

    /// A pass waits once for each base, or one that moves between any two passes would never get a merge.
    fn give_time(&self, task: &Task, request: &PullRequest, rest: Duration) -> Result<()> {
        if self.waited_for.borrow_mut().insert(request.push.base.clone()) {
            std::thread::sleep(rest);
            self.tips.borrow_mut().clear();
            self.open.replace(self.visit.forge.open_pulls()?);
            return self.follow(task.id);
        }
        // A person has been told why it is not merged, and is not to be told again at each move of the base.
        if task.awaited_on_forge() == Some(Awaited::Merge) {
            return Ok(());
        }
        let words = format!("waits for the forge to see that {} has moved", request.push.base);
        self.wait(task, Awaited::Checks, &words)
    }

    /// Each merge puts all the others behind again, so they are brought up to date one at a time.
    fn update_in_turn(&self, task: &Task, request: &PullRequest, tip: &str) -> Result<()> {
        if self.visit.read(|tx| requests::is_turn_taken(tx, self.tasks, &request.push.base, tip))? {
            self.wait(task, Awaited::Checks, "waits its turn to be brought up to date")
        } else {
            self.push_on_tip(task, "the forge wants it brought up to date")
        }
    }

    fn wait(&self, task: &Task, awaited: Awaited, words: &str) -> Result<()> {
        let url = task.request_url().unwrap_or_default();
        let reason = format!("{url} {words}");
        let is_known =
            task.awaited_on_forge() == Some(awaited) && task.reason.as_ref() == Some(&reason);
        if !is_known && self.visit.write(|tx| requests::wait(tx, task, awaited, &reason))? {
            self.visit.tell(Kind::Waits, task.id, url, Some(words));
        }
        Ok(())
    }
}
