//! What a run left behind. It is data on the run, never a status.

use super::{Progress, Run};
use crate::{text, time::Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

crate::names! {
    /// Who took the salvage.
    #[derive(Default)]
    pub enum Source {
        #[default]
        Supervisor = "supervisor",
        /// A supervisor that `kb-reap` or `kb-reclaim` started in place of a lost one.
        Reap = "reap",
        Reclaim = "reclaim",
        Spawn = "spawn",
        /// A command such as `kb-salvage` or `kb cancel`.
        Request = "request",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Salvage {
    pub source: Source,
    pub salvaged_at: Time,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub stdout_tail: String,
    pub stderr_tail: String,
    /// The output of the checkout and `setup`, and of `verify`.
    pub setup_tail: String,
    pub verify_tail: String,
    /// What a known agent said and did, from its stdout.
    pub transcript_tail: Option<String>,
    pub note: Option<String>,
    pub progress: Option<Progress>,
    pub checkpoint: Option<Value>,
    /// A clone's uncommitted work, as a commit that no branch holds.
    pub commit: Option<String>,
    pub diffstat: Option<String>,
    /// Why the clone could not be saved. Its files are still there.
    pub commit_error: Option<String>,
}

impl Salvage {
    pub fn by(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    /// The last `bytes` of each log as one harmless text, in which all but the worker's stdout are named.
    pub fn logs(&self, bytes: usize) -> String {
        let said = self.transcript_tail.as_ref().unwrap_or(&self.stdout_tail);
        let gap = if self.setup_tail.trim().is_empty() { "" } else { "[stdout]\n" };
        let logs = [
            ("[setup]\n", &self.setup_tail),
            (gap, said),
            ("[stderr]\n", &self.stderr_tail),
            ("[verify]\n", &self.verify_tail),
        ];
        let logs = logs.into_iter().filter(|(_, log)| !log.trim().is_empty());
        logs.map(|(name, log)| {
            format!("{name}{}\n", text::inert(&text::uncoloured(text::tail(log.trim_end(), bytes))))
        })
        .collect()
    }

    pub fn logs_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let logs = [
            &mut self.stdout_tail,
            &mut self.stderr_tail,
            &mut self.setup_tail,
            &mut self.verify_tail,
        ];
        logs.into_iter().chain(&mut self.transcript_tail)
    }

    /// With only the last `bytes` of each log.
    pub fn cut_to(mut self, bytes: usize) -> Self {
        self.logs_mut().for_each(|log| *log = text::tail(log, bytes).into());
        self
    }

    /// Adds what the board knows of `run` to what its files held.
    pub fn stamped(self, run: &Run, now: Time) -> Self {
        Self {
            salvaged_at: now,
            exit_code: run.exit_code,
            signal: run.signal,
            note: run.note.clone(),
            progress: run.progress,
            checkpoint: run.checkpoint.clone(),
            ..self
        }
    }
}
