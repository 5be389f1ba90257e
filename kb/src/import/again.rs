//! What a second import does to the tasks of issues that have been edited or closed since the first.

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::forge::issues::{self, Text};
use kb_board::{Spec, TaskId, TaskRef, Tx, text};
use kb_cli::output;

/// With its task's key.
pub fn text_of(spec: &Spec) -> Option<(String, Text)> {
    let text = Text { title: spec.title.clone()?, body: spec.body.clone().unwrap_or_default() };
    Some((spec.key.clone()?, text))
}

/// `closed` are keys too. A run may only add tasks.
pub fn keep_in_step(cx: &Context, open: &[(String, Text)], closed: &[String]) -> Result<()> {
    if cx.actor.lease().is_some() || !cx.home.exists() {
        return Ok(());
    }
    let (edited, cancelled) = cx.home.open()?.write(|tx| {
        let (mut edited, mut cancelled) = (Vec::new(), Vec::new());
        for (key, text) in open {
            let Some(id) = imported(tx, key)? else { continue };
            issues::note(tx, id, |issue| issue.is_withdrawn = false)?;
            edited.extend(issues::restate(tx, id, text, &cx.actor)?.map(|_| id));
        }
        for key in closed {
            let Some(id) = imported(tx, key)? else { continue };
            if issues::withdraw(tx, id, "its issue was closed", &cx.actor)? {
                cancelled.push(id);
            }
        }
        Ok((edited, cancelled))
    })?;
    for (ids, what) in [(edited, "given the issue's new text"), (cancelled, "cancelled")] {
        if !ids.is_empty() {
            output::say(format_args!("{what}: {}", text::tasks(&ids)));
        }
    }
    Ok(())
}

/// A task that `kb-forge` follows is left to that.
fn imported(tx: &Tx, key: &str) -> kb_board::Result<Option<TaskId>> {
    let task = tx.find_in_brief(&TaskRef::Key(key.into()))?;
    Ok(task.filter(|task| task.labelled().is_none()).map(|task| task.id))
}
