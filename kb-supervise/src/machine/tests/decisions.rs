//! Limits, spending and fencing, each driven through its events.

use super::{CHILD, full_plan, plan, second};
use crate::machine::{Action, AgentStatus, Event, Machine, Message};
use kb_board::time::Awake;
use kb_board::{Cause, Exit, Request, Step, Usage, VerdictKind};
use kb_host::ledger::{Phase, State};
use kb_host::plan::Plan;

const COMPLETED: Event = Event::News { verdict: Some(VerdictKind::Completed), request: None };
const TREE_GONE: Event = Event::TreeGone { agent: None, has_delegated: false };

/// A machine whose first step started at time 0.
fn running(plan: &Plan, is_shared: bool) -> Machine<'_> {
    let mut machine = Machine::new(plan, State::new(Awake(0)), is_shared, Awake(0));
    for event in [Event::Spawned, Event::Registered, Event::Started(CHILD)] {
        machine.on(event, Awake(0));
    }
    machine
}

fn halt(machine: &Machine) -> Option<Cause> {
    machine.state().course.as_ref()?.halt
}

/// Ticks each second for a day, with `every` thrown in at its period. Returns
/// the second and cause of the stop, and the renewals before it.
fn lifetime(config: &str, every: Option<(i64, Event)>) -> (Option<(i64, Cause)>, u32) {
    let plan = plan(config);
    let mut machine = running(&plan, false);
    for count in 1..=86_400 {
        let now = second(count);
        if let Some((period, event)) = &every
            && count % period == 0
        {
            machine.on(event.clone(), now);
        }
        let was_due = machine.deadline().is_some_and(|at| at <= now);
        let actions = machine.on(Event::Tick, now);
        assert_eq!(!actions.is_empty(), was_due, "the deadline is exactly when there is work");
        if let Some(cause) = halt(&machine) {
            return (Some((count, cause)), machine.state().extensions);
        }
    }
    (None, machine.state().extensions)
}

#[test]
fn five_lazy_renewals_give_a_silent_worker_six_windows() {
    let stop = lifetime("ttl = '30s'\nmax_extensions = 5", None);
    assert_eq!(stop, (Some((180, Cause::MaxExtensions)), 5));
}

#[test]
fn heartbeats_spend_no_extensions() {
    assert_eq!(
        lifetime("ttl = '30s'\nmax_extensions = 0", Some((29, Event::Heartbeat))),
        (None, 0)
    );
    assert_eq!(
        lifetime("ttl = '30s'\nmax_extensions = 1", Some((20, Event::Heartbeat))),
        (None, 0)
    );
}

#[test]
fn only_silence_is_a_stall() {
    assert_eq!(lifetime("stall_after = '1m'", None).0, Some((60, Cause::Stalled)));
    assert_eq!(lifetime("stall_after = '1m'", Some((59, Event::Output(1)))).0, None);
    assert_eq!(lifetime("stall_after = '1m'", Some((59, Event::Heartbeat))).0, None);
}

#[test]
fn nothing_postpones_max_runtime_or_the_exit_grace() {
    assert_eq!(
        lifetime("max_runtime = '1h'", Some((1, Event::Heartbeat))).0,
        Some((3600, Cause::MaxRuntime))
    );
    assert_eq!(lifetime("", Some((10, COMPLETED))).0, Some((40, Cause::ExitGrace)));
}

#[test]
fn sigkill_follows_the_grace_and_is_repeated() {
    let plan = plan("");
    let mut machine = running(&plan, false);
    machine.on(Event::Exited(Exit::Code(0)), Awake(0));
    assert_eq!(machine.on(Event::Tick, Awake(0)), [Action::Terminate]);
    assert_eq!(
        machine.on(Event::News { verdict: None, request: Some(Request::Release) }, Awake(1)),
        []
    );
    assert_eq!(machine.on(Event::Tick, Awake(9_999)), []);
    assert_eq!(machine.on(Event::Tick, second(10)), [Action::Kill { is_overdue: false }]);
    assert_eq!(machine.on(Event::Tick, second(13)), [Action::Kill { is_overdue: true }]);
    assert_eq!(machine.on(Event::Tick, second(14)), [Action::Kill { is_overdue: false }]);
}

