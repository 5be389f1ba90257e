//! What a run's ending means. The arms stand in order of precedence.

use super::money;
use crate::limits::Finish;
use crate::*;

#[derive(Debug, Clone, PartialEq)]
pub struct Conclusion {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub error: Option<String>,
}

/// Whether the worker reported success. Exit 0 in answer to our SIGTERM is not that.
pub fn worker_succeeded(verdict: Option<VerdictKind>, finish: Finish, course: &Course) -> bool {
    let exited_well = course.went_well();
    match (verdict, course.step, &course.report) {
        (Some(verdict), ..) => verdict != VerdictKind::Blocked,
        (None, Step::Verify, _) => true,
        (None, step, _) if step != Step::Worker => false,
        _ if finish == Finish::Call => false,
        (None, _, None) => exited_well,
        // An agent's own word stands in for an exit that never came, or that nobody saw.
        (None, _, Some(report)) => {
            *report == Report::Success
                && (exited_well
                    || course.halt == Some(Cause::ExitGrace)
                    || course.exit == Some(Exit::Lost))
        }
    }
}

pub fn conclude(run: &Run, ending: &Ending) -> Conclusion {
    let Course { step, exit, halt, .. } = &ending.course;
    let plain = |outcome, cause| Conclusion { outcome, cause, error: None };
    let lingered = halt.filter(|&cause| cause == Cause::ExitGrace);
    let verified = *step == Step::Verify && ending.course.went_well();

    if run.request == Some(Request::Cancel) {
        return plain(Outcome::Cancelled, None);
    }
    if run.verdict == Some(VerdictKind::Blocked) {
        return plain(Outcome::Blocked, lingered);
    }
    if worker_succeeded(run.verdict, run.limits.finish, &ending.course)
        && (verified || !run.needs_verify)
    {
        return plain(Outcome::Completed, lingered);
    }
    let (outcome, cause, error) = match (run.request, halt) {
        (Some(Request::Release | Request::Take), _) => halted(run, Cause::Released),
        (_, Some(cause)) if lingered.is_none() => halted(run, *cause),
        _ => match ending.check_failure() {
            Some(failure) => failed_check(failure, &ending.salvage),
            None => reported(run, &ending.course).unwrap_or_else(|| {
                exited(*step, exit.as_ref().unwrap_or(&Exit::Lost), &ending.salvage)
            }),
        },
    };
    let error = with_hint_of_proxy(error, run, outcome, &ending.salvage);
    if ending.consumed.out_of_memory && outcome.is_failure() && halt.is_none() {
        let limit = run
            .limits
            .memory_max
            .0
            .map(|most| format!(" (memory_max is {most})"))
            .unwrap_or_default();
        return Conclusion {
            outcome,
            cause: Some(Cause::OutOfMemory),
            error: Some(format!("out of memory{limit}: {error}")),
        };
    }
    let may_be_outage = outcome.is_failure() || cause == Some(Cause::Outage);
    if *step != Step::Worker || !may_be_outage || cause.is_some_and(Cause::is_spending_limit) {
        return Conclusion { outcome, cause, error: Some(error) };
    }
    let exited_limited = halt.is_none() && *exit == Some(Exit::Code(EXIT_RATE_LIMITED));
    let (outcome, cause, error) = match &ending.course.report {
        Some(Report::RateLimited { message, outage, .. }) => unserved(*outage, message),
        _ if ending.rate_limit_seen || exited_limited => {
            (Outcome::RateLimited, None, format!("rate limited: {error}"))
        }
        _ if cause == Some(Cause::Outage) => (outcome, cause, error),
        _ if run.resumed && !ending.course.has_worked && outcome != Outcome::SpawnFailed => (
            Outcome::Reclaimed,
            Some(Cause::ResumeFailed),
            format!("could not resume the conversation: {error}"),
        ),
        _ => (outcome, cause, error),
    };
    Conclusion { outcome, cause, error: Some(error) }
}

fn with_hint_of_proxy(error: String, run: &Run, outcome: Outcome, salvage: &Salvage) -> String {
    let has_proxy = run.sandbox.as_ref().is_some_and(|own| matches!(own.network, Network::Only(_)));
    let outputs = [&salvage.setup_tail, &salvage.verify_tail, &salvage.stderr_tail];
    if has_proxy && outcome.is_failure() && outputs.iter().any(|one| lacks::has_ignored_proxy(one))
    {
        return format!("{error}; {}", lacks::PROXY_HINT);
    }
    error
}

pub(super) type Finding = (Outcome, Option<Cause>, String);

