//! What needs a person and has had no event gets one here, since no tick may be left to give it.

use anyhow::Result;
use kb_board::Board;
use kb_board::rules::troubles::{self, Seen};
use kb_host::Home;
use kb_ops::needs::{self, Need};
use serde_json::json;

pub fn announce(home: &Home, board: &mut Board) -> Result<()> {
    let see = |need: Need| Seen {
        task: need.holds_up.first().copied(),
        payload: json!({"need": need.kind, "reason": need.title, "fix": need.reason.as_ref().or(need.commands.first()), "tasks": need.holds_up}),
        id: need.id,
    };
    let silent = needs::list(home, board, None, 0)?.into_iter().filter(|need| need.is_silent);
    let seen: Vec<_> = silent.map(see).collect();
    let host = home.host_id()?;
    if board.read(|tx| troubles::has_news(tx, &host, &seen))? {
        board.write(|tx| troubles::note(tx, &host, &seen))?;
    }
    Ok(())
}
