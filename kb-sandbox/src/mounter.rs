//! The mounts that bubblewrap cannot make. A short-lived process enters the sandbox
//! to make them, before the command starts there.

use anyhow::{Context, Result};
use kb_host::linux::{self, Wire, mounting};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::process::Command;

/// The argument that makes this tool that process.
pub const ARGUMENT: &str = "--mount";

/// All paths are the sandbox's.
#[derive(Serialize, Deserialize)]
pub enum Wish {
    /// If that cannot be mounted, `upper` alone is.
    Overlay {
        lower: PathBuf,
        upper: PathBuf,
        work: PathBuf,
        at: PathBuf,
    },
    Fuse {
        at: PathBuf,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Made {
    Overlay,
    UpperAlone,
    /// With the ids of the user and their group. It comes with the device to serve.
    Fuse(u32, u32),
}

pub fn mount(namespace: BorrowedFd, wish: &Wish) -> Result<(Made, Option<OwnedFd>)> {
    let (wire, socket) = Wire::pair()?;
    let mut command = Command::new(std::env::current_exe()?);
    linux::give_socket(command.arg(ARGUMENT).env_clear(), socket)?;
    let mut child = command.spawn()?;
    drop(command);
    let answer = wire.send(wish, &[namespace]).and_then(|()| wire.receive());
    child.wait()?;
    let (made, mut fds): (Result<Made, String>, _) = answer?;
    Ok((made.map_err(anyhow::Error::msg)?, fds.pop()))
}

pub fn run() -> Result<()> {
    let wrapper = Wire(linux::take_socket()?.into());
    let (wish, fds) = wrapper.receive()?;
    let namespace = fds.first().context("no namespace")?;
    Ok(match make(namespace.as_fd(), wish) {
        Ok((made, device)) => {
            wrapper.send(&Ok::<_, ()>(made), device.as_ref().map(AsFd::as_fd).as_slice())
        }
        Err(why) => wrapper.send(&Err::<(), _>(format!("{why:#}")), &[]),
    }?)
}

fn make(namespace: BorrowedFd, wish: Wish) -> Result<(Made, Option<File>)> {
    mounting::take_rights_over(namespace).context("cannot enter the sandbox")?;
    match wish {
        Wish::Overlay { lower, upper, work, at } => {
            mounting::enter(namespace)?;
            if mounting::overlay(&lower, &upper, &work, &at).is_ok() {
                return Ok((Made::Overlay, None));
            }
            mounting::bind(&upper, &at)?;
            Ok((Made::UpperAlone, None))
        }
        Wish::Fuse { at } => {
            let device = File::options().read(true).write(true).open(mounting::FUSE_DEVICE);
            let device =
                device.with_context(|| format!("cannot open {}", mounting::FUSE_DEVICE))?;
            mounting::enter(namespace)?;
            fs::create_dir(&at)?;
            let (user, group) = mounting::fuse(&device, &at)?;
            Ok((Made::Fuse(user, group), Some(device)))
        }
    }
}