impl From<Finding> for Conclusion {
    fn from((outcome, cause, error): Finding) -> Self {
        Self { outcome, cause, error: Some(error) }
    }
}

fn unserved(outage: Outage, message: &str) -> Finding {
    let (outcome, cause, words) = match outage {
        Outage::RateLimit => (Outcome::RateLimited, None, "rate limited"),
        Outage::Service => (Outcome::RateLimited, Some(Cause::Outage), "the model service failed"),
        Outage::Credit => (Outcome::RateLimited, Some(Cause::NoCredit), "out of credit"),
        Outage::Login => (Outcome::Reclaimed, Some(Cause::LoggedOut), "not logged in"),
    };
    (outcome, cause, format!("{words}: {message}"))
}

/// What a known agent's own account adds to its exit status.
fn reported(run: &Run, course: &Course) -> Option<Finding> {
    let violation =
        |what: &str| Some((Outcome::ProtocolViolation, None, format!("the agent {what}")));
    match course.report.as_ref()? {
        Report::OverBudget if money::is_spent(&run.limits, &run.usage) => {
            Some(halted(run, Cause::MaxCost))
        }
        Report::OverBudget => {
            let error = "it has spent its share of today's daily_cost";
            Some((Outcome::Reclaimed, Some(Cause::DailyCost), error.into()))
        }
        Report::Error(message) => Some((
            Outcome::Crashed,
            Some(Cause::AgentError),
            format!("the agent reported: {message}"),
        )),
        Report::Unfinished if course.exit == Some(Exit::Code(0)) => {
            violation("exited with code 0 but gave no final result")
        }
        Report::Success if course.halt.is_some() => {
            violation("finished but called neither `kb complete` nor `kb block`")
        }
        Report::Unfinished | Report::Success | Report::RateLimited { .. } => None,
    }
}

pub(super) fn halted(run: &Run, cause: Cause) -> Finding {
    fn show(limit: Option<impl ToString>) -> String {
        limit.map_or_else(String::new, |limit| limit.to_string())
    }
    let limits = &run.limits;
    let (outcome, error) = match cause {
        Cause::Shutdown | Cause::Released if run.is_delegated() => {
            return halted(run, Cause::CallEnded);
        }
        Cause::CallEnded | Cause::Released if run.is_takeover() => {
            return halted(run, Cause::HandedBack);
        }
        Cause::HandedBack => (Outcome::Reclaimed, "handed back".into()),
        Cause::CallEnded => (Outcome::Cancelled, "its call was interrupted".into()),
        Cause::MaxRuntime => {
            (Outcome::TimedOut, format!("ran past max_runtime ({})", show(limits.max_runtime.0)))
        }
        Cause::Stalled => (
            Outcome::TimedOut,
            format!("no heartbeat and no output for stall_after ({})", show(limits.stall_after.0)),
        ),
        Cause::MaxExtensions => (
            Outcome::TimedOut,
            format!(
                "no heartbeat, and max_extensions ({}) are spent",
                show(limits.max_extensions.0)
            ),
        ),
        Cause::MaxOutput => (
            Outcome::TimedOut,
            format!("printed more than max_output ({})", show(limits.max_output.0)),
        ),
        Cause::MaxCost => (
            Outcome::TimedOut,
            format!("spent its max_cost (${})", show(limits.max_cost.0.map(|most| most.0))),
        ),
        Cause::MaxTokens => {
            (Outcome::TimedOut, format!("used its max_tokens ({})", show(limits.max_tokens.0)))
        }
        Cause::MaxIterations => (Outcome::TimedOut, "took more turns than max_iterations".into()),
        Cause::DailyCost => (Outcome::Reclaimed, "today's daily_cost is spent".into()),
        Cause::Outage => {
            (Outcome::RateLimited, "the agent was waiting for its model service".into())
        }
        Cause::DiskFull => (Outcome::Reclaimed, "the disk is full".into()),
        Cause::NeverPickedUp => (
            Outcome::Reclaimed,
            format!("nothing spawned the claim within pickup ({})", limits.pickup),
        ),
        Cause::NeverStarted => {
            (Outcome::Reclaimed, "its supervisor was lost before the worker started".into())
        }
        Cause::Released if run.request == Some(Request::Take) => {
            (Outcome::Reclaimed, "a person took the task over".into())
        }
        Cause::Released => (Outcome::Reclaimed, "released".into()),
        Cause::LeaseExpired => {
            (Outcome::Reclaimed, format!("no heartbeat within ttl ({})", limits.ttl))
        }
        Cause::HostRestarted => (Outcome::Reclaimed, "the host restarted".into()),
        Cause::Upgraded => (Outcome::Reclaimed, "kb was upgraded before the run ended".into()),
        Cause::Shutdown => (Outcome::Reclaimed, "its supervisor was told to stop".into()),
        Cause::Partitioned => (
            Outcome::Reclaimed,
            format!("its host could not reach the board for most of ttl ({})", limits.ttl),
        ),
        Cause::OutOfMemory
        | Cause::ExitGrace
        | Cause::AgentError
        | Cause::ResumeFailed
        | Cause::ExitStatusLost
        | Cause::Workspace
        | Cause::MergeConflict
        | Cause::Setup
        | Cause::CannotCheck
        | Cause::Unsaved
        | Cause::Protected
        | Cause::Hook
        | Cause::BranchMoved
        | Cause::NoCredit
        | Cause::LoggedOut
        | Cause::NoVerdict => (Outcome::Crashed, format!("stopped: {cause}")),
    };
    (outcome, Some(cause), error)
}

