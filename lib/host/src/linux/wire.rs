//! Messages and descriptors over a Unix socket, and bytes from one socket to another.

use super::raw;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, SpliceFFlags, fcntl, splice};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::{Serialize, de::DeserializeOwned};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

/// The longest command line that Linux takes still fits, as JSON.
const LONGEST: usize = 16 << 20;
/// All that Linux lets one message carry, so that none is ever dropped unseen.
const MOST_FDS: usize = 253;

/// Each message is its length and its JSON.
#[derive(Debug)]
pub struct Wire(pub UnixStream);

impl Wire {
    /// One end, and the other for a child.
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self(ours), theirs.into()))
    }

    pub fn send(&self, message: &impl Serialize, fds: &[BorrowedFd]) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let fds: Vec<_> = fds.iter().map(AsRawFd::as_raw_fd).collect();
        let length = (body.len() as u32).to_le_bytes();
        let rights = [ControlMessage::ScmRights(&fds)];
        sendmsg::<()>(
            self.0.as_raw_fd(),
            &[IoSlice::new(&length)],
            &rights,
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        (&self.0).write_all(&body)
    }

    /// An error also means that the other end has closed.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = [0; 4];
        let mut space = nix::cmsg_space!([RawFd; MOST_FDS]);
        let mut parts = [IoSliceMut::new(&mut length)];
        let header = recvmsg::<()>(
            self.0.as_raw_fd(),
            &mut parts,
            Some(&mut space),
            MsgFlags::MSG_CMSG_CLOEXEC,
        )?;
        let mut fds = Vec::new();
        for control in header.cmsgs()? {
            if let ControlMessageOwned::ScmRights(numbers) = control {
                fds.extend(numbers.into_iter().map(raw::received));
            }
        }
        let got = header.bytes;
        (&self.0).read_exact(&mut length[got..])?;
        let length = (u32::from_le_bytes(length) as usize).min(LONGEST);
        let mut body = Vec::new();
        (&self.0).take(length as u64).read_to_end(&mut body)?;
        Ok((serde_json::from_slice(&body)?, fds))
    }
}

impl AsFd for Wire {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Moves bytes until `from` ends. They pass through a pipe, and are never copied.
pub fn carry(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    const ROOM: usize = 1 << 20;
    let (outlet, inlet) = nix::unistd::pipe2(OFlag::O_CLOEXEC)?;
    let step = |from: BorrowedFd, to: BorrowedFd, most| loop {
        match splice(from, None, to, None, most, SpliceFFlags::SPLICE_F_MOVE) {
            Err(Errno::EINTR) => {}
            moved => return moved,
        }
    };
    let mut total = 0;
    loop {
        let mut left = step(from.as_fd(), inlet.as_fd(), ROOM)?;
        if left == 0 {
            return Ok(());
        }
        // A user's pipes share a quota, so only a long transfer gets a large one.
        let is_long = total < ROOM && total + left >= ROOM;
        total = total.saturating_add(left);
        while left > 0 {
            left -= step(outlet.as_fd(), to.as_fd(), left)?;
        }
        if is_long {
            _ = fcntl(&inlet, FcntlArg::F_SETPIPE_SZ(ROOM as i32));
        }
    }
}
