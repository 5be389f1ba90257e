//! The control group of a run's steps.
//!
//! It is `work`, inside a scope that systemd has handed to the supervisor. The
//! supervisor sits beside it, in `supervisor`, so no limit of the run can hit it.

use anyhow::{Context, Result};
use kb_board::{Consumed, limits::Limits};
use procfs::process::Process;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// By its path as `/proc/PID/cgroup` gives it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Group(PathBuf);

/// Microseconds over which `cpu_quota` is counted.
const PERIOD: u64 = 100_000;

fn path_of(process: &Process) -> Option<PathBuf> {
    let groups = process.cgroups().ok()?.into_iter();
    // The unified hierarchy, or else systemd's own.
    let ours = groups.filter(|group| group.hierarchy == 0 || group.controllers == ["name=systemd"]);
    ours.min_by_key(|group| group.hierarchy).map(|group| group.pathname.into())
}

pub(super) fn own_path() -> Option<PathBuf> {
    path_of(&Process::myself().ok()?)
}

impl Group {
    /// Divides the scope that this process is alone in, and applies the limits.
    pub fn make(limits: &Limits) -> Result<Self> {
        let scope = own_path().context("this kernel has no control groups")?;
        let group = Self(scope.join("work"));
        for name in ["../supervisor", "../work"] {
            fs::create_dir_all(group.file(name))
                .context("kb needs the unified control group hierarchy")?;
        }
        group.join_as_supervisor()?;
        let controllers = [
            ("memory", "memory_max", limits.memory_max.0.map(|bytes| bytes.0.to_string())),
            (
                "cpu",
                "cpu_quota",
                limits
                    .cpu_quota
                    .0
                    .map(|share| format!("{} {PERIOD}", u64::from(share.0) * PERIOD / 100)),
            ),
            ("pids", "tasks_max", limits.tasks_max.0.map(|most| most.to_string())),
        ];
        for (controller, key, value) in controllers {
            let enabled =
                fs::write(group.file("../cgroup.subtree_control"), format!("+{controller}"));
            if let Some(value) = value {
                enabled.with_context(|| {
                    format!(
                        "{key} needs the {controller} controller, \
                         which systemd does not delegate here"
                    )
                })?;
                fs::write(group.file(&format!("{controller}.max")), value)
                    .with_context(|| format!("the kernel refuses that {key}"))?;
            }
        }
        if limits.memory_max.0.is_some() {
            // Otherwise a run at its limit would crawl on in swap. Not every kernel has swap.
            _ = fs::write(group.file("memory.swap.max"), "0");
        }
        Ok(group)
    }

    /// Whether this process is in the group of some run.
    pub fn is_inside_one() -> bool {
        own_path()
            .is_some_and(|path| path.ends_with("work") && path.to_string_lossy().contains("/kb-"))
    }

    pub fn scope(&self) -> Option<&str> {
        self.0.parent()?.file_name()?.to_str()
    }

    fn file(&self, name: &str) -> PathBuf {
        let own = Path::new("/sys/fs/cgroup").join(self.0.strip_prefix("/").unwrap_or(&self.0));
        name.strip_prefix("../").map_or_else(|| own.join(name), |name| own.with_file_name(name))
    }

    /// This also keeps the scope, and its accounts, until the run is closed.
    pub fn join_as_supervisor(&self) -> std::io::Result<()> {
        File::options()
            .write(true)
            .open(self.file("../supervisor/cgroup.procs"))
            .and_then(|mut procs| std::io::Write::write_all(&mut procs, b"0"))
    }

    /// The file through which a process joins it.
    pub fn entrance(&self) -> std::io::Result<File> {
        File::options().write(true).open(self.file("cgroup.procs"))
    }

    pub(super) fn holds(&self, process: &Process) -> bool {
        path_of(process).is_some_and(|path| path.starts_with(&self.0))
    }

    pub fn is_populated(&self) -> bool {
        self.number("cgroup.events", "populated ") == Some(1)
    }

    /// All at once, so that no fork escapes.
    pub fn kill(&self) {
        _ = File::options()
            .write(true)
            .open(self.file("cgroup.kill"))
            .and_then(|mut file| std::io::Write::write_all(&mut file, b"1"));
    }

    pub fn consumed(&self) -> Consumed {
        Consumed {
            cpu_seconds: self.number("cpu.stat", "usage_usec ").map(|micros| micros as f64 / 1e6),
            peak_memory: self.number("memory.peak", ""),
            out_of_memory: self.number("memory.events", "oom_kill ") > Some(0),
        }
    }

    fn number(&self, file: &str, label: &str) -> Option<i64> {
        fs::read_to_string(self.file(file))
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix(label)?.parse().ok())
    }
}
