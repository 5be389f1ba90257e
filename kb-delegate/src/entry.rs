//! One child's result. It lands in a model's context, so every part is bounded.

use crate::stale;
use kb_board::*;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

const SUMMARY_BYTES: usize = 8 << 10;
const SALVAGE_BYTES: usize = 2 << 10;

kb_board::names! {
    #[derive(Default)]
    pub enum ChildStatus {
        Completed = "completed",
        Error = "error",
        Timeout = "timeout",
        #[default]
        Interrupted = "interrupted",
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Entry {
    pub task_index: usize,
    pub status: ChildStatus,
    pub summary: Option<String>,
    pub error: Option<String>,
    pub api_calls: Option<u64>,
    pub cost_usd: Option<f64>,
    pub duration_seconds: f64,
    pub role: Role,
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    pub branch: Option<String>,
    pub stale_files: Vec<PathBuf>,
    pub diagnostic: Option<String>,
    pub salvage: Option<Salvage>,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    pub results: Vec<Entry>,
}

impl Entry {
    pub fn of(
        task_index: usize,
        run: Run,
        salvage: Option<Salvage>,
        stale_files: Vec<PathBuf>,
    ) -> Self {
        let status = match run.outcome {
            Some(Outcome::Completed) => ChildStatus::Completed,
            _ if run.cause.is_some_and(Cause::is_time_limit) => ChildStatus::Timeout,
            Some(Outcome::Cancelled) | None => ChildStatus::Interrupted,
            Some(_) => ChildStatus::Error,
        };
        let bounded = |whole: &str| match text::head(whole, SUMMARY_BYTES) {
            start if start.len() == whole.len() => whole.to_owned(),
            start => {
                format!("{start}\n[Cut. `kb show {}` has all {} bytes.]", run.task, whole.len())
            }
        };
        let summary = run.summary.as_deref().map(bounded);
        let error = match run.outcome {
            Some(Outcome::Completed) => None,
            Some(outcome) => Some(run.error.clone().unwrap_or_else(|| {
                summary
                    .as_ref()
                    .map_or(outcome.to_string(), |reason| format!("{outcome}: {reason}"))
            })),
            None => Some("it was stopped, and the board could not be told yet".into()),
        };
        let parts: Vec<_> = summary.into_iter().chain(stale::note(&stale_files)).collect();
        Self {
            task_index,
            status,
            summary: (!parts.is_empty()).then(|| parts.join("\n\n")),
            error,
            api_calls: run.usage.api_calls,
            cost_usd: run.usage.cost_usd,
            duration_seconds: run
                .ended_at
                .map_or(0.0, |end| end.since(run.claimed_at).as_secs_f64()),
            role: run.role,
            task: Some(run.task),
            run: Some(run.id),
            branch: run.changes.map(|changes| changes.branch),
            stale_files,
            diagnostic: run.diagnostic,
            salvage: if status == ChildStatus::Completed { None } else { salvage.map(end_of) },
        }
    }
}

fn end_of(mut salvage: Salvage) -> Salvage {
    if salvage.transcript_tail.is_some() {
        salvage.stdout_tail.clear();
    }
    let Salvage {
        stdout_tail, stderr_tail, setup_tail, transcript_tail, diffstat, checkpoint, ..
    } = &mut salvage;
    for log in
        [stdout_tail, stderr_tail, setup_tail].into_iter().chain(transcript_tail).chain(diffstat)
    {
        *log = text::tail(log, SALVAGE_BYTES).into();
    }
    checkpoint.take_if(|checkpoint| checkpoint.to_string().len() > SALVAGE_BYTES);
    salvage
}
