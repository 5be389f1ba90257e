//! What reviewers have said on a pull request, and kb's replies to them.

use super::body;
use crate::api::Since;
use crate::forge::{About, Place, Pull, Said, Verdict};
use crate::line::Kind;
use crate::marks;
use crate::visit::Visit;
use anyhow::{Context, Result};
use kb_board::rules::forge::requests::{self, Remark};
use kb_board::{PullRequest, Task, TaskId, text};
use std::collections::{BTreeMap, HashSet};

/// So many lines of the diff go with a comment on a line.
const HUNK_LINES: usize = 4;

/// Only what people with write access have said.
#[derive(Default)]
pub struct Reviews {
    /// What asks for work, and has not been heard.
    pub demands: Vec<Remark>,
    /// Those whose latest verdict is a request for changes.
    pub objectors: Vec<String>,
}

/// What asks for no work becomes the task's comments at once: the words of an approval, and the conversation.
pub fn catch_up(visit: &Visit, id: TaskId, pull: &Pull, since: Since) -> Result<Reviews> {
    let (forge, task) = (&visit.forge, visit.task(id)?);
    let request = task.request().context("it has no pull request")?;
    let (mut reviews, mut asides) = (Reviews::default(), Vec::new());
    let (mut verdicts, mut threads) = (BTreeMap::new(), HashSet::new());
    let all = forge.dialect.reviews(forge, pull.number, since)?;
    // From the newest, since only the last remark of a thread gets the reply.
    for said in all.iter().rev().filter(|said| !marks::is_marked(&said.text)) {
        let Some(login) = forge.writer(&said.author)? else { continue };
        if let About::Whole(verdict @ (Verdict::Approved | Verdict::ChangesRequested)) = said.about
        {
            verdicts.entry(login).or_insert(verdict);
        }
        let words = visit.incoming(&said.text);
        let has_approved_since = verdicts.get(login) == Some(&Verdict::Approved);
        let (text, thread) = match &said.about {
            _ if request.heard.contains(&said.id) => continue,
            About::Line(place) => {
                (format!("{}\n\n{words}", describe(visit, place)), Some(&*place.thread))
            }
            About::Whole(Verdict::ChangesRequested) if !has_approved_since => {
                (format!("Requested changes on the pull request.\n\n{words}"), Some(""))
            }
            About::Whole(_) if words.is_empty() => continue,
            About::Whole(_) => (
                format!("In a review of the pull request:\n\n{words}"),
                Some("").filter(|_| !has_approved_since),
            ),
        };
        let gets_reply = thread.is_some_and(|thread| threads.insert(thread));
        let remark = Remark {
            id: said.id.clone(),
            author: login.into(),
            text: text.trim_end().into(),
            gets_reply,
        };
        if thread.is_some() { &mut reviews.demands } else { &mut asides }.insert(0, remark);
    }
    verdicts.retain(|_, verdict| *verdict == Verdict::ChangesRequested);
    reviews.objectors = verdicts.into_keys().map(Into::into).collect();

    for comment in forge.comments(pull.number, since)? {
        let (id, words) = (format!("comment-{}", comment.id), visit.incoming(comment.text()));
        if !request.heard.contains(&id)
            && !words.is_empty()
            && !marks::is_marked(&words)
            && let Some(login) = forge.writer(&comment.author)?
        {
            let text = format!("On the pull request:\n\n{words}");
            asides.push(Remark { id, author: login.into(), text, gets_reply: false });
        }
    }
    if !asides.is_empty() {
        visit.write(|tx| requests::hear(tx, task.id, asides, &visit.actor()))?;
        visit.tell(Kind::Commented, task.id, &pull.html_url, None);
    }
    Ok(reviews)
}

fn describe(visit: &Visit, place: &Place) -> String {
    let Some(line) = place.line else { return format!("On {}:", place.path) };
    let side = if place.is_removed { " as it was before the change" } else { "" };
    let hunk = text::last_lines(&visit.incoming(&place.hunk), HUNK_LINES, 1000).unwrap_or_default();
    format!("On {}:{line}{side}:\n\n{}", place.path, text::fenced(&hunk).trim_end())
}

/// Answers each thread for which the work has been repaired and pushed.
pub fn reply(visit: &Visit, task: &Task, request: &PullRequest, pull: &Pull) -> Result<()> {
    if request.unanswered.is_empty() {
        return Ok(());
    }
    let forge = &visit.forge;
    let all = forge.dialect.reviews(forge, pull.number, None)?;
    let comments = forge.comments(pull.number, None)?;
    let texts = Vec::from_iter(
        all.iter().map(|said| &*said.text).chain(comments.iter().map(|one| one.text())),
    );
    let summary = visit.outgoing(task, &body::submission(visit, task)?.latest_summary);
    for (id, before) in &request.unanswered {
        let pushed = &request.push.change.commit;
        let news = if before == pushed {
            "kb has pushed no change for this.".into()
        } else {
            format!("kb has pushed {pushed}.")
        };
        let reply = marks::reply(id, format!("{news}\n\n{summary}").trim_end());
        let is_there = texts.iter().any(|text| marks::have_same_mark(text, &reply));
        // The remark may have been deleted, or its thread resolved.
        if let Some(Said { about, .. }) = all.iter().find(|said| said.id == *id && !is_there) {
            match about {
                About::Line(place) => forge.dialect.reply(forge, pull.number, place, &reply)?,
                About::Whole(_) => forge.comment(pull.number, &reply)?,
            }
            visit.tell(Kind::Replied, task.id, &pull.html_url, None);
        }
        visit
            .write(|tx| requests::note(tx, task.id, |request| _ = request.unanswered.remove(id)))?;
    }
    Ok(())
}
