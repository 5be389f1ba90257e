//! Adding a batch of tasks.
//!
//! All tasks go in before any link does, so parents may come in any order. A
//! task that was on the board before gains no parent here, so a cycle can only
//! lie among the new ones.

use super::access::{Action, authorize};
use super::sandbox;
use super::status::{self, Transition};

use crate::*;
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy)]
pub struct Added {
    pub id: TaskId,
    /// False if its key was already taken, in which case `id` is the first task's.
    pub is_new: bool,
}

/// A new task whose `parents` and `after` are still to be looked up.
struct Child {
    id: TaskId,
    parents: Vec<TaskRef>,
    after: Vec<TaskRef>,
    line: Option<usize>,
}

pub fn add(tx: &Tx, specs: Vec<Spec>, by: &Actor) -> Result<Vec<Added>> {
    let adder = authorize(tx, by, Action::Add, None)?;
    let mut added = Vec::with_capacity(specs.len());
    let mut children = Vec::new();
    for mut spec in specs {
        let line = spec.line;
        let parents = spec.parents.take().unwrap_or_default();
        let after = spec.after.take().unwrap_or_default();
        let waits = !parents.is_empty() || !after.is_empty();
        let task = insert(tx, spec, waits, by, adder.as_ref()).map_err(at_line(line))?;
        if task.is_new && waits {
            children.push(Child { id: task.id, parents, after, line });
        }
        added.push(task);
    }
    for child in &children {
        link(tx, child, by).map_err(at_line(child.line))?;
    }
    refuse_cycles(tx, &children)?;
    Ok(added)
}

fn insert(tx: &Tx, mut spec: Spec, waits: bool, by: &Actor, adder: Option<&Run>) -> Result<Added> {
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
            task.sandbox.clone_from(&run.sandbox);
        }
    }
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
    let is_follow_up = own.has_clone() && run.is_attempt();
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
    sandbox::bequeath(&tx.task(run.task)?, run, spec);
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

fn link(tx: &Tx, child: &Child, by: &Actor) -> Result<()> {
    let mut task = tx.task(child.id)?;
    let look_up = |field: &str, names: &[TaskRef]| {
        let found = names.iter().map(|name| forerunner(tx, name, &task, by));
        found.collect::<Result<BTreeMap<_, _>>>().map_err(|error| error.at(field))
    };
    let (parents, after) =
        (look_up("`parents`", &child.parents)?, look_up("`after`", &child.after)?);
    for (parent, Holds { its_children, .. }) in parents {
        tx.insert_link(parent, child.id)?;
        task.waiting_on += u32::from(its_children);
    }
    for (earlier, Holds { those_after, .. }) in after {
        task.after.push(earlier);
        if those_after {
            tx.insert_after(child.id, earlier)?;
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

/// A depth-first walk with its own stack, since a chain may be a million long.
fn refuse_cycles(tx: &Tx, children: &[Child]) -> Result<()> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        Unseen,
        OnPath,
        Clear,
    }
    let position = |id| children.binary_search_by_key(&id, |child| child.id).ok();
    let mut marks = vec![Mark::Unseen; children.len()];
    for start in 0..children.len() {
        let mut path: Vec<(usize, Vec<TaskId>)> = Vec::new();
        let mut next = Some(start);
        loop {
            match next.map(|at| (at, marks[at])) {
                Some((at, Mark::Unseen)) => {
                    marks[at] = Mark::OnPath;
                    path.push((at, tx.forerunners(children[at].id)?));
                }
                Some((at, Mark::OnPath)) => {
                    let ring = path.iter().map(|step| step.0).skip_while(|&step| step != at);
                    let ring: Vec<_> = ring.chain([at]).map(|step| children[step].id).collect();
                    return Err(at_line(children[at].line)(cycle(tx, &ring)?));
                }
                Some((_, Mark::Clear)) | None => {}
            }
            let Some((at, parents)) = path.last_mut() else { break };
            next = match parents.pop() {
                Some(parent) => position(parent),
                None => {
                    marks[*at] = Mark::Clear;
                    path.pop();
                    None
                }
            };
        }
    }
    Ok(())
}

fn cycle(tx: &Tx, ring: &[TaskId]) -> Result<Error> {
    const SHOWN: usize = 10;
    let mut names = Vec::new();
    for &id in ring.iter().take(SHOWN) {
        let task = tx.task(id)?;
        names.push(format!("{:?}", task.key.unwrap_or(task.title)));
    }
    let more = if ring.len() > SHOWN { " -> …" } else { "" };
    Ok(invalid!("`parents` make a cycle ({}{more}); remove one link", names.join(" -> ")))
}
