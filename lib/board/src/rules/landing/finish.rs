//! What the end of a landing run means for each task of its batch.
//!
//! None of it counts as a failure of any task.

use super::moves::{Next, move_task};
use super::request;
use super::search::{self, Finding};
use crate::rules::conclude::{self, Conclusion};
use crate::rules::passes;
use crate::store::Subject;
use crate::*;
use serde_json::json;

const OUTPUT_KEPT: usize = 8 << 10;
const FILES_NAMED: usize = 20;
/// SIGHUP, SIGINT, SIGKILL and SIGTERM come from outside, and say nothing of the code.
const OUTSIDE_SIGNALS: [i32; 4] = [1, 2, 9, 15];

enum Check {
    Passed,
    Failed,
    Undecided,
}

pub fn conclude(run: &Run, ending: &Ending) -> Conclusion {
    let Course { step, exit, .. } = &ending.course;
    if *step == Step::Merge && *exit == Some(Exit::Code(EXIT_NOTHING_TO_LAND)) {
        return Conclusion { outcome: Outcome::Completed, cause: None, error: None };
    }
    conclude::conclude(run, ending)
}

/// Saves the run, which has its outcome, and moves its tasks.
pub fn finish(tx: &Tx, run: &mut Run, ending: Ending) -> Result<()> {
    let mut batch = run.batch.take().unwrap_or_default();
    let merged = ending.merged.clone().unwrap_or_default();
    let tasks: Vec<Task> = batch.ids().into_iter().map(|id| tx.task(id)).collect::<Result<_>>()?;
    let check = check_of(&batch, &ending);

    let mut state = tx.queue_state(&batch.queue())?;
    if state.settings != batch.settings {
        let settings = batch.settings.clone();
        state = QueueState { settings, green: None, red: None, search: None, ..state };
    }
    let seen = Seen { run, batch: &batch, merged: &merged, check };
    let finding = seen.learn(&mut state, &tasks, &ending.salvage);
    tx.save_queue_state(&batch.queue(), &state)?;
    let nexts: Vec<_> = tasks.iter().map(|task| seen.next(task, &finding)).collect();

    for (member, next) in batch.tasks.iter_mut().zip(&nexts) {
        member.result = Some(next.result());
    }
    if let Finding::Flaky(failed) = finding {
        batch.flaky = Some(failed);
    }
    run.batch = Some(batch.clone());
    tx.save_run(run)?;
    let salvage =
        (run.outcome != Some(Outcome::Completed)).then(|| ending.salvage.stamped(run, tx.now.wall));
    tx.put_salvage(run.id, salvage.as_ref())?;

    // The run's end is no news of the task that it is filed under.
    let about = || Subject(None, Some(run.id));
    let payload = json!({"cause": run.cause, "error": run.error, "landing": batch.ids(), "branch": batch.target.branch});
    tx.emit(about(), run.outcome.unwrap_or(Outcome::Reclaimed), payload)?;
    if let Some(failed) = batch.flaky {
        let reason =
            format!("the check for {} failed in run {failed}, and then passed", batch.target);
        tx.emit(about(), EventKind::Flaky, json!({"reason": reason, "failed_run": failed}))?;
    }
    for (member, next) in batch.tasks.iter().zip(nexts) {
        // It is read again, since an earlier task of the batch may be its parent.
        move_task(tx, run, &batch, member, tx.task(member.task)?, next)?;
        request::settle(tx, &mut tx.task(member.task)?)?;
    }
    if matches!(merged.advance, Some(Advance::Pushed(_))) {
        passes::hasten(tx, &batch.repo)?;
    }
    Ok(())
}

fn check_of(batch: &Batch, ending: &Ending) -> Check {
    let Course { step, exit, halt, .. } = &ending.course;
    let (runs_the_code, exit) = match ending.check_failure() {
        Some(CheckFailure::Check(exit)) => (true, Some(exit)),
        // A task can break `setup`. If the target alone does, the network is the likelier cause.
        Some(CheckFailure::Setup(exit)) => (batch.baseline.is_none(), Some(exit)),
        Some(CheckFailure::Checkout(_)) => (false, None),
        _ => (*step == Step::Verify, exit.as_ref()),
    };
    match (halt, exit) {
        _ if !runs_the_code || ending.merged.is_none() => Check::Undecided,
        (Some(cause), _) if cause.is_time_limit() || *cause == Cause::MaxOutput => Check::Failed,
        (Some(_), _) | (_, None | Some(Exit::Lost)) => Check::Undecided,
        (_, Some(Exit::Code(0))) => Check::Passed,
        (_, Some(Exit::Signal(signal)))
            if OUTSIDE_SIGNALS.contains(signal) && !ending.consumed.out_of_memory =>
        {
            Check::Undecided
        }
        _ if ending.is_disk_full => Check::Undecided,
        (_, Some(_)) => Check::Failed,
    }
}

struct Seen<'a> {
    run: &'a Run,
    batch: &'a Batch,
    merged: &'a Merged,
    check: Check,
}

