//! Describing a worker that timed out before it did anything, while it is
//! still there to be looked at. No variable's value and no argument is written.

use kb_board::{Cause, text};
use kb_host::ledger::State;
use kb_host::linux::{self, ProcessId};
use kb_host::plan::Plan;
use kb_host::{RunDir, Stream};
use std::fs;

const MOST_PROCESSES: usize = 200;

pub fn write(dir: &RunDir, plan: &Plan, state: &State, cause: Cause, members: Vec<ProcessId>) {
    let page = format!(
        "Run {} of task {} timed out ({cause}) after {:.1} s, with no sign of work.\n\n\
         step: {}\nprompt: {} bytes\ntoolsets: {}\nlast activity: {}\n\
         stdout: {} bytes\nstderr: {} bytes\n\nProcesses:\n{}",
        plan.lease.run,
        plan.task,
        linux::awake().since(state.started).as_secs_f64(),
        state.step,
        fs::metadata(dir.brief()).map_or(0, |file| file.len()),
        plan.limits.toolsets,
        last_activity(dir),
        dir.log_size(Stream::Stdout),
        dir.log_size(Stream::Stderr),
        process_tree(members),
    );
    if let Err(error) = fs::write(dir.diagnostic(), text::inert(&page)) {
        dir.log_problem(format_args!("cannot write the diagnostic: {error}"));
    }
}

fn last_activity(dir: &RunDir) -> String {
    let written = [Stream::Stdout, Stream::Stderr].into_iter().find(|&log| dir.log_size(log) > 0);
    let silence =
        written.and_then(|log| fs::metadata(dir.log(log)).ok()?.modified().ok()?.elapsed().ok());
    match silence {
        Some(silence) => format!("output, {:.1} s ago", silence.as_secs_f64()),
        None => "its start".into(),
    }
}

struct Described {
    pid: i32,
    parent: i32,
    text: String,
}

/// Each process below its parent, and indented further.
fn process_tree(members: Vec<ProcessId>) -> String {
    let describe =
        |id: ProcessId| id.describe().map(|(parent, text)| Described { pid: id.pid, parent, text });
    let all: Vec<_> = members.into_iter().take(MOST_PROCESSES).filter_map(describe).collect();
    let roots = all.iter().filter(|one| all.iter().all(|other| other.pid != one.parent));
    let mut stack: Vec<_> = roots.rev().map(|root| (0, root)).collect();
    let mut page = String::new();
    while let Some((depth, one)) = stack.pop() {
        page.extend(one.text.lines().map(|line| format!("{}{line}\n", "    ".repeat(depth))));
        let children = all.iter().filter(|other| other.parent == one.pid);
        stack.extend(children.rev().map(|child| (depth + 1, child)));
    }
    page
}