#[test]
fn a_flood_gets_no_full_grace() {
    let plan = plan("max_output = 100");
    let mut machine = running(&plan, false);
    assert_eq!(machine.on(Event::Output(100), Awake(0)), []);
    assert_eq!(machine.on(Event::Output(101), Awake(0)), [Action::SaveDraft, Action::Terminate]);
    assert_eq!(halt(&machine), Some(Cause::MaxOutput));
    assert_eq!(machine.deadline(), Some(Awake(250)));
}

#[test]
fn a_failing_board_stops_a_worker_only_if_it_is_shared_and_the_lease_is_nearly_over() {
    let plan = plan("ttl = '30s'");
    for (is_shared, expected) in [(false, None), (true, Some(27))] {
        let mut machine = running(&plan, is_shared);
        let stopped_at = (1..1000).find(|&count| {
            machine.on(Event::Tick, second(count));
            machine.on(Event::BoardFailed { will_pass: true }, second(count));
            halt(&machine) == Some(Cause::Partitioned)
        });
        assert_eq!(stopped_at, expected, "is_shared: {is_shared}");
    }
}

#[test]
fn a_hold_counts_from_when_it_was_sent() {
    let plan = plan("ttl = '30s'");
    let mut machine = running(&plan, true);
    assert_eq!(machine.on(Event::Tick, second(10)), [Action::Send(Message::Hold)]);
    machine.on(Event::Held { sent_at: second(10) }, second(13));
    assert_eq!(machine.deadline(), Some(second(20)));
}

#[test]
fn an_agent_is_stopped_at_its_cost_unless_it_has_finished_or_may_have() {
    let plan = plan("max_cost = 1");
    let cases = [
        (0.99, false, false, None),
        (1.0, false, false, Some(Cause::MaxCost)),
        (1.0, true, false, None),
        (1.0, false, true, None),
    ];
    for (cost, is_final, has_backlog, expected) in cases {
        let mut machine = running(&plan, false);
        let usage = Usage { cost_usd: Some(cost), ..Usage::default() };
        let status = AgentStatus {
            usage: usage.clone(),
            rounds: 0,
            is_final,
            has_backlog,
            ..AgentStatus::default()
        };
        let actions = machine.on(Event::Agent(status.clone()), Awake(0));
        assert_eq!(actions[0], Action::Send(Message::Usage(usage)));
        assert_eq!(halt(&machine), expected, "{status:?}");
    }
}

#[test]
fn an_agent_that_takes_up_work_again_gets_its_time_back_unless_it_gave_a_verdict() {
    let plan = plan("");
    for has_verdict in [false, true] {
        let mut machine = running(&plan, false);
        machine.on(Event::Agent(AgentStatus { is_final: true, ..Default::default() }), second(1));
        if has_verdict {
            machine.on(COMPLETED, second(2));
        }
        machine.on(Event::Agent(AgentStatus::default()), second(3));
        let expected =
            if has_verdict { Phase::Lingering { until: second(31) } } else { Phase::Running };
        assert_eq!(machine.state().phase, expected);
    }
}

#[test]
fn nothing_but_its_own_timeout_stops_the_snapshot() {
    let plan = full_plan("max_runtime = '1s'");
    let mut machine = running(&plan, false);
    for event in
        [Event::Shutdown, Event::Exited(Exit::Signal(15)), TREE_GONE, Event::Started(CHILD)]
    {
        machine.on(event, Awake(0));
    }
    assert_eq!(machine.state().step, Step::Snapshot);
    for event in
        [Event::Shutdown, Event::LeaseGone, Event::CallerGone, Event::Output(u64::MAX), Event::Tick]
    {
        assert_eq!(machine.on(event.clone(), second(599)), [], "{event:?}");
    }
    assert_eq!(machine.on(Event::Tick, second(600)), [Action::Terminate]);
    assert_eq!(halt(&machine), Some(Cause::Shutdown));
}

#[test]
fn a_job_that_is_killed_is_done_again_but_not_for_ever() {
    let plan = full_plan("");
    let mut machine = running(&plan, false);
    let mut kill = || {
        machine.on(Event::Exited(Exit::Signal(9)), Awake(0));
        machine.on(TREE_GONE, Awake(0));
        machine.on(Event::Started(CHILD), Awake(0));
        machine.state().step
    };
    let steps = [kill(), kill(), kill(), kill()];
    assert_eq!(steps, [Step::Checkout, Step::Checkout, Step::Checkout, Step::Snapshot]);
}
