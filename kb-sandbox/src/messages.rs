//! What the wrapper and the sandbox's first process say to each other, in this order.

use kb_board::Exit;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::net::SocketAddr;

/// The argument that makes this tool a sandbox's first process.
pub const INSIDE: &str = "--inside";

/// It is sent, and not put in `bwrap`'s environment or arguments, where it could steer
/// what runs outside or be seen by other users.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub command: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// Addresses on the sandbox's own loopback that the wrapper is to answer.
    pub ports: Vec<SocketAddr>,
    pub has_door: bool,
    /// A file to write, with the user's name and address for git.
    pub git_settings: Option<(std::path::PathBuf, String)>,
}

/// It comes with a socket for each of these, and then the door's. All are made before the command starts.
#[derive(Serialize, Deserialize)]
pub struct Listening(pub Vec<SocketAddr>);

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// For the command's process group.
    Signal(i32),
    /// Stay, though the wrapper goes: a supervisor will see to the processes that are left.
    Stay,
}

#[derive(Serialize, Deserialize)]
pub struct Ended {
    pub exit: Exit,
    pub has_left_processes: bool,
}
