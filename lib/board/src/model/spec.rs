//! A task as a user describes it, to add or to edit one.

use super::{Argv, Task, TaskRef, Workspace};
use crate::time::{Time, When, Window};
use crate::{Result, bounds, invalid, text};
use serde::Deserialize;
use serde_json::Value;
use std::num::NonZeroU32;

/// Every field is optional, and `null` is the same as leaving it out.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a task, as a JSON object")]
pub struct Spec {
    pub title: Option<String>,
    pub body: Option<String>,
    pub assignee: Option<String>,
    pub command: Option<Argv>,
    pub verify: Option<Argv>,
    pub review: Option<bool>,
    pub key: Option<String>,
    pub parents: Option<Vec<TaskRef>>,
    pub priority: Option<i64>,
    pub tenant: Option<String>,
    pub not_before: Option<When>,
    pub model: Option<String>,
    pub skills: Option<Vec<String>>,
    pub metadata: Option<Value>,
    pub workspace: Option<Workspace>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub max_runtime: Option<Window>,
    pub failure_limit: Option<NonZeroU32>,
    pub max_iterations: Option<NonZeroU32>,
    /// The line of input on which it starts, for errors.
    #[serde(skip)]
    pub line: Option<usize>,
}

impl Spec {
    /// Checks all that can be checked without a board.
    pub fn check(&self) -> Result<()> {
        if let Some(title) = &self.title {
            bounds::check("title", title.len(), bounds::TITLE)?;
            if title.trim().is_empty() {
                return Err(invalid!("`title` is empty; say what the task is"));
            }
        }
        bounds::check_text("body", self.body.as_deref())?;
        bounds::check_json("metadata", self.metadata.as_ref())?;
        for (field, argv) in self.commands() {
            let bytes = argv.iter().flat_map(Argv::words).map(String::len).sum();
            bounds::check(field, bytes, bounds::TEXT)?;
        }
        for (field, label) in [
            ("key", &self.key),
            ("assignee", &self.assignee),
            ("tenant", &self.tenant),
            ("model", &self.model),
            ("branch", &self.branch),
            ("base", &self.base),
        ] {
            label.iter().try_for_each(|label| bounds::check_label(field, label))?;
        }
        let skills = self.skills.as_deref().unwrap_or_default();
        bounds::check("skills", skills.iter().map(String::len).sum(), bounds::NOTE)?;
        for skill in skills {
            bounds::check_label("skills", skill)?;
            if skill.contains([',', '/']) || skill.starts_with('.') {
                return Err(invalid!(
                    "`skills`: {skill:?} is not a name; give each skill apart, with no path"
                ));
            }
        }
        Ok(())
    }

    /// The fields that hold an argv, with their names.
    pub fn commands(&self) -> [(&'static str, &Option<Argv>); 2] {
        [("command", &self.command), ("verify", &self.verify)]
    }

    /// As [`Spec::check`], for a task that does not exist yet.
    pub fn check_new(&self) -> Result<()> {
        if self.title.is_none() && self.command.is_none() {
            return Err(invalid!("a task needs a `title` or a `command`"));
        }
        self.check()
    }

    /// This task, with what it leaves out taken from `defaults`.
    pub fn or(mut self, defaults: &Self) -> Self {
        macro_rules! fill {
            ($($field:ident),*) => { $(self.$field = self.$field.or_else(|| defaults.$field.clone());)* };
        }
        fill!(
            title, body, assignee, command, verify, review, parents, priority, tenant, not_before
        );
        fill!(
            model,
            skills,
            metadata,
            workspace,
            branch,
            base,
            max_runtime,
            failure_limit,
            max_iterations
        );
        self
    }

    /// Copies the given fields to `task`, but for its parents.
    pub fn apply(self, task: &mut Task, now: Time) {
        macro_rules! copy {
            ($($field:ident),*) => { $(task.$field = self.$field.or(task.$field.take());)* };
        }
        copy!(body, assignee, command, verify, review, key, tenant, model, metadata);
        copy!(workspace, branch, base, max_runtime, failure_limit, max_iterations);
        task.not_before = self.not_before.map(|when| when.resolve(now)).or(task.not_before);
        task.priority = self.priority.unwrap_or(task.priority);
        task.skills = self.skills.unwrap_or(std::mem::take(&mut task.skills));
        match (self.title, &task.command) {
            (Some(title), _) => task.title = title,
            (None, Some(command)) if task.title.is_empty() => {
                task.title = text::head(&command.to_string(), bounds::TITLE).into();
            }
            _ => {}
        }
    }
}

/// Prefixes an error with the line of input that caused it.
pub fn at_line(line: Option<usize>) -> impl Fn(crate::Error) -> crate::Error {
    move |error| match line {
        Some(line) => error.at(format_args!("line {line}")),
        None => error,
    }
}
