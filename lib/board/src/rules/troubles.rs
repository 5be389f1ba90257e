//! Giving an event to what is stuck in silence, once for as long as it lasts.

use crate::store::Subject;
use crate::{EventKind, Result, TaskId, Trouble, Tx};
use serde_json::Value;
use std::time::Duration;

/// What ends sooner, such as an edit of the config, is no news.
const PATIENCE: Duration = Duration::from_secs(90);

/// A trouble as one host sees it now.
pub struct Seen {
    pub id: String,
    pub task: Option<TaskId>,
    pub payload: Value,
}

struct Difference {
    /// The records that are to be saved, each with its place among what was seen.
    changed: Vec<(usize, Trouble)>,
    over: Vec<Trouble>,
}

fn compare(tx: &Tx, host: &str, seen: &[Seen]) -> Result<Difference> {
    let mut over = tx.troubles()?;
    over.retain(|known| known.id.starts_with(host));
    let mut changed = Vec::new();
    for (at, Seen { id, .. }) in seen.iter().enumerate() {
        let id = format!("{host} {id}");
        match over.iter().position(|known| known.id == id).map(|at| over.swap_remove(at)) {
            None => changed.push((at, Trouble { id, since: tx.now.wall, is_told: false })),
            Some(known) if !known.is_told && tx.now.wall.since(known.since) >= PATIENCE => {
                changed.push((at, Trouble { is_told: true, ..known }));
            }
            Some(_) => {}
        }
    }
    Ok(Difference { changed, over })
}

/// Whether [`note`] would change anything.
pub fn has_news(tx: &Tx, host: &str, seen: &[Seen]) -> Result<bool> {
    compare(tx, host, seen)
        .map(|Difference { changed, over }| !changed.is_empty() || !over.is_empty())
}

pub fn note(tx: &Tx, host: &str, seen: &[Seen]) -> Result<()> {
    let Difference { changed, over } = compare(tx, host, seen)?;
    for (at, trouble) in changed {
        tx.save_trouble(&trouble)?;
        if trouble.is_told {
            tx.emit(Subject(seen[at].task, None), EventKind::Stuck, seen[at].payload.clone())?;
        }
    }
    over.iter().try_for_each(|trouble| tx.delete_trouble(&trouble.id))
}
