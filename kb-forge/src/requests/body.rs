//! What a pull request says of its change.

use crate::forge::Pull;
use crate::line::Kind;
use crate::marks;
use crate::visit::Visit;
use anyhow::Result;
use kb_board::{LandMethod, Task, text};
use kb_host::git::Submission;
use kb_ops::view::Evidence;

const TITLE_BYTES: usize = 250;
const EVIDENCE_BYTES: usize = 16 << 10;

/// The task's work, with its title and summaries fit to be published.
pub fn submission(visit: &Visit, task: &Task) -> Result<Submission> {
    let secrets = visit.home.secrets(Some(visit.config), Some(task));
    visit.read(|tx| Submission::of(tx, task, LandMethod::Pr, "", &secrets))
}

/// The title and the body.
pub fn of(visit: &Visit, task: &Task) -> Result<(String, String)> {
    let one = submission(visit, task)?;
    let evidence = Evidence::of(task);
    let proof = match evidence.proof_line() {
        Some(line) => line,
        None if task.work.as_ref().is_some_and(|work| work.verified) => "the check passed".into(),
        None => "none, since no check was run".into(),
    };
    let flags = String::from_iter(evidence.flag_lines().iter().map(|flag| format!("\n- {flag}")));
    let flags = if flags.is_empty() { " none".into() } else { flags };
    let evidence = visit.outgoing(task, &format!("**Proof:** {proof}\n\n**Flags:**{flags}"));
    let advice = format!(
        "This is kb's task {}. To have it changed, comment on a line or submit a review. \
         You can also push to this branch.",
        task.id
    );
    // What an agent has written follows the evidence, which an open code fence would otherwise hide.
    let parts = [
        one.closes(visit.git).unwrap_or_default(),
        text::head(&evidence, EVIDENCE_BYTES).into(),
        visit.outgoing(task, &one.summary),
        advice,
    ];
    let body = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n");
    Ok((visit.secrets.mask(text::head(&one.title, TITLE_BYTES)), marks::body(&body)))
}

/// Brings kb's part of the request's body up to date.
pub fn update(visit: &Visit, task: &Task, listed: &Pull) -> Result<()> {
    let (_, own) = of(visit, task)?;
    let updated = |pull: &Pull| marks::with_new_body(pull.body.as_deref()?, &own);
    // A person may have added to it since it was listed.
    if updated(listed).is_some()
        && let Some(body) = visit.forge.pull(listed.number)?.as_ref().and_then(updated)
    {
        visit.forge.edit_pull(listed.number, "body", &body)?;
        visit.tell(Kind::Edited, task.id, &listed.html_url, Some("its body is new"));
    }
    Ok(())
}
