//! What on the board keeps tasks, or news of them, from moving.

use super::{Check, Finding, Remedy, problem};
use crate::doubts::{is_missing, own_path};
use kb_board::rules::claim::Claimer;
use kb_board::rules::holdups::{self, Holdups, OVERDUE, Stranded, Unclaimable};
use kb_board::rules::skip::Reason;
use kb_board::time::Time;
use kb_board::*;
use kb_config::Config;
use kb_host::Home;

/// The findings of `kb doctor`.
pub fn examine(tx: &Tx, home: &Home, config: &Config, host: &str) -> Result<Vec<Finding>> {
    let claimer = Claimer { policy: &config.policy(), host, assignee: None, tenant: None };
    let mut holdups = holdups::find(tx, Some(claimer), None, 0)?;
    holdups.stranded.splice(..0, holdups::stranded(tx, Status::Blocked, None)?);
    let mut findings = ticks(tx, home, config, claimer)?;
    findings.extend(pauses(home, &holdups));
    findings.extend(waiting_tasks(tx, home, &holdups));
    findings.extend(holdups.cannot_land.iter().map(|(why, tasks)| landing(home, why, tasks)));
    findings.extend(sinks(tx, home, config)?);
    findings.extend(super::forge::failures(tx, home, Some(config))?);
    Ok(findings)
}

/// The tasks that nobody claims, and those that wait for a parent in vain.
pub(super) fn waiting_tasks(tx: &Tx, home: &Home, holdups: &Holdups) -> Vec<Finding> {
    let unclaimed = holdups.unclaimable.iter().map(|group| unclaimable(tx, home, group));
    unclaimed.chain(holdups.stranded.iter().map(|group| stranded(home, group))).collect()
}

/// An idle tick leaves no trace, so one is missed only when it has had work to do for a while.
pub(super) fn ticks(
    tx: &Tx,
    home: &Home,
    config: &Config,
    claimer: Claimer,
) -> Result<Vec<Finding>> {
    let open = tx.open_runs()?;
    // A run that has just ended may be what freed the slot, or the parent.
    let is_fresh = !tx.recent_runs(tx.now.wall - OVERDUE, 1)?.is_empty();
    let has_never_run = tx.newest_run_id()? == RunId(0);
    let since = |task: &Task| {
        [task.retry_at, task.not_before].into_iter().flatten().fold(task.updated_at, Time::max)
    };
    let mut waiting = [claimer.choose(tx, 100)?, tx.due(100)?].concat();
    for batch in claimer.choose_landings(tx)? {
        waiting.push(tx.task(batch.tasks[0].task)?);
    }
    waiting.retain(|task| claimer.tenant.is_none() || task.tenant.as_deref() == claimer.tenant);
    let is_late = |time: Time| tx.now.wall.since(time) > OVERDUE;
    let mut late: Vec<_> = waiting
        .iter()
        .filter(|task| has_never_run || (!is_fresh && is_late(since(task))))
        .map(|task| task.id)
        .collect();
    for run in &open {
        // A supervisor that has closed its run since the board was read has also taken it off the live ones.
        let is_orphan = run.is_supervised()
            && home.has(run, claimer.host)?
            && home.is_orphan(run.id)
            && home.live_runs().is_ok_and(|live| live.contains(&run.id));
        if is_orphan || is_late(run.expires_at) {
            late.push(run.task);
        }
    }
    let fix = format!(
        "start `{}`, or set up a timer with `{}`",
        home.command("run"),
        home.command("systemd --dir ~/.config/systemd/user")
    );
    let mut findings = Vec::from_iter((!late.is_empty()).then(|| {
        problem(
            Check::NoTick,
            format_args!("no recent tick has seen to {}", text::tasks(&late)),
            fix,
        )
        .about("", late, &[])
    }));
    for task in &waiting {
        let profile = config.profile(task.assignee.as_deref()).unwrap_or(&config.defaults);
        let path = || home.variables_of(task).ok()?.search_path(&profile.env, &own_path());
        if let Some(program) = task
            .command
            .as_ref()
            .filter(|_| task.status != Status::Landing)
            .map(|argv| &argv.words()[0])
            .filter(|program| is_missing(program, path()))
        {
            let fix = format!(
                "install it, or `{} -- COMMAND`",
                home.command(format_args!("edit {}", task.id))
            );
            findings.push(
                problem(
                    Check::Command,
                    format_args!("task {} runs {program:?}, which is not on PATH", task.id),
                    fix,
                )
                .about(task.id, vec![task.id], &[Remedy::Cancel]),
            );
        }
    }
    Ok(findings)
}

pub(super) fn pauses(home: &Home, holdups: &Holdups) -> Vec<Finding> {
    let finding = |pause: &Pause| {
        let (who, fix) = (pause.who(), home.command(pause.remedy()));
        let found = match &pause.reason {
            Some(reason) => problem(Check::Paused, format_args!("{who} is paused: {reason}"), fix),
            None => {
                let finding =
                    format!("{who} is {} until {}", pause.trouble(), pause.until?.local());
                problem(Check::Paused, finding, format_args!("wait, or {fix}")).harmless()
            }
        };
        Some(found.about(&pause.scope, Vec::new(), &[Remedy::Resume]).announced())
    };
    holdups.pauses.iter().filter_map(finding).collect()
}

