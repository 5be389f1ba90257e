//! What sandboxes keep that is no task's: projects' hosts and caches, and the files of those made by hand.

use super::sweep::Sweep;
use crate::context::Context;
use anyhow::Result;
use kb_board::limits::Size;
use kb_host::{if_exists, linux, remove_whole};
use serde_json::json;
use std::time::Duration;

/// Deletes those that nothing has used for `age`. Returns the bytes freed.
pub fn remove_idle(cx: &Context, sweep: &Sweep, age: Duration) -> Result<u64> {
    let home = sweep.home;
    let mut freed = 0;
    for entry in if_exists(home.sandboxes().read_dir())?.into_iter().flatten() {
        let path = entry?.path();
        let is_a_tasks =
            path.file_name().is_some_and(|name| name.to_string_lossy().contains("task-"));
        let is_used_by = |run| match home.run_dir(run).plan() {
            Ok(plan) => {
                plan.and_then(|plan| plan.sandbox?.project).is_some_and(|own| own.path() == path)
            }
            Err(_) => true,
        };
        if is_a_tasks
            || path.symlink_metadata()?.modified()?.elapsed().unwrap_or_default() < age
            || home.live_runs()?.into_iter().any(is_used_by)
            || sweep.check(std::slice::from_ref(&path)).is_err()
        {
            continue;
        }
        let bytes = linux::disk_usage(&path);
        if !sweep.dry_run {
            remove_whole(&path)?;
        }
        cx.print(
            json!({"kind": "collected", "task": null, "paths": [path], "bytes": bytes, "dry_run": sweep.dry_run}),
            format_args!("sandboxes: {} {} ({})", super::verb(sweep.dry_run), path.display(), Size(bytes)),
        )?;
        freed += bytes;
    }
    Ok(freed)
}
