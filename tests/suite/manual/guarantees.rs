//! Guarantees.

use super::*;

#[test]
fn a_killed_workers_note_reaches_the_next_attempt() {
    let [commands] = blocks("docs/guarantees.md", "Guarantees");
    let w = World::new("");
    assert_eq!(w.lines(&commands).pop().unwrap()["note"], "halfway");
    assert_eq!(w.outcomes(1), ["crashed", "completed"]);
    assert_has(w.read("board/runs/2/brief.md"), "halfway");
}
