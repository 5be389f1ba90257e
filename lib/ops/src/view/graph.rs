//! Tasks with the links between them.

use kb_board::{Status, Task, TaskId, Tx};
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct Node {
    pub task: TaskId,
    pub title: String,
    pub status: Status,
    /// Its status, or `landed` or `draft` for a task that is.
    pub stage: &'static str,
    pub parents: Vec<TaskId>,
}

pub type Nodes = BTreeMap<TaskId, Node>;

pub fn node(task: &Task) -> (TaskId, Node) {
    (
        task.id,
        Node {
            task: task.id,
            title: task.title.clone(),
            status: task.status,
            stage: if task.landed.is_some() {
                "landed"
            } else if task.is_draft() && task.status == Status::Todo {
                "draft"
            } else {
                task.status.as_str()
            },
            parents: task.parents.clone(),
        },
    )
}

/// A task, and up to `most` each of its ancestors and its descendants, the nearest first.
pub fn around(tx: &Tx, task: TaskId, most: usize) -> kb_board::Result<Nodes> {
    let mut nodes = Nodes::from([node(&tx.outline(task)?)]);
    for step in [Tx::parents, Tx::children] {
        let mut open = VecDeque::from(step(tx, task)?);
        let limit = nodes.len().saturating_add(most);
        while let Some(id) = open.pop_front()
            && nodes.len() < limit
        {
            if !nodes.contains_key(&id) {
                nodes.extend([node(&tx.outline(id)?)]);
                open.extend(step(tx, id)?);
            }
        }
    }
    Ok(nodes)
}

/// Each after those of its parents that are among them. Other parents are left out.
pub fn in_order(tasks: &[Task]) -> Vec<Node> {
    let mut left = Nodes::from_iter(tasks.iter().map(node));
    let ids = Vec::from_iter(left.keys().copied());
    left.values_mut().for_each(|node| node.parents.retain(|parent| ids.contains(parent)));
    let mut ordered = Vec::new();
    while let Some(next) =
        left.values().find(|node| node.parents.iter().all(|id| !left.contains_key(id)))
    {
        let id = next.task;
        ordered.extend(left.remove(&id));
    }
    ordered
}
