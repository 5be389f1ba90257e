//! One attempt told in Markdown, for whoever carries on from it.

use kb_board::text::{self, fenced};
use kb_board::{Run, Salvage};
use std::fmt::Write;

/// `room` bounds each quoted part. A part that is cut says so.
pub fn attempt(run: &Run, salvage: Option<&Salvage>, room: usize) -> String {
    let ending = match (run.outcome, run.cause) {
        (Some(outcome), Some(cause)) => format!("{outcome} ({cause})"),
        (Some(outcome), None) => outcome.to_string(),
        (None, _) => "still running".into(),
    };
    let mut page = format!("### Attempt {} (run {}): {ending}\n\n", run.attempt, run.id);
    page += &match &run.taken_by {
        Some(person) => format!("A person, {person}, did this by hand.\n\n"),
        None => "What follows is an unreviewed draft: check it before you rely on it.\n\n".into(),
    };
    let checkpoint = run.checkpoint.as_ref().map(ToString::to_string);
    let progress = run.progress.map(|progress| progress.to_string());
    let options = Some(run.options.join("\n"));
    for (label, part) in [
        ("Error", &run.error),
        ("Its own account", &run.summary),
        ("The options that it offered", &options),
        ("Last note", &run.note),
        ("Progress", &progress),
        ("Checkpoint", &checkpoint),
    ] {
        page += &quoted(label, part.as_deref().unwrap_or_default(), room, text::head);
    }
    if let Some(changes) = &run.changes {
        let commits = changes
            .commits
            .iter()
            .map(|commit| format!("{} {}\n", text::head(&commit.id, 12), commit.subject));
        page += &quoted("Its commits", &commits.collect::<String>(), room, text::tail);
    }
    let Some(salvage) = salvage else { return page };
    page +=
        &quoted("Not saved", salvage.commit_error.as_deref().unwrap_or_default(), room, text::head);
    if let Some(commit) = &salvage.commit {
        _ = writeln!(
            page,
            "Its uncommitted work is saved as commit {commit}; `kb-salvage {} --run {} --patch` prints it.\n",
            run.task, run.id
        );
        page += &quoted(
            "Uncommitted",
            salvage.diffstat.as_deref().unwrap_or_default(),
            room,
            text::tail,
        );
    }
    for (label, tail) in [
        ("Output of verify", &salvage.verify_tail),
        ("Output of setup", &salvage.setup_tail),
        salvage
            .transcript_tail
            .as_ref()
            .map_or(("Its stdout", &salvage.stdout_tail), |told| ("What it said and did", told)),
        ("Its stderr", &salvage.stderr_tail),
    ] {
        page += &quoted(label, tail, room, text::tail);
    }
    page
}

/// `part` as a labelled code block, cut to `room` by `cut`; nothing if it is blank.
pub fn quoted(label: &str, part: &str, room: usize, cut: fn(&str, usize) -> &str) -> String {
    let whole = text::inert(part.trim_end());
    match cut(&whole, room) {
        "" => String::new(),
        shown if shown.len() == whole.len() => format!("{label}:\n\n{}\n", fenced(shown)),
        shown => format!("{label} (cut):\n\n{}\n", fenced(shown)),
    }
}
