//! `kb gc --ignored`: what can be built or installed again goes, and the work stays.

use super::sweep::Sweep;
use super::verb;
use crate::context::Context;
use anyhow::Result;
use kb_board::TaskId;
use kb_board::limits::Size;
use kb_host::git::Ignored;
use kb_host::linux::disk_usage;
use serde_json::json;

/// Returns how many bytes that frees.
pub fn take(cx: &Context, sweep: &Sweep, task: TaskId) -> Result<u64> {
    let workspace = cx.home.worktree(task);
    if !sweep.dry_run {
        kb_host::git::convert_old_worktree(&workspace, task)?;
    }
    let Some(ignored) = Ignored::find(&workspace)?.filter(|ignored| !ignored.paths.is_empty())
    else {
        return Ok(0);
    };
    sweep.check(std::slice::from_ref(&workspace))?;
    let size = || ignored.paths.iter().map(|path| disk_usage(path)).sum::<u64>();
    let mut bytes = size();
    if !sweep.dry_run {
        ignored.remove()?;
        bytes = bytes.saturating_sub(size());
    }
    cx.print(
        json!({"kind": "collected", "task": task, "paths": ignored.paths, "bytes": bytes, "dry_run": sweep.dry_run}),
        format_args!("task {task}: {} the ignored files of {} ({})", verb(sweep.dry_run), workspace.display(), Size(bytes)),
    )?;
    Ok(bytes)
}
