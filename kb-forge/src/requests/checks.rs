//! What the forge's checks say of a pull request, and whose fault a failure is.

use crate::forge::{Check, CheckState};
use crate::visit::Visit;
use anyhow::Result;
use kb_board::rules::forge::requests;
use kb_board::time::Time;
use kb_board::{Awaited, PullRequest, text};

/// As much as a brief shows.
const OUTPUT_BYTES: usize = 8 << 10;
const MOST_LOGS: usize = 3;

pub enum Standing {
    Green,
    /// With the words for it.
    Waits(Awaited, String),
    /// The request is to blame for these.
    Failed(Vec<Check>),
    /// It fails as its base did, and the base has been mended since.
    BaseIsMended,
}

/// It tells this failure from all else that the task has heard.
pub fn id_of(request: &PullRequest, check: &Check) -> String {
    format!("check-{}", text::digest(&(&request.push.change.commit, &check.name)))
}

pub fn names(checks: &[Check]) -> String {
    let mut names =
        Vec::from_iter(checks.iter().map(|check| format!("{:?}", text::head(&check.name, 100))));
    names.sort();
    names.dedup();
    text::listed(&names, 5)
}

/// `tip` is that of the request's base.
pub fn standing(visit: &Visit, request: &PullRequest, tip: &str) -> Result<Standing> {
    let all = visit.forge.dialect.checks(&visit.forge, &request.push.change.commit)?;
    let those = |state| Vec::from_iter(all.iter().filter(|check| check.state == state).cloned());
    let [failed, pending, stopped] =
        [CheckState::Failed, CheckState::Pending, CheckState::Stopped].map(those);
    Ok(if !failed.is_empty() {
        blame(visit, request, failed, tip)?
    } else if !pending.is_empty() {
        Standing::Waits(Awaited::Checks, "waits for its checks".into())
    } else if !stopped.is_empty() {
        Standing::Waits(
            Awaited::Person,
            format!("waits for someone to run the check {} again", names(&stopped)),
        )
    } else if all.is_empty() && expects_checks(visit, request)? {
        Standing::Waits(Awaited::Checks, "waits for its checks to start again".into())
    } else if all.is_empty() {
        Standing::Waits(
            Awaited::FirstCheck,
            "has no checks yet, and waits for those or for you to merge it".into(),
        )
    } else {
        Standing::Green
    })
}

/// Whether the push is recent, and follows one that had checks. Then no person is needed yet.
fn expects_checks(visit: &Visit, request: &PullRequest) -> Result<bool> {
    let Some(earlier) = request.earlier_pushes.last() else { return Ok(false) };
    Ok(visit.read(|tx| requests::is_recent(tx, &request.push))?
        && !visit.forge.dialect.checks(&visit.forge, &earlier.change.commit)?.is_empty())
}

fn blame(visit: &Visit, request: &PullRequest, failed: Vec<Check>, tip: &str) -> Result<Standing> {
    let (forge, fork, base) = (&visit.forge, &request.push.change.base, &request.push.base);
    let at_tip = forge.dialect.checks(forge, tip)?;
    let at_fork = if fork == tip { at_tip.clone() } else { forge.dialect.checks(forge, fork)? };
    let has = |checks: &[Check], state, failure: &Check| {
        checks.iter().any(|check| check.name == failure.name && check.state == state)
    };
    // The forge may have checked it merged with a tip that was red.
    let has_met_red_base = request.awaits == Some(Awaited::RedBase);
    let (mut own, mut shared, mut is_mended, mut is_unknown) =
        (Vec::new(), Vec::new(), false, false);
    for failure in failed {
        let was_shared = has_met_red_base || has(&at_fork, CheckState::Failed, &failure);
        let is_running = has(&at_tip, CheckState::Pending, &failure);
        if has(&at_tip, CheckState::Failed, &failure) || (is_running && was_shared) {
            shared.push(failure);
        } else if was_shared && fork != tip {
            is_mended = true;
        } else if is_running && !has(&at_fork, CheckState::Passed, &failure) {
            is_unknown = true;
        } else {
            own.push(failure);
        }
    }
    let (old, new): (Vec<_>, Vec<_>) =
        own.into_iter().partition(|check| request.heard.contains(&id_of(request, check)));
    Ok(if !new.is_empty() {
        Standing::Failed(new)
    } else if is_mended {
        Standing::BaseIsMended
    } else if !shared.is_empty() {
        Standing::Waits(
            Awaited::RedBase,
            format!("fails the check {}, but so does {base}", names(&shared)),
        )
    } else if is_unknown {
        Standing::Waits(
            Awaited::Checks,
            format!("has failed a check, and waits to see whether {base} fails it too"),
        )
    } else {
        Standing::Waits(
            Awaited::Person,
            format!("fails the check {}, and its worker has changed nothing for that", names(&old)),
        )
    })
}

/// The end of each job's log, for the first few that have failed.
pub fn output(visit: &Visit, commit: &str, failed: &[Check]) -> Result<String> {
    let shown = &failed[..failed.len().min(MOST_LOGS)];
    let mut parts = Vec::new();
    for check in shown {
        let heading = format!("== {} {}", check.name, check.url.as_deref().unwrap_or_default());
        let heading = text::head(heading.trim_end(), 300);
        let room = OUTPUT_BYTES / shown.len() - heading.len() - 4;
        parts.push(match visit.forge.dialect.log(&visit.forge, commit, check)? {
            Some(log) => format!(
                "{heading}\n{}",
                text::tail(&visit.secrets.mask(&up_to_the_failure(&log)), room)
            ),
            None => format!("{heading}\n{}", text::head(&visit.secrets.mask(&check.summary), room)),
        });
    }
    Ok(visit.incoming(&parts.join("\n\n")))
}

/// A job's log has a time before each line, and after the failure it has the job's cleaning up.
fn up_to_the_failure(log: &str) -> String {
    let log = text::uncoloured(text::tail(log, 1 << 20));
    let mut lines = Vec::from_iter(log.lines().map(|line| match line.split_once(' ') {
        Some((time, rest)) if time.parse::<Time>().is_ok() => rest,
        _ => line,
    }));
    if let Some(last) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last + 1);
    }
    lines.join("\n")
}
