//! Telling a test's own processes from all others, and signalling only those.
//!
//! Each carries the test's random number as its soft `RLIMIT_RTTIME`. That is
//! apart from anything that kb does, so it can judge kb.

use super::{Signal, Value, World, wait_until};
use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::Pid;
use procfs::process::{LimitValue, Process};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub fn is_alive(pid: i32) -> bool {
    Process::new(pid)
        .and_then(|process| process.stat())
        .is_ok_and(|stat| !matches!(stat.state, 'Z' | 'X'))
}

impl World {
    pub(super) fn brand(&self, command: &mut Command) {
        const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
        let mark = self.mark;
        // SAFETY: only system calls.
        unsafe {
            command.pre_exec(move || {
                // So that file modes bind root as they do any user.
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
                // Tests that were started with `nohup` or `&` would pass these on as ignored.
                for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(setrlimit(Resource::RLIMIT_RTTIME, mark, libc::RLIM_INFINITY)?)
            });
        }
    }

    fn owns(&self, pid: i32) -> bool {
        let limits = Process::new(pid).and_then(|process| process.limits());
        pid > 1 && limits.is_ok_and(|limits| matches!(limits.max_realtime_timeout.soft_limit, LimitValue::Value(mark) if mark == self.mark))
    }

    /// The pid and name of each live process that this test started, however indirectly.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let stats = procfs::process::all_processes()
            .unwrap()
            .flatten()
            .filter_map(|process| process.stat().ok());
        let live = stats.filter(|stat| {
            stat.ppid != 2 && !matches!(stat.state, 'Z' | 'X') && self.owns(stat.pid)
        });
        live.map(|stat| (stat.pid, stat.comm)).collect()
    }

    /// The processes that are neither kb's own nor the harness's.
    pub fn leftovers(&self) -> Vec<(i32, String)> {
        self.processes()
            .into_iter()
            .filter(|(_, name)| !["kb-supervise", "kb-logger", "reaper"].contains(&&**name))
            .collect()
    }

    /// Whether it was sent.
    pub fn signal(&self, pid: i32, signal: Signal) -> bool {
        self.owns(pid) && nix::sys::signal::kill(Pid::from_raw(pid), signal).is_ok()
    }

    #[track_caller]
    pub fn kill(&self, pid: i32) {
        assert!(self.signal(pid, Signal::SIGKILL));
        wait_until("a killed process to go", || !is_alive(pid));
    }

    #[track_caller]
    pub fn stop(&self, pid: i32) {
        assert!(self.signal(pid, Signal::SIGSTOP));
        wait_until("a process to stop", || Process::new(pid).unwrap().stat().unwrap().state == 'T');
    }

    /// Ticks once below a stand-in for init, so that whatever init this machine
    /// has, an orphan's exit status is gone as soon as it has ended.
    pub fn tick_below_reaper(&self) -> Vec<Value> {
        let mut reaper = self.command("tick >ticking; mv ticking ticked; printf reaper >/proc/$$/comm; mkfifo never; read <>never");
        // SAFETY: only a system call.
        unsafe { reaper.pre_exec(|| Ok(nix::sys::prctl::set_child_subreaper(true)?)) };
        std::thread::spawn(move || reaper.status());
        self.await_file("never");
        self.lines("cat ticked")
    }

    pub fn await_reaping(&self, pid: i32) {
        wait_until("a process to be reaped", || Process::new(pid).is_err());
    }

    pub fn kill_all(&self) {
        for _ in 0..100 {
            let processes = self.processes();
            if processes.is_empty() {
                return;
            }
            // All stop before any dies, so that none sees another's death.
            for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
                processes.iter().for_each(|(pid, _)| _ = self.signal(*pid, signal));
            }
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill_all();
    }
}
