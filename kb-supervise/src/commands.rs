//! Running a project's commands from inside one of a run's jobs, confined as the run's own steps are.
//!
//! A command is over only when all that it has started is gone, so nothing of it can touch what follows.

use anyhow::{Context, Result};
use kb_board::{Argv, Exit, bounds, text};
use kb_host::launch::{self, Part};
use kb_host::linux::{self, Handle, ProcessId, Tree};
use kb_host::plan::Plan;
use kb_host::{Home, git};
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub home: &'a Home,
    pub plan: &'a Plan,
    pub part: Part,
}

impl Commands<'_> {
    /// With only the run's own limits. All its output goes to `log`, which is one of the job's own streams.
    pub fn run(&self, argv: &Argv, dir: &Path, log: impl AsFd) -> Result<Exit> {
        let log = || log.as_fd().try_clone_to_owned().map(Stdio::from);
        let exit = self.see_through(argv, dir, [log()?, log()?], None)?;
        exit.context("it had no time limit")
    }

    /// Returns the end of its output. It has no exit if it was stopped at `limit`.
    pub fn capture(
        &self,
        argv: &Argv,
        dir: &Path,
        limit: Duration,
    ) -> Result<(Option<Exit>, String)> {
        let (reader, writer) = std::io::pipe()?;
        let output = std::thread::spawn(|| tail(reader));
        let exit =
            self.see_through(argv, dir, [writer.try_clone()?.into(), writer.into()], Some(limit))?;
        // A server that was there before may have been handed the pipe.
        let patience = linux::awake() + Duration::from_secs(5);
        while !output.is_finished() && linux::awake() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok((exit, output.is_finished().then(|| output.join().ok()).flatten().unwrap_or_default()))
    }

    fn command(&self, argv: &Argv, dir: &Path) -> Result<Command> {
        let Plan { sandbox, workspace, lease, env, unset_env, .. } = self.plan;
        let mut words = argv.words().to_vec();
        let is_confined = sandbox
            .as_ref()
            .is_some_and(|own| !own.is_for_commands_only || self.part != Part::Helper);
        if is_confined {
            let checkout = (dir != workspace).then_some(dir);
            words.splice(..0, launch::sandbox(self.home, lease.run, self.part, checkout)?);
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).process_group(0);
        let unset = unset_env.iter().map(String::as_str).filter(|name| !env.contains_key(*name));
        git::REPOSITORY_VARIABLES
            .iter()
            .copied()
            .chain(unset)
            .for_each(|name| _ = command.env_remove(name));
        if is_confined {
            // The wrapper reads these from the plan, and must not act on them itself.
            let own = env.keys().filter(|name| !["PATH", "HOME"].contains(&name.as_str()));
            own.for_each(|name| _ = command.env_remove(name));
            command.current_dir("/");
        } else {
            command.current_dir(dir).env("PWD", dir).envs(self.plan.variables_in(dir));
        }
        Ok(command)
    }

    fn see_through(
        &self,
        argv: &Argv,
        dir: &Path,
        [stdout, stderr]: [Stdio; 2],
        limit: Option<Duration>,
    ) -> Result<Option<Exit>> {
        linux::become_subreaper()?;
        let mut tree = Tree::of_this_process()?;
        // The sandbox of kb's own git commands stays.
        let earlier = tree.census().members;
        let mut command = self.command(argv, dir)?;
        let mut child = match linux::start_afresh(command.stdout(stdout).stderr(stderr)).spawn() {
            Ok(child) => child,
            Err(why) => {
                let why = text::inert(&format!("cannot run {:?}: {why}", command.get_program()));
                return Ok(Some(Exit::NotStarted(text::head(&why, 500).into())));
            }
        };
        drop(command);
        let handle = ProcessId::of(child.id() as i32).and_then(ProcessId::open).ok().flatten();
        let is_late = limit.zip(handle).is_some_and(|(limit, handle)| !handle.ends_within(limit));
        let status = (!is_late).then(|| child.wait()).transpose()?;
        self.end_all(&mut tree, &earlier);
        Ok(status.map(|status| {
            status
                .code()
                .map(Exit::Code)
                .or(status.signal().map(Exit::Signal))
                .unwrap_or(Exit::Lost)
        }))
    }

    /// SIGTERM, and SIGKILL after the grace.
    fn end_all(&self, tree: &mut Tree, spared: &[ProcessId]) {
        let kill_at = linux::awake() + self.plan.limits.kill_grace.0;
        let mut told = Vec::new();
        loop {
            let mut census = tree.census();
            census.members.retain(|member| !spared.contains(member));
            if census.proves_gone() {
                return;
            }
            let handles = Vec::<Handle>::from_iter(
                census.members.iter().filter_map(|member| member.open().ok()?),
            );
            for handle in &handles {
                if linux::awake() >= kill_at {
                    handle.kill();
                } else if !told.contains(&handle.id()) {
                    handle.terminate();
                    told.push(handle.id());
                }
            }
            handles.first().map(|handle| handle.ends_within(linux::LOOK_AGAIN));
        }
    }
}

fn tail(mut reader: PipeReader) -> String {
    let mut bytes = Vec::new();
    while (&mut reader).take(bounds::TAIL as u64).read_to_end(&mut bytes).is_ok_and(|read| read > 0)
    {
        bytes.drain(..bytes.len().saturating_sub(bounds::TAIL));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
