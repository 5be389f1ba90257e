//! What on the board keeps tasks, or news of them, from moving.

use super::{Check, Finding, problem};
use kb_board::rules::{claim::Claimer, landing::queue, skip::Reason};
use kb_board::store::TaskFilter;
use kb_board::time::Time;
use kb_board::*;
use kb_config::Config;
use kb_host::Home;
use std::collections::BTreeMap;
use std::time::Duration;

/// Longer than any timer of a minute takes to come round.
const OVERDUE: Duration = Duration::from_secs(90);

pub fn examine(tx: &Tx, home: &Home, config: &Config, host: &str) -> Result<Vec<Finding>> {
    let claimer = Claimer { policy: &config.policy(), host, assignee: None, tenant: None };
    Ok([
        ticks(tx, home, config, claimer)?,
        pauses(tx, home)?,
        unclaimable(tx, home, claimer)?,
        stranded(tx, home)?,
        landings(tx, home)?,
        sinks(tx, home, config)?,
    ]
    .into_iter()
    .flatten()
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
    let is_late = |time: Time| tx.now.wall.since(time) > OVERDUE;
    let mut late: Vec<_> = waiting
        .iter()
        .filter(|task| has_never_run || (!is_fresh && is_late(since(task))))
        .map(|task| task.id)
        .collect();
    for run in &open {
        let is_orphan =
            run.is_supervised() && home.has(run, claimer.host)? && home.is_orphan(run.id);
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
    }));
    for task in &waiting {
        let path =
            config.profile(task.assignee.as_deref()).and_then(|profile| profile.env.get("PATH"));
        if let Some(program) = task
            .command
            .as_ref()
            .filter(|_| task.status != Status::Landing)
            .map(|argv| &argv.words()[0])
            .filter(|program| kb_ops::is_missing(program, path.cloned()))
        {
            let fix = format!(
                "install it, or `{} -- COMMAND`",
                home.command(format_args!("edit {}", task.id))
            );
            findings.push(problem(
                Check::Command,
                format_args!("task {} runs {program:?}, which is not on PATH", task.id),
                fix,
            ));
        }
    }
    Ok(findings)
}

fn pauses(tx: &Tx, home: &Home) -> Result<Vec<Finding>> {
    let finding = |pause: Pause| {
        let who = pause.who();
        let fix = home.command(pause.remedy());
        match (pause.reason, pause.until.filter(|&until| until > tx.now.wall)) {
            (Some(reason), _) => {
                Some(problem(Check::Paused, format_args!("{who} is paused: {reason}"), fix))
            }
            (_, until) => Some(
                problem(
                    Check::Paused,
                    format_args!("{who} is rate limited until {}", until?),
                    format_args!("wait, or {fix}"),
                )
                .harmless(),
            ),
        }
    };
    Ok(tx.pauses()?.into_iter().filter_map(finding).collect())
}

/// On a shared board another host may take what this one cannot.
fn unclaimable(tx: &Tx, home: &Home, claimer: Claimer) -> Result<Vec<Finding>> {
    if !claimer.may_need_a_person(tx)? {
        return Ok(Vec::new());
    }
    let is_paused = tx.pauses()?.iter().any(|pause| pause.reason.is_some());
    let mut groups = BTreeMap::<_, (Reason, Vec<_>)>::new();
    for (task, skip) in claimer.explain(tx)? {
        if let Some(skip) = skip
            .filter(|skip| !(skip.ends_by_itself() || is_paused && skip.reason == Reason::Paused))
        {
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
                if tx.outline(tasks[0]).is_ok_and(|task| task.pending_review.is_some()) =>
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
            Reason::Draining => home.command("drain --undo"),
            _ => format!("change that in {}", home.config_path().display()),
        };
        let found = problem(
            Check::Unclaimable,
            format_args!("{} cannot be claimed here: {detail}", text::tasks(&tasks)),
            fix,
        );
        if has_company && reason != Reason::Unassigned { found.harmless() } else { found }
    };
    Ok(groups.into_iter().map(finding).collect())
}

fn stranded(tx: &Tx, home: &Home) -> Result<Vec<Finding>> {
    let stuck = vec![Status::Blocked, Status::Cancelled];
    let mut findings = Vec::new();
    let filter = TaskFilter { statuses: stuck, with_archived: true, ..TaskFilter::outlines() };
    let mut after = TaskId(0);
    while let Some(parent) = tx.tasks(&filter, after, 1)?.pop() {
        after = parent.id;
        let waiting: Vec<_> = tx
            .children_in_brief(parent.id)?
            .iter()
            .filter(|child| child.status == Status::Todo)
            .map(|child| child.id)
            .collect();
        if let Some(first) = waiting.first() {
            let fix = match parent.status {
                Status::Blocked => home.command(format_args!("unblock {after}")),
                _ => home.command(format_args!("unlink {after} {first}")),
            };
            findings.push(problem(
                Check::Stranded,
                format_args!(
                    "task {after} is {}, and holds up {}",
                    parent.status,
                    text::tasks(&waiting)
                ),
                fix,
            ));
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
            findings.push(problem(
                Check::Sink,
                format_args!("[notify.{name}] has failed {failures} times: {why}"),
                fix,
            ));
        } else if next
            .is_none_or(|next| next.iter().any(|event| tx.now.wall.since(event.at) > OVERDUE))
        {
            findings.push(problem(
                Check::Sink,
                format_args!("nothing is serving [notify.{name}]"),
                notify("--follow".into()),
            ));
        }
    }
    Ok(findings)
}
