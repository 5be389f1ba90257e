//! A task's fields as flags.

use crate::context::Context;
use kb_board::time::{When, Window};
use kb_board::{Argv, Error, Result, Spec, Workspace};
use kb_cli::input;
use std::{num::NonZeroU32, path::PathBuf};

#[derive(clap::Args)]
pub struct Fields {
    /// The title, even one that starts with a hyphen
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// The work, in full; - reads it from stdin
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the body from a file
    #[arg(long, value_name = "FILE", conflicts_with = "body")]
    body_file: Option<PathBuf>,
    /// The profile or person that does it
    #[arg(long)]
    assignee: Option<String>,
    /// A name for it; adding the same key again returns the first task
    #[arg(long)]
    key: Option<String>,
    /// Higher starts first [default: 0]
    #[arg(long, allow_negative_numbers = true, value_name = "N")]
    priority: Option<i64>,
    /// A label to filter by
    #[arg(long)]
    tenant: Option<String>,
    /// Start no sooner than this: 22:00, "2030-01-31 22:00", 2030-01-31T22:00:00Z or 2h
    #[arg(long, value_name = "TIME")]
    not_before: Option<When>,
    /// The model that an agent should use
    #[arg(long)]
    model: Option<String>,
    /// A skill that the worker should use; may be repeated
    #[arg(long = "skill", alias = "skills", value_delimiter = ',', value_name = "NAME")]
    skills: Option<Vec<String>>,
    /// Any JSON, passed on in the brief
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,
    /// clone:REPO, dir:PATH or scratch
    #[arg(long)]
    workspace: Option<Workspace>,
    /// The repository that it is for, by its name in the config [default: the one that you are in]
    #[arg(long, value_name = "NAME", conflicts_with = "workspace")]
    repo: Option<String>,
    /// The branch for its work [default: kb/ID-TITLE]
    #[arg(long, allow_hyphen_values = true)]
    branch: Option<String>,
    /// Where that branch starts [default: the parents' work, or the current branch]
    #[arg(long, allow_hyphen_values = true, value_name = "COMMIT")]
    base: Option<String>,
    /// A check that must pass after the worker, as quoted words or a JSON list
    #[arg(long, value_parser = words, value_name = "COMMAND")]
    verify: Option<Argv>,
    /// Stop in review on success, until `kb accept` or `kb reject`
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    review: Option<bool>,
    /// The profile whose agent reviews its work, or none
    #[arg(long, value_name = "PROFILE")]
    reviewer: Option<String>,
    /// Stop in review if a success changes nothing [default: true for a profile's task in a clone]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    require_change: Option<bool>,
    /// Land its work on this branch after its check and review, or none
    #[arg(long, allow_hyphen_values = true, value_name = "BRANCH")]
    land: Option<String>,
    /// Let its children start once it is checked, before its review and landing
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    stack: Option<bool>,
    /// Hard limit on one attempt
    #[arg(long, value_name = "DURATION")]
    max_runtime: Option<Window>,
    /// Failures in a row that block it
    #[arg(long, value_name = "N")]
    failure_limit: Option<NonZeroU32>,
    /// How many turns an agent may take in one attempt
    #[arg(long, value_name = "N")]
    max_iterations: Option<NonZeroU32>,
    /// A line for `sh -c` to run; with --lines and no value, each of those
    #[arg(long, value_name = "LINE", num_args = 0..=1, conflicts_with = "command")]
    pub shell: Option<Option<String>>,
    /// A command to run in place of a profile's
    #[arg(last = true)]
    command: Option<Vec<String>>,
}

impl Fields {
    /// It names every field of a `Spec`, so that a new one cannot lack a flag.
    pub fn into_spec(self, cx: &Context) -> Result<Spec> {
        let repo = self.repo.map(|name| cx.repo_named(&name)).transpose()?;
        let needs_line = || Error::Invalid("--shell needs a line to run, or --lines".into());
        let shell = self.shell.map(|line| line.ok_or_else(needs_line)).transpose()?;
        Ok(Spec {
            body: match self.body_file {
                Some(file) => Some(input::text_from(&file, "body")?),
                None => input::text_or_stdin(self.body, "body")?,
            },
            metadata: input::json_or_stdin(self.metadata, "metadata")?,
            command: shell
                .map(|line| shell_words(&line))
                .or(self.command)
                .map(Argv::new)
                .transpose()
                .map_err(Error::Invalid)?,
            title: self.title,
            assignee: self.assignee,
            verify: self.verify,
            review: self.review,
            reviewer: self.reviewer,
            require_change: self.require_change,
            land: self.land,
            stack: self.stack,
            key: self.key,
            priority: self.priority,
            tenant: self.tenant,
            not_before: self.not_before,
            model: self.model,
            skills: self.skills,
            workspace: self.workspace.or(repo.map(Workspace::Clone)),
            branch: self.branch,
            base: self.base,
            max_runtime: self.max_runtime,
            failure_limit: self.failure_limit,
            max_iterations: self.max_iterations,
            parents: None,
            after: None,
            kept_env: None,
            queued_on: None,
            plan: None,
            line: None,
        })
    }
}

pub fn shell_words(line: &str) -> Vec<String> {
    ["sh", "-c", line].map(Into::into).into()
}

/// Splits as a shell would, but runs none, so an operator would be a silent mistake.
pub fn words(text: &str) -> std::result::Result<Argv, String> {
    if let Ok(words) = serde_json::from_str(text) {
        return Argv::new(words);
    }
    let words = shlex::split(text).ok_or("a quote is not closed")?;
    match shell_operator(text.trim()) {
        Some(operator) => {
            Err(format!("no shell reads this, so {operator} would not work; write it as sh -c '…'"))
        }
        None => Argv::new(words),
    }
}

/// The first one that is neither quoted nor escaped.
fn shell_operator(text: &str) -> Option<String> {
    const OPERATORS: [&str; 10] = ["&&", "||", "$(", ";", "&", "|", "<", ">", "`", "\n"];
    let mut quote = None;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => _ = chars.next(),
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, _) => {
                if let Some(operator) =
                    OPERATORS.iter().find(|operator| text[at..].starts_with(**operator))
                {
                    return Some(operator.replace('\n', "a second line"));
                }
            }
        }
    }
    None
}
