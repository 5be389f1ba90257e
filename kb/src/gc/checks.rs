//! The checkouts that checks keep warm. They hold nobody's work.

use super::sweep::{self, Sweep};
use crate::context::Context;
use anyhow::Result;
use kb_board::limits::Size;
use kb_host::git::IdleCheckout;
use kb_host::{if_exists, linux};
use serde_json::json;
use std::time::Duration;

/// Deletes those that no check has used for `age`. Returns the bytes freed.
pub fn remove_idle(cx: &Context, sweep: &Sweep, age: Duration) -> Result<u64> {
    let mut freed = 0;
    for entry in if_exists(sweep.home.checks().read_dir())?.into_iter().flatten() {
        let file = entry?.path();
        if file.extension().is_none_or(|end| end != "run") {
            continue;
        }
        let path = file.with_extension("");
        let Some(checkout) = IdleCheckout::at(sweep.home, &path, age)? else { continue };
        let paths = sweep::existing(checkout.paths());
        if paths.is_empty() || sweep.check(&paths).is_err() {
            continue;
        }
        let bytes = paths.iter().map(|path| linux::disk_usage(path)).sum();
        if !sweep.dry_run {
            checkout.remove()?;
        }
        cx.print(
            json!({"kind": "collected", "task": null, "paths": paths, "bytes": bytes, "dry_run": sweep.dry_run}),
            format_args!("checks: {} {} ({})", super::verb(sweep.dry_run), path.display(), Size(bytes)),
        )?;
        freed += bytes;
    }
    Ok(freed)
}
