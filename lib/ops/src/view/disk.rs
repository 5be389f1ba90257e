//! The room on this host's disk, and what the board uses it for.

use kb_board::{Board, Site, Status, TaskId};
use kb_host::{Home, if_exists, linux::disk_usage};
use schemars::JsonSchema;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const LARGEST: usize = 5;

#[derive(Serialize, JsonSchema)]
pub struct Disk {
    pub free_bytes: u64,
    /// The `min_free_disk` that it has fallen below.
    pub below: Option<u64>,
    /// Null unless the disk is low or it was asked for, since every file must be looked at.
    pub usage: Option<Usage>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Usage {
    /// Bytes, by what they are for.
    pub by_purpose: BTreeMap<&'static str, u64>,
    pub largest_workspaces: Vec<WorkspaceSize>,
}

#[derive(Serialize, JsonSchema)]
pub struct WorkspaceSize {
    pub task: TaskId,
    pub status: Status,
    pub bytes: u64,
}

impl Disk {
    pub fn read(home: &Home, board: &mut Board, with_usage: bool) -> anyhow::Result<Self> {
        let free_bytes = home.free_space().unwrap_or(0);
        let host = home.host_id()?;
        let least = board.read(|tx| tx.host(&host))?.and_then(|host| host.low_disk);
        let below = least.map(|least| least as u64).filter(|&least| free_bytes < least);
        let usage =
            (with_usage || below.is_some()).then(|| Usage::measure(home, board)).transpose()?;
        Ok(Self { free_bytes, below, usage })
    }
}

impl Usage {
    fn measure(home: &Home, board: &mut Board) -> anyhow::Result<Self> {
        let mut usage = Self::default();
        for path in children(home.path())? {
            let purpose = match &*path.file_name().unwrap_or_default().to_string_lossy() {
                "worktrees" | "workspaces" => {
                    usage.add_workspaces(board, &path)?;
                    continue;
                }
                "runs" => "logs",
                "attachments" => "attachments",
                "checks" => "checks",
                "sandbox" => "sandboxes",
                name if name.starts_with("board.db") => "database",
                _ => "other",
            };
            usage.add(purpose, disk_usage(&path));
        }
        usage
            .largest_workspaces
            .sort_by_key(|workspace| (Reverse(workspace.bytes), workspace.task));
        usage.largest_workspaces.truncate(LARGEST);
        Ok(usage)
    }

    fn add(&mut self, purpose: &'static str, bytes: u64) {
        *self.by_purpose.entry(purpose).or_default() += bytes;
    }

    fn add_workspaces(&mut self, board: &mut Board, folder: &Path) -> anyhow::Result<()> {
        for path in children(folder)? {
            let bytes = disk_usage(&path);
            let id = path.file_name().and_then(|name| name.to_str()?.parse().ok());
            let Some(task) = id.and_then(|id| board.read(|tx| tx.outline(id)).ok()) else {
                self.add("other", bytes);
                continue;
            };
            self.add(
                if task.status.is_final() { "finished_workspaces" } else { "open_workspaces" },
                bytes,
            );
            self.largest_workspaces.push(WorkspaceSize {
                task: task.id,
                status: task.status,
                bytes,
            });
        }
        Ok(())
    }
}

fn children(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let entries = if_exists(fs::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.path())).collect()
}
