//! Keeping tasks in step with the issues that have the label.

mod comments;
mod intake;
mod prerequisites;
mod status;
mod vouching;

use crate::failure::needs_person;
use crate::forge::Issue;
use crate::line::Kind;
use crate::marks;
use crate::visit::Visit;
use anyhow::{Context, Result};
use comments::News;
use intake::Newcomer;
use kb_board::rules::forge::issues::{self, Restated, Text};
use kb_board::rules::reopen;
use kb_board::time::Time;
use kb_board::{Labelled, Task, TaskId, TaskRef, bounds, text};
use kb_cli::output;
use vouching::GoAhead;

/// `listed` are the open issues that have the label.
pub fn keep_in_step(visit: &Visit, listed: Vec<Issue>) -> Result<()> {
    let label = visit.settings.label.as_deref().unwrap_or_default();
    let followed = followed_tasks(visit)?;
    // kb could not tell its own comments from a stranger's.
    let has_issues = !label.is_empty() || !followed.is_empty();
    if has_issues && !visit.forge.is_a_writer() {
        return Err(needs_person(
            format_args!("the token's user cannot write to {}", visit.forge.repository.full_name),
            "give that user write access, or take `label` out of config.toml",
        ));
    }
    let (mut newcomers, mut has_read_all) = (Vec::new(), true);
    for issue in &listed {
        let known = followed.iter().find(|(_, known)| known.number == issue.number);
        let name =
            known.map_or(TaskRef::Key(visit.key_of(issue.number)), |(id, _)| TaskRef::Id(*id));
        let result = match visit.read(|tx| tx.find(&name))? {
            Some(task) => bring_up_to_date(visit, &task, issue, label),
            None => {
                let found = newcomer(visit, issue, label);
                has_read_all &= found.is_ok();
                found.map(|found| newcomers.extend(found))
            }
        };
        visit.carry_on(result.with_context(|| issue.html_url.clone()))?;
    }
    // One that could not be read may be one that the others depend on.
    if has_read_all {
        visit.carry_on(intake::add_all(visit, newcomers))?;
    }
    for (id, known) in followed_tasks(visit)? {
        let issue = listed.iter().find(|issue| issue.number == known.number);
        visit.carry_on(
            follow(visit, id, &known, issue).with_context(|| format!("issue {}", known.number)),
        )?;
    }
    Ok(())
}

fn followed_tasks(visit: &Visit) -> Result<Vec<(TaskId, Labelled)>> {
    let tasks = visit.read(|tx| tx.followed_tasks(visit.hold.repo))?;
    let is_here =
        |known: &&Labelled| known.is_followed && known.repository == visit.forge.repository.id;
    Ok(tasks
        .iter()
        .filter_map(|task| Some((task.id, task.labelled().filter(is_here)?.clone())))
        .collect())
}

fn newcomer(visit: &Visit, issue: &Issue, label: &str) -> Result<Option<Newcomer>> {
    let Some(GoAhead { event, vouched, .. }) = vouching::go_ahead(&visit.forge, issue, label)?
    else {
        output::say(format_args!("{} got its label from nobody with write access", issue.html_url));
        return Ok(None);
    };
    let Some(issue) = vouched else {
        return status::report(visit, issue, None, &marks::status(status::NOT_TAKEN))
            .map(|()| None);
    };
    let comments = News::of(visit, &issue, None)?;
    Ok(Some(Newcomer { labelled: labelled(visit, &issue, label, event), issue, comments }))
}

fn labelled(visit: &Visit, issue: &Issue, label: &str, go_ahead: u64) -> Labelled {
    let repository = visit.forge.repository.id;
    Labelled {
        repository,
        number: issue.number,
        label: label.into(),
        go_ahead,
        heard: 0,
        prerequisites: Vec::new(),
        is_followed: true,
    }
}

/// For an open issue with the label. A task that has ended starts again only on a new go-ahead.
fn bring_up_to_date(visit: &Visit, task: &Task, issue: &Issue, label: &str) -> Result<()> {
    if task.repo() != Some(visit.hold.repo) {
        output::say(format_args!(
            "{} is task {}, which is not for this repository",
            issue.html_url, task.id
        ));
        return Ok(());
    }
    let Some(GoAhead { event, at, vouched }) = vouching::go_ahead(&visit.forge, issue, label)?
    else {
        return Ok(());
    };
    let Some(known) = task.labelled() else {
        return adopt(visit, task, issue, labelled(visit, issue, label, event));
    };
    let is_asked_again = event > known.go_ahead;
    if task.status.is_final() && !is_asked_again {
        return Ok(());
    }
    let digest = task.issue.as_ref().map(|known| &known.digest);
    let was_away =
        !known.is_followed || task.issue.as_ref().is_some_and(|known| known.is_withdrawn);
    let text = vouched
        .map(|issue| text_of(visit, &issue))
        .filter(|new| Some(&text::digest(new)) != digest);
    let comments = News::of(visit, issue, Some(task))?;
    if !was_away && !is_asked_again && text.is_none() && comments.is_empty() {
        return Ok(());
    }

    // A merge may have closed it since it was listed.
    if (was_away || is_asked_again) && wanted_issue(visit, issue.number, label)?.is_none() {
        return Ok(());
    }
    let wants_more = is_asked_again && !is_merged_after(visit, task, at)?;

    let (id, by) = (task.id, visit.actor());
    let kinds = visit.write(|tx| {
        let mut kinds = Vec::new();
        if wants_more && tx.outline(id)?.status.is_final() {
            reopen::reopen(tx, &TaskRef::Id(id), Some("its issue has been asked for again"), &by)?;
            kinds.push(Kind::Reopened);
        }
        match text.map(|text| issues::restate(tx, id, &text, &by)).transpose()?.flatten() {
            Some(Restated::Updated) => kinds.push(Kind::Updated),
            Some(Restated::Commented) => kinds.push(Kind::Commented),
            None => {}
        }
        kinds.extend(comments.deliver(tx, id)?);
        issues::note(tx, id, |known| known.is_withdrawn = false)?;
        issues::note_labelled(tx, id, |known| {
            (known.go_ahead, known.label, known.is_followed) = (event, label.into(), true);
        })?;
        Ok(kinds)
    })?;
    kinds.into_iter().for_each(|kind| visit.tell(kind, id, &issue.html_url, None));
    Ok(())
}

