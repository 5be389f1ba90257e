//! Tables for a terminal. Every cell is made harmless first.

use anyhow::Result;
use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, presets};
use kb_board::{Status, Task, text};
use kb_cli::output;

/// The first `fixed` columns are never narrowed.
pub fn print<const N: usize>(
    header: [&str; N],
    fixed: usize,
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    // Some terminals report no width, and a narrower table cannot be read.
    table.set_width(table.width().filter(|&width| width > 0).unwrap_or(100).max(50));
    for cells in rows {
        let mut row = Row::from(cells.map(|cell| one_line(&cell)));
        row.max_height(2);
        table.add_row(row);
    }
    table.set_constraints(vec![ColumnConstraint::ContentWidth; fixed]);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { Ok(()) } else { output::prose(&(table.trim_fmt() + "\n")) }
}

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

pub fn tasks(tasks: &[Task]) -> Result<()> {
    let row = |task: &Task| {
        let assignee = task.assignee.clone().unwrap_or_else(|| "-".into());
        [task.id.to_string(), task.status.to_string(), assignee, task.title.clone(), detail(task)]
    };
    print(["ID", "STATUS", "ASSIGNEE", "TITLE", "DETAIL"], 3, tasks.iter().map(row))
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
        _ => task.reason.clone().or(task.result.clone()).unwrap_or_default(),
    }
}