fn failed_check(failure: &CheckFailure, salvage: &Salvage) -> Finding {
    match failure {
        CheckFailure::Check(exit) => exited(Step::Verify, exit, salvage),
        CheckFailure::Setup(exit) => {
            let (_, cause, error) = exited(Step::Setup, exit, salvage);
            (Outcome::VerifyFailed, cause, format!("in the check's own checkout, {error}"))
        }
        CheckFailure::Rewrote(files) => {
            let files = text::inert(&text::listed(files, 10));
            let error = format!(
                "the check passed only after it or `setup` had changed {files}; commit the files as they should be"
            );
            (Outcome::VerifyFailed, None, error)
        }
        CheckFailure::Conflict(why) => (Outcome::Blocked, Some(Cause::MergeConflict), why.clone()),
        CheckFailure::Checkout(why) => {
            let error = format!("the check's checkout could not be made: {why}");
            (Outcome::SpawnFailed, Some(Cause::Workspace), error)
        }
    }
}

fn exited(step: Step, exit: &Exit, salvage: &Salvage) -> Finding {
    let last = |output: &str, lines| text::last_lines(output, lines, 1000);
    let how = |output: Option<String>| {
        let output = output.map_or_else(String::new, |output| format!(": {output}"));
        match exit {
            Exit::Code(code) => format!("exited with code {code}{output}"),
            Exit::Signal(signal) => format!("was killed by signal {signal}{output}"),
            Exit::Lost => {
                format!("ended while it had no supervisor, so its exit status is lost{output}")
            }
            Exit::NotStarted(why) => format!("could not start: {why}"),
        }
    };
    let said = |output: &str| match (exit, last(output, 1)) {
        (Exit::Code(_), Some(line)) => line,
        _ => format!("the {step} {}", how(None)),
    };
    match (step, exit) {
        (Step::Survey, Exit::Code(EXIT_CANNOT_CHECK)) => {
            (Outcome::Reclaimed, Some(Cause::CannotCheck), said(&salvage.setup_tail))
        }
        (
            Step::Checkout
            | Step::Copy
            | Step::Merge
            | Step::Survey
            | Step::NoteSetup
            | Step::Snapshot
            | Step::Commit
            | Step::Publish
            | Step::Land
            | Step::Discard,
            _,
        ) => (Outcome::SpawnFailed, Some(Cause::Workspace), said(&salvage.setup_tail)),
        (Step::Setup, _) => (
            Outcome::SpawnFailed,
            Some(Cause::Setup),
            format!("setup {}", how(failing::in_setup(&salvage.setup_tail))),
        ),
        (Step::Verify, _) => (
            Outcome::VerifyFailed,
            None,
            format!("verify {}", how(failing::in_output(&salvage.verify_tail))),
        ),
        (Step::Worker, Exit::NotStarted(why)) => (Outcome::SpawnFailed, None, why.clone()),
        (Step::Worker, Exit::Code(0)) => (
            Outcome::ProtocolViolation,
            None,
            "the worker exited with code 0 but called neither `kb complete` nor `kb block`".into(),
        ),
        (Step::Worker, _) => {
            let output = last(&salvage.stderr_tail, 1).or_else(|| {
                last(salvage.transcript_tail.as_ref().unwrap_or(&salvage.stdout_tail), 1)
            });
            let cause = (*exit == Exit::Lost).then_some(Cause::ExitStatusLost);
            (Outcome::Crashed, cause, format!("the worker {}", how(output)))
        }
    }
}
