//! Turns each claim into a run directory and a supervisor.
//!
//! Making the directory succeeds once for each run, so a claim that arrives
//! twice starts one worker. Until the supervisor records the start, nothing has
//! run, and the claim simply lapses if this process is killed.

mod agent;

mod planner;

use anyhow::Result;
use clap::Parser;
use kb_board::rules::{close, lease};
use kb_board::{Board, Ending, Error, Exit, Lease, Place, Run, Salvage, Source, invalid};
use kb_cli::stage::{self, StageArgs};
use kb_cli::{Quiet, output};
use kb_host::launch::{self, Job, Launched, Report};
use kb_host::linux::{self, ProcessId};
use kb_host::{Home, plan::Plan};
use kb_prompts::facts;
use serde_json::{Value, json};
use std::process::ExitCode;

/// Start one supervised worker for each claim on stdin, and return at once.
///
/// Each "claimed" line becomes "spawned" or "spawn_failed", so that no lease
/// reaches a journal. Other lines pass through.
#[derive(Parser)]
#[command(name = "kb-spawn", version, after_help = stage::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let (upstream, opened) = stage.open_before(stage::upstream)?;
        let lines: Vec<_> = upstream
            .split_inclusive(|&byte| byte == b'\n')
            .map(|line| (line, claim_in(line)))
            .collect();
        let claims: Vec<_> = lines.iter().filter_map(|(_, claim)| claim.clone()).collect();

        let (answers, result) = match opened {
            Ok((home, mut board)) => spawn(&home, &mut board, &claims, stage.dry_run),
            Err(error) => (claims.iter().map(|claim| failed(claim, &error)).collect(), Err(error)),
        };
        let mut answers = answers.into_iter();
        let printed = lines.iter().try_for_each(|(line, claim)| match claim {
            Some(_) => output::json(answers.next()),
            None => output::bytes(line),
        });
        result.and(printed)
    })
}

fn claim_in(line: &[u8]) -> Option<Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    serde_json::from_slice(line).ok().filter(|line: &Value| line["kind"] == "claimed")
}

/// What a delegated run has from its call.
pub struct Call {
    pub caller: ProcessId,
    pub env: Option<launch::Environment>,
}

enum Started {
    Launched(Launched),
    Answered(Value),
}

/// One line for each claim, and the first error that was not the task's own.
pub fn spawn(
    home: &Home,
    board: &mut Board,
    claims: &[Value],
    dry_run: bool,
) -> (Vec<Value>, Result<()>) {
    /// Supervisors start side by side, this many at a time.
    const AT_ONCE: usize = 32;
    let (mut answers, mut result) = (Vec::new(), Ok(()));
    for claims in claims.chunks(AT_ONCE) {
        let started: Vec<_> =
            claims.iter().map(|claim| start_claim(home, board, claim, dry_run)).collect();
        let deadline = linux::awake() + launch::REPORT_PATIENCE;
        for (claim, started) in claims.iter().zip(started) {
            answers.push(
                started.and_then(|started| answer(claim, started, deadline)).unwrap_or_else(
                    |error| {
                        let line = failed(claim, &error);
                        result = std::mem::replace(&mut result, Ok(())).and(Err(error));
                        line
                    },
                ),
            );
        }
    }
    if answers.iter().any(|line| line.get("scope") == Some(&Value::Null)) {
        warn_of_deadly_service();
    }
    (answers, result)
}

/// Once for each process, so that `kb run` does not fill the journal.
fn warn_of_deadly_service() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        if let Some(unit) = linux::systemd::deadly_service() {
            output::say(format_args!(
                "systemd will kill these workers when {unit} ends, as they got no scope of \
                 their own; give it KillMode=process, or use the units of `kb systemd`"
            ));
        }
    });
}

/// Starts a child. However that goes, its run comes to an end that says how.
pub fn spawn_child(home: &Home, board: &mut Board, run: &Run, call: &Call) -> Result<()> {
    let (claim, deadline) =
        (json!({"task": run.task, "run": run.id}), linux::awake() + launch::REPORT_PATIENCE);
    let started = start(home, board, &claim, run.lease(), Some(call));
    if let Err(why) = started.and_then(|started| answer(&claim, started, deadline))
        && !board.read(|tx| lease::run_of(tx, &run.lease()))?.is_supervised()
    {
        give_up(board, &run.lease(), &format!("{why:#}"))?;
    }
    Ok(())
}

