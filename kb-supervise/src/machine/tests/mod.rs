//! The state machine, with no process, board or clock behind it.

mod crashes;
mod decisions;
mod simulation;

use kb_board::time::Awake;
use kb_board::{Argv, Run, Step};
use kb_host::linux::ProcessId;
use kb_host::plan::{Plan, PlannedStep};

const CHILD: ProcessId = ProcessId { started: 1, pid: 100 };

fn second(count: i64) -> Awake {
    Awake(count * 1000)
}

/// A plan with a worker alone, and the limits of `config`.
fn plan(config: &str) -> Plan {
    let limits = kb_config::Config::parse(config).unwrap().defaults.limits;
    Plan::lost(&Run { limits, ..Run::default() }, Step::Worker)
}

/// As [`plan`], with every step.
fn full_plan(config: &str) -> Plan {
    let mut plan = plan(config);
    let command = Argv::new(vec!["true".into()]).unwrap();
    plan.steps = vec![
        PlannedStep::checkout(),
        PlannedStep::setup(&command, "mark".into()),
        plan.steps.remove(0),
        PlannedStep::snapshot(),
        PlannedStep::commit(),
        PlannedStep::verify(&command),
        PlannedStep::publish(true),
    ];
    plan
}
