//! What on the board keeps tasks, or news of them, from moving.

use super::{Check, Finding, Remedy, problem};
use crate::doubts::{is_missing, own_path};
use kb_board::rules::{
    claim::{Claimer, Sample},
    landing::queue,
    skip::Reason,
};
use kb_board::time::Time;
use kb_board::*;
use kb_config::Config;
use kb_host::Home;
use std::collections::BTreeMap;
use std::time::Duration;

/// Longer than any timer of a minute takes to come round.
const OVERDUE: Duration = Duration::from_secs(90);
/// Of each assignee's ready tasks, so many are looked at. Live views ask every second.
const SAMPLE: u32 = 200;

/// `parents` are the statuses of those whose waiting children are findings.
pub fn examine(
    tx: &Tx,
    home: &Home,
    config: &Config,
    host: &str,
    tenant: Option<&str>,
    parents: &[Status],
) -> Result<Vec<Finding>> {
    let claimer = Claimer { policy: &config.policy(), host, assignee: None, tenant };
    Ok([
        ticks(tx, home, config, claimer)?,
        pauses(tx, home)?,
        unclaimable(tx, home, claimer)?,
        stranded(tx, home, tenant, parents)?,
        landings(tx, home)?,
        sinks(tx, home, config)?,
    ]
    .into_iter()
    .flatten()
    .collect())
}

/// The part of that which can be told while the config is broken.
pub(super) fn without_config(tx: &Tx, home: &Home, tenant: Option<&str>) -> Result<Vec<Finding>> {
    Ok(pauses(tx, home)?
        .into_iter()
        .chain(stranded(tx, home, tenant, &[Status::Cancelled])?)
        .collect())
}

/// An idle tick leaves no trace, so one is missed only when it has had work to do for a while.
fn ticks(tx: &Tx, home: &Home, config: &Config, claimer: Claimer) -> Result<Vec<Finding>> {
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

fn pauses(tx: &Tx, home: &Home) -> Result<Vec<Finding>> {
    let finding = |pause: Pause| {
        let (who, fix) = (pause.who(), home.command(pause.remedy()));
        let found = match (&pause.reason, pause.until.filter(|&until| until > tx.now.wall)) {
            (Some(reason), _) => {
                problem(Check::Paused, format_args!("{who} is paused: {reason}"), fix)
            }
            (_, until) => {
                let finding = format!("{who} is {} until {}", pause.trouble(), until?.local());
                problem(Check::Paused, finding, format_args!("wait, or {fix}")).harmless()
            }
        };
        Some(found.about(pause.scope, Vec::new(), &[Remedy::Resume]).announced())
    };
    Ok(tx.pauses()?.into_iter().filter_map(finding).collect())
}

/// On a shared board another host may take what this one cannot.
fn unclaimable(tx: &Tx, home: &Home, claimer: Claimer) -> Result<Vec<Finding>> {
    let Sample { skips, is_cut } = claimer.sample_of_the_stuck(tx, SAMPLE)?;
    let is_paused = tx.pauses()?.iter().any(|pause| pause.reason.is_some());
    let mut groups = BTreeMap::<_, (Reason, Vec<_>)>::new();
    for (task, skip) in skips {
        if !(is_paused && skip.reason == Reason::Paused) {
            groups.entry(skip.detail).or_insert((skip.reason, Vec::new())).1.push(task);
        }
    }
    let has_company =
        tx.hosts()?.iter().any(|host| host.id != claimer.host && host.is_ticking(tx.now.wall));
    let finding = |(detail, (reason, tasks)): (String, (Reason, Vec<TaskId>))| {
        let edit = |flags| home.command(format_args!("edit {} {flags}", tasks[0]));
        let fix = match reason {
            Reason::Unassigned => edit("--assignee NAME"),
            Reason::NoProfile | Reason::NoCommand
                if tx.outline(tasks[0]).is_ok_and(|task| task.pending_review().is_some()) =>
            {
                format!(
                    "add it to {}, or `{}`",
                    home.config_path().display(),
                    edit("--reviewer NAME")
                )
            }
            Reason::NoProfile | Reason::NoCommand => format!(
                "add it to {}, or `{}`; a person takes a task with kb-claim --manual",
                home.config_path().display(),
                edit("--assignee NAME")
            ),
            Reason::NoPath => format!("make it, or `{}`", edit("--workspace WORKSPACE")),
            Reason::LowDisk => {
                format!("free some; `{}` shows what it is used for", home.command("status"))
            }
            Reason::NoVariables => "run a tick on that host, or add the task again here".into(),
            Reason::Draining => home.command("drain --undo"),
            _ => format!("change that in {}", home.config_path().display()),
        };
        let named = if is_cut && tasks.len() > 5 {
            format!("{} and more", text::tasks(&tasks[..5]))
        } else {
            text::tasks(&tasks)
        };
        let remedies: &[_] = match reason {
            Reason::Unassigned | Reason::NoProfile | Reason::NoCommand => {
                &[Remedy::Assign, Remedy::Cancel]
            }
            Reason::NoPath | Reason::NoVariables | Reason::NotAllowed => &[Remedy::Cancel],
            _ => &[],
        };
        let mut found = problem(
            Check::Unclaimable,
            format_args!("{named} cannot be claimed here: {detail}"),
            fix,
        )
        .about(detail, tasks, remedies);
        if reason == Reason::LowDisk {
            found = found.announced();
        }
        if has_company && reason != Reason::Unassigned { found.harmless() } else { found }
    };
    Ok(groups.into_iter().map(finding).collect())
}

/// The tasks that wait for a blocked or a cancelled parent.
fn stranded(
    tx: &Tx,
    home: &Home,
    tenant: Option<&str>,
    parents: &[Status],
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for &status in parents {
        for links in tx.waiting_under(status, tenant)?.chunk_by(|a, b| a.0 == b.0) {
            let (parent, first) = links[0];
            let waiting: Vec<_> = links.iter().map(|link| link.1).collect();
            let (fix, remedies): (_, &[_]) = match status {
                Status::Blocked => (format!("unblock {parent}"), &[]),
                _ => (
                    format!("unlink {parent} {first}"),
                    &[Remedy::Reopen, Remedy::Unlink, Remedy::Cancel],
                ),
            };
            let finding =
                format!("task {parent} is {status}, and holds up {}", text::tasks(&waiting));
            findings.push(
                problem(Check::Stranded, finding, home.command(fix))
                    .about(parent, waiting, remedies),
            );
        }
    }
    Ok(findings)
}

/// One finding for all the tasks that one thing keeps from landing.
fn landings(tx: &Tx, home: &Home) -> Result<Vec<Finding>> {
    let finding = |(reason, tasks): (String, Vec<Task>)| {
        let ids: Vec<_> = tasks.iter().map(|task| task.id).collect();
        let fix = format!(
            "mend that; `{}` then tries at once",
            home.command(format_args!("land {}", ids[0]))
        );
        problem(Check::Landing, format_args!("{} cannot land: {reason}", text::tasks(&ids)), fix)
    };
    Ok(queue::stuck(tx)?.into_iter().map(finding).collect())
}

fn sinks(tx: &Tx, home: &Home, config: &Config) -> Result<Vec<Finding>> {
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
