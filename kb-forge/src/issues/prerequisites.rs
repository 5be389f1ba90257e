//! The issues that an issue depends on.

use crate::visit::Visit;
use anyhow::Result;
use kb_board::rules::forge::issues;
use kb_board::rules::link;
use kb_board::{Error, TaskId, TaskRef, Tx};

/// Those of these issues that are open in this repository and have no task.
pub fn unmet(visit: &Visit, keys: &[String]) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for key in keys {
        let number = key.rsplit('#').next().and_then(|number| number.parse().ok());
        if let Some(number) = number.filter(|number| visit.key_of(*number) == *key)
            && !numbers.contains(&number)
            && visit.read(|tx| tx.find_in_brief(&TaskRef::Key(key.clone())))?.is_none()
            && visit.forge.issue(number)?.is_some_and(|issue| issue.state == "open")
        {
            numbers.push(number);
        }
    }
    Ok(numbers)
}

/// Makes parents of those that have a task, unless that would close a cycle.
pub fn link_to(visit: &Visit, tx: &Tx, child: TaskId, keys: &[String]) -> kb_board::Result<()> {
    for key in keys {
        let Some(parent) = tx.find_in_brief(&TaskRef::Key(key.clone()))? else { continue };
        match link::link(tx, &TaskRef::Id(parent.id), &TaskRef::Id(child), &visit.actor()) {
            Ok(_) | Err(Error::Invalid(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Stops the task's waiting for each issue that has been closed, or has got a task.
pub fn review(visit: &Visit, id: TaskId) -> Result<()> {
    let before = issues::prerequisites(&visit.task(id)?).to_vec();
    let keys = Vec::from_iter(before.iter().map(|number| visit.key_of(*number)));
    let left = unmet(visit, &keys)?;
    if left == before {
        return Ok(());
    }
    visit.write(|tx| {
        if issues::prerequisites(&tx.task(id)?) != before {
            return Ok(());
        }
        link_to(visit, tx, id, &keys)?;
        issues::set_prerequisites(tx, id, left)
    })
}
