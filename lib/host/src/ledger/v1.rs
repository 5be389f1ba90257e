//! The ledger as format 1 wrote it, with no phase and no version.

use super::{Ledger, Phase, State};
use crate::linux::{Group, ProcessId};
use kb_board::time::Awake;
use kb_board::{Consumed, Course, Step};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct FirstLedger {
    boot: String,
    pid_namespace: u64,
    supervisor: ProcessId,
    since: u64,
    started: Awake,
    extensions: u32,
    course: Option<Course>,
    child: Option<ProcessId>,
    is_over: bool,
    groups: Vec<Group>,
    consumed: Consumed,
    held_at: Awake,
}

impl From<FirstLedger> for Ledger {
    fn from(old: FirstLedger) -> Self {
        let phase = match old.course {
            _ if old.is_over => Phase::Closing,
            // If the step has exited, a snapshot may be running. It is stopped as a leftover, and taken again.
            Some(_) => Phase::Running,
            None => Phase::Registering,
        };
        Self {
            version: Self::VERSION,
            board_format: 1,
            boot: old.boot,
            pid_namespace: old.pid_namespace,
            supervisor: old.supervisor,
            since: old.since,
            groups: old.groups,
            consumed: old.consumed,
            state: State {
                phase,
                step: old.course.as_ref().map_or(Step::Worker, |course| course.step),
                child: old.child,
                exit: old.course.as_ref().and_then(|course| course.exit.clone()),
                course: old.course,
                started: old.started,
                extensions: old.extensions,
                held_at: old.held_at,
            },
        }
    }
}
