//! In format 2 a goal with `stack` did not hold its children back while its plan was in review.

use crate::store::Tx;
use crate::{Result, TaskId};

/// Counts each such goal in its children's `waiting_on`, which its end will count down.
pub fn hold_children_back(tx: &Tx) -> Result<()> {
    let children = "SELECT child FROM tasks JOIN parents ON parent = id \
        WHERE status = 'review' AND plan IS NOT NULL AND stack = 1 AND reason IS NULL";
    let hold_back = "UPDATE tasks SET waiting_on = waiting_on + 1, \
        status = CASE status WHEN 'ready' THEN 'todo' ELSE status END WHERE id = ?";
    for child in tx.values::<TaskId>(children, &[])? {
        tx.execute(hold_back, &[&child])?;
    }
    Ok(())
}
