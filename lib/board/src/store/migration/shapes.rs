//! The JSON of formats 1 and 2, as format 3 has it. The values here are frozen: they are what
//! a field meant before it existed, whatever its default is today.

use serde_json::{Value, json};

/// For one line of an export that has format `from`.
pub fn exported(from: u32, line: &mut Value) {
    if from >= 3 {
        return;
    }
    for place in ["/task", "/schedule/task"] {
        if let Some(found) = line.pointer_mut(place).filter(|found| found.is_object()) {
            task(found);
        }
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

pub(super) fn task(task: &mut Value) {
    let gate = gate(task);
    fill(task, json!({"after": [], "unread_comments": 0, "gate": gate}));
    let Some(work) = task.get_mut("work").filter(|work| work.is_object()) else { return };
    footing(work);
    // Its `start` has their changes, so none is left to apply.
    for parent in work["built_on"].as_array_mut().into_iter().flatten() {
        parent["base"] = parent["commit"].clone();
    }
}

fn gate(task: &Value) -> Value {
    let is_past_review = ["landing", "done"].iter().any(|status| task["status"] == *status)
        || ["accepted", "restacked"].iter().any(|why| task["pending_check"] == *why);
    let approval = (is_past_review && task["work"].is_object()).then(|| {
        let change = json!({"base": task["work"]["base"], "commit": task["work"]["commit"]});
        json!({"change": change, "by": if task["accepted"].is_null() { "check" } else { "person" }})
    });
    let turn = match (&task["pending_review"], &task["pending_check"]) {
        (Value::Null, Value::Null) => Value::Null,
        (Value::Null, _) => json!("check"),
        (profile, _) => json!({"review": profile}),
    };
    let last = &task["last_reviewed"];
    let seen = last
        .is_object()
        .then(|| json!({"change": last, "was_accepted": *last == task["accepted"]}));
    json!({
        "demands": {"review": false}, "turn": turn, "approval": approval,
        "reviewed": task["reviewed"], "seen": seen,
    })
}

/// For a task's work, or the record of its workspace. A conflict was only a path.
pub fn footing(work: &mut Value) {
    fill(work, json!({"start": work["base"], "conflicts": [], "built_on": []}));
    let conflicts = work["conflicts"].as_array_mut().into_iter().flatten();
    for path in conflicts.filter(|conflict| conflict.is_string()) {
        *path = json!({"kind": "contents", "paths": [path]});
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
