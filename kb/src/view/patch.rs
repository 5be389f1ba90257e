//! A patch in colour.

use super::screen::{self, Tone};
use kb_board::Status;

/// Each line with its tone. Inside a hunk, one that starts with `---` is a removed line.
pub fn lines(patch: &str) -> impl Iterator<Item = (Tone, &str)> {
    let mut is_in_hunk = false;
    patch.lines().map(move |line| {
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
        let tone = match line.chars().next() {
            _ if !is_in_hunk => Tone::Strong,
            Some('@') => Tone::Of(Status::Running),
            Some('+') => Tone::Of(Status::Done),
            Some('-') => Tone::Of(Status::Blocked),
            _ => Tone::Plain,
        };
        (tone, line)
    })
}

/// `patch` is harmless already.
pub fn painted(patch: &str) -> String {
    if !screen::wants_colour() {
        return patch.into();
    }
    lines(patch).map(|(tone, line)| tone.paint(line) + "\n").collect()
}
