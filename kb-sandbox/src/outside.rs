//! The wrapper: it starts the sandbox, serves it, and ends as its command does.

use crate::job::Job;
use crate::messages::{Ended, INSIDE, Listening, Order, Start};
use crate::proxy::Proxy;
use crate::{door, environment, files};
use anyhow::{Result, anyhow};
use kb_board::Network;
use kb_host::linux::{self, Caught, HeldSignals, Wire};
use kb_host::{git, sandbox};
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Child;
use std::time::Duration;

pub fn run(job: &Job, command: Vec<OsString>) -> Result<()> {
    // `bwrap` inherits the block, so a SIGTERM to all of a run's processes does not cut the grace short.
    let signals = HeldSignals::hold()?;
    let network = job.network();
    let (inside, mut bwrap) = start(job, &network)?;
    let proxy = Proxy::new(job, network);
    let start = Start {
        command,
        env: environment::of(job),
        ports: proxy.ports(),
        has_door: job.lease.is_some(),
        git_settings: git_settings(job),
    };
    let Ok((Listening(ports), mut sockets)) =
        inside.send(&start, &[]).and_then(|()| inside.receive())
    else {
        bwrap.wait()?;
        sandbox::probe()?;
        return Err(anyhow!("the sandbox could not be made; bwrap has said why above"));
    };
    if let Some(socket) = sockets.split_off(ports.len()).pop() {
        door::serve(job, socket.into())?;
    }
    proxy.serve(ports.into_iter().zip(sockets.into_iter().map(Into::into)));

    let mut is_stopping = false;
    while !linux::wait_readable(&[inside.as_fd()], Some(Duration::ZERO)) {
        linux::wait_readable(&[inside.as_fd(), signals.as_fd()], None);
        for caught in signals.pending().filter(|caught| !caught.is_about_a_child()) {
            is_stopping |= caught.asks_to_stop();
            if !has_reached_all(job, &caught) {
                _ = inside.send(&Order::Signal(caught.number), &[]);
            }
        }
    }
    // With no word, the sandbox itself was killed.
    let Ok((Ended { exit, has_left_processes }, _)) = inside.receive() else {
        bwrap.wait()?;
        linux::end_as(&linux::KILLED)
    };
    match (has_left_processes && job.lease.is_some(), is_stopping) {
        // They are in their grace, and may still need the door.
        (true, true) => {}
        (true, false) => {
            _ = inside.send(&Order::Stay, &[]);
            linux::end_as(&exit)
        }
        (false, _) => drop(inside),
    }
    bwrap.wait()?;
    linux::end_as(&exit)
}

fn start(job: &Job, network: &Network) -> Result<(Wire, Child)> {
    let (inside, socket) = Wire::pair()?;
    let mut command = sandbox::command(&files::of(job)?, *network == Network::Host);
    command
        .args(["--as-pid-1", "--chdir"])
        .arg(&job.workspace)
        .arg("--")
        .arg(std::env::current_exe()?)
        .arg(INSIDE);
    linux::give_socket(&mut command, socket)?;
    let child = command
        .spawn()
        .map_err(|why| kb_board::invalid!("{}", sandbox::explain(&why.to_string())))?;
    Ok((inside, child))
}

/// A clone has the identity in its own settings.
fn git_settings(job: &Job) -> Option<(PathBuf, String)> {
    let is_users_checkout =
        !job.workspace.starts_with(job.home.path()) && job.workspace.join(".git").exists();
    let file = std::env::home_dir().filter(|_| is_users_checkout)?.join(".gitconfig");
    Some((file, git::users_identity().ok()?))
}

/// A supervisor signals each of its run's processes by itself, and so does systemd.
fn has_reached_all(job: &Job, caught: &Caught) -> bool {
    let Some(lease) = &job.lease else { return false };
    let ledger = job.home.run_dir(lease.run).ledger().ok().flatten();
    caught.sender == 1 || ledger.is_some_and(|ledger| ledger.supervisor.pid == caught.sender)
}
