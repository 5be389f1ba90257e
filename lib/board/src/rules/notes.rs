//! What people and workers leave with a task for whoever comes next.

use super::access::{Action, authorize};
use super::inbox::{self, Delivery};
use crate::store::Subject;
use crate::*;
use serde_json::json;

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Sent {
    #[serde(flatten)]
    pub comment: Comment,
    pub delivery: Delivery,
}

pub fn comment(tx: &Tx, name: &TaskRef, author: &str, body: String, by: &Actor) -> Result<Sent> {
    authorize(tx, by, Action::Comment, Some(name))?;
    bounds::check_text("comment", Some(&body))?;
    if body.trim().is_empty() {
        return Err(invalid!("the comment is empty"));
    }
    let sent = insert_comment(tx, &tx.in_brief(name)?, author, body, by)?;
    let payload = json!({"author": author, "body": text::head(&sent.comment.body, bounds::NOTE)});
    tx.emit(sent.comment.task, EventKind::Commented, payload)?;
    Ok(sent)
}

pub(super) fn insert_comment(
    tx: &Tx,
    task: &Task,
    author: &str,
    body: String,
    by: &Actor,
) -> Result<Sent> {
    bounds::check_label("author", author)?;
    let mut comment = Comment {
        task: task.id,
        run: by.run_id(),
        author: author.into(),
        body,
        at: tx.now.wall,
        ..Comment::default()
    };
    let delivery = inbox::post(tx, task, &mut comment)?;
    tx.insert_comment(&mut comment)?;
    Ok(Sent { comment, delivery })
}

/// Records what `kb-approve` made of a dangerous command.
pub fn approval(tx: &Tx, is_granted: bool, command: &str, reason: &str, by: &Actor) -> Result<()> {
    let about = authorize(tx, by, Action::RecordApproval, None)?
        .as_ref()
        .map(Subject::from)
        .unwrap_or_default();
    let kind = if is_granted { EventKind::ApprovalGranted } else { EventKind::ApprovalDenied };
    tx.emit(about, kind, json!({"command": text::head(command, bounds::NOTE), "reason": reason}))
}

/// Records that a sandbox's proxy has refused a connection, and the line of config that would allow it.
pub fn network_refusal(tx: &Tx, host: &str, why: &str, allow_with: &str, by: &Actor) -> Result<()> {
    let about = authorize(tx, by, Action::RecordApproval, None)?
        .as_ref()
        .map(Subject::from)
        .unwrap_or_default();
    let reason = format!("{host} was refused, since {why}; to allow it: {allow_with}");
    tx.emit(
        about,
        EventKind::NetworkDenied,
        json!({"host": host, "why": why, "reason": reason, "allow_with": allow_with}),
    )
}

/// Its bytes have been uploaded, so that backups and other hosts have them.
pub fn attach(tx: &Tx, mut attachment: Attachment, by: &Actor) -> Result<Attachment> {
    authorize(tx, by, Action::Attach, Some(&TaskRef::Id(attachment.task)))?;
    attachment.run = by.run_id();
    attachment.at = tx.now.wall;
    tx.insert_attachment(&mut attachment)?;

    let payload = json!({"name": attachment.name, "bytes": attachment.bytes});
    tx.emit(attachment.task, EventKind::Attached, payload)?;
    Ok(attachment)
}
