//! Short phrases that every view uses.

use kb_board::{Status, Task, text};

/// A duration in its two largest units, to the second.
pub fn span(span: std::time::Duration) -> String {
    let whole = kb_board::time::Span::<true>::secs(span.as_secs()).to_string();
    whole.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn one_line(cell: &str) -> String {
    // These would reorder the rest of the line, which is not theirs.
    let is_bidi = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text::inert(text::head(cell, 400))
        .replace(is_bidi, "")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// The one thing that a person would ask next about a task in this status.
pub fn detail(task: &Task) -> String {
    match (task.status, task.not_before, task.retry_at) {
        (Status::Todo, ..) if task.waiting_on > 0 => {
            format!("waits for {} of its parents", task.waiting_on)
        }
        (Status::Todo, Some(time), _) => format!("not before {time}"),
        (Status::Ready, _, Some(time)) => format!("retry at {time}"),
        (Status::Ready, ..) if task.assignee.is_none() && task.command.is_none() => {
            "needs an assignee".into()
        }
        (Status::Todo | Status::Ready, ..) if task.pending_check.is_some() => {
            "waits for its check".into()
        }
        _ => {
            let caveats = caveats(task).into_iter().map(|caveat| format!("[{caveat}]"));
            caveats.chain(task.reason.clone().or(task.result.clone())).collect::<Vec<_>>().join(" ")
        }
    }
}

/// What to know of the work of a task that has succeeded, beyond what its `reason` says.
pub fn caveats(task: &Task) -> Vec<String> {
    let (Some(work), Status::Review | Status::Done) = (&task.work, task.status) else {
        return Vec::new();
    };
    let reason = task.reason.as_deref().unwrap_or_default();
    work.caveats().into_iter().filter(|caveat| !reason.contains(caveat)).collect()
}
