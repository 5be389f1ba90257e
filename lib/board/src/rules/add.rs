//! Adding a batch of tasks.
//!
//! All tasks go in before any link does, so parents may come in any order. A
//! task that was on the board before gains no parent here, so a cycle either lies
//! among the new ones or runs through the goal that they join.

use super::access::{Action, authorize};
use super::status::{self, Transition};
use super::{cycles, sandbox};
use crate::*;
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy)]
pub struct Added {
    pub id: TaskId,
    /// False if its key was already taken, in which case `id` is the first task's.
    pub is_new: bool,
}

pub fn add(tx: &Tx, specs: Vec<Spec>, by: &Actor) -> Result<Vec<Added>> {
    add_from(tx, || Ok(specs.iter().cloned().map(Ok)), by)
}

/// As [`add`], for a batch that need not fit in memory. Each call of `read` gives all of it again.
pub fn add_from<I: Iterator<Item = Result<Spec>>>(
    tx: &Tx,
    read: impl Fn() -> Result<I>,
    by: &Actor,
) -> Result<Vec<Added>> {
    let adder = authorize(tx, by, Action::Add, None)?;
    let mut added = Vec::new();
    let mut has_links = false;
    for spec in read()? {
        let spec = spec?;
        let line = spec.line;
        has_links |= spec.waits();
        added.push(insert(tx, spec, by, adder.as_ref()).map_err(at_line(line))?);
    }
    if !has_links {
        return Ok(added);
    }

    let mut children = Vec::new();
    for (spec, task) in read()?.zip(&added) {
        let spec = spec?;
        if task.is_new && spec.waits() {
            link(tx, task.id, &spec, by).map_err(at_line(spec.line))?;
            children.push(task.id);
        }
    }
    let Some(ring) = cycles::find(tx, &children)? else { return Ok(added) };
    let place = added.iter().position(|task| task.id == ring[0]).unwrap_or_default();
    let line = read()?.nth(place).transpose()?.and_then(|spec| spec.line);
    Err(at_line(line)(cycles::refusal(tx, &ring)?))
}

fn insert(tx: &Tx, mut spec: Spec, by: &Actor, adder: Option<&Run>) -> Result<Added> {
    spec.check_new()?;
    if let Some(key) = &spec.key
        && let Some(first) = tx.find(&TaskRef::Key(key.clone()))?
    {
        authorize(tx, by, Action::Read, Some(&TaskRef::Id(first.id)))
            .map_err(|error| error.at("`key` is taken"))?;
        return Ok(Added { id: first.id, is_new: false });
    }
    authorize_commands(tx, by, &spec)?;
    if spec.plan.is_some() {
        authorize(tx, by, Action::SetGoal, None)?;
    }
    let mut task = Task::default();
    if let Some(run) = adder {
        task.added_by = Some(run.id);
        task.followup_depth = followup_depth(tx, run)?;
        task.goal = tx.in_brief(&TaskRef::Id(run.task))?.goal;
        if run.kind == RunKind::Plan {
            task.goal = Some(run.task);
            task.held = Some(Hold::Draft);
        }
        if run.sandbox.is_some() {
            confine(tx, run, &mut spec, by)?;
            task.sandbox = sandbox::to_hand_down(run);
        }
        task.gate.inherited = tx.outline(run.task)?.gate_to_hand_on();
    }
    let waits = spec.waits();
    spec.apply(&mut task, tx.now.wall);
    if task.branch.is_some() && task.branch.as_deref() == task.target() {
        return Err(invalid!("`land` names the task's own `branch`; that is a cycle"));
    }
    if !waits {
        status::apply(&mut task, Transition::Queue, tx.now.wall)?;
    }
    tx.insert_task(&mut task)?;
    tx.emit(task.id, EventKind::Added, json!({"title": task.title, "added_by": task.added_by}))?;
    Ok(Added { id: task.id, is_new: true })
}

