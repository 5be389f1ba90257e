//! Short phrases that every view uses.

use kb_board::rules::{goal, waiting};
use kb_board::rules::{inbox::Delivery, notes::Sent};
use kb_board::{Outcome, Result, Reviewed, Run, Status, Task, TaskId, Tx, text};
use kb_config::Config;

/// How many of the tasks that one holds up are looked for.
const MOST_HELD: usize = 100;

/// A duration in its two largest units, to the second.
pub fn span(span: std::time::Duration) -> String {
    let whole = kb_board::time::Span::<true>::secs(span.as_secs()).to_string();
    whole.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn one_line(cell: &str) -> String {
    text::inert(text::head(cell, 400)).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The one thing that a person would ask next about a task in this status.
pub fn detail(task: &Task) -> String {
    match (task.status, task.not_before, task.retry_at) {
        (Status::Todo, ..) if task.is_draft() => {
            format!("a draft, for goal {}", task.goal.unwrap_or_default())
        }
        (Status::Todo, ..) if task.waiting_on > 0 && !task.after.is_empty() => {
            let parents = if task.parents.is_empty() { "" } else { "its parents and " };
            format!("starts after {parents}{}", text::tasks(&task.after))
        }
        (Status::Todo, ..) if task.waiting_on > 0 => {
            format!("waits for {} of its parents", task.waiting_on)
        }
        (Status::Todo, Some(time), _) => format!("not before {}", time.local()),
        (Status::Ready, _, Some(time)) => format!("retry at {}", time.local()),
        (Status::Todo | Status::Ready | Status::Running, ..) if task.pending_review().is_some() => {
            let verb = if task.run.is_some() { "is in" } else { "waits for" };
            format!("{verb} a review by {}", task.pending_review().unwrap_or_default())
        }
        (Status::Ready, ..) if task.assignee.is_none() && task.command.is_none() => {
            "needs an assignee".into()
        }
        (Status::Todo | Status::Ready, ..) if task.awaits_check() => "waits for its check".into(),
        (Status::Landing, ..) => task.reason.clone().or(landing(task)).unwrap_or_default(),
        _ => {
            let notes = evidence(task)
                .into_iter()
                .chain(landing(task))
                .chain(review(task))
                .chain(caveats(task));
            let notes = notes.map(|note| format!("[{note}]"));
            let said = task.reason.clone().or(task.summary());
            notes.chain(said).chain(options(task.options())).collect::<Vec<_>>().join(" ")
        }
    }
}

/// A question's options, with the numbers that `kb answer` takes for them.
pub fn options(options: &[String]) -> Option<String> {
    let numbered = (1..).zip(options).map(|(number, option)| format!("({number}) {option}"));
    (!options.is_empty()).then(|| numbered.collect::<Vec<_>>().join(" "))
}

/// As [`detail`], with what the task waits for in order to land, or what waits for its review.
pub fn detail_with_relatives(tx: &Tx, task: &Task) -> Result<String> {
    if let Some(goal) = goal(tx, task)? {
        let rest = if task.held.is_some() && task.status == Status::Todo {
            String::new()
        } else {
            detail(task)
        };
        return Ok(format!("[{goal}] {rest}").trim_end().into());
    }
    if let Some(person) =
        task.run.map(|id| tx.run(id)).transpose()?.flatten().and_then(|run| run.taken_by)
    {
        return Ok(format!("taken over by {person}"));
    }
    let held = holds_up(tx, task)?;
    if !held.is_empty() {
        return Ok(format!("[holds up {}] {}", text::tasks(&held), detail(task)));
    }
    if task.status == Status::Landing
        && task.landing_run().is_none()
        && task.awaited_on_forge().is_none()
    {
        let awaited = waiting::awaited(tx, task)?;
        if !awaited.is_empty() {
            return Ok(format!("lands after {}", text::tasks(&awaited)));
        }
    }
    Ok(detail(task))
}

/// How far a goal has got, and what it has cost.
pub fn goal(tx: &Tx, task: &Task) -> Result<Option<String>> {
    Ok(goal::standing(tx, task)?.map(|goal::Standing { done, tasks, drafts, cost_usd }| {
        let facts = [
            Some("goal".into()),
            (tasks > 0).then(|| format!("{done} of {tasks} done")),
            (drafts > 0).then(|| format!("{drafts} planned")),
            (cost_usd > 0.0).then(|| format!("${cost_usd:.2}")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }))
}

/// The tasks that cannot start or land until `task` has been reviewed.
pub fn holds_up(tx: &Tx, task: &Task) -> Result<Vec<TaskId>> {
    if task.status == Status::Review {
        waiting::held_up_by(tx, task, MOST_HELD)
    } else {
        Ok(Vec::new())
    }
}

/// For a change in review: the kinds of its flags, and its proof.
fn evidence(task: &Task) -> Option<String> {
    let work = task.work.as_ref().filter(|_| task.status == Status::Review)?;
    let proof = work.proof.filter(|_| !task.has_changed_nothing()).map(|proof| proof.as_str());
    let words = Vec::from_iter(work.flags.iter().map(|flag| flag.kind.as_str()).chain(proof));
    (!words.is_empty()).then(|| words.join(", "))
}

/// What its reviewer made of it last.
pub fn review(task: &Task) -> Option<String> {
    let Reviewed { profile, round, verdict, .. } = task.gate.reviewed.as_ref()?;
    Some(format!("{} by {profile} in round {round}", verdict.as_ref()?))
}

/// The reviewer's findings, for the person who decides after it.
pub fn findings(task: &Task) -> Option<String> {
    let reviewed = task.gate.reviewed.as_ref().filter(|_| task.status == Status::Review)?;
    Some(format!(
        "{}: {}",
        review(task).unwrap_or(reviewed.profile.clone()),
        reviewed.findings.as_ref()?
    ))
}

/// How far the task's work has got towards a branch, with what a person has decided about that.
pub fn landing(task: &Task) -> Option<String> {
    let landing = task.landing.as_ref();
    let is_repaired = task.gate.approval.as_ref().is_some_and(|approval| approval.is_after_repair);
    let message = landing.and_then(|landing| landing.message.as_ref()?.lines().next());
    let parts = [
        Some(progress_to_target(task)?),
        is_repaired.then(|| "still accepted after a mechanical repair".into()),
        message
            .filter(|_| task.landed.is_none())
            .map(|line| format!("its message is {:?}", one_line(line))),
        landing
            .and_then(|landing| landing.revert)
            .map(|other| format!("task {other} was added to revert it")),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join("; "))
}

fn progress_to_target(task: &Task) -> Option<String> {
    if let Some(landed) = &task.landed {
        let is_whole = task.work.as_ref().is_none_or(|work| work.commit == landed.work);
        return Some(match &landed.url {
            Some(url) if !is_whole => format!(
                "{url} was merged without the latest work, which `kb reopen` carries on with"
            ),
            Some(url) if task.request().is_some() => {
                format!("merged into {} by {url}", landed.target)
            }
            Some(url) => format!("pull request {url}"),
            None if landed.checked => format!("landed on {}", landed.target),
            None => format!("landed on {}, with no check", landed.target),
        });
    }
    let target = task.target().unwrap_or_default();
    let setback = task.landing.as_ref().and_then(|landing| landing.setback.as_ref());
    match (task.status, task.landing_run()) {
        (Status::Landing, Some(run)) => Some(format!("run {run} is landing it on {target}")),
        (Status::Landing, None) if task.awaited_on_forge().is_some() => {
            Some(format!("on its way to {target}"))
        }
        (Status::Landing, None) => Some(format!("waits to land on {target}")),
        (Status::Todo | Status::Ready | Status::Running, _) => {
            Some(format!("sent back: {}", setback?.reason))
        }
        (Status::Review, _) if task.gate.seen.as_ref().is_some_and(|seen| seen.was_accepted) => {
            let below = task.on_top_of().map(|other| format!(", and built on task {other}"));
            Some(format!("changed since it was accepted{}", below.unwrap_or_default()))
        }
        (Status::Done, _) if task.has_work_to_land() && !task.delegated => {
            Some("not landed".into())
        }
        _ => None,
    }
}

/// What to know of a task that has stopped, and of its work, beyond what its `reason` says.
pub fn caveats(task: &Task) -> Vec<String> {
    let has_succeeded = matches!(task.status, Status::Review | Status::Landing | Status::Done);
    let reason = task.reason.as_deref().unwrap_or_default();
    let mut caveats = match &task.work {
        Some(work) if has_succeeded => work.caveats(),
        _ => Vec::new(),
    };
    caveats.retain(|caveat| !reason.contains(caveat));
    if has_succeeded || task.status == Status::Blocked {
        caveats.extend(unread(task));
    }
    caveats
}

pub fn unread(task: &Task) -> Option<String> {
    match task.unread_comments {
        0 => None,
        1 => Some("its worker ended with 1 comment unread".into()),
        count => Some(format!("its worker ended with {count} comments unread")),
    }
}

/// When a worker will get a comment, as a sentence.
pub fn delivery(sent: &Sent) -> String {
    let when = match sent.delivery {
        Delivery::AfterToolCall => " Its agent gets it after its next tool call.",
        Delivery::Heartbeat => " Its worker gets it at its next kb-heartbeat or kb inbox.",
        Delivery::Interrupt => {
            " Its worker is being stopped, and the next tick resumes it with this."
        }
        Delivery::NextAttempt => " Its next attempt reads it, if it has one.",
        Delivery::None => "",
    };
    format!("Commented on task {}.{when}", sent.comment.task)
}

/// How the task's check went. `last` is its latest attempt.
pub fn check(task: &Task, last: &Run, config: Option<&Config>) -> Option<String> {
    let profile = config.map(|config| config.profile_for(last.profile.as_deref(), task));
    let own = task.demands().check.or(task.verify.clone());
    let argv = own.as_ref().or(profile.as_ref().and_then(|profile| profile.verify.as_ref()));
    let named =
        argv.map(|argv| format!(": {}", text::head(&argv.to_string(), 200))).unwrap_or_default();
    let has_passed = task.work.as_ref().map_or(last.needs_verify, |work| work.verified);
    match task.status {
        _ if last.outcome == Some(Outcome::VerifyFailed) => Some(format!("check failed{named}")),
        Status::Blocked => None,
        // To pass says nothing then.
        _ if task.has_changed_nothing() => None,
        _ if has_passed => Some(format!("check passed{named}")),
        _ => (!task.is_goal()).then(|| "not checked".into()),
    }
}
