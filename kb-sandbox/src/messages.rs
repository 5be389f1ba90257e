//! What the wrapper and the sandbox's first process say to each other, in this order.

use kb_board::Exit;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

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
    pub git_settings: Option<(PathBuf, String)>,
    /// A link to make in place of whatever is there, and where it leads.
    pub link: Option<(PathBuf, PathBuf)>,
}

/// It comes with a socket for each of these, then the door's, and last the sandbox's mount namespace.
#[derive(Serialize, Deserialize)]
pub struct Listening(pub Vec<SocketAddr>);

/// The wrapper has made its own mounts, and the command may start.
#[derive(Serialize, Deserialize)]
pub struct Begin;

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
