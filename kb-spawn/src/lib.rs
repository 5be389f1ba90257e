//! The spawn stage, as a program. It reads claims as JSON, and passes every other line on as it is.

use anyhow::{Result, anyhow};
use clap::Parser;
use kb_board::{Lease, RunId, TaskId, invalid};
use kb_cli::output;
use kb_stages::program::{self, StageArgs};
use kb_stages::spawn::{self, Order};
use kb_stages::{Line, Printed, Watched, forge, gc};
use serde_json::Value;
use std::process::ExitCode;

/// Start one supervised worker for each claim on stdin, and return at once.
///
/// Each "claimed" line becomes "spawned" or "spawn_failed", so that no lease
/// reaches a journal. Other lines pass through. It also starts kb-forge, and the
/// clean-up for gc_after, when they are due.
#[derive(Parser)]
#[command(name = "kb-spawn", version, after_help = program::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let (upstream, opened) = stage.open_before(program::upstream)?;
        let inputs: Vec<_> = upstream
            .split_inclusive(|&byte| byte == b'\n')
            .map(|line| Input::read(line, stage.dry_run))
            .collect();
        let orders: Vec<_> = inputs.iter().filter_map(Input::order).collect();

        let mut errors = Vec::new();
        let answers = match opened {
            Ok((home, mut board)) => {
                let answers = spawn::spawn(&home, &mut board, orders);
                // kb-claim reports a config that cannot be read.
                if !stage.dry_run
                    && let Ok(config) = home.config()
                {
                    errors.extend(forge::start_due_passes(&home, &mut board, &config).err());
                    errors.extend(gc::start_if_due(&home, &config).err());
                }
                answers
            }
            Err(error) => {
                let answers = orders.iter().map(|_| Err(anyhow!("{error}"))).collect();
                errors.push(error);
                answers
            }
        };
        let printed = print(inputs, answers, &mut errors);
        errors.into_iter().next().map_or(printed, Err)
    })
}

/// A line of stdin.
enum Input<'a> {
    Other(&'a [u8]),
    Claim { task: Option<TaskId>, run: Option<RunId>, wanted: Wanted },
}

/// What a claimed line asks for.
enum Wanted {
    Start(Lease),
    DryRun,
    Nonsense(kb_board::Error),
}

impl<'a> Input<'a> {
    fn read(line: &'a [u8], dry_run: bool) -> Self {
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let claim: Value = serde_json::from_slice(json).unwrap_or_default();
        if claim["kind"] != "claimed" {
            return Self::Other(line);
        }
        let wanted = match claim["lease"].as_str().map(str::parse) {
            _ if dry_run || claim["dry_run"] == true => Wanted::DryRun,
            Some(Ok(lease)) => Wanted::Start(lease),
            Some(Err(error)) => Wanted::Nonsense(error),
            None => Wanted::Nonsense(invalid!(
                "a claimed line has no `lease`; pipe kb-claim into kb-spawn"
            )),
        };
        Self::Claim {
            task: claim["task"].as_i64().map(TaskId),
            run: claim["run"].as_i64().map(RunId),
            wanted,
        }
    }

    fn order(&self) -> Option<Order> {
        match self {
            Self::Claim { task, wanted: Wanted::Start(lease), .. } => {
                Some(Order { task: *task, lease: lease.clone() })
            }
            _ => None,
        }
    }
}

/// Prints each input's line, in order. `answers` has one for each that asked for a start.
fn print(
    inputs: Vec<Input>,
    answers: Vec<Result<Line>>,
    errors: &mut Vec<anyhow::Error>,
) -> Result<()> {
    let mut answers = answers.into_iter();
    let mut text = Vec::new();
    for input in inputs {
        let (task, run, wanted) = match input {
            Input::Claim { task, run, wanted } => (task, run, wanted),
            Input::Other(line) => {
                text.extend(line);
                continue;
            }
        };
        let dry_run = matches!(wanted, Wanted::DryRun);
        let answer = match wanted {
            Wanted::Start(_) => answers.next().expect("an answer for each order"),
            Wanted::DryRun => Ok(Line::Spawned(Watched::bare(task, run))),
            Wanted::Nonsense(error) => Err(error.into()),
        };
        let line = answer.unwrap_or_else(|error| {
            let line = spawn::failed(task, run, &error);
            errors.push(error);
            line
        });
        text.extend(output::json_line(&Printed { line, dry_run })?.bytes());
    }
    output::bytes(&text)
}
