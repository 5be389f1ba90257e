//! The wrapper: it starts the sandbox, serves it, and ends as its command does.

use crate::job::Job;
use crate::keys::{Keys, Settings};
use crate::login::Login;
use crate::messages::{Begin, Ended, INSIDE, Listening, Order, Start};
use crate::proxy::Proxy;
use crate::{caches, door, environment, files, installers};
use anyhow::{Context, Result, anyhow};
use kb_board::Network;
use kb_cli::output;
use kb_host::launch::Part;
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
    let (inside, mut bwrap, _layer) = open(job, command)?;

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

/// Makes the sandbox, begins to serve it, and lets the command start.
fn open(job: &Job, command: Vec<OsString>) -> Result<(Wire, Child, Option<caches::Layer>)> {
    let network = job.network();
    let (mut mounts, mut env) = (files::of(job)?, environment::of(job));
    let _settings = installers::add(job, &mut mounts, &mut env)?;
    let mut settings = Settings::of(job);
    let keys = Keys::take_out(job, &mut env, &mut settings)?;
    let _copies = if job.part == Part::Worker { settings.mount(&mut mounts)? } else { None };
    let login = Login::prepare(job, keys.secrets(), &mut mounts, &mut env)?;
    let layer = caches::add(job, &mut mounts)?;
    let (inside, mut bwrap) = start(job, &mounts, &network)?;

    let proxy = Proxy::new(job, network, keys.services);
    let start = Start {
        command,
        env: env.into_iter().collect(),
        ports: proxy.ports(),
        has_door: job.has_door(),
        git_settings: git_settings(job),
        link: login.as_ref().map(|login| login.link.clone()),
    };
    let Ok((Listening(ports), mut sockets)) =
        inside.send(&start, &[]).and_then(|()| inside.receive())
    else {
        bwrap.wait()?;
        sandbox::require()?;
        return Err(anyhow!("the sandbox could not be made; bwrap has said why above"));
    };
    let namespace = sockets.pop().context("the sandbox has not named its namespace")?;
    if let Some(layer) = &layer {
        layer.mount(namespace.as_fd())?;
    }
    // An agent that has no key either says that it is logged out, which costs its task no failure.
    if let Some(Err(why)) = login.map(|login| login.serve(namespace.as_fd())) {
        output::say(format_args!(
            "your login cannot be shared with the sandbox: {why:#}; {}",
            sandbox::FUSE_CURE
        ));
    }
    if let Some(socket) = sockets.split_off(ports.len()).pop() {
        door::serve(job, socket.into())?;
    }
    proxy.serve(ports.into_iter().zip(sockets.into_iter().map(Into::into)).chain(keys.listeners));
    _ = inside.send(&Begin, &[]);
    Ok((inside, bwrap, layer))
}

fn start(job: &Job, mounts: &sandbox::Mounts, network: &Network) -> Result<(Wire, Child)> {
    let (inside, socket) = Wire::pair()?;
    let mut command = sandbox::command(mounts, *network == Network::Host);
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
