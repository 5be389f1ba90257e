//! What every request is served from.

use kb_ops::Client;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

/// So many answers are kept for a request that comes again.
const ANSWERS_KEPT: usize = 1000;

pub struct Site {
    pub client: Client,
    pub token: String,
    pub read_only: bool,
    pub answers: Mutex<VecDeque<(String, Value)>>,
}

impl Site {
    /// Does a request that has this name only once, since the page may have missed the first answer.
    pub fn once(
        &self,
        name: String,
        work: impl FnOnce() -> anyhow::Result<Option<Value>>,
    ) -> anyhow::Result<Option<Value>> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, answer)) = answers.iter().find(|(known, _)| *known == name) {
            return Ok(Some(answer.clone()));
        }
        let Some(answer) = work()? else { return Ok(None) };
        answers.push_front((name, answer.clone()));
        answers.truncate(ANSWERS_KEPT);
        Ok(Some(answer))
    }
}
