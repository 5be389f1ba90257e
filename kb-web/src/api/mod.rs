//! What the page asks for. Every list is a page of bounded size.

mod change;
mod columns;
mod markdown;
mod needs;
mod plans;
mod query;
mod task;
mod timeline;

pub use change::post;

use crate::site::Site;
use anyhow::Result;
use kb_board::{Error, TaskRef};
use kb_ops::view::Overview;
use kb_ops::{Extent, logs};
use query::{Query, number};
use serde_json::{Value, json};

/// Of the end of each log, and of a piece of one that is read from its start.
const END_BYTES: usize = 64 << 10;
const PIECE_BYTES: usize = 1 << 20;

/// `None` if there is no such thing.
pub fn get(site: &Site, path: &str, query: &Query) -> Result<Option<Value>> {
    let (client, home) = (&site.client, &site.client.home);
    let board = &mut home.open()?;
    let given = |name: &str| query.get(name).map(String::as_str);
    Ok(Some(match path.split('/').collect::<Vec<_>>()[..] {
        ["api", "pulse"] => json!(board.read(|tx| tx.newest_event_id())?),
        ["api", "about"] => {
            let profiles: Vec<_> =
                home.config().into_iter().flat_map(|config| config.profiles.into_keys()).collect();
            let name = home.path().file_name().unwrap_or_default().to_string_lossy();
            json!({"name": name, "read_only": site.read_only, "profiles": profiles})
        }
        ["api", "needs"] => {
            let overview = Overview::with_needs(home, board, None)?;
            let shown = overview.needs_you.iter().map(needs::shown);
            json!({"count": overview.need_count(), "needs": Value::from_iter(shown)})
        }
        ["api", "board"] => {
            board.read(|tx| columns::columns(tx, &Overview::figures(tx, None)?, query))?
        }
        ["api", "plans"] => board.read(plans::plans)?,
        ["api", "timeline"] => {
            board.read(|tx| timeline::timeline(tx, given("since").unwrap_or("12h")))?
        }
        ["api", "task", id] => task::story(client, board, number(id)?)?,
        ["api", "task", id, "diff"] => {
            let extent = match given("extent") {
                Some("whole") => Extent::Whole,
                Some("since") => Extent::SinceReview,
                _ => Extent::ToReview,
            };
            task::change(client.diff(board, &TaskRef::Id(number(id)?), extent)?, given("path"))?
        }
        ["api", "run", id, "diff"] => {
            task::change(client.diff_of_run(board, number(id)?)?, given("path"))?
        }
        ["api", "run", id, "log"] => {
            logs::ends(home, board, number(id)?, END_BYTES)?.into_iter().map(task::log).collect()
        }
        ["api", "run", id, "log", stream] => {
            let (stream, from) =
                (stream.parse().map_err(Error::Invalid)?, number(given("from").unwrap_or("0"))?);
            task::log(logs::piece(home, number(id)?, stream, from, PIECE_BYTES)?)
        }
        _ => return Ok(None),
    }))
}
