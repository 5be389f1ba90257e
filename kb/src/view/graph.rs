//! `kb graph`. A title stays a label, whatever it holds.

use super::screen;
use crate::{context::Context, list};
use anyhow::Result;
use kb_board::store::TaskFilter;
use kb_board::{Status, TaskRef};
use kb_cli::output;
use kb_ops::view::graph::{Node, Nodes, around, node};

kb_board::names! {
    pub enum Format { Mermaid = "mermaid", Dot = "dot" }
}

#[derive(clap::Args)]
pub struct Graph {
    /// Only this task, with all that it waits for and all that waits for it
    task: Option<TaskRef>,
    /// mermaid or dot
    #[arg(long, default_value = "mermaid")]
    format: Format,
    /// Only this tenant's tasks
    #[arg(long, conflicts_with = "task")]
    tenant: Option<String>,
}

impl Graph {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let mut nodes = Nodes::new();
        match self.task {
            Some(name) => nodes = board.read(|tx| around(tx, tx.id_of(&name)?, usize::MAX))?,
            None => list::pages(
                &mut board,
                &TaskFilter { tenant: self.tenant, ..TaskFilter::outlines() },
                |tasks| {
                    nodes.extend(tasks.iter().filter(|task| !task.delegated).map(node));
                    Ok(())
                },
            )?,
        }
        let edges = nodes.values().flat_map(|node| {
            node.parents
                .iter()
                .filter(|id| nodes.contains_key(id))
                .map(|parent| (parent, node.task))
        });
        let mut page = String::new();
        if self.format == Format::Mermaid {
            page += "flowchart LR\n";
            let label = |node| label(node, |c| format!("#{};", c as u32));
            page.extend(
                nodes.values().map(|node| {
                    format!("  t{}[\"{}\"]:::{}\n", node.task, label(node), node.status)
                }),
            );
            page.extend(edges.map(|(parent, child)| format!("  t{parent} --> t{child}\n")));
            page.extend(
                Status::ALL.map(|status| {
                    format!("  classDef {status} fill:{},color:#000\n", fill(status))
                }),
            );
        } else {
            page += "digraph kb {\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\"]\n";
            let label = |node| {
                label(node, |c| if c == '\\' { "\\\\".into() } else { format!("&#{};", c as u32) })
            };
            page.extend(nodes.values().map(|node| {
                format!(
                    "  t{} [label=\"{}\", fillcolor=\"{}\"]\n",
                    node.task,
                    label(node),
                    fill(node.status)
                )
            }));
            page.extend(edges.map(|(parent, child)| format!("  t{parent} -> t{child}\n")));
            page += "}\n";
        }
        output::prose(&page)
    }
}

fn label(node: &Node, escape: fn(char) -> String) -> String {
    let escape = |c: char| {
        if c.is_ascii_punctuation() && !".,-'".contains(c) { escape(c) } else { c.into() }
    };
    format!(
        "{} {} ({})",
        node.task,
        screen::cut(&node.title, 60).chars().map(escape).collect::<String>(),
        node.stage
    )
}

fn fill(status: Status) -> &'static str {
    match status {
        Status::Todo | Status::Ready => "#ffffff",
        Status::Running => "#cfe8ff",
        Status::Review => "#fff0b8",
        Status::Landing => "#e6d9ff",
        Status::Blocked => "#ffd3d0",
        Status::Done => "#d2f2d8",
        Status::Cancelled => "#e0e0e0",
    }
}
