//! Format 2 kept a task's way through its check and reviews in five columns.

use super::{PAGE, shapes};
use crate::Result;
use crate::store::Tx;
use serde_json::{Value, json};

pub fn gather(tx: &Tx) -> Result<()> {
    let select = "SELECT id, status, pending_check, pending_review, work, reviewed, accepted, last_reviewed \
        FROM tasks WHERE id > ? AND coalesce(work, pending_check, pending_review, reviewed) IS NOT NULL \
        ORDER BY id LIMIT ?";
    let mut after = 0i64;
    loop {
        let page = tx.rows(select, &[&after, &PAGE], |row| {
            let (word, value) = (|at| row.get::<Option<String>>(at), |at| row.get::<Option<Value>>(at));
            let task = json!({
                "status": word(1)?, "pending_check": word(2)?, "pending_review": word(3)?, "work": value(4)?,
                "reviewed": value(5)?, "accepted": value(6)?, "last_reviewed": value(7)?,
            });
            Ok((row.get(0)?, task))
        })?;
        if page.is_empty() {
            break;
        }
        for (id, mut task) in page {
            after = id;
            shapes::task(&mut task);
            let work = Some(task["work"].take()).filter(Value::is_object);
            tx.execute(
                "UPDATE tasks SET gate = ?, work = ? WHERE id = ?",
                &[&task["gate"], &work, &after],
            )?;
        }
    }
    for column in ["pending_check", "reviewed", "accepted", "last_reviewed"] {
        tx.execute(&format!("ALTER TABLE tasks DROP COLUMN {column}"), &[])?;
    }

    let schedules: Vec<(String, Value)> =
        tx.rows("SELECT key, task FROM schedules", &[], |row| Ok((row.get(0)?, row.get(1)?)))?;
    for (key, mut task) in schedules {
        shapes::task(&mut task);
        tx.execute("UPDATE schedules SET task = ? WHERE key = ?", &[&task, &key])?;
    }
    Ok(())
}
