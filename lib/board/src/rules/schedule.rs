//! Recurring tasks. An occurrence is made in the transaction that moves `next_at` past the
//! present, so it is made once, however many hosts tick and however many times were missed.

use super::access::{Action, authorize};
use super::status::{self, Transition};
use crate::store::Subject;
use crate::*;
use serde_json::json;

/// Checks all that can be checked without a board.
pub fn check(spec: &Spec, every: &str, now: time::Time) -> Result<Schedule> {
    spec.check_new()?;
    if spec.parents.is_some() || spec.after.is_some() || spec.not_before.is_some() {
        return Err(invalid!("a recurring task takes no --parent, --after or --not-before"));
    }
    let mut task = Task::default();
    spec.clone().apply(&mut task, now);
    let key =
        task.key.take().ok_or_else(|| invalid!("a recurring task needs a --key, as its name"))?;
    let schedule = Schedule {
        key,
        every: every.trim().into(),
        zone: Schedule::local_zone(),
        task,
        ..Schedule::default()
    };
    Ok(Schedule { next_at: Some(schedule.next_after(now)?), ..schedule })
}

/// It takes the place of one with the same key, and stays paused if that was.
pub fn add(tx: &Tx, spec: &Spec, every: &str, by: &Actor) -> Result<Schedule> {
    authorize(tx, by, Action::Schedule, None)?;
    let mut schedule = check(spec, every, tx.now.wall)?;
    if let Some(old) = tx.schedule(&schedule.key)? {
        schedule.last_task = old.last_task;
        schedule.next_at = old.next_at.and(schedule.next_at);
    }
    save(tx, schedule)
}

pub fn set_paused(tx: &Tx, key: &str, is_paused: bool, by: &Actor) -> Result<Schedule> {
    let schedule = named(tx, key, by)?;
    let next_at = match schedule.next_at {
        _ if is_paused => None,
        None => Some(schedule.next_after(tx.now.wall)?),
        set => set,
    };
    save(tx, Schedule { next_at, ..schedule })
}

/// Its occurrences stay.
pub fn remove(tx: &Tx, key: &str, by: &Actor) -> Result<Schedule> {
    let schedule = named(tx, key, by)?;
    tx.delete_schedule(key)?;
    tx.emit(Subject::default(), EventKind::Scheduled, json!({"name": key, "every": null}))?;
    Ok(Schedule { next_at: None, ..schedule })
}

fn named(tx: &Tx, key: &str, by: &Actor) -> Result<Schedule> {
    authorize(tx, by, Action::Schedule, None)?;
    tx.schedule(key)?
        .ok_or_else(|| invalid!("there is no schedule {key:?}; `kb schedules` lists them"))
}

fn save(tx: &Tx, schedule: Schedule) -> Result<Schedule> {
    tx.save_schedule(&schedule)?;
    let Schedule { key, every, next_at, .. } = &schedule;
    tx.emit(
        Subject::default(),
        EventKind::Scheduled,
        json!({"name": key, "every": every, "next_at": next_at}),
    )?;
    Ok(schedule)
}

/// Makes an occurrence of each schedule that is due, and returns those.
pub fn recur(tx: &Tx) -> Result<Vec<TaskId>> {
    let mut made = Vec::new();
    for mut schedule in tx.due_schedules()? {
        let last = schedule.last_task.map(|id| tx.outline(id)).transpose()?;
        let next = schedule.next_after(tx.now.wall);
        let objection = match (&next, last.filter(|last| !last.status.is_final())) {
            // No other task is held up for a schedule that this host cannot work out.
            (Err(why), _) => Some(format!("it is paused now: {why}")),
            (_, Some(open)) => Some(format!("task {} is still {}", open.id, open.status)),
            _ => None,
        };
        if let Some(why) = objection {
            let reason = format!("the schedule {} was skipped, since {why}", schedule.key);
            tx.emit(
                Subject(schedule.last_task, None),
                EventKind::Skipped,
                json!({"reason": reason, "name": schedule.key}),
            )?;
        } else {
            let mut task = Task {
                key: Some(format!("{}@{}", schedule.key, tx.now.wall)),
                ..schedule.task.clone()
            };
            status::apply(&mut task, Transition::Queue, tx.now.wall)?;
            tx.insert_task(&mut task)?;
            tx.emit(
                task.id,
                EventKind::Added,
                json!({"title": task.title, "schedule": schedule.key}),
            )?;
            schedule.last_task = Some(task.id);
            made.push(task.id);
        }
        tx.save_schedule(&Schedule { next_at: next.ok(), ..schedule })?;
    }
    Ok(made)
}
