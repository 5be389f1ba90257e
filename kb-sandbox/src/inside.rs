//! The sandbox's first process. When it exits, the kernel kills all the others.

use crate::messages::{Begin, Ended, Listening, Order, Start};
use anyhow::{Context, Result};
use kb_board::Exit;
use kb_cli::output;
use kb_host::linux::{self, HeldSignals, Wire, mounting};
use kb_host::sandbox::DOOR;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// As a shell has it.
const EXIT_CANNOT_RUN: i32 = 127;

pub fn run() -> Result<()> {
    let wrapper = Wire(linux::take_socket()?.into());
    linux::become_untraceable()?;
    let signals = HeldSignals::hold()?;
    let (start, _): (Start, _) = wrapper.receive()?;
    listen(&wrapper, &start)?;
    // If the wrapper gives up, it says why.
    let Ok((Begin, _)) = wrapper.receive() else { return Ok(()) };
    if let Some((file, text)) = &start.git_settings {
        // The user may have let their own file in.
        _ = File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes()));
    }
    if let Some((at, target)) = &start.link {
        // It is made from inside, since a worker may have had the folder before.
        _ = fs::create_dir_all(at.with_file_name(""));
        _ = fs::remove_file(at);
        _ = std::os::unix::fs::symlink(target, at);
    }

    let ended_at_once = |exit| Ok(wrapper.send(&Ended { exit, has_left_processes: false }, &[])?);
    if let Some(stop) = signals.pending().find(|caught| caught.asks_to_stop()) {
        return ended_at_once(Exit::Signal(stop.number));
    }
    match spawn(&start) {
        Ok(pid) => watch(&wrapper, &signals, pid),
        Err(why) => {
            output::say(format_args!("{why:#}"));
            ended_at_once(Exit::Code(EXIT_CANNOT_RUN))
        }
    }
}

/// The sockets belong to the sandbox's network, but the wrapper answers them from outside.
fn listen(wrapper: &Wire, start: &Start) -> Result<()> {
    let mut ports = Vec::new();
    let mut sockets = Vec::<OwnedFd>::new();
    for &port in &start.ports {
        // A port below 1024 can be reached only through the proxy.
        if let Ok(socket) = TcpListener::bind(port) {
            ports.push(port);
            sockets.push(socket.into());
        }
    }
    if start.has_door {
        sockets.push(UnixListener::bind(DOOR).context("cannot make the door")?.into());
    }
    sockets.push(mounting::own_namespace()?.into());
    Ok(wrapper.send(&Listening(ports), &sockets.iter().map(AsFd::as_fd).collect::<Vec<_>>())?)
}

fn spawn(start: &Start) -> Result<i32> {
    let program = &start.command[0];
    let mut command = Command::new(program);
    command.args(&start.command[1..]).env_clear().envs(start.env.iter().cloned()).process_group(0);
    let child = linux::start_afresh(&mut command).spawn();
    let child = child.with_context(|| {
        format!("cannot run {program:?} in the sandbox; is it on PATH, or in `sandbox_read`?")
    })?;
    Ok(child.id() as i32)
}

/// Reaps every process, until none is left or the wrapper has gone.
fn watch(wrapper: &Wire, signals: &HeldSignals, pid: i32) -> Result<()> {
    let mut is_running = true;
    let mut heeds_wrapper = true;
    loop {
        let sources = [signals.as_fd(), wrapper.as_fd()];
        linux::wait_readable(&sources[..1 + usize::from(heeds_wrapper)], None);
        signals.pending().for_each(drop);

        let mut exit = None;
        let has_left_processes = loop {
            match linux::reap_child(false) {
                Ok(Some(child)) if child.pid == pid && is_running => exit = Some(child.exit),
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
        if let Some(exit) = exit {
            is_running = false;
            // A wrapper that has gone is noticed below, and is not the command's error.
            _ = wrapper.send(&Ended { exit, has_left_processes }, &[]);
        }
        if !has_left_processes {
            return Ok(());
        }
        if heeds_wrapper && linux::wait_readable(&[wrapper.as_fd()], Some(Duration::ZERO)) {
            match wrapper.receive() {
                Ok((Order::Signal(signal), _)) if is_running => linux::signal_group(pid, signal),
                Ok((Order::Signal(_), _)) => {}
                Ok((Order::Stay, _)) => heeds_wrapper = false,
                Err(_) => return Ok(()),
            }
        }
    }
}
