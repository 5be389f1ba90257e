//! `kb add`. All input is read and checked before the board is changed.

mod lines;
mod variables;

use crate::context::Context;
use crate::fields::Fields;
use crate::schedules;
use anyhow::Result;
use kb_board::{Spec, TaskRef, invalid};
use kb_cli::{input, output};
use lines::Part;
use std::path::PathBuf;

pub const EXAMPLES: &str = r#"Examples:
  kb add -- make test
  kb add --shell 'make test 2>&1 | tee log' --env RUST_LOG --after 7
  kb add --lines files.txt -- gzip
  kb add --every '0 6 * * 1' --key weekly -- make audit
  kb add "Fix the parser" --assignee coder --workspace clone:. --key parser
  echo '{"title": "Release notes", "parents": ["parser"]}' | kb add - --assignee writer

A batch is JSON Lines, one object or an array, and goes in whole or not at all.
Flags given with a batch are its defaults."#;

#[derive(clap::Args)]
pub struct Add {
    /// The title, or - to read a batch from stdin
    #[arg(value_name = "TITLE", conflicts_with_all = ["title", "file", "lines"])]
    what: Option<String>,
    /// Read a batch from a file
    #[arg(long)]
    file: Option<PathBuf>,
    /// A task for each line of a file, or of stdin for -: its title, or the command's last argument
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    lines: Option<PathBuf>,
    /// Make it recur, at the local times of a cron expression; it needs a --key
    #[arg(long, value_name = "CRON", conflicts_with_all = ["file", "lines"])]
    every: Option<String>,
    /// Start once this task is done, blocked or cancelled; may be repeated
    #[arg(long, value_name = "TASK")]
    after: Option<Vec<TaskRef>>,
    /// A task that must be done first, by id or key; may be repeated
    #[arg(long = "parent", alias = "parents", value_name = "TASK")]
    parents: Option<Vec<TaskRef>>,
    #[command(flatten)]
    variables: variables::Flags,
    #[command(flatten)]
    fields: Fields,
}

impl Add {
    pub fn run(mut self, cx: &Context) -> Result<()> {
        let variables = self.variables.read(cx.actor.lease().is_none())?;
        let is_script =
            self.lines.is_some() && self.fields.shell.take_if(|line| line.is_none()).is_some();
        let has_shell = self.fields.shell.is_some();
        let mut flags =
            Spec { parents: self.parents, after: self.after, ..self.fields.into_spec(cx)? };
        let batch = self.file.or(self.what.clone().filter(|what| what == "-").map(Into::into));
        if (batch.is_some() || self.lines.is_some()) && flags.key.is_some() {
            return Err(
                invalid!("--key names one task; give each task of a batch its own `key`").into()
            );
        }
        if batch.is_none() && self.lines.is_none() {
            flags.title = flags.title.or(self.what);
        }
        if let Some(every) = self.every {
            if batch.is_some() {
                return Err(invalid!("--every is for one task, not a batch").into());
            }
            let (schedule, warnings) = cx.schedule(flags, &every, &variables)?;
            warnings.iter().for_each(output::say);
            return schedules::print(cx, &schedule);
        }
        let mut tasks = cx.new_tasks(&variables)?;
        match (batch, self.lines) {
            (Some(file), _) => input::each_record(&file, |line, spec: Spec| {
                tasks.push(Spec { line: Some(line), ..spec.or(&flags) })
            })?,
            (None, Some(file)) => {
                let part = match flags.command {
                    None if is_script => Part::Script,
                    None => Part::Title,
                    Some(_) if has_shell => Part::Parameter,
                    Some(_) => Part::Argument,
                };
                lines::read(&file, part, &flags, &mut tasks)?
            }
            (None, None) => tasks.push(flags)?,
        };
        let added = cx.tell_of(tasks.add()?);
        let repeated = added.iter().filter(|added| !added.is_new).count();
        if repeated > 0 && cx.for_person {
            output::say(format_args!(
                "{repeated} of these had a key that was on the board already, and stayed as they were"
            ));
        }
        cx.print_ids(added.iter().map(|added| added.id))
    }
}
