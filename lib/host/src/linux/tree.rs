//! Finding every process of a run.
//!
//! A process is the run's if it is in the run's control group, carries its [`Mark`], was seen to be the
//! run's before, or descends from one that is or from the run's supervisor.
//! Each of these is proof; a pid, a name or a session id alone is not.

use super::process::{ProcessId, has_ended, is_gone};
use super::{Group, Mark};
use procfs::process::{LimitValue, Process};
use std::collections::{HashMap, HashSet};

pub struct Tree {
    mark: Option<Mark>,
    /// No process that started before this tick can be the run's.
    since: u64,
    known: HashSet<ProcessId>,
    /// The supervisor itself, whose children all belong to the run.
    root: Option<i32>,
    groups: Vec<Group>,
}

/// The live members at one look.
pub struct Census {
    pub members: Vec<ProcessId>,
    /// False if processes came and went too fast to rule one out.
    pub is_complete: bool,
}

impl Census {
    pub fn proves_gone(&self) -> bool {
        self.members.is_empty() && self.is_complete
    }
}

struct Seen {
    id: ProcessId,
    parent: i32,
    is_marked: bool,
}

impl Tree {
    pub fn new(mark: Mark, since: u64, known: Option<ProcessId>) -> Self {
        Self {
            mark: Some(mark),
            since,
            known: known.into_iter().collect(),
            root: None,
            groups: Vec::new(),
        }
    }

    /// Only what descends from this process, which must be a subreaper.
    pub fn of_this_process() -> procfs::ProcResult<Self> {
        let since = ProcessId::own()?.started;
        let nothing =
            Self { mark: None, since, known: HashSet::new(), root: None, groups: Vec::new() };
        Ok(nothing.below_this_process())
    }

    pub fn with_groups(self, groups: &[Group]) -> Self {
        Self { groups: groups.into(), ..self }
    }

    /// For the run's supervisor, which starts nothing but the run's processes.
    pub fn below_this_process(self) -> Self {
        Self { root: Some(std::process::id() as i32), ..self }
    }

    pub fn census(&mut self) -> Census {
        let (seen, is_complete) = self.scan();
        let mut children: HashMap<i32, Vec<&Seen>> = HashMap::new();
        seen.iter().for_each(|one| children.entry(one.parent).or_default().push(one));
        let is_proven = |one: &&Seen| {
            one.is_marked || self.known.contains(&one.id) || Some(one.parent) == self.root
        };
        let mut open: Vec<&Seen> = seen.iter().filter(is_proven).collect();
        self.known.clear();
        while let Some(one) = open.pop() {
            if self.known.insert(one.id) {
                // An older "child" belongs to an earlier owner of this pid.
                let below = children.get(&one.id.pid).into_iter().flatten();
                open.extend(below.filter(|child| child.id.started >= one.id.started));
            }
        }
        let mut members: Vec<_> = self.known.iter().copied().collect();
        members.sort();
        Census { members, is_complete }
    }

    /// A process that ends between the listing and the look at it may have
    /// forked first, so the listing is repeated until that has not happened.
    fn scan(&self) -> (Vec<Seen>, bool) {
        const ROUNDS: usize = 20;
        let mut listed = HashSet::from([std::process::id() as i32]);
        let mut seen = Vec::new();
        for _ in 0..ROUNDS {
            let Ok(entries) = std::fs::read_dir("/proc") else { break };
            let pids =
                entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            let fresh: Vec<i32> = pids.filter(|&pid| listed.insert(pid)).collect();
            let mut is_complete = true;
            for &pid in fresh.iter().rev() {
                match self.look_at(pid) {
                    Ok(one) => seen.extend(one),
                    Err(procfs::ProcError::PermissionDenied(_)) => {}
                    Err(error) => {
                        is_complete = false;
                        if !is_gone(&error) {
                            // It may be there still, so the next round looks again.
                            listed.remove(&pid);
                        }
                    }
                }
            }
            if is_complete {
                return (seen, true);
            }
        }
        (seen, false)
    }

    fn look_at(&self, pid: i32) -> procfs::ProcResult<Option<Seen>> {
        // Both reads go through one open directory, so they are of one process.
        let process = Process::new(pid)?;
        let stat = process.stat()?;
        if stat.starttime < self.since {
            return Ok(None);
        }
        if has_ended(&stat) {
            return Err(procfs::ProcError::NotFound(None));
        }
        let limit = process.limits()?.max_file_locks.soft_limit;
        let is_marked = matches!(limit, LimitValue::Value(value) if Some(Mark(value)) == self.mark)
            || self.groups.iter().any(|group| group.holds(&process));
        Ok(Some(Seen { id: (&stat).into(), parent: stat.ppid, is_marked }))
    }
}