/// What a planner or the worker of a clone leaves open, it means to be as in its own task.
pub fn inherit(tx: &Tx, run: &Run, spec: &mut Spec) -> Result<()> {
    let own = tx.outline(run.task)?;
    let is_planner = run.kind == RunKind::Plan;
    let is_follow_up = own.repo().is_some() && run.is_attempt();
    if !is_planner && !is_follow_up {
        return Ok(());
    }
    if is_planner {
        if spec.command.is_none() {
            spec.assignee = spec.assignee.take().or(own.assignee.clone());
        }
        spec.review = spec.review.or(own.review);
        spec.reviewer = spec.reviewer.take().or(own.reviewer.clone());
        spec.stack = spec.stack.or(own.stack);
        if spec.parents.iter().all(Vec::is_empty) {
            spec.parents = Some(own.parents.iter().copied().map(TaskRef::Id).collect());
        }
    }
    spec.tenant = spec.tenant.take().or(own.tenant.clone());
    // A worker's command runs where it was typed.
    if spec.workspace.is_none() && (is_planner || spec.command.is_none()) {
        spec.workspace = own.workspace.clone().filter(|place| *place != Workspace::Scratch);
    }
    if own.repo().is_some() && spec.workspace == own.workspace {
        spec.land = spec.land.take().or(own.land);
        if spec.parents.iter().all(Vec::is_empty) {
            spec.base = spec.base.take().or(own.base).or(own.queued_on);
        }
    }
    Ok(())
}

/// Refuses what a sandboxed run may not add, and settles the rest.
pub fn confine(tx: &Tx, run: &Run, spec: &mut Spec, by: &Actor) -> Result<()> {
    authorize(tx, by, Action::AddTask(spec), None)?;
    let own = tx.task(run.task)?;
    let is_new = |name: &&str| *name != NO_REVIEWER && Some(*name) != own.reviewer();
    for name in spec.assignee.as_deref().into_iter().chain(spec.reviewer.as_deref().filter(is_new))
    {
        authorize(tx, by, Action::Assign(name), None)?;
    }
    sandbox::pass_limits_on(&own, run, spec);
    Ok(())
}

pub(super) fn authorize_commands(tx: &Tx, by: &Actor, spec: &Spec) -> Result<()> {
    for (field, argv) in spec.commands() {
        if argv.is_some() {
            authorize(tx, by, Action::GiveCommand(field), None)?;
        }
    }
    Ok(())
}

/// The depth of a task that `run` adds. Both bounds together keep the number
/// of a task's descendants finite.
fn followup_depth(tx: &Tx, run: &Run) -> Result<u32> {
    let most = run.limits.max_followups;
    let deepest = run.limits.max_followup_depth;
    if tx.count_added_by(run.id)? >= most {
        return Err(invalid!(
            "a run may add at most {most} tasks (`max_followups`); put the rest in your summary"
        ));
    }
    match tx.task(run.task)?.followup_depth + 1 {
        depth if depth <= deepest => Ok(depth),
        _ => Err(invalid!(
            "a chain of tasks that add tasks may be {deepest} long (`max_followup_depth`); put this in your summary"
        )),
    }
}

fn link(tx: &Tx, child: TaskId, spec: &Spec, by: &Actor) -> Result<()> {
    let mut task = tx.outline(child)?;
    let look_up = |field: &str, names: &Option<Vec<TaskRef>>| {
        let found = names.iter().flatten().map(|name| forerunner(tx, name, &task, by));
        found.collect::<Result<BTreeMap<_, _>>>().map_err(|error| error.at(field))
    };
    let (parents, after) = (look_up("`parents`", &spec.parents)?, look_up("`after`", &spec.after)?);
    for (parent, Holds { its_children, .. }) in parents {
        tx.insert_link(parent, child)?;
        task.waiting_on += u32::from(its_children);
    }
    for (earlier, Holds { those_after, .. }) in after {
        task.after.push(earlier);
        if those_after {
            tx.insert_after(child, earlier)?;
            task.waiting_on += 1;
        }
    }
    status::change(tx, &mut task, Transition::Queue)
}

/// Whom a task holds back for now.
struct Holds {
    its_children: bool,
    those_after: bool,
}

fn forerunner(tx: &Tx, name: &TaskRef, task: &Task, by: &Actor) -> Result<(TaskId, Holds)> {
    let other = tx.find_in_brief(name)?;
    let other =
        other.ok_or_else(|| invalid!("there is no {name} on the board or in this batch"))?;
    authorize(tx, by, Action::Read, Some(name))?;
    if other.id == task.id {
        return Err(invalid!("a task cannot be its own parent; that is a cycle"));
    }
    super::link::refuse_own_goal(tx, other.id, task)?;
    Ok((
        other.id,
        Holds { its_children: other.holds_children(), those_after: !other.status.has_ended() },
    ))
}
