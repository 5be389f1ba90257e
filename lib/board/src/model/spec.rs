//! A task as a user describes it, to add or to edit one.

use super::fields::with_task_fields;
use super::{Argv, Task, TaskRef};
use crate::time::{Time, When};
use crate::{Result, bounds, invalid, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! define_spec {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// Every field is optional, and `null` is the same as leaving it out.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "a task, as a JSON object")]
        pub struct Spec {
            pub title: Option<String>,
            /// A name for it; adding the same key again returns the first task.
            pub key: Option<String>,
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)*
            pub parents: Option<Vec<TaskRef>>,
            /// Start once each of these is done, blocked or cancelled, with none of its work.
            pub after: Option<Vec<TaskRef>>,
            /// Higher starts first.
            pub priority: Option<i64>,
            pub not_before: Option<When>,
            pub skills: Option<Vec<String>>,
            /// The branch that its repository is on now.
            #[serde(skip)]
            pub queued_on: Option<String>,
            /// It makes the task a goal.
            #[serde(skip)]
            pub plan: Option<super::Plan>,
            #[serde(skip)]
            pub kept_env: Option<std::sync::Arc<super::KeptEnv>>,
            /// The line of input on which it starts, for errors.
            #[serde(skip)]
            pub line: Option<usize>,
        }

        impl Spec {
            /// This task, with what it leaves out taken from `defaults`, but for the key.
            pub fn or(self, defaults: &Self) -> Self {
                Self {
                    title: self.title.or_else(|| defaults.title.clone()),
                    key: self.key,
                    $($name: self.$name.or_else(|| defaults.$name.clone()),)*
                    parents: self.parents.or_else(|| defaults.parents.clone()),
                    after: self.after.or_else(|| defaults.after.clone()),
                    priority: self.priority.or(defaults.priority),
                    not_before: self.not_before.or(defaults.not_before),
                    skills: self.skills.or_else(|| defaults.skills.clone()),
                    queued_on: self.queued_on,
                    plan: self.plan,
                    kept_env: self.kept_env,
                    line: self.line,
                }
            }

            /// Copies the given fields to `task`, but for `parents` and `after`.
            pub fn apply(self, task: &mut Task, now: Time) {
                $(task.$name = self.$name.or(task.$name.take());)*
                task.key = self.key.or(task.key.take());
                task.queued_on = self.queued_on.or(task.queued_on.take());
                task.plan = self.plan.or(task.plan.take());
                task.kept_env = self.kept_env.as_deref().cloned().or(task.kept_env.take());
                task.priority = self.priority.unwrap_or(task.priority);
                task.not_before = self.not_before.map(|when| when.resolve(now)).or(task.not_before);
                if let Some(skills) = self.skills {
                    task.skills = skills;
                }
                if let Some(title) = self.title {
                    task.title = title;
                }
                if let Some(command) = &task.command
                    && task.title.is_empty()
                {
                    task.title = text::head(&command.to_string(), bounds::TITLE).into();
                }
            }
        }

        impl Field {
            pub const NAMES: &[&str] = &[$(stringify!($name),)* "not_before", "skills"];

            pub fn clear(self, task: &mut Task) {
                match self.0 {
                    $(stringify!($name) => task.$name = None,)*
                    "not_before" => task.not_before = None,
                    "skills" => task.skills.clear(),
                    other => unreachable!("{other} is not among the names"),
                }
            }
        }
    };
}
with_task_fields!(define_spec);

/// A field that can be emptied again.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field(&'static str);

impl std::str::FromStr for Field {
    type Err = String;
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match Self::NAMES.iter().find(|name| **name == text) {
            Some(name) => Ok(Self(name)),
            None => Err(format!("{text:?} is not one of: {}", Self::NAMES.join(", "))),
        }
    }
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
            ("reviewer", &self.reviewer),
            ("tenant", &self.tenant),
            ("model", &self.model),
            ("branch", &self.branch),
            ("base", &self.base),
            ("land", &self.land),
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

    /// Whether it names any task to wait for.
    pub fn waits(&self) -> bool {
        self.parents.iter().chain(&self.after).any(|names| !names.is_empty())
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
}

/// Prefixes an error with the line of input that caused it.
pub fn at_line(line: Option<usize>) -> impl Fn(crate::Error) -> crate::Error {
    move |error| match line {
        Some(line) => error.at(format_args!("line {line}")),
        None => error,
    }
}
