//! Results on stdout, messages on stderr. A closed pipe ends a tool quietly.

use crate::Quiet;
use anyhow::Result;
use kb_board::text;
use std::io::{self, IsTerminal, Write};
use std::process::Command;

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Quiet(0).into()),
        other => Ok(other?),
    }
}

/// Bytes that a worker wrote: as they are to a pipe, made harmless for a terminal.
pub fn foreign(raw: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() { prose(&String::from_utf8_lossy(raw)) } else { bytes(raw) }
}

/// What a program prints about a worker's files, as [`foreign`].
pub fn of_command(mut command: Command) -> Result<()> {
    let output = command.output()?;
    anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    foreign(&output.stdout)
}

pub fn prose(prose: &str) -> Result<()> {
    bytes(text::inert(prose).as_bytes())
}

/// One JSON line for each record, in one write.
pub fn json<T: serde::Serialize>(records: impl IntoIterator<Item = T>) -> Result<()> {
    let lines: serde_json::Result<String> =
        records.into_iter().map(|record| json_line(&record)).collect();
    bytes(lines?.as_bytes())
}

/// Whether to print tables and prose rather than JSON.
pub fn is_for_person(wants_json: bool) -> bool {
    !wants_json && io::stdout().is_terminal()
}

/// One record: as a sentence for a person, or else as JSON.
pub fn record(
    for_person: bool,
    record: impl serde::Serialize,
    sentence: impl std::fmt::Display,
) -> Result<()> {
    if for_person { prose(&format!("{sentence}\n")) } else { json([record]) }
}

pub fn json_line(record: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut line = serde_json::to_string(record)? + "\n";
    // JSON lets these controls stand bare, and some terminals obey them.
    let is_bare_control = |&c: &char| ('\u{7f}'..='\u{9f}').contains(&c) || text::reorders_text(c);
    while let Some(control) = line.chars().find(is_bare_control) {
        line = line.replace(control, &format!("\\u{:04x}", control as u32));
    }
    Ok(line)
}

/// Whether stdout is a worker's log, whose last lines may become its summary.
/// A mere acknowledgement does not belong there.
pub fn is_in_run() -> bool {
    std::env::var_os("KB_RUN").is_some()
}

/// A message for a person, after the tool's name.
pub fn say(message: impl std::fmt::Display) {
    let program = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    _ = io::stderr().write_all(text::inert(&format!("{name}: {message}\n")).as_bytes());
}
