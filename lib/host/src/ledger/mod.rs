//! `ledger.json`: who supervises a run, and how far it has got.
//!
//! A supervisor writes it before each act, so that another can take over at any
//! point with no board.

mod state;

pub use state::{Phase, State};

use crate::linux::{self, Group, ProcessId, Tree};
use kb_board::store::FORMAT;
use kb_board::{Consumed, Lease};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ledger {
    pub version: u32,
    pub boot: String,
    pub pid_namespace: u64,
    pub supervisor: ProcessId,
    /// The process that writes the current step's logs.
    pub logger: Option<ProcessId>,
    /// When the first supervisor started, in clock ticks. No process of the run is older.
    pub since: u64,
    /// The control groups of its steps, the current one last.
    pub groups: Vec<Group>,
    pub consumed: Consumed,
    #[serde(flatten)]
    pub state: State,
}

impl Ledger {
    /// For a run that this process starts to supervise now.
    pub fn new() -> anyhow::Result<Self> {
        let supervisor = ProcessId::own()?;
        Ok(Self {
            version: FORMAT,
            boot: linux::boot_id().into(),
            pid_namespace: linux::pid_namespace(),
            supervisor,
            logger: None,
            since: supervisor.started,
            groups: Vec::new(),
            consumed: Consumed::default(),
            state: State::new(linux::awake()),
        })
    }

    /// Whether its pids and times mean anything to this process.
    pub fn is_from_here(&self) -> bool {
        self.boot == linux::boot_id() && self.pid_namespace == linux::pid_namespace()
    }

    /// Whether the supervisor is stopped, as by SIGSTOP.
    pub fn is_stuck(&self) -> bool {
        self.is_from_here() && self.supervisor.is_stopped()
    }
}

/// The run's processes, as far as its lease and its ledger lead to them.
pub fn tree(lease: &Lease, ledger: Option<&Ledger>) -> Tree {
    match ledger {
        Some(ledger) if ledger.is_from_here() => {
            Tree::new(lease.into(), ledger.since, ledger.state.child).with_groups(&ledger.groups)
        }
        _ => Tree::new(lease.into(), 0, None),
    }
}
