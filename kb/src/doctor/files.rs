//! What may be wrong with the board's directory.

use super::{Check, Finding, problem};
use kb_board::text;
use kb_host::{Home, linux};

/// SQLite's writer locks this byte of `board.db-shm`.
const WRITER_BYTE: u64 = 120;

/// A writer that is seen at each of these looks is in the way.
const LOOKS: u32 = 10;

pub fn examine(home: &Home) -> Vec<Finding> {
    let foreign = home.foreign_file().map(|foreign| problem(Check::Board, &foreign, foreign.fix()));
    [lock_holder(home), foreign].into_iter().flatten().collect()
}

fn lock_holder(home: &Home) -> Option<Finding> {
    let look = || linux::lock_holder(&home.path().join("board.db-shm"), WRITER_BYTE);
    let holder = look()?;
    for _ in 0..LOOKS {
        std::thread::sleep(linux::LOOK_AGAIN);
        look().filter(|now| *now == holder)?;
    }
    let pid = holder.id.pid;
    let who = format!("process {pid} ({})", text::inert(&holder.name));
    Some(if holder.id.is_stopped() {
        let finding = format!("{who} is stopped, and holds the board's lock");
        problem(
            Check::Locked,
            finding,
            format_args!("let it go on with `kill -CONT {pid}`, or end it"),
        )
    } else {
        let fix = "let it finish, or end it; nothing else can write until then";
        problem(Check::Locked, format_args!("{who} holds the board's lock"), fix)
    })
}
