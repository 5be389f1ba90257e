//! What a person does with a task as they leave it.

use kb_board::text;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitStatus;

pub enum Parting {
    /// With a note for the next attempt.
    HandBack(Option<String>),
    /// With the summary.
    Complete(Option<String>),
    Block(String),
}

impl Parting {
    /// For a command, or a shell with no terminal.
    pub fn after(argv: &[OsString], status: ExitStatus) -> Self {
        if status.success() {
            return Self::HandBack(None);
        }
        let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
        Self::Block(format!(
            "it was taken over to run `{}`, which ended with {status}",
            text::head(&words.join(" "), 200)
        ))
    }

    pub fn ask() -> io::Result<Self> {
        loop {
            let choice =
                answer("Hand it back, complete it or block it? [H/c/b] ")?.unwrap_or("h".into());
            return Ok(match choice.to_lowercase().chars().next() {
                Some('h') => Self::HandBack(answer("A note for its next attempt, if any: ")?),
                Some('c') => Self::Complete(answer("What was done, for the tasks after it: ")?),
                Some('b') => Self::Block(
                    answer("What it needs: ")?.unwrap_or("left unfinished after a takeover".into()),
                ),
                _ => continue,
            });
        }
    }
}

/// `None` for an empty line, and at the end of input.
fn answer(question: &str) -> io::Result<Option<String>> {
    io::stderr().write_all(question.as_bytes())?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(Some(line.trim().to_owned()).filter(|line| !line.is_empty()))
}
