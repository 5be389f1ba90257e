//! A machine that works on the board.

use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct Host {
    /// Random and stored. The name is only for people, and may change.
    pub id: String,
    pub name: String,
    pub max_running: u32,
    /// It claims nothing more.
    pub draining: bool,
    pub ticked_at: Option<Time>,
    /// The `min_free_disk` that its disk has fallen below, in bytes, until it has room again.
    pub low_disk: Option<i64>,
}
