//! Landing one task of a finished batch, sending it back, or making it wait.

use super::turns::{self, Turn};
use super::{queue, request};
use crate::rules::retry;
use crate::rules::status::{self, Transition};
use crate::store::Subject;
use crate::*;
use serde_json::json;
use std::time::Duration;

/// How often a task goes back to its worker before it is blocked.
const MOST_ROUNDS: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

/// What becomes of one task.
pub(super) enum Next {
    /// With the target's commit that has it, and the one that this run has put it on.
    Land(String, Option<String>),
    AwaitMerge(Box<Push>),
    TakeIn,
    SendBack(Setback),
    /// With the commit of a red target.
    Wait(Hindrance, Option<String>),
    TryAgain,
}

impl Next {
    pub fn result(&self) -> MemberResult {
        match self {
            Self::Land(..) => MemberResult::Landed,
            Self::AwaitMerge(_) => MemberResult::Pushed,
            Self::SendBack(setback) if setback.files.is_empty() => MemberResult::CheckFailed,
            Self::SendBack(_) => MemberResult::Conflict,
            Self::Wait(..) => MemberResult::Waits,
            Self::TakeIn | Self::TryAgain => MemberResult::Requeued,
        }
    }
}

pub(super) fn move_task(
    tx: &Tx,
    run: &Run,
    batch: &Batch,
    member: &Member,
    mut task: Task,
    next: Next,
) -> Result<()> {
    let about = Subject(Some(task.id), Some(run.id));
    let is_cancelled = task.landing.as_ref().is_some_and(|landing| landing.is_cancelled);
    if let Next::AwaitMerge(push) = &next {
        request::note_push(&mut task, *push.clone());
    }
    match next {
        Next::Land(commit, before) => {
            let landed = Landed {
                target: batch.target.clone(),
                at: tx.now.wall,
                work: task.work.as_ref().map(|work| work.commit.clone()).unwrap_or_default(),
                checked: batch.check.is_some()
                    || (batch.is_pull_request()
                        && task.work.as_ref().is_some_and(|work| work.verified)),
                run: run.id,
                commit,
                before,
                url: None,
            };
            let mut payload = json!(landed);
            payload["note"] = format!("on {}", batch.target).into();
            task.landed = Some(landed);
            status::change(tx, &mut task, Transition::Finish)?;
            queue::end_waits_for_parent(tx, task.id)?;
            tx.emit(about, EventKind::Landed, payload)
        }
        _ if is_cancelled => {
            status::change(tx, &mut task, Transition::Cancel(None))?;
            tx.emit(task.id, EventKind::Cancelled, json!({}))
        }
        Next::AwaitMerge(_) => request::await_pass(tx, task),
        Next::TakeIn => request::take_in(tx, &mut task),
        Next::SendBack(setback) if !member.has_agent => block(tx, task, false, setback),
        Next::SendBack(mut setback) => match turns::take(tx, &task, &setback.files)? {
            Turn::Now(_) if !may_go_back(&task, true) => block(tx, task, true, setback),
            Turn::Now(below) => {
                let own_change =
                    task.gate.approval.as_ref().map(|approval| approval.change.clone());
                task.landing.get_or_insert_default().on_top_of =
                    below.map(|task| OnTopOf { task, own_change });
                if let Some(other) = below {
                    setback.reason += &format!(", and is repaired on top of task {other}");
                }
                send_back(tx, task, setback, about)
            }
            Turn::After(other) => {
                let wait = Wait { behind: Some(other), ..new_wait(run, batch, Obstacle::Turn) };
                let reason = format!(
                    "{}, and waits for task {other}, which is ahead of it there",
                    setback.reason
                );
                make_wait(tx, task, wait, reason)
            }
        },
        Next::Wait(hindrance, red_commit) => {
            let before = task.wait().cloned();
            let tries = before.as_ref().map_or(0, |wait| wait.tries) + 1;
            let Hindrance { obstacle, reason, watch } = hindrance;
            let wait = Wait {
                retry_at: pause_before_retry(run, batch, obstacle, tries)
                    .map(|pause| tx.now.wall + pause),
                tries,
                watch,
                red_commit,
                ..new_wait(run, batch, obstacle)
            };
            let was_told = before.is_some_and(|old| old.needs_person() && old.obstacle == obstacle);
            if wait.needs_person() && !was_told {
                tx.emit(
                    about,
                    EventKind::LandingWaits,
                    json!({"reason": reason, "obstacle": obstacle}),
                )?;
            }
            make_wait(tx, task, wait, reason)
        }
        Next::TryAgain => status::change(tx, &mut task, Transition::Pass),
    }
}