/// A go-ahead from before the merge of the task's request has been met by that merge.
fn is_merged_after(visit: &Visit, task: &Task, at: Time) -> Result<bool> {
    let number = (task.request())
        .filter(|request| request.push.target.remote.as_deref() == Some(visit.remote))
        .and_then(|request| request.number);
    let merged = number.map(|number| visit.forge.merged_pull(number)).transpose()?.flatten();
    Ok(merged.is_some_and(|pull| pull.merged_at > Some(at)))
}

/// A task that `kb import` has made of the issue keeps its text, and is followed from now on.
fn adopt(visit: &Visit, task: &Task, issue: &Issue, labelled: Labelled) -> Result<()> {
    let comments = News::of(visit, issue, None)?.already_known();
    let digest = text::digest(&text_of(visit, issue));
    let known = kb_board::Issue { digest, labelled: Some(labelled), ..Default::default() };
    visit.write(|tx| {
        issues::note(tx, task.id, |issue| *issue = known)?;
        comments.deliver(tx, task.id).map(drop)
    })
}

/// Cancels the task if its issue is no longer wanted, and tells the issue where it stands.
fn follow(visit: &Visit, id: TaskId, known: &Labelled, listed: Option<&Issue>) -> Result<()> {
    // A list that changes while it is paged may miss one.
    let issue =
        listed.cloned().map_or_else(|| visit.forge.issue(known.number), |issue| Ok(Some(issue)))?;
    let unwanted = match &issue {
        None => Some("its issue is gone"),
        Some(issue) if issue.state != "open" => Some("its issue was closed"),
        Some(issue) => (!issue.has_label(&known.label)).then_some("its issue has lost the label"),
    };
    if let Some(reason) = unwanted
        && visit.task(id)?.issue.is_some_and(|known| !known.is_withdrawn)
        && visit.write(|tx| issues::withdraw(tx, id, reason, &visit.actor()))?
    {
        let url = issue.as_ref().map_or(&visit.forge.repository.html_url, |issue| &issue.html_url);
        visit.tell(Kind::Cancelled, id, url, Some(reason));
    }
    prerequisites::review(visit, id)?;
    let task = visit.task(id)?;
    if let Some(issue) = &issue {
        status::report(visit, issue, Some(id), &status::of(visit, &task)?)?;
    }
    // A cancelled task whose request is open may yet be merged.
    if task.status.is_final() && task.request().is_none_or(|request| !request.is_followed) {
        visit.write(|tx| {
            let has_moved = tx.outline(id)?.status != task.status;
            issues::note_labelled(tx, id, |known| known.is_followed = has_moved)
        })?;
    }
    Ok(())
}

/// Whether the task's issue, read now, still asks for what the task has been told.
/// The rest of the pass deals with one that does not.
pub fn still_stands(visit: &Visit, task: &Task) -> Result<bool> {
    let Some((known, labelled)) = task.issue.as_ref().zip(task.labelled()) else { return Ok(true) };
    if known.is_withdrawn || labelled.repository != visit.forge.repository.id {
        return Ok(true);
    }
    let Some(issue) = wanted_issue(visit, labelled.number, &labelled.label)? else {
        return Ok(false);
    };
    if visit.settings.label.as_ref() != Some(&labelled.label) {
        return Ok(true);
    }
    let vouched =
        vouching::go_ahead(&visit.forge, &issue, &labelled.label)?.and_then(|go| go.vouched);
    Ok(vouched.is_none_or(|issue| text::digest(&text_of(visit, &issue)) == known.digest))
}

/// The issue as it is now, if it is open and has the label.
fn wanted_issue(visit: &Visit, number: u64, label: &str) -> Result<Option<Issue>> {
    Ok(visit.forge.issue(number)?.filter(|issue| issue.state == "open" && issue.has_label(label)))
}

fn text_of(visit: &Visit, issue: &Issue) -> Text {
    let title =
        text::inert(&visit.incoming(&issue.title)).split_whitespace().collect::<Vec<_>>().join(" ");
    let title = if title.is_empty() { format!("Issue {}", issue.number) } else { title };
    let body = format!(
        "{}\n\n{}",
        issue.html_url,
        visit.incoming(issue.body.as_deref().unwrap_or_default())
    );
    Text {
        title: text::head(&title, bounds::TITLE).into(),
        body: text::head(body.trim_end(), bounds::TEXT).into(),
    }
}
