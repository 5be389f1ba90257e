//! The part of `kb status` about the disk.

use crate::view::screen::{Screen, Tone};
use kb_board::Status;
use kb_board::limits::Size;
use kb_host::Home;
use kb_ops::view::Disk;
use std::cmp::Reverse;

pub fn draw(screen: &mut Screen, disk: &Disk, home: &Home) {
    let free = Size(disk.free_bytes);
    let Some(usage) = &disk.usage else {
        let more = home.command("status --disk");
        return screen
            .line(&[(Tone::Faint, &format!("{free} of disk free; `{more}` shows what is used"))]);
    };
    screen.heading("Disk");
    match disk.below.map(Size) {
        Some(least) => screen.line(&[(
            Tone::Of(Status::Blocked),
            &format!("  {free} free: below min_free_disk ({least}), so no new workspace is made"),
        )]),
        None => screen.line(&[(Tone::Plain, &format!("  {free} free"))]),
    }
    let mut row = |bytes: u64, what: String| {
        screen.line(&[(Tone::Plain, &format!("  {:>9}  {what}", Size(bytes).to_string()))]);
    };
    let mut purposes: Vec<_> = usage.by_purpose.iter().collect();
    purposes.sort_by_key(|(_, bytes)| Reverse(**bytes));
    for (purpose, &bytes) in purposes {
        row(bytes, purpose.replace('_', " "));
    }
    for workspace in &usage.largest_workspaces {
        row(
            workspace.bytes,
            format!("of those, task {}'s workspace ({})", workspace.task, workspace.status),
        );
    }
    if usage.by_purpose.contains_key("finished_workspaces") {
        screen.command("  ", &home.command("gc --landed"));
        screen.command("  ", &home.command("gc --ignored"));
    }
}
