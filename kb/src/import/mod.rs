//! `kb import`. Each source goes in whole or not at all, and a second import makes no second task.

mod again;
mod batch;
mod checklist;
pub mod checklist_items;
mod hermes;
mod trackers;

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::import::Restoration;
use kb_board::store::{FORMAT, Item, shapes};
use kb_board::{Error, at_line, invalid};
use kb_cli::{input, output};
use serde_json::json;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Import {
    /// Issues or pull requests, as `gh` lists them
    #[command(
        after_help = "Example:\n  gh issue list --json title,body,url,comments | kb import github - --assignee coder"
    )]
    Github(trackers::Listing),
    /// Issues, as Linear's API gives them
    #[command(after_help = "Example:\n  kb import linear issues.json --assignee coder")]
    Linear(trackers::Listing),
    /// The open items of a checklist, each with its indented text as the body
    #[command(after_help = "Example:\n  kb import markdown TODO.md --assignee coder")]
    Markdown(checklist::Checklist),
    /// A Hermes Kanban board, which is left unchanged
    #[command(after_help = "Example:\n  kb import hermes ~/.hermes/kanban.db")]
    Hermes {
        /// Its kanban.db
        file: PathBuf,
    },
    /// What `kb export` printed, into a new board
    #[command(after_help = "Example:\n  kb export | kb import kb - --board copy")]
    Kb {
        /// The export, or - for stdin
        file: PathBuf,
    },
}

impl Import {
    pub fn run(self, cx: &Context) -> Result<()> {
        match self {
            Self::Github(listing) => listing.run(cx, trackers::github),
            Self::Linear(listing) => listing.run(cx, trackers::linear),
            Self::Markdown(checklist) => checklist.run(cx),
            Self::Hermes { file } => hermes::run(cx, &file),
            Self::Kb { file } => restore(cx, &file),
        }
    }
}

/// It goes through a file, so that a slow writer holds no transaction open.
fn restore(cx: &Context, file: &Path) -> Result<()> {
    let mut spool = tempfile::tempfile()?;
    // It is read as it is copied, so that endless input is refused at its first fault.
    let copying = Copying { from: input::open(file)?, to: &mut spool };
    each_item(copying, |_, _| Ok(()))?;
    spool.rewind()?;
    cx.make_board()?;
    let restored = cx.home.open()?.write(|tx| {
        let mut restoration = Restoration::begin(tx, &cx.actor)?;
        each_item(spool, |line, item| restoration.take(item).map_err(at_line(Some(line))))?;
        restoration.finish().map(|()| (restoration.tasks, restoration.stopped))
    });
    let (tasks, stopped) = restored.map_err(|error| match error {
        Error::Impossible(_) => invalid!("the export contradicts itself: {error}"),
        other => other,
    })?;
    if !stopped.is_empty() {
        output::say(format_args!("{} tasks were running, and came in blocked", stopped.len()));
    }
    cx.print(
        json!({"kind": "imported", "tasks": tasks, "stopped": stopped}),
        format_args!("Imported {tasks} tasks."),
    )
}

/// Each line of an export, in today's format.
fn each_item(
    export: impl Read,
    mut each: impl FnMut(usize, Item) -> kb_board::Result<()>,
) -> kb_board::Result<()> {
    let mut from = FORMAT;
    input::each_imported_text(export, |line, text| {
        let item = if from < FORMAT {
            let mut value = input::parse(line, text)?;
            shapes::exported(from, &mut value);
            input::parse(line, value.to_string().as_bytes())?
        } else {
            input::parse(line, text)?
        };
        if let Item::Board { format } = item {
            from = format;
        }
        each(line, item)
    })
}

struct Copying<R, W> {
    from: R,
    to: W,
}

impl<R: Read, W: Write> Read for Copying<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(buffer)?;
        self.to.write_all(&buffer[..length]).map(|()| length)
    }
}
