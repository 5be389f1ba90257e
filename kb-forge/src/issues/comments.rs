//! Handing an issue's comments to its task.

use super::status;
use crate::forge::Issue;
use crate::line::Kind;
use crate::marks;
use crate::visit::Visit;
use anyhow::Result;
use kb_board::rules::forge::issues;
use kb_board::rules::{answer, notes};
use kb_board::{Actor, Task, TaskId, TaskRef, Tx, bounds, text};

/// What has been said on an issue since its task last heard.
#[derive(Default)]
pub struct News {
    /// By people with write access: who, what, and whether it answers the task's question.
    said: Vec<(String, String, bool)>,
    last_id: Option<u64>,
}

impl News {
    /// `task` is `None` for an issue that has none yet.
    pub fn of(visit: &Visit, issue: &Issue, task: Option<&Task>) -> Result<Self> {
        let comments = visit.forge.comments(issue.number, Some(issue.updated_at))?;
        let heard = task.and_then(Task::labelled).map_or(0, |known| known.heard);
        let mut news = Self::default();
        // What was written before the question appeared is no answer to it.
        let mut asked_at = None;
        if let Some(task) = task
            && status::is_asking(visit, task)?
            && let Some(own) = status::find(visit, &comments)?
            && marks::have_same_mark(own.text(), &status::of(visit, task)?)
        {
            asked_at = Some(own.updated_at);
        }
        for comment in comments.iter().filter(|comment| comment.id > heard) {
            news.last_id = news.last_id.max(Some(comment.id));
            let said = visit.incoming(text::head(comment.text(), bounds::TEXT / 2));
            if !said.is_empty()
                && !marks::is_marked(&said)
                && let Some(login) = visit.forge.writer(&comment.author)?
            {
                let is_answer =
                    asked_at.take_if(|asked_at| comment.created_at >= *asked_at).is_some();
                news.said.push((login.into(), said, is_answer));
            }
        }
        Ok(news)
    }

    /// For a task that was imported with the comments so far.
    pub fn already_known(self) -> Self {
        Self { said: Vec::new(), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.last_id.is_none()
    }

    /// Returns what each has become.
    pub fn deliver(self, tx: &Tx, id: TaskId) -> kb_board::Result<Vec<Kind>> {
        let (name, mut kinds) = (TaskRef::Id(id), Vec::new());
        for (login, said, is_answer) in self.said {
            let by = Actor::person(&login);
            if is_answer && tx.outline(id)?.question.is_some() {
                answer::answer(tx, &name, &said, &by)?;
                kinds.push(Kind::Answered);
            } else {
                notes::comment(tx, &name, &login, said, &by)?;
                kinds.push(Kind::Commented);
            }
        }
        issues::note_labelled(tx, id, |known| known.heard = self.last_id.unwrap_or(known.heard))?;
        Ok(kinds)
    }
}
