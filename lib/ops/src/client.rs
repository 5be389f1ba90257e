//! One actor's use of one board.

use kb_board::rules::access::{self, Action, authorize};
use kb_board::rules::sandbox;
use kb_board::{Actor, Result, Task, TaskId, TaskRef, Tx};
use kb_host::Home;

#[derive(Debug, Clone)]
pub struct Client {
    pub home: Home,
    pub actor: Actor,
}

impl Client {
    /// A task that the actor has named in order to look at it.
    pub fn look_up(&self, tx: &Tx, name: &TaskRef) -> Result<Task> {
        authorize(tx, &self.actor, Action::Read, Some(name))?;
        tx.named(name)
    }

    /// As [`Client::look_up`], for one who needs only the id.
    pub fn look_up_id(&self, tx: &Tx, name: &TaskRef) -> Result<TaskId> {
        authorize(tx, &self.actor, Action::Read, Some(name))?;
        tx.id_of(name)
    }

    /// The tasks that the actor may see, unless that is all of them.
    pub fn visible(&self, tx: &Tx) -> Result<Option<Vec<TaskId>>> {
        let run = access::sandboxed_run(tx, &self.actor)?;
        run.map(|run| Ok(Vec::from_iter(sandbox::visible(tx, &run)?))).transpose()
    }
}
