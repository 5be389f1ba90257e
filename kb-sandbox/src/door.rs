//! The outer side of the door: it runs a kb tool for the sandbox, as the sandbox's run.

use crate::job::Job;
use crate::threads;
use crate::visits::Visits;
use anyhow::{Context, Result};
use kb_board::Exit;
use kb_host::launch;
use kb_host::linux::{self, ProcessId, Wire};
use kb_host::sandbox::door::{CALL_VARIABLE, Call, WITH_FILES};
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

const TOOLS: [&str; 6] =
    ["kb", "kb-approve", "kb-delegate", "kb-heartbeat", "kb-mcp", "kb-salvage"];
const AT_ONCE: usize = 64;
/// How long a tool has to stop, once its caller has gone.
const GRACE: Duration = Duration::from_secs(15);

struct Door {
    tools: PathBuf,
    workspace: PathBuf,
    env: Vec<(String, OsString)>,
}

pub fn serve(job: &Job, socket: UnixListener) -> Result<()> {
    // The tools run in the workspace, so nothing that is relative may say what they load or start.
    let folders = kb_host::sandbox::absolute_folders(&std::env::var_os("PATH").unwrap_or_default());
    let of_run = job.env.iter().filter(|(name, _)| {
        launch::RUN_VARIABLES.contains(&name.as_str()) && *name != "KB_DATABASE"
    });
    let mut env: Vec<_> = of_run.map(|(name, value)| (name.clone(), value.into())).collect();
    env.push(("PATH".into(), std::env::join_paths(folders)?));
    if let Some(given) = std::env::var_os("LD_LIBRARY_PATH") {
        env.push((
            "LD_LIBRARY_PATH".into(),
            std::env::join_paths(kb_host::sandbox::absolute_folders(&given))?,
        ));
    }
    env.push((CALL_VARIABLE.into(), WITH_FILES.into()));

    Door { tools: launch::tools_dir()?, workspace: job.workspace.clone(), env }.open(socket);
    Ok(())
}

impl Door {
    fn open(self, socket: UnixListener) {
        let visits = Visits::default();
        threads::serve(
            AT_ONCE,
            move || socket.accept().map(|(stream, _)| visits.add(Wire(stream))),
            move |visit| visit.in_turn(|caller| _ = self.answer(caller)),
        );
    }

    fn answer(&self, caller: &Wire) -> Result<()> {
        let (call, fds): (Call, _) = caller.receive()?;
        let [stdin, stdout, stderr, files] =
            <[OwnedFd; 4]>::try_from(fds).ok().context("no streams")?;
        if !TOOLS.contains(&call.tool.as_str()) {
            _ = writeln!(File::from(stderr), "kb: that tool cannot be used from a sandbox");
            return Ok(caller.send(&Exit::Code(2), &[])?);
        }
        let mut command = Command::new(self.tools.join(&call.tool));
        command.args(&call.args).current_dir(&self.workspace).envs(self.env.iter().cloned());
        linux::give_socket(command.stdin(stdin).stdout(stdout).stderr(stderr), files)?;
        let mut child = linux::start_afresh(&mut command).spawn()?;
        // It holds the streams open.
        drop(command);

        if let Ok(Some(tool)) = ProcessId::of(child.id() as i32).and_then(ProcessId::open) {
            linux::wait_readable(&[tool.as_fd(), caller.as_fd()], None);
            if !tool.ends_within(Duration::ZERO) {
                tool.terminate();
            }
            if !tool.ends_within(GRACE) {
                tool.kill();
            }
        }
        let status = child.wait()?;
        let exit = status.code().map(Exit::Code).or(status.signal().map(Exit::Signal));
        Ok(caller.send(&exit.unwrap_or(Exit::Lost), &[])?)
    }
}

#[test]
fn a_call_whose_caller_has_gone_is_over_before_the_next_begins() {
    use std::io::Read;
    use std::os::unix::net::UnixStream;

    let folder = tempfile::tempdir().unwrap();
    let (place, socket) = (folder.path(), folder.path().join("door"));
    std::os::unix::fs::symlink("/bin/sh", place.join("kb")).unwrap();
    let env = vec![("PATH".into(), "/usr/bin:/bin".into())];
    Door { tools: place.into(), workspace: place.into(), env }
        .open(UnixListener::bind(&socket).unwrap());
    // It returns once the script has printed something.
    let call = |script: &str| {
        let caller = Wire(UnixStream::connect(&socket).unwrap());
        let (mut output, theirs) = UnixStream::pair().unwrap();
        let call = Call { tool: "kb".into(), args: vec!["-c".into(), script.into()] };
        caller.send(&call, &[theirs.as_fd(); 4]).unwrap();
        drop(theirs);
        output.read_exact(&mut [0]).unwrap();
        caller
    };

    // This tool is slow to stop, and saves something as it does.
    let first = call("trap '' TERM PIPE; echo; sleep 1; echo old >>log");
    first.0.shutdown(std::net::Shutdown::Both).unwrap();
    call("echo new >>log; echo");
    assert_eq!(std::fs::read_to_string(place.join("log")).unwrap(), "old\nnew\n");
}
