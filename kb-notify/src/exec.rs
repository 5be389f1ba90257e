//! A sink that is a program. Exit code 0 means delivered.

use crate::{failure::Failure, message::Message};
use kb_board::text;
use kb_config::Sink;
use kb_host::{Home, linux::ProcessId};
use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

pub fn run(home: &Home, sink: &Sink, message: &Message, timeout: Duration) -> Result<(), Failure> {
    let words = sink.command.as_ref().ok_or("it has no command")?.words();
    // Files, so that a program which reads nothing or leaves a child behind cannot hang us.
    let mut input = tempfile::tempfile()?;
    let mut complaint = tempfile::tempfile()?;
    writeln!(input, "{}", serde_json::to_string(message)?)?;
    input.rewind()?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(home.path()).env("KB_BOARD", home.path());
    command.stdin(input).stdout(Stdio::null()).stderr(complaint.try_clone()?);
    let mut child = command.spawn().map_err(|why| format!("cannot run {:?}: {why}", words[0]))?;
    let handle = ProcessId::of(child.id() as i32).and_then(ProcessId::open)?;
    let is_late =
        handle.filter(|handle| !handle.ends_within(timeout)).map(|handle| handle.kill()).is_some();
    let status = child.wait()?;
    if is_late {
        return Err("its command ran past its timeout".into());
    }
    if status.success() {
        return Ok(());
    }
    let mut said = Vec::new();
    complaint.rewind()?;
    complaint.take(1 << 16).read_to_end(&mut said)?;
    let said = text::last_lines(&String::from_utf8_lossy(&said), 1, 300).unwrap_or_default();
    Err(format!("its command failed ({status}) {said}").trim_end().into())
}
