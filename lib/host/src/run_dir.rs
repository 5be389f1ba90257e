//! The files of one run. All can be read with `cat`, and none is removed when
//! the run ends.

use crate::files::{if_exists, is_newly_made, private_dir, unreadable};
use crate::ledger::{self, Ledger};
use crate::plan::{AgentPlan, Plan, PlanHead};
use crate::{AgentLog, Home, JsonFile, Stream, linux};
use anyhow::Result;
use kb_board::{Lease, Run, RunId, Salvage, Source, bounds};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The ledger is rewritten in place as one block: that needs no free space, and
/// no `kill -9` can tear it.
const LEDGER_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub struct RunDir(pub(crate) PathBuf);

impl Home {
    pub fn run_dir(&self, run: RunId) -> RunDir {
        RunDir(self.dir.join(format!("runs/{run}")))
    }

    /// Of the run whose mark this process carries.
    pub fn marked_lease(&self) -> Option<Lease> {
        let mark = linux::Mark::own()?;
        let mut leases = self
            .live_runs()
            .ok()?
            .into_iter()
            .filter_map(|run| Some(self.run_dir(run).plan_head().ok()??.lease));
        leases.find(|lease| mark == lease.into())
    }

    /// Whether `run` is this host's. Its files settle that if the id was lost.
    pub fn has(&self, run: &Run, host_id: &str) -> kb_board::Result<bool> {
        Ok(run.host == host_id || self.run_dir(run.id).is_for(&run.lease())?)
    }

    /// Whether a run that has started has no working supervisor.
    pub fn is_orphan(&self, run: RunId) -> bool {
        let dir = self.run_dir(run);
        match dir.ledger() {
            Ok(Some(ledger)) if ledger.is_from_here() => {
                ledger.is_stuck() || !ledger.supervisor.is_alive()
            }
            Ok(Some(ledger)) if dir.lives_out_of_sight(&ledger) => false,
            // With no ledger to go by, the pipe still tells whether a supervisor lives.
            _ => !self.wake_pipe(run).has_listener(),
        }
    }
}

impl RunDir {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn brief(&self) -> PathBuf {
        self.0.join("brief.md")
    }

    /// The brief in the form that the run's agent needs, if it needs another.
    pub fn adapted_brief(&self) -> PathBuf {
        self.0.join("brief.adapted")
    }

    /// The change that a reviewer is to judge.
    pub fn patch(&self) -> PathBuf {
        self.0.join("brief-change.patch")
    }

    pub fn diagnostic(&self) -> PathBuf {
        self.0.join("diagnostic.txt")
    }

    /// An empty file that is made before the run's first child, so that other runs need not ask the board.
    pub fn has_delegated(&self) -> PathBuf {
        self.0.join("has-delegated")
    }

