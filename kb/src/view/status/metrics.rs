//! The overview in Prometheus's text format.

use kb_ops::view::{Card, Overview};
use std::fmt::Write;

pub fn page(overview: &Overview, board: &str) -> String {
    let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let mut page = String::new();
    let mut gauge = |name: &str, help: &str, label: &str, samples: Vec<(String, f64)>| {
        _ = writeln!(page, "# HELP kb_{name} {help}\n# TYPE kb_{name} gauge");
        for (value, number) in samples {
            _ = writeln!(
                page,
                "kb_{name}{{board=\"{}\",{label}=\"{}\"}} {number}",
                quoted(board),
                quoted(&value)
            );
        }
    };
    let running = |figure: fn(&Card) -> Option<f64>| {
        overview
            .running
            .iter()
            .filter_map(|card| Some((card.task.to_string(), figure(card)?)))
            .collect()
    };
    gauge(
        "tasks",
        "Tasks in each status.",
        "status",
        overview
            .counts
            .0
            .iter()
            .map(|(status, count)| (status.to_string(), *count as f64))
            .collect(),
    );
    gauge(
        "run_age_seconds",
        "How long each running task has run.",
        "task",
        running(|card| Some(card.age_seconds? as f64)),
    );
    let ratio = |card: &Card| {
        card.progress
            .filter(|progress| progress.total > 0)
            .map(|progress| progress.done as f64 / progress.total as f64)
    };
    gauge(
        "run_progress_ratio",
        "How far each running task says that it is.",
        "task",
        running(ratio),
    );
    gauge(
        "paused",
        "Paused profiles; no profile means the whole board.",
        "profile",
        overview.paused.iter().map(|pause| (pause.record.scope.clone(), 1.0)).collect(),
    );
    gauge(
        "cost_today_usd",
        "Dollars that agents have reported since midnight UTC.",
        "profile",
        overview.costs.clone(),
    );
    page
}