impl Seen<'_> {
    fn has_moved(&self) -> bool {
        self.merged.advance == Some(Advance::Done)
    }

    fn learn(&self, state: &mut QueueState, tasks: &[Task], salvage: &Salvage) -> Finding {
        let is_merged =
            |task: &&Task| matches!(self.merged.fates.get(&task.id), Some(Fate::Merged(_)));
        let work = |task: &Task| Some((task.id, task.work.as_ref()?.commit.clone()));
        let checked: Vec<_> = tasks.iter().filter(is_merged).filter_map(work).collect();
        let output =
            if salvage.verify_tail.is_empty() { &salvage.setup_tail } else { &salvage.verify_tail };
        let failure = || Failure {
            tip: self.batch.baseline.clone().unwrap_or(self.merged.tip.clone()),
            run: self.run.id,
            error: self.run.error.clone().unwrap_or_default(),
            output: text::tail(output, OUTPUT_KEPT).into(),
        };
        if self.has_moved() {
            state.last_move = Some((self.run.host.clone(), self.merged.candidate.clone()));
        }
        match (&self.check, &self.batch.baseline) {
            (Check::Undecided, _) => Finding::Nothing,
            (Check::Passed, Some(tip)) => search::baseline_passed(state, tip),
            (Check::Failed, Some(_)) => search::baseline_failed(state, failure()),
            (Check::Passed, None) => search::tasks_passed(
                state,
                &checked,
                self.has_moved().then_some(&*self.merged.candidate),
            ),
            (Check::Failed, None) => search::tasks_failed(state, checked, failure()),
        }
    }

    fn next(&self, task: &Task, finding: &Finding) -> Next {
        let target = &self.batch.target;
        match (self.merged.fates.get(&task.id), finding) {
            (Some(Fate::Already(commit)), _) => Next::Land(commit.clone(), None),
            (Some(Fate::Overtaken), _) => Next::TakeIn,
            (Some(Fate::Waits(hindrance)), _) => {
                let is_red = hindrance.obstacle == Obstacle::RedTarget;
                Next::Wait(hindrance.clone(), is_red.then(|| self.merged.tip.clone()))
            }
            (Some(Fate::Conflicts { onto, files }), _)
                if *onto == self.merged.tip || self.has_moved() =>
            {
                let reason =
                    format!("it conflicts with {target} in {}", text::listed(files, FILES_NAMED));
                let setback = self.setback(onto, reason, self.run.id);
                Next::SendBack(Setback {
                    files: files.iter().take(200).cloned().collect(),
                    ..setback
                })
            }
            // What it conflicts with has not landed, and may never.
            (Some(Fate::Conflicts { .. } | Fate::Behind), _) => Next::TryAgain,
            (_, Finding::Culprit(culprit, failure)) if *culprit == task.id => {
                let reason = format!("merged with {target}, it fails the check: {}", failure.error);
                let setback = self.setback(&failure.tip, reason, failure.run);
                Next::SendBack(Setback { output: failure.output.clone(), ..setback })
            }
            (_, Finding::Red(failure)) if failure.tip == self.merged.tip => {
                let reason = format!(
                    "{target} fails the check by itself, at {}, so landing waits for it to move: {}",
                    text::head(&failure.tip, 12),
                    failure.error
                );
                let watch = self.merged.watch.clone();
                Next::Wait(
                    Hindrance { obstacle: Obstacle::RedTarget, reason, watch },
                    Some(failure.tip.clone()),
                )
            }
            (Some(Fate::Merged(commit)), _) => self.after_check(task, commit),
            (None, _) if matches!(self.check, Check::Undecided) => self.after_trouble(),
            (None, _) => Next::TryAgain,
        }
    }

    fn after_check(&self, task: &Task, commit: &str) -> Next {
        match (&self.check, &self.merged.advance) {
            (_, Some(Advance::Done)) => {
                Next::Land(commit.into(), Some(self.commit_before(task.id)))
            }
            (_, Some(Advance::Pushed(push))) => {
                Next::AwaitMerge(Box::new(Push { run: self.run.id, ..*push.clone() }))
            }
            (_, Some(Advance::Hindered(hindrance, tasks))) if tasks.contains(&task.id) => {
                Next::Wait(hindrance.clone(), None)
            }
            (Check::Failed, _) | (_, Some(Advance::Hindered(..) | Advance::Overtaken)) => {
                Next::TryAgain
            }
            (Check::Passed | Check::Undecided, None) => self.after_trouble(),
        }
    }

    /// The commit of the candidate that the task was put on.
    fn commit_before(&self, task: TaskId) -> String {
        let earlier = self.batch.tasks.iter().take_while(|member| member.task != task);
        let commits = earlier.filter_map(|member| match self.merged.fates.get(&member.task) {
            Some(Fate::Merged(commit)) => Some(commit),
            _ => None,
        });
        commits.last().unwrap_or(&self.merged.tip).clone()
    }

    /// The target may have been moved all the same. The next run finds that out.
    fn after_trouble(&self) -> Next {
        if self.run.outcome == Some(Outcome::Reclaimed) {
            return Next::TryAgain;
        }
        let error = self.run.error.as_deref().unwrap_or("it was cut off as it moved the branch");
        let reason = format!("run {} could not land it: {error}", self.run.id);
        Next::Wait(Hindrance::new(Obstacle::Trouble, reason), None)
    }

    fn setback(&self, commit: &str, reason: String, run: RunId) -> Setback {
        let target = self.batch.target.clone();
        Setback { target, commit: commit.into(), reason, run, ..Setback::default() }
    }
}
