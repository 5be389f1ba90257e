//! What the state machine is told, and what it asks for.

use kb_board::time::Awake;
use kb_board::{Cause, Exit, Report, Request, Usage, VerdictKind};
use kb_host::linux::ProcessId;

#[derive(Debug, Clone)]
pub enum Event {
    /// The first event of a run's first supervisor.
    Spawned,
    /// The first event of any later one.
    Adopted {
        first_process: FirstProcess,
        has_host_restarted: bool,
    },
    /// Time has passed, and all else that has happened has been told.
    Tick,
    /// This process was sent SIGTERM or SIGINT.
    Shutdown,
    /// Nobody waits for this delegated run any more.
    CallerGone,

    // The answers to `Action::Start`.
    Started(ProcessId),
    NotStarted(String),
    AlreadyDone,

    /// The step's first process has ended. Others may remain.
    Exited(Exit),
    /// None remains. `agent` is a known agent's last report, and whether its model ever answered.
    TreeGone {
        agent: Option<(Report, bool)>,
        has_delegated: bool,
    },
    /// The logs were written to, and now hold this many bytes.
    Output(u64),
    Agent(AgentStatus),
    Heartbeat,
    /// A tool has woken us to look at the board. It may have left a verdict that the board could not take.
    Woken {
        unsent_verdict: Option<VerdictKind>,
    },

    // The answers to `Action::Send`.
    Registered,
    News {
        verdict: Option<VerdictKind>,
        request: Option<Request>,
    },
    Held {
        sent_at: Awake,
    },
    DailyCostSpent,
    Delegates {
        are_open: bool,
    },
    Closed,
    LeaseGone,
    /// The message stays in the outbox. `will_pass` is false if waiting will not help this process.
    BoardFailed {
        will_pass: bool,
    },
}

/// What a successor finds of a step that was not seen to end.
#[derive(Debug, Clone)]
pub enum FirstProcess {
    Alive(ProcessId),
    Ended(Exit),
    /// It was never noted, and the run has no process now.
    Unknown,
}

/// What a known agent's output says so far.
#[derive(Debug, Clone, Default)]
pub struct AgentStatus {
    pub usage: Usage,
    pub rounds: u32,
    /// It has given its final result.
    pub is_final: bool,
    /// It has begun a long wait for its model service.
    pub is_asleep: bool,
    /// It also writes to a file whose growth does not wake us.
    pub has_journal: bool,
    /// More of its output is waiting to be read.
    pub has_backlog: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Get the run a systemd scope, or join the one that it has.
    EnterScope,
    /// Start the current step.
    Start,
    /// Tell whoever started this supervisor not to wait for the run's end.
    Announce,
    /// Describe a worker that is about to be stopped, if it has shown no sign of work.
    Diagnose(Cause),
    /// Try once to put the salvage so far on the board.
    SaveDraft,
    Terminate,
    /// `is_overdue` is set once, when the processes have outlasted SIGKILL for too long.
    Kill {
        is_overdue: bool,
    },
    /// Note what the run's processes have used.
    Measure,
    MarkDone(std::path::PathBuf),
    Send(Message),
    /// Exit. If the run is not closed, the next `kb-reap` carries on from the ledger.
    Leave,
}

/// What a supervisor has to tell or ask the board.
#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    Register,
    Adopted,
    /// Read the run, for a verdict or a request.
    Look,
    /// As `Look`, and keep other hosts from the run for a whole `ttl`.
    Hold,
    WorkerPid(i32),
    Renew {
        extensions: u32,
        until: Awake,
    },
    Usage(Usage),
    Unkillable(Vec<i32>),
    /// Ask for the end of the runs that this one delegated.
    RecallDelegates,
    Close,
}
