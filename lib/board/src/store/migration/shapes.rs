//! The JSON of formats 1 and 2, as format 3 has it. The values here are frozen: they are what
//! a field meant before it existed, whatever its default is today.

use serde_json::{Value, json};

/// For one line of an export that has format `from`.
pub fn exported(from: u32, line: &mut Value) {
    if from >= 3 {
        return;
    }
    if let Some(task) = line.get_mut("task").filter(|task| task.is_object()) {
        fill(task, json!({"after": [], "unread_comments": 0}));
    }
    if let Some(run) = line.get_mut("run").filter(|run| run.is_object()) {
        let kind = match (run["manual"] == true, run["depth"] == 0) {
            (true, _) => "manual",
            (false, true) => "worker",
            (false, false) => "delegated",
        };
        fill(run, json!({"kind": kind, "options": [], "answered": false, "unread_comments": 0}));
        usage(run);
        limits(&mut run["limits"]);
    }
}

pub(super) fn limits(limits: &mut Value) {
    let added = json!({
        "max_tokens": null, "prices": null, "max_review_rounds": 3,
        "max_snapshot": 104_857_600, "max_resume_tokens": 150_000,
    });
    fill(limits, added);
}

pub(super) fn usage(usage: &mut Value) {
    fill(usage, json!({"cost_estimated": false, "denials": []}));
}

/// Gives an object those of the `added` fields that it lacks.
pub fn fill(object: &mut Value, added: Value) {
    if let (Value::Object(fields), Value::Object(added)) = (object, added) {
        for (name, value) in added {
            fields.entry(name).or_insert(value);
        }
    }
}