    /// The first process of each step writes its pid here, in case its supervisor dies before noting that.
    pub fn pid_file(&self) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(self.0.join("pid"))
    }

    pub fn log(&self, stream: Stream) -> PathBuf {
        self.0.join(format!("{stream}.log"))
    }

    /// While a step runs, it writes the log through this.
    pub fn pipe(&self, stream: Stream) -> PathBuf {
        self.0.join(format!("{stream}.pipe"))
    }

    /// Makes the directory. Of several callers, exactly one gets true.
    pub fn create(&self) -> io::Result<bool> {
        private_dir(self.0.parent().unwrap_or(&self.0))?;
        is_newly_made(fs::create_dir(&self.0))
    }

    /// Moves aside the files of an earlier run with this id, as there are once a board was
    /// restored, or a power cut has taken a claim and not its directory.
    pub fn make_way_for(&self, lease: &Lease) -> io::Result<()> {
        let is_stale = || match self.plan().map_err(io::Error::other)? {
            Some(plan) => Ok(plan.lease != *lease),
            None => self.predates_boot(),
        };
        if is_stale()?
            && let Some(_lock) = self.lock()?
            && is_stale()?
        {
            fs::rename(&self.0, self.0.with_extension(format!("kept-{}", linux::now().wall.0)))?;
        }
        Ok(())
    }

    fn predates_boot(&self) -> io::Result<bool> {
        let modified = if_exists(self.0.metadata().and_then(|found| found.modified()))?;
        Ok(modified.is_some_and(|time| time < linux::booted_at()))
    }

    /// The supervisor's lock, or `None` if another has it. The kernel lets go
    /// of it when its holder dies, however that happens.
    pub fn lock(&self) -> io::Result<Option<File>> {
        let dir = File::open(&self.0)?;
        match dir.try_lock() {
            Ok(()) => Ok(Some(dir)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    /// Whether the run lives on in another pid namespace, such as a container's.
    pub fn lives_out_of_sight(&self, ledger: &Ledger) -> bool {
        ledger.boot == linux::boot_id() && !ledger.is_from_here() && self.has_open_log()
    }

    /// A step's processes have a lock on its pipes, and its logger has one on the logs.
    pub(crate) fn has_open_log(&self) -> bool {
        let is_held = |path: PathBuf| {
            linux::fifo::open_to_read(&path).is_ok_and(|file| file.try_lock().is_err())
        };
        Stream::ALL
            .into_iter()
            .flat_map(|stream| [self.log(stream), self.pipe(stream)])
            .any(is_held)
    }

    /// False only if no process of the run can be left.
    pub fn has_processes(&self, lease: &Lease) -> bool {
        let Ok(ledger) = self.ledger() else { return true };
        ledger.as_ref().is_some_and(|ledger| self.lives_out_of_sight(ledger))
            || !ledger::tree(lease, ledger.as_ref()).census().proves_gone()
    }

    /// The logs' total size, and a number that changes with any write to them.
    pub fn output(&self) -> (u64, i64) {
        let logs = Stream::ALL.into_iter().filter_map(|stream| fs::metadata(self.log(stream)).ok());
        logs.fold((0, 0), |(bytes, stamp), log| {
            (bytes + log.len(), stamp + log.mtime() + log.mtime_nsec())
        })
    }

    pub fn log_size(&self, stream: Stream) -> u64 {
        fs::metadata(self.log(stream)).map_or(0, |log| log.len())
    }

    /// The end of each log. One that cannot be read says so in its place, so that
    /// salvage never keeps a run from closing.
    pub fn salvage(&self, source: Source) -> Salvage {
        match self.plan() {
            Ok(plan) => self.salvage_of(plan.and_then(|plan| plan.agent).as_ref(), source),
            Err(why) => Salvage {
                transcript_tail: Some(format!("[kb {why}]\n")),
                ..self.salvage_of(None, source)
            },
        }
    }

    /// As [`RunDir::salvage`], for whoever has the plan.
    pub fn salvage_of(&self, agent: Option<&AgentPlan>, source: Source) -> Salvage {
        let tail = |stream| match if_exists(tail(&self.log(stream), bounds::TAIL)) {
            Ok(tail) => tail.unwrap_or_default(),
            Err(why) => format!("[kb cannot read {stream}.log: {why}]\n"),
        };
        Salvage {
            stdout_tail: tail(Stream::Stdout),
            stderr_tail: tail(Stream::Stderr),
            setup_tail: tail(Stream::Setup),
            verify_tail: tail(Stream::Verify),
            transcript_tail: agent.map(|agent| self.follow(agent).tail(bounds::TAIL)),
            ..Salvage::by(source)
        }
    }

    /// The logs from their start, if the worker is a known agent.
    pub fn agent_log(&self) -> kb_board::Result<Option<AgentLog>> {
        Ok(self.plan()?.and_then(|plan| plan.agent).map(|agent| self.follow(&agent)))
    }

    /// As [`RunDir::agent_log`], for whoever has the plan.
    pub fn follow(&self, agent: &AgentPlan) -> AgentLog {
        AgentLog::new(self.log(Stream::Stdout), self.log(Stream::Stderr), agent.reader())
    }

    /// Its paths lead to where the board is now, should that have been moved or copied.
    pub fn plan(&self) -> kb_board::Result<Option<Plan>> {
        let plan = self.plan_file().read_versioned()?;
        let board = self.0.ancestors().nth(2).unwrap_or(&self.0);
        let moved = plan.map(|plan| plan.moved_to(board)).transpose();
        moved.map_err(|why| unreadable(self.plan_file().path(), why))
    }

    /// Where the board is now, if it has been moved since `open` was opened on this directory.
    pub fn new_home(&self, open: &File) -> Option<Home> {
        let inode = open.metadata().ok()?.ino();
        let is_ours = |path: &Path| path.metadata().is_ok_and(|found| found.ino() == inode);
        if is_ours(&self.0) {
            return None;
        }
        let now = linux::path_of(open).ok()?;
        let board = now.ancestors().nth(2)?;
        let is_same_run = now.file_name() == self.0.file_name() && is_ours(&now);
        is_same_run.then(|| Home { dir: board.into(), run: None, implied: None })
    }

    pub fn write_plan(&self, plan: &Plan) -> Result<()> {
        self.plan_file().write(plan)
    }

    pub(crate) fn plan_file(&self) -> JsonFile<Plan> {
        self.json_file("plan.json")
    }

    pub fn plan_head(&self) -> kb_board::Result<Option<PlanHead>> {
        self.json_file("plan.json").read()
    }

    /// Whether `lease` is this run's, as far as its files can tell with no board.
    pub fn is_for(&self, lease: &Lease) -> kb_board::Result<bool> {
        Ok(self.plan_head()?.is_some_and(|plan| plan.lease == *lease))
    }

    /// Only a run on a shared board has one.
    pub fn address(&self) -> JsonFile<kb_board::store::Address> {
        self.json_file("database.json")
    }

    pub fn bundle(&self) -> PathBuf {
        self.0.join("work.bundle")
    }

    pub fn snapshot(&self) -> JsonFile<crate::git::Snapshot> {
        self.json_file("snapshot.json")
    }

    pub fn checked(&self) -> JsonFile<kb_board::Checked> {
        self.json_file("checked.json")
    }

    /// What a landing run's git steps have found.
    pub fn merged(&self) -> JsonFile<kb_board::Merged> {
        self.json_file("merged.json")
    }

    /// An empty file that says that the run has begun to make its copy.
    pub fn copy_mark(&self) -> PathBuf {
        self.0.join("has-copy")
    }

    /// An empty file that says that a landing run's check has passed.
    pub fn passed_mark(&self) -> PathBuf {
        self.0.join("passed")
    }

    pub(crate) fn json_file<T>(&self, name: &str) -> JsonFile<T> {
        JsonFile::at(self.0.join(name))
    }

    pub fn ledger(&self) -> kb_board::Result<Option<Ledger>> {
        self.json_file("ledger.json").read_versioned()
    }

    pub fn write_ledger(&self, ledger: &Ledger) -> Result<()> {
        let mut block = serde_json::to_vec(ledger)?;
        block.resize(block.len().max(LEDGER_BYTES - 1), b' ');
        block.push(b'\n');
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.0.join("ledger.json"))?;
        Ok(file.write_all_at(&block, 0)?)
    }

    /// Leaves a line for whoever wonders what the supervisor ran into.
    pub fn log_problem(&self, message: impl std::fmt::Display) {
        let file = File::options().append(true).create(true).open(self.0.join("supervisor.log"));
        _ = file.and_then(|mut file| writeln!(file, "{} {message}", linux::now().wall));
    }
}

/// The last `bytes` of a file as text, starting at a whole character.
fn tail(path: &Path, bytes: usize) -> io::Result<String> {
    let mut file = File::open(path)?;
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes as u64)))?;
    let mut end = Vec::new();
    file.take(bytes as u64).read_to_end(&mut end)?;
    let cut = end.iter().take(3).take_while(|&&byte| start > 0 && byte & 0xC0 == 0x80).count();
    // A replacement character is longer than the byte that it replaces.
    Ok(kb_board::text::tail(&String::from_utf8_lossy(&end[cut..]), bytes).to_owned())
}
