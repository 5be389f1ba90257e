//! Telling the user what the proxy has refused.

use super::route::Refusal;
use crate::job::Job;
use kb_board::rules::notes;
use kb_board::{Actor, HostPattern, Network};
use kb_cli::output;
use kb_host::Home;
use kb_host::launch::Part;
use kb_host::sandbox::Project;
use serde_json::json;
use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

/// A scan must not fill the board.
const MOST_TOLD: usize = 50;
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Refusals {
    home: Home,
    run: Option<Actor>,
    /// As the config has it.
    network: Network,
    told: Mutex<HashSet<String>>,
    /// The project whose survey a refusal puts in doubt.
    doubted: Option<Project>,
}

impl Refusals {
    pub fn of(job: &Job) -> Self {
        Self {
            home: job.home.clone(),
            run: job.lease.clone().map(Actor::run),
            network: job.sandbox.confinement.network.clone(),
            told: Mutex::default(),
            doubted: job
                .sandbox
                .project
                .clone()
                .filter(|_| matches!(job.part, Part::Helper | Part::Check)),
        }
    }

    /// The first for each host is an event, or by hand a message. Returns the words for the client.
    pub fn tell(&self, target: &HostPattern, refusal: &Refusal) -> String {
        self.doubted.iter().for_each(|project| _ = project.note_refusal());
        let host = target.to_string();
        let patterns = self.network.patterns().iter().chain([&refusal.missing]);
        let line =
            format!("network = {}", json!(patterns.map(ToString::to_string).collect::<Vec<_>>()));
        let message = format!("{host} was refused, since {}; to allow it: {line}", refusal.why);

        let is_news = self
            .told
            .lock()
            .is_ok_and(|mut told| told.len() < MOST_TOLD && told.insert(host.clone()));
        let record = |run| {
            self.home
                .open_within(PATIENCE)?
                .write(|tx| notes::network_refusal(tx, &host, &refusal.why, &line, run))
        };
        if is_news && self.run.as_ref().is_none_or(|run| record(run).is_err()) {
            output::say(&message);
        }
        message
    }
}