fn start_claim(home: &Home, board: &mut Board, claim: &Value, dry_run: bool) -> Result<Started> {
    if dry_run || claim["dry_run"] == true {
        return Ok(Started::Answered(
            json!({"kind": "spawned", "task": claim["task"], "run": claim["run"], "dry_run": true}),
        ));
    }
    let lease = claim["lease"]
        .as_str()
        .ok_or_else(|| invalid!("a claimed line has no `lease`; pipe kb-claim into kb-spawn"))?;
    start(home, board, claim, lease.parse()?, None)
}

fn start(
    home: &Home,
    board: &mut Board,
    claim: &Value,
    lease: Lease,
    call: Option<&Call>,
) -> Result<Started> {
    let repeated = || {
        Started::Answered(failed(
            claim,
            &format_args!("run {} has already been started", lease.run),
        ))
    };
    let facts = board.read(|tx| match lease::run_of(tx, &lease)? {
        run if run.is_manual() => {
            Err(invalid!("run {} is a manual claim, which has no worker to start", run.id))
        }
        run if run.started_at.is_some() => Ok(None),
        _ => facts::Facts::read(tx, lease::held(tx, &lease)?).map(Some),
    })?;
    let Some(facts) = facts else { return Ok(repeated()) };
    let config = home.config()?;
    let dir = home.run_dir(lease.run);
    if !dir
        .make_way_for(&lease)
        .and_then(|()| dir.create())
        .map_err(|why| Error::Unavailable(format!("cannot make {}: {why}", dir.path().display())))?
    {
        return Ok(repeated());
    }
    if let Place::Postgres(address) = home.place()? {
        dir.address().write(&address)?;
    }
    let bundles = facts.fetch(home, board)?;
    match planner::plan(home, &config, &facts, bundles) {
        Ok(plan) => {
            dir.plan().write(&Plan { caller: call.map(|call| call.caller), ..plan })?;
            let env = call.and_then(|call| call.env.as_ref());
            Ok(Started::Launched(launch::supervisor(home, Job::Start, lease.run, env)?))
        }
        // A fault of the task's own counts against it. Any other lets the claim lapse.
        Err(error) => match error.downcast_ref() {
            Some(Error::Invalid(why)) => Ok(Started::Answered(give_up(board, &lease, why)?)),
            _ => Err(error),
        },
    }
}

fn give_up(board: &mut Board, lease: &Lease, why: &str) -> Result<Value> {
    let mut ending = Ending::bare(None, Salvage::by(Source::Spawn));
    ending.course.exit = Some(Exit::NotStarted(why.into()));
    let closed = board.write(|tx| close::close(tx, lease, ending))?;
    Ok(stage::closed("spawn_failed", &closed.run, closed.task.status))
}

fn answer(claim: &Value, started: Started, deadline: kb_board::time::Awake) -> Result<Value> {
    match started {
        Started::Answered(line) => Ok(line),
        Started::Launched(supervisor) => match supervisor.report(deadline) {
            Report::Line(line) if line["kind"] == "error" => {
                let why = line["error"].as_str().unwrap_or_default().to_owned();
                output::say(&why);
                Err(anyhow::Error::new(Quiet(line["code"].as_u64().unwrap_or(1) as u8))
                    .context(why))
            }
            Report::Line(line) => Ok(line),
            Report::Late => {
                Ok(json!({"kind": "spawned", "task": claim["task"], "run": claim["run"]}))
            }
            Report::Silent => {
                Ok(failed(claim, &"its supervisor died at once; the next kb-reap settles the run"))
            }
        },
    }
}

fn failed(claim: &Value, why: &impl std::fmt::Display) -> Value {
    json!({"kind": "spawn_failed", "task": claim["task"], "run": claim["run"], "error": why.to_string()})
}
