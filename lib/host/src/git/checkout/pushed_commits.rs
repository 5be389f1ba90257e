//! Taking in what others have pushed to the task's pull request.
//!
//! The branch there is built on the forge's commits, and the work on the task's own base. So what the
//! work has gained since the two last agreed is carried over to the branch, and so is what its base has.

use super::Checkout;
use crate::git::record::Place;
use crate::git::target::newest_tip;
use crate::git::{Git, Record, request, work};
use anyhow::Result;
use kb_board::{Change, Push};
use kb_git::Merge;

impl Checkout {
    /// If the remote does not answer, the landing finds the commits, and sends the task here again.
    pub(super) fn take_in_pushed_commits(&self, repo: &Git, known: &mut Record) -> Result<()> {
        let Some(push) = &self.push else { return Ok(()) };
        let Ok(Some(tip)) = repo.fetch_tip(&push.remote, &push.branch) else { return Ok(()) };
        if !request::is_news(repo, self.task, push, known.taken_in.as_ref(), &tip)? {
            return Ok(());
        }
        let as_proposed = |commit: &str| Change::new(&fork_of(repo, push, commit), commit);
        let theirs = as_proposed(&tip);
        let agreed = request::taken_since(push, known.taken_in.as_ref())
            .map_or(push.work.clone(), as_proposed);
        let message = format!("Merge what was pushed to {}", push.branch);
        let carry = |from: &str, ours: &str, onto: &str| {
            if from == ours {
                return Ok(Merge::clean(onto));
            }
            repo.carry(&Change::new(from, ours), onto, &message)
        };

        let (draft, mut place) = self.as_it_is(known)?;
        if self.is_for_check {
            (place.head, place.files) = (known.resumed_at.clone(), known.resumed_at.clone());
        }
        place.bring_in(&tip, |ours| carry(&agreed.commit, ours, &tip))?;
        let base = carry(&agreed.base, &place.base, &theirs.base)?;
        let base = if base.conflicts.is_empty() { base.commit } else { theirs.base };
        let target = Vec::from_iter(newest_tip(repo, &push.target));
        let (start, _) = work::moved_on(repo, &place.start, &place.start, &tip, &target)?;
        known.taken_in = Some(Change::new(&push.change.commit, &tip));
        self.move_to(repo, known, &draft, Place { start, base, ..place })
    }
}

/// The commit of the request's base that `commit` is built on. They may have merged that, or rebased on it.
fn fork_of(repo: &Git, push: &Push, commit: &str) -> String {
    let base = kb_board::Target { branch: push.base.clone(), ..push.target.clone() };
    let shared = newest_tip(repo, &base).and_then(|tip| repo.merge_base(commit, &tip));
    shared.unwrap_or(push.change.base.clone())
}
