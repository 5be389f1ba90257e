//! Gathering from a run's files all that the board needs in order to close it.

use kb_agents::Reader;
use kb_board::{Course, Ending, Objection, Report, Result, Salvage, Source, Step};
use kb_host::git::Snapshot;
use kb_host::ledger::Ledger;
use kb_host::plan::Plan;
use kb_host::{RunDir, Secrets};

/// `agent` has read a known agent's output to its end.
pub fn read(
    dir: &RunDir,
    plan: &Plan,
    ledger: &Ledger,
    agent: Option<&Reader>,
    source: Source,
) -> Result<Ending> {
    let snapshot = match dir.snapshot().read()? {
        Some(snapshot) => snapshot,
        None if plan.has(Step::Snapshot) => {
            Snapshot::failed("git did not finish saving the workspace")
        }
        None => Snapshot::default(),
    };
    let salvage = Salvage {
        commit: snapshot.commit,
        diffstat: snapshot.diffstat,
        commit_error: snapshot.error,
        ..dir.salvage_of(plan.agent.as_ref(), source)
    };
    let rate_limit_seen = plan.rate_limit_pattern.as_ref().is_some_and(|pattern| {
        pattern.is_in(&salvage.stderr_tail) || pattern.is_in(&salvage.stdout_tail)
    });
    let free = kb_host::linux::free_space(&plan.workspace)
        .or_else(|_| kb_host::linux::free_space(dir.path()));
    let is_disk_full =
        free.is_ok_and(|(bytes, _)| kb_board::rules::disk::was_full(bytes, &salvage));
    let summary = agent.map(|agent| agent.summary.trim()).filter(|summary| !summary.is_empty());
    let diagnostic = dir.diagnostic();
    let ending = Ending {
        course: ledger.state.course.clone().unwrap_or(Course::at(Step::Worker)),
        consumed: ledger.consumed,
        summary: summary.map(Into::into),
        usage: agent.map(|agent| agent.usage.clone()),
        unsent_pid: None,
        diagnostic: diagnostic.exists().then(|| diagnostic.display().to_string()),
        changes: snapshot.changes,
        work: snapshot.work,
        unpublished: snapshot.unpublished,
        objection: snapshot.objection,
        checked: dir.checked().read()?.unwrap_or_default(),
        merged: dir.merged().read()?,
        rate_limit_seen,
        is_disk_full,
        salvage,
    };
    Ok(masked(ending, &plan.secrets()))
}

/// The run's logs keep its secrets, but nothing that goes to the board does.
fn masked(mut ending: Ending, secrets: &Secrets) -> Ending {
    let Ending { summary, checked, objection, course, salvage, changes, usage, .. } = &mut ending;
    let mut texts = Vec::from_iter(summary.iter_mut().chain(&mut checked.proof_detail));
    texts.extend(checked.flags.iter_mut().map(|flag| &mut flag.detail));
    texts.extend(salvage.logs_mut());
    texts.extend(
        changes.iter_mut().flat_map(|done| &mut done.commits).map(|commit| &mut commit.subject),
    );
    texts.extend(usage.iter_mut().flat_map(|usage| &mut usage.activity));
    if let Some(Objection::Hook(output)) = objection {
        texts.push(output);
    }
    if let Some(Report::Error(message) | Report::RateLimited { message, .. }) = &mut course.report {
        texts.push(message);
    }
    texts.into_iter().for_each(|text| *text = secrets.mask_values(text));
    ending
}