fn new_wait(run: &Run, batch: &Batch, obstacle: Obstacle) -> Wait {
    Wait {
        obstacle,
        tries: 0,
        run: run.id,
        retry_at: None,
        watch: Watch::default(),
        host: run.host.clone(),
        settings: batch.settings.clone(),
        red_commit: None,
        behind: None,
    }
}

fn make_wait(tx: &Tx, mut task: Task, wait: Wait, reason: String) -> Result<()> {
    status::apply(&mut task, Transition::Pass, tx.now.wall)?;
    task.reason = Some(reason);
    task.landing.get_or_insert_default().wait = Some(wait);
    tx.save_task(&mut task)
}

/// For a setback that no landing run has found.
pub(in crate::rules) fn send_back_or_block(
    tx: &Tx,
    task: Task,
    has_agent: bool,
    setback: Setback,
) -> Result<()> {
    let about = Subject(Some(task.id), None);
    if may_go_back(&task, has_agent) {
        send_back(tx, task, setback, about)
    } else {
        block(tx, task, has_agent, setback)
    }
}

fn may_go_back(task: &Task, has_agent: bool) -> bool {
    has_agent && task.landing.as_ref().is_none_or(|landing| landing.rounds < MOST_ROUNDS)
}

fn note_setback(task: &mut Task, setback: Setback) -> &mut Landing {
    let landing = task.landing.get_or_insert_default();
    landing.first_summary = landing.first_summary.take().or(task.result.clone());
    landing.setback = Some(setback);
    landing
}

fn send_back(tx: &Tx, mut task: Task, setback: Setback, about: Subject) -> Result<()> {
    let reason = setback.reason.clone();
    let landing = note_setback(&mut task, setback);
    landing.rounds += 1;
    let payload = json!({"reason": reason, "round": landing.rounds});
    status::change(tx, &mut task, Transition::SendBack)?;
    tx.emit(about, EventKind::SentBack, payload)
}

fn block(tx: &Tx, mut task: Task, has_agent: bool, setback: Setback) -> Result<()> {
    let reason = if has_agent {
        format!("after {MOST_ROUNDS} rounds of rework, {}", setback.reason)
    } else {
        format!("{}; mend that on its branch, then `kb land {}`", setback.reason, task.id)
    };
    note_setback(&mut task, setback);
    status::change(tx, &mut task, Transition::Block(Some(reason.clone())))?;
    tx.emit(task.id, EventKind::Blocked, json!({"reason": reason}))
}

/// `None` if only a watched file can tell that a try is worth making.
fn pause_before_retry(
    run: &Run,
    batch: &Batch,
    obstacle: Obstacle,
    tries: u32,
) -> Option<Duration> {
    let first = run.limits.backoff.0.max(Duration::from_secs(1));
    match obstacle {
        Obstacle::RedTarget if batch.target.remote.is_none() => None,
        Obstacle::NoProfile => None,
        Obstacle::Checkout | Obstacle::NoTarget | Obstacle::Parent
            if batch.target.remote.is_none() =>
        {
            Some(LONGEST_WAIT)
        }
        Obstacle::Hook | Obstacle::Remote | Obstacle::Trouble if tries == 1 => Some(Duration::ZERO),
        _ => Some(retry::wait(first, (tries - 1).max(1), run).min(LONGEST_WAIT)),
    }
}
