//! Finding a cycle among the tasks of one batch.

use crate::{Error, Result, TaskId, Tx, invalid};

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unseen,
    OnPath,
    Clear,
}

/// Each holds a place in the list of tasks.
enum Step {
    Enter(u32),
    Leave(u32),
}

/// The tasks of one cycle, with the first again at the end. `tasks` are in rising order.
///
/// It is a depth-first walk with its own stack, since a chain may be a million long.
pub fn find(tx: &Tx, tasks: &[TaskId]) -> Result<Option<Vec<TaskId>>> {
    let mut marks = vec![Mark::Unseen; tasks.len()];
    let mut steps = Vec::new();
    for start in 0..tasks.len() {
        steps.push(Step::Enter(start as u32));
        while let Some(step) = steps.pop() {
            match step {
                Step::Leave(at) => marks[at as usize] = Mark::Clear,
                Step::Enter(at) if marks[at as usize] == Mark::Clear => {}
                Step::Enter(at) if marks[at as usize] == Mark::OnPath => {
                    let path = steps.iter().filter_map(|step| match step {
                        Step::Leave(earlier) => Some(*earlier),
                        Step::Enter(_) => None,
                    });
                    let ring = path.skip_while(|&earlier| earlier != at).chain([at]);
                    return Ok(Some(ring.map(|at| tasks[at as usize]).collect()));
                }
                Step::Enter(at) => {
                    marks[at as usize] = Mark::OnPath;
                    steps.push(Step::Leave(at));
                    let before = tx.forerunners(tasks[at as usize])?;
                    let places = before.iter().filter_map(|id| tasks.binary_search(id).ok());
                    steps.extend(places.map(|at| Step::Enter(at as u32)));
                }
            }
        }
    }
    Ok(None)
}

pub fn refusal(tx: &Tx, ring: &[TaskId]) -> Result<Error> {
    const SHOWN: usize = 10;
    let mut names = Vec::new();
    for &id in ring.iter().take(SHOWN) {
        let task = tx.outline(id)?;
        names.push(format!("{:?}", task.key.unwrap_or(task.title)));
    }
    let more = if ring.len() > SHOWN { " -> …" } else { "" };
    Ok(invalid!("`parents` make a cycle ({}{more}); remove one link", names.join(" -> ")))
}
