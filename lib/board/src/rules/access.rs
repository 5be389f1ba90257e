//! Who may do what. Every rule that acts for someone asks [`authorize`] first.
//!
//! A person may do anything but finish a task that a run holds. A run may act
//! while its lease is good, but may not judge its own work or leave its limits.
//! A reviewer may do only what `as_reviewer` lists, and a sandboxed run what `in_sandbox` does.

use super::{lease, sandbox};
use crate::{
    Actor, Approver, Error, Lease, Result, Role, Run, Spec, Status, TaskId, TaskRef, Tx, Via, Who,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action<'a> {
    /// See a task, with its runs and their output.
    Read,
    Add,
    /// Add a task with these fields.
    AddTask(&'a Spec),
    /// Give work, or a review, to the profile of this name.
    Assign(&'a str),
    /// Make or change a recurring task.
    Schedule,
    /// Give a task variables of its own.
    GiveVariables,
    /// `kb plan`.
    SetGoal,
    Edit,
    /// Change the field of this name.
    EditField(&'a str),
    /// Set this field of a task to an argv, which would run outside any agent's own guards.
    GiveCommand(&'static str),
    /// Change a task's `verify`, `review`, `reviewer`, `require_change`, `land` or `stack`.
    ChangeCheck,
    Link,
    Comment,
    Attach,
    /// `kb complete` or `kb block`.
    GiveVerdict,
    /// Accept or reject.
    Review,
    /// Take work past its review, for one who may accept or land it.
    Approve,
    /// Leave files out of a change, set its commit message, or revert it.
    ChooseWhatLands,
    /// `kb land`.
    Land,
    Unblock,
    Reopen,
    Release,
    Take,
    Cancel,
    Archive,
    Delegate,
    /// Note what `kb-approve` or a sandbox's proxy has decided.
    RecordApproval,
    /// Pause or resume a profile or the board.
    Pause,
    Drain,
    /// `kb gc`.
    Collect,
    ImportBoard,
}

/// Refuses what `actor` may not do, to `task` if the action has one. If the
/// actor is a run, or a person who finishes a task that is taken over, returns that run's record.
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
        Who::Person(_) => as_person(tx, actor.via, action, task),
        Who::Run(_) if action == Action::Read && sandboxed_run(tx, actor)?.is_none() => Ok(None),
        Who::Run(lease) => as_run(tx, lease, action, task).map(Some),
    }
}

/// The actor's run, if it is one in a sandbox. Anyone else may read all, with a good lease or none.
pub fn sandboxed_run(tx: &Tx, actor: &Actor) -> Result<Option<Run>> {
    match actor.lease().map(|lease| lease::run_of(tx, lease)).transpose() {
        Err(Error::NotYours(_)) => Ok(None),
        run => Ok(run?.filter(|run| run.sandbox.is_some())),
    }
}

fn as_person(tx: &Tx, via: Via, action: Action, task: Option<&TaskRef>) -> Result<Option<Run>> {
    match (action, task) {
        // The person is not there: it is their agent that asks.
        (Action::GiveCommand(_), _) if via == (Via::Mcp { allow_commands: false }) => refuse(
            "`command` and `verify` need kb-mcp to be started with --allow-commands; \
             name an `assignee`",
        ),
        (Action::Approve | Action::GiveVerdict, Some(name))
            if matches!(via, Via::Mcp { .. }) && tx.named(name)?.is_held_for_a_secret() =>
        {
            refuse("its work has a secret, which only a person can accept, with `kb accept`")
        }
        (Action::GiveVerdict, Some(name)) => {
            let task = tx.named(name)?;
            let run = task.run.map(|id| tx.run(id)).transpose()?.flatten().filter(Run::is_takeover);
            if task.status == Status::Running && run.is_none() {
                return Err(Error::NotYours(format!(
                    "task {} is running, and only its lease can finish it; \
                     `kb release` or `kb cancel` stops it",
                    task.id
                )));
            }
            Ok(run)
        }
        _ => Ok(None),
    }
}

fn as_run(tx: &Tx, lease: &Lease, action: Action, task: Option<&TaskRef>) -> Result<Run> {
    let run = match action {
        Action::Collect => return refuse("kb gc cannot be used from inside a run"),
        // A child that reopened its parent would be run again, for ever.
        Action::Reopen => return refuse("a run cannot reopen a task; add a new one"),
        Action::Land => return refuse("a run cannot land a task; a person does, or its `land`"),
        Action::ChooseWhatLands => {
            return refuse(
                "only a person can leave files out, set a commit's message or revert a change",
            );
        }
        Action::SetGoal => return refuse("a run cannot set a goal; add the tasks yourself"),
        Action::Schedule => return refuse("a run cannot make or change a recurring task"),
        Action::GiveVariables => return refuse("a run cannot give a task variables"),
        Action::Take => return refuse("only a person can take a task over"),
        Action::ImportBoard => return refuse("a whole board cannot be imported from inside a run"),
        // A run may repeat its verdict after it has closed, since it may have missed the answer.
        Action::GiveVerdict | Action::Read => lease::run_of(tx, lease)?,
        _ => lease::held(tx, lease)?,
    };
    let target = match task {
        Some(name) => Some(tx.id_of(name)?),
        None => None,
    };
    let is_own = target == Some(run.task);
    if run.is_review() && action != Action::Read {
        as_reviewer(action, is_own)?;
    } else if run.sandbox.is_some() {
        in_sandbox(tx, &run, action, target)?;
    }
    match (action, target) {
        (Action::GiveVerdict, _) if run.is_landing() => {
            refuse("a landing check gives its verdict by its exit code")
        }
        (Action::GiveVerdict, Some(other)) if !is_own => Err(Error::NotYours(format!(
            "this lease is for task {}, not for task {other}",
            run.task
        ))),
        (Action::Review, _) if is_own && !run.is_review() => {
            refuse("a run cannot review its own task")
        }
        (Action::Approve, Some(id)) if !tx.outline(id)?.can_be_passed_by(Approver::Agent) => {
            refuse(
                "its work has a secret, or lacks the proof that is required, so only a person can accept it",
            )
        }
        (Action::Unblock, _) if is_own => refuse("a run cannot unblock its own task"),
        (Action::Review, Some(id))
            if !run.is_review() && first_adder(tx, run.task)? == first_adder(tx, id)? =>
        {
            refuse("a task and its follow-ups cannot review each other")
        }
        (Action::ChangeCheck, Some(id)) if !tx.outline(id)?.is_draft() => refuse(
            "a run cannot change the `verify` or `review` of a task, \
             nor its `reviewer`, `require_change`, `land` or `stack`",
        ),
        (Action::EditField(name @ ("title" | "body" | "metadata")), Some(id))
            if tx.latest_run(id)?.is_some() =>
        {
            refuse(format!(
                "a run cannot change the `{name}` of a task that has started, \
                 since its work is judged by that; use `kb comment`"
            ))
        }
        // Until a task starts, its profile has its gate.
        (Action::EditField("assignee"), Some(id))
            if !is_own
                && tx.outline(id)?.assignee.is_some()
                && !sandbox::offspring(tx, &run)?.contains(&id) =>
        {
            refuse("a run can reassign only its own task and those that it has added")
        }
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

/// The task whose run added this one, or added that, and so on; or the task itself.
fn first_adder(tx: &Tx, mut task: TaskId) -> Result<TaskId> {
    while let Some(adder) =
        tx.outline(task)?.added_by.map(|run| tx.task_of(run)).transpose()?.flatten()
    {
        task = adder;
    }
    Ok(task)
}

fn as_reviewer(action: Action, is_own: bool) -> Result<()> {
    use Action::*;
    match action {
        GiveVerdict | RecordApproval => Ok(()),
        Review | Comment | Attach if is_own => Ok(()),
        _ => refuse(
            "a reviewer can only judge the task that it was given; put the rest in your findings",
        ),
    }
}

fn in_sandbox(tx: &Tx, run: &Run, action: Action, target: Option<TaskId>) -> Result<()> {
    use Action::*;
    match (action, target) {
        (RecordApproval | GiveVerdict, _) => Ok(()),
        _ if run.is_landing() => refuse("a sandboxed landing check cannot use the board"),
        (Add | GiveCommand(_) | Delegate, _) => Ok(()),
        (AddTask(spec), _) => match sandbox::objection(&tx.task(run.task)?, run, spec) {
            Some(what) => refuse(format!("a sandboxed run cannot give a task {what}")),
            None => Ok(()),
        },
        (Assign(name), _) if sandbox::may_assign(run, name) => Ok(()),
        (Assign(name), _) => refuse(format!(
            "a sandboxed run can give work only to its own profile and to those in `may_assign`; \
             to allow this, put may_assign = {} in its profile",
            serde_json::json!([name])
        )),
        (EditField(name), _) if sandbox::EDITABLE.contains(&name) => Ok(()),
        (EditField(_) | ChangeCheck, _) => {
            refuse(format!("a sandboxed run can edit only {}", sandbox::EDITABLE.join(", ")))
        }
        (Read, Some(id)) if id == run.task || sandbox::visible(tx, run)?.contains(&id) => Ok(()),
        (Read, _) => refuse(
            "a sandboxed run can see only its own task, those that it depends on and those that it has added",
        ),
        (Comment | Attach | Edit | Link | Cancel, Some(id))
            if id == run.task || sandbox::offspring(tx, run)?.contains(&id) =>
        {
            Ok(())
        }
        (Comment | Attach | Edit | Link | Cancel, _) => {
            refuse("a sandboxed run can change only its own task and those that it has added")
        }
        _ => refuse("that cannot be done from a sandbox"),
    }
}

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Forbidden(why.into()))
}
