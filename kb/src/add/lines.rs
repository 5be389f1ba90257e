//! `--lines`: a task for each line of a text.

use crate::fields::shell_words;
use crate::import::checklist_items;
use kb_board::{Argv, Error, Result, Spec, at_line, bounds, invalid};
use kb_cli::input;
use kb_ops::NewTasks;
use std::io::{BufRead, Read};
use std::path::Path;

/// What a line is to its task.
#[derive(Clone, Copy)]
pub enum Part {
    Title,
    /// A line of shell.
    Script,
    /// The command's last argument.
    Argument,
    /// `$1` of the command, which is a line of shell.
    Parameter,
}

/// Blank lines are passed over.
pub fn read(file: &Path, part: Part, flags: &Spec, tasks: &mut NewTasks) -> Result<()> {
    let mut reader = input::open_lines(file)?;
    let is_markdown = file.extension().is_some_and(|end| end == "md");
    for number in 1..=bounds::BATCH + 1 {
        let mut line = String::new();
        match (&mut reader).take(bounds::TEXT as u64 + 1).read_line(&mut line) {
            Ok(0) => return Ok(()),
            Err(why) => return Err(invalid!("line {number}: cannot read it as UTF-8 text: {why}")),
            Ok(_) if line.trim().is_empty() => {}
            Ok(_)
                if matches!(part, Part::Title)
                    && (checklist_items::is_item(&line)
                        || (is_markdown && line.starts_with('#'))) =>
            {
                return Err(invalid!(
                    "line {number}: this is Markdown, whose headings and ticked items are no tasks; use `kb import markdown`"
                ));
            }
            Ok(_) => {
                let spec = task(line.trim_end_matches('\n'), part, flags)
                    .map_err(at_line(Some(number)))?;
                tasks.push(Spec { line: Some(number), ..spec })?;
            }
        }
    }
    Err(invalid!("a batch is limited to 1,000,000 lines; split it"))
}

fn task(line: &str, part: Part, flags: &Spec) -> Result<Spec> {
    bounds::check("the line", line.len(), bounds::TEXT)?;
    let command = flags.command.as_ref().map_or(&[][..], Argv::words);
    let words = match part {
        Part::Title => None,
        Part::Script => Some(shell_words(line)),
        Part::Argument => Some([command, &[line.into()]].concat()),
        Part::Parameter => Some([command, &["sh".into(), line.into()]].concat()),
    };
    let command = words.map(Argv::new).transpose().map_err(Error::Invalid)?;
    let title = command.is_none().then(|| line.trim().into());
    Ok(Spec { title, command, ..Spec::default() }.or(flags))
}
