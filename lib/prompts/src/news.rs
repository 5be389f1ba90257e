//! Comments, as a worker is told of them in the middle of its work.

use crate::handover::quoted;
use kb_board::{Comment, text};

/// An agent's hook may add only so much to a conversation.
const ROOM: usize = 8 << 10;
const LEAST_ROOM: usize = 200;

/// Empty if there are none.
pub fn tell(comments: &[Comment]) -> String {
    if comments.is_empty() {
        return String::new();
    }
    let room = (ROOM / comments.len()).max(LEAST_ROOM);
    let newest = &comments[comments.len().saturating_sub(ROOM / LEAST_ROOM)..];
    let told = newest.iter().map(|comment| {
        quoted(
            &format!("A comment from {}", text::head(&comment.author, 80)),
            &comment.body,
            room,
            text::head,
        )
    });
    format!(
        "There is news on your task. Heed it from here on; `kb show` has it whole.\n\n{}",
        told.collect::<String>()
    )
}
