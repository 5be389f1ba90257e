//! All that one supervisor's state machine hands on to the next.

use crate::linux::ProcessId;
use kb_board::time::Awake;
use kb_board::{Course, Exit, Step};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub phase: Phase,
    /// The step that the phase is of.
    pub step: Step,
    /// That step's first process, and how it ended once it has.
    pub child: Option<ProcessId>,
    pub exit: Option<Exit>,
    /// What the run's outcome will be judged from. `None` until a step starts.
    pub course: Option<Course>,
    /// What `max_runtime` counts from: the first supervisor's start, or the end of a survey.
    pub started: Awake,
    pub extensions: u32,
    /// On a shared board: when the latest hold that got through was sent.
    pub held_at: Awake,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The board may not have the run's start yet, so no step has started.
    Registering,
    /// The board is asked whether the worker succeeded, and the step is wanted.
    Asking,
    /// The step's process may exist, though its pid is not known.
    Starting,
    Running,
    /// The worker has given its verdict, and may tidy up until then.
    Lingering {
        until: Awake,
    },
    /// The step's processes were sent SIGTERM.
    Terminating {
        kill_at: Awake,
    },
    /// They are sent SIGKILL until none is left.
    Killing {
        since: Awake,
    },
    /// They are gone, and the runs that they delegated are being ended.
    AwaitingDelegates,
    /// The step died of SIGTERM. If the host is shutting down, ours will come by then.
    AwaitingShutdown {
        until: Awake,
    },
    /// No step is left, and only the board is still to be told.
    Closing,
}

impl State {
    pub fn new(now: Awake) -> Self {
        Self {
            phase: Phase::Registering,
            step: Step::Worker,
            child: None,
            exit: None,
            course: None,
            started: now,
            extensions: 0,
            held_at: now,
        }
    }
}

impl Phase {
    /// Whether the step has been started, and its processes are not yet known to be gone.
    pub fn is_live(self) -> bool {
        matches!(
            self,
            Self::Running
                | Self::Lingering { .. }
                | Self::Terminating { .. }
                | Self::Killing { .. }
        )
    }
}