fn unclaimable(tx: &Tx, home: &Home, group: &Unclaimable) -> Finding {
    let Unclaimable { reason, detail, tasks, .. } = group;
    let edit = |flags| home.command(format_args!("edit {} {flags}", tasks[0]));
    let fix = match reason {
        Reason::Unassigned => edit("--assignee NAME"),
        Reason::NoProfile if group.is_landing => {
            format!("add it to {}, or `{}`", home.config_path().display(), edit("--assignee NAME"))
        }
        Reason::NoProfile | Reason::NoCommand
            if tx.outline(tasks[0]).is_ok_and(|task| task.pending_review().is_some()) =>
        {
            format!("add it to {}, or `{}`", home.config_path().display(), edit("--reviewer NAME"))
        }
        Reason::NoProfile | Reason::NoCommand => format!(
            "add it to {}, or `{}`; a person takes a task with kb-claim --manual",
            home.config_path().display(),
            edit("--assignee NAME")
        ),
        Reason::NoPath if group.is_landing => {
            "put the repository there, or run a tick on a host that has it".into()
        }
        Reason::NoPath => format!("make it, or `{}`", edit("--workspace WORKSPACE")),
        Reason::LowDisk => {
            format!("free some; `{}` shows what it is used for", home.command("status"))
        }
        Reason::NoVariables => "run a tick on that host, or add the task again here".into(),
        Reason::NoSandbox => kb_host::sandbox::cure(),
        Reason::BadSettings => "correct that, and commit it to the target".into(),
        Reason::CannotCheck => {
            "install what is missing, or correct `setup` and `verify`; a tick tries again every ten minutes, and `kb run` at once".into()
        }
        Reason::Draining => home.command("drain --undo"),
        _ => format!("change that in {}", home.config_path().display()),
    };
    let named = if group.is_cut && tasks.len() > 5 {
        format!("{} and more", text::tasks(&tasks[..5]))
    } else {
        text::tasks(tasks)
    };
    let remedies: &[_] = match reason {
        Reason::Unassigned | Reason::NoProfile | Reason::NoCommand => {
            &[Remedy::Assign, Remedy::Cancel]
        }
        Reason::NoPath | Reason::NoVariables | Reason::NotAllowed => &[Remedy::Cancel],
        _ => &[],
    };
    let (verb, subject) = if group.is_landing {
        ("be landed", format!("landing: {detail}"))
    } else {
        ("be claimed", detail.clone())
    };
    let (check, finding) = match reason {
        Reason::CannotCheck => (Check::CannotCheck, format!("{named} must wait, since {detail}")),
        _ => (Check::Unclaimable, format!("{named} cannot {verb} here: {detail}")),
    };
    let mut found = problem(check, finding, fix).about(subject, tasks.clone(), remedies);
    if matches!(reason, Reason::LowDisk | Reason::NoSandbox) {
        found = found.announced();
    }
    if group.needs_person { found } else { found.harmless() }
}

fn stranded(home: &Home, group: &Stranded) -> Finding {
    let Stranded { parent, status, .. } = group;
    let tasks = Vec::from_iter(group.tasks.iter().copied());
    let children = Vec::from_iter(group.children.iter().copied());
    let (fix, remedies): (_, &[_]) = match status {
        Status::Blocked => (format!("unblock {parent}"), &[]),
        _ => (
            format!("unlink {parent} {}", children[0]),
            &[Remedy::Reopen, Remedy::Unlink, Remedy::Cancel],
        ),
    };
    let finding = format!("task {parent} is {status}, and holds up {}", text::tasks(&tasks));
    let mut found =
        problem(Check::Stranded, finding, home.command(fix)).about(parent, tasks, remedies);
    found.matter.children = children;
    found
}

/// One finding for all the tasks that one thing keeps from landing.
fn landing(home: &Home, reason: &str, tasks: &[Task]) -> Finding {
    let ids: Vec<_> = tasks.iter().map(|task| task.id).collect();
    let fix = format!(
        "mend that; `{}` then tries at once",
        home.command(format_args!("land {}", ids[0]))
    );
    problem(Check::Landing, format_args!("{} cannot land: {reason}", text::tasks(&ids)), fix)
}

pub(super) fn sinks(tx: &Tx, home: &Home, config: &Config) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let notify = |flags: String| home.command(flags).replacen("kb ", "kb-notify ", 1);
    for name in config.sinks.keys() {
        let cursor = tx.cursor(name)?;
        let next = cursor
            .as_ref()
            .map(|cursor| tx.events(&Default::default(), cursor.sent, 1))
            .transpose()?;
        if let Some(Cursor { error: Some(why), failures, .. }) = cursor {
            let fix = format!(
                "mend that, then `{}`; --skip gives up the one event",
                notify(format!("{name} --now"))
            );
            findings.push(
                problem(
                    Check::Sink,
                    format_args!("[notify.{name}] has failed {failures} times: {why}"),
                    fix,
                )
                .about(name, Vec::new(), &[])
                .announced(),
            );
        } else if next
            .is_none_or(|next| next.iter().any(|event| tx.now.wall.since(event.at) > OVERDUE))
        {
            findings.push(
                problem(
                    Check::Sink,
                    format_args!("nothing is serving [notify.{name}]"),
                    notify("--follow".into()),
                )
                .about(name, Vec::new(), &[])
                .announced(),
            );
        }
    }
    Ok(findings)
}
