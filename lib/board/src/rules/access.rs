//! Who may do what. Every rule that acts for someone asks [`authorize`] first.
//!
//! A person may do anything but finish a task that a run holds. A run may act
//! while its lease is good, but may not judge its own work or leave its limits.

use super::lease;
use crate::{Actor, Error, Lease, Result, Role, Run, Status, TaskRef, Tx, Via, Who};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Add,
    Edit,
    /// Set this field of a task to an argv, which would run outside any agent's own guards.
    GiveCommand(&'static str),
    /// Change a task's `verify`, `review`, `require_change`, `land` or `stack`.
    ChangeCheck,
    Link,
    Comment,
    Attach,
    /// `kb complete` or `kb block`.
    GiveVerdict,
    /// Accept or reject.
    Review,
    /// `kb land`.
    Land,
    Unblock,
    Reopen,
    Release,
    Cancel,
    Archive,
    Delegate,
    RecordApproval,
    /// Pause or resume a profile or the board.
    Pause,
    Drain,
    /// `kb gc`.
    Collect,
    ImportBoard,
}

/// Refuses what `actor` may not do, to `task` if the action has one. If the
/// actor is a run, returns its record.
pub fn authorize(
    tx: &Tx,
    actor: &Actor,
    action: Action,
    task: Option<&TaskRef>,
) -> Result<Option<Run>> {
    if actor.via == Via::Web && matches!(action, Action::GiveCommand(_)) {
        return refuse(
            "the page takes no `command` or `verify`; name an `assignee`, or use `kb add`",
        );
    }
    match &actor.who {
        Who::Person(_) => as_person(tx, actor.via, action, task).map(|()| None),
        Who::Run(lease) => as_run(tx, lease, action, task).map(Some),
    }
}

fn as_person(tx: &Tx, via: Via, action: Action, task: Option<&TaskRef>) -> Result<()> {
    match (action, task) {
        // The person is not there: it is their agent that asks.
        (Action::GiveCommand(_), _) if via == (Via::Mcp { allow_commands: false }) => refuse(
            "`command` and `verify` need kb-mcp to be started with --allow-commands; \
             name an `assignee`",
        ),
        (Action::GiveVerdict, Some(name)) => {
            let task = tx.named(name)?;
            if task.status == Status::Running {
                return Err(Error::NotYours(format!(
                    "task {} is running, and only its lease can finish it; \
                     `kb release` or `kb cancel` stops it",
                    task.id
                )));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn as_run(tx: &Tx, lease: &Lease, action: Action, task: Option<&TaskRef>) -> Result<Run> {
    let run = match action {
        Action::Collect => return refuse("kb gc cannot be used from inside a run"),
        // A child that reopened its parent would be run again, for ever.
        Action::Reopen => return refuse("a run cannot reopen a task; add a new one"),
        Action::Land => return refuse("a run cannot land a task; a person does, or its `land`"),
        Action::ImportBoard => return refuse("a whole board cannot be imported from inside a run"),
        // A run may repeat its verdict after it has closed, since it may have missed the answer.
        Action::GiveVerdict => lease::run_of(tx, lease)?,
        _ => lease::held(tx, lease)?,
    };
    let target = match task {
        Some(name) => Some(tx.named(name)?.id),
        None => None,
    };
    let is_own = target == Some(run.task);
    match (action, target) {
        (Action::GiveVerdict, _) if !run.is_attempt() => {
            refuse("a landing check gives its verdict by its exit code")
        }
        (Action::GiveVerdict, Some(other)) if !is_own => Err(Error::NotYours(format!(
            "this lease is for task {}, not for task {other}",
            run.task
        ))),
        (Action::Review, _) if is_own => refuse("a run cannot review its own task"),
        (Action::Unblock, _) if is_own => refuse("a run cannot unblock its own task"),
        (Action::ChangeCheck, _) if is_own => refuse(
            "a run cannot change the `verify` or `review` of its own task, \
             nor its `require_change`, `land` or `stack`",
        ),
        (Action::GiveCommand(field), _) if !run.limits.allow_commands => refuse(format!(
            "`{field}` may not be given from inside a run; name an `assignee`, \
             or set allow_commands = true in this run's profile"
        )),
        (Action::Delegate, _) if run.role == Role::Leaf => refuse(format!(
            "this run is a leaf, at depth {}, and may not delegate; do the work yourself",
            run.depth
        )),
        _ => Ok(run),
    }
}

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Forbidden(why.into()))
}
