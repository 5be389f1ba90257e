//! kb's one comment on an issue, which says where its task stands.
//!
//! Anyone may be able to read it, so it has no error and no output of a run.

use crate::forge::{Comment, Issue};
use crate::line::Kind;
use crate::marks;
use crate::visit::Visit;
use anyhow::Result;
use kb_board::rules::forge::issues;
use kb_board::rules::{answer, waiting};
use kb_board::{Status, Task, TaskId, text};

pub const NOT_TAKEN: &str = "kb has not taken this issue. Its author has no write access, and something has \
    happened to it since it was labelled, so its text may not be what was approved. \
    To have it taken as it reads now, remove the label and add it again.";

const QUESTION_BYTES: usize = 8 << 10;

pub fn of(visit: &Visit, task: &Task) -> Result<String> {
    let id = task.id;
    let request =
        task.request_url().map(|url| format!(" Its pull request is {url}.")).unwrap_or_default();
    let standing = match task.status {
        Status::Todo => match &visit.read(|tx| waiting::awaited(tx, task))?[..] {
            [] => "is queued.".into(),
            others => format!("waits for {}.", visit.names(others)?),
        },
        Status::Ready => format!("is queued.{request}"),
        Status::Running => format!("is being worked on.{request}"),
        Status::Review => format!("waits for a review in kb.{request}"),
        Status::Landing => match task.reason.as_ref().filter(|_| task.awaited_on_forge().is_some())
        {
            Some(reason) => format!(
                "has a pull request: {}.\n\nTo have the work changed, review that or edit this issue. \
                 A comment here resumes no worker.",
                visit.outgoing(task, reason)
            ),
            None => format!("waits to land.{request}"),
        },
        Status::Blocked if is_asking(visit, task)? => {
            format!("has a question.\n\n{}", question(visit, task))
        }
        Status::Blocked if let numbers @ [_, ..] = issues::prerequisites(task) => {
            format!("{}.", issues::prerequisites_in_words(numbers))
        }
        Status::Blocked
            if request.is_empty()
                && let Some(number) = closed_request(task) =>
        {
            format!("is blocked. If that is because #{number} was closed, reopen it to go on.")
        }
        Status::Blocked => format!("is blocked, and `kb show {id}` says why.{request}"),
        Status::Done => match &task.landed {
            Some(landed) => {
                format!("is done, and has landed on {} as {}.", landed.target.branch, landed.commit)
            }
            None if task.has_changed_nothing() => {
                "is done, and has changed nothing, so it has no pull request.".into()
            }
            None => "is done.".into(),
        },
        Status::Cancelled => {
            "is cancelled. To start it again, give the open issue its label anew.".into()
        }
    };
    Ok(marks::status(&format!("kb's task {id} {standing}")))
}

fn closed_request(task: &Task) -> Option<u64> {
    task.request()?.closed
}

/// A person who blocks a task on the board has not asked the issue's readers.
pub fn is_asking(visit: &Visit, task: &Task) -> Result<bool> {
    let last = visit.read(|tx| tx.latest_run(task.id))?;
    Ok(task.status == Status::Blocked && last.is_some_and(|run| answer::has_asked(&run, task)))
}

fn question(visit: &Visit, task: &Task) -> String {
    let options = (1..).zip(task.options()).map(|(number, option)| format!("\n{number}. {option}"));
    let asked =
        format!("{}\n{}", task.reason.as_deref().unwrap_or_default(), String::from_iter(options));
    let quoted = text::head(&visit.outgoing(task, &asked), QUESTION_BYTES).replace('\n', "\n> ");
    format!("> {quoted}\n\nThe next comment here by someone with write access answers it.")
}

/// kb's own, among an issue's comments.
pub fn find<'a>(visit: &Visit, comments: &'a [Comment]) -> Result<Option<&'a Comment>> {
    for comment in comments.iter().filter(|comment| marks::is_status(comment.text())) {
        if visit.forge.could_be_ours(&comment.author)? {
            return Ok(Some(comment));
        }
    }
    Ok(None)
}

/// Makes the comment say this.
pub fn report(visit: &Visit, issue: &Issue, task: Option<TaskId>, status: &str) -> Result<()> {
    let says_it = |comment: Option<&Comment>| {
        comment.is_some_and(|own| marks::have_same_mark(own.text(), status))
    };
    if says_it(find(visit, &visit.forge.comments(issue.number, Some(issue.updated_at))?)?) {
        return Ok(());
    }
    match find(visit, &visit.forge.comments(issue.number, None)?)? {
        own if says_it(own) => return Ok(()),
        Some(own) => visit.forge.edit_comment(issue.number, own.id, status)?,
        None => visit.forge.comment(issue.number, status)?,
    }
    visit.tell(Kind::Reported, task, &issue.html_url, status.lines().nth(1));
    Ok(())
}
