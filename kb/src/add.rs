//! `kb add` and `kb edit`. All input is read and checked before the board is touched.

use crate::context::Context;
use crate::fields::Fields;
use crate::steer::Tasks;
use anyhow::Result;
use kb_board::{Field, Spec, TaskRef, at_line, invalid};
use kb_cli::{input, output};
use kb_ops::Change;
use std::path::PathBuf;

pub const EXAMPLES: &str = r#"Examples:
  kb add -- make test
  kb add "Fix the parser" --assignee coder --workspace worktree:. --key parser
  echo '{"title": "Release notes", "parents": ["parser"]}' | kb add - --assignee writer

A batch is JSON Lines, one object or an array, and goes in whole or not at all.
Flags given with a batch are its defaults."#;

#[derive(clap::Args)]
pub struct Add {
    /// The title, or - to read a batch from stdin
    #[arg(value_name = "TITLE", conflicts_with_all = ["title", "file"])]
    what: Option<String>,
    /// Read a batch from a file
    #[arg(long)]
    file: Option<PathBuf>,
    /// A task that must be done first, by id or key; may be repeated
    #[arg(long = "parent", alias = "parents", value_name = "TASK")]
    parents: Option<Vec<TaskRef>>,
    #[command(flatten)]
    fields: Fields,
}

impl Add {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut flags = Spec { parents: self.parents, ..self.fields.into_spec()? };
        let mut specs = Vec::new();
        match self.file.or(self.what.clone().filter(|what| what == "-").map(Into::into)) {
            Some(_) if flags.key.is_some() => {
                return Err(invalid!(
                    "--key names one task; give each task of a batch its own `key`"
                )
                .into());
            }
            Some(file) => input::each_record(&file, |line, spec: Spec| {
                let spec = Spec { line: Some(line), ..spec.or(&flags) };
                spec.check_new().map_err(at_line(spec.line))?;
                specs.push(spec);
                Ok(())
            })?,
            None => {
                flags.title = flags.title.or(self.what);
                specs.push(flags);
            }
        }
        let added = cx.add_tasks(specs)?;
        let repeated = added.iter().filter(|added| !added.is_new).count();
        if repeated > 0 && cx.for_person {
            output::say(format_args!(
                "{repeated} of these had a key that was on the board already, and stayed as they were"
            ));
        }
        cx.print_ids(added.iter().map(|added| added.id))
    }
}

#[derive(clap::Args)]
pub struct Edit {
    #[command(flatten)]
    tasks: Tasks,
    /// Empty a field, named as in JSON; may be repeated
    #[arg(long, value_name = "FIELD")]
    unset: Vec<Field>,
    #[command(flatten)]
    fields: Fields,
}

impl Edit {
    pub fn run(self, cx: &Context) -> Result<()> {
        let spec = self.fields.into_spec()?;
        if spec == Spec::default() && self.unset.is_empty() {
            return Err(invalid!("nothing to change; `kb edit --help` lists the fields").into());
        }
        self.tasks.apply(cx, Change::Edit { spec: spec.into(), unset: self.unset })
    }
}
