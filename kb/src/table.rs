//! Tables for a terminal. Every cell is made harmless first.

use anyhow::Result;
use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, presets};
use kb_board::Task;
use kb_cli::output;
use kb_ops::view::words::one_line;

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

/// `details` has, for each task, its repository if that needs naming, and what it waits for or has done.
pub fn tasks(tasks: &[Task], details: Vec<(Option<String>, String)>) -> Result<()> {
    let has_repos = details.iter().any(|(repo, _)| repo.is_some());
    let rows = tasks.iter().zip(details).map(|(task, (repo, detail))| {
        let [assignee, repo] = [task.assignee.clone(), repo].map(|name| name.unwrap_or("-".into()));
        [task.id.to_string(), task.status.to_string(), assignee, repo, task.title.clone(), detail]
    });
    if has_repos {
        return print(["ID", "STATUS", "ASSIGNEE", "REPO", "TITLE", "DETAIL"], 4, rows);
    }
    let rows =
        rows.map(|[id, status, assignee, _, title, detail]| [id, status, assignee, title, detail]);
    print(["ID", "STATUS", "ASSIGNEE", "TITLE", "DETAIL"], 3, rows)
}
