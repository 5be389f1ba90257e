//! One task's work, with all that it takes to land it.

use kb_board::rules::landing::queue;
use kb_board::{LandMethod, Obstacle, Result, Status, Task, TaskId, Tx, invalid, text};
use serde::{Deserialize, Serialize};

/// A commit message is an argument, and nobody reads a longer one.
const SUMMARY_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub task: TaskId,
    pub method: LandMethod,
    pub base: String,
    pub commit: String,
    pub branch: String,
    pub files: Vec<String>,
    pub title: String,
    pub summary: String,
    /// The address of the GitHub issue that it was imported from.
    pub issue: Option<String>,
    /// The ancestors that kb has not landed there. Each must be in the batch, or on the target.
    pub ancestors: Vec<Ancestor>,
    /// The branches of its parents' pull requests, and what kb last pushed for its own.
    pub parent_branches: Vec<String>,
    pub pushed: Option<String>,
    /// The target's commit that it was found to fail on by no fault of its own, and the words for that.
    pub red: Option<(String, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ancestor {
    pub task: TaskId,
    /// Its work, if it is done.
    pub commit: Option<String>,
}

impl Change {
    /// `settings` are those of the batch that it is in.
    pub fn of(tx: &Tx, task: &Task, method: LandMethod, settings: &str) -> Result<Self> {
        let work =
            task.work.clone().ok_or_else(|| invalid!("task {} has no work to land", task.id))?;
        let landing = task.landing.clone().unwrap_or_default();

        let mut ancestors = Vec::new();
        let mut parent_branches = Vec::new();
        for ancestor in queue::unlanded_ancestors(tx, task)? {
            let is_proposed = ancestor.landed.as_ref().is_some_and(|landed| landed.url.is_some());
            if !(is_proposed && method == LandMethod::Pr) {
                let work = ancestor.work.filter(|_| ancestor.status == Status::Done);
                ancestors
                    .push(Ancestor { task: ancestor.id, commit: work.map(|work| work.commit) });
            } else if task.parents.contains(&ancestor.id) {
                parent_branches.extend(ancestor.branch);
            }
        }

        let mut summaries: Vec<_> = landing.first_summary.iter().chain(&task.result).collect();
        summaries.dedup();
        let summaries =
            summaries.into_iter().map(|summary| text::head(summary.trim(), SUMMARY_BYTES));
        let url = task.metadata.as_ref().and_then(|metadata| metadata["url"].as_str());
        let is_imported = task.key.as_ref().is_some_and(|key| key.contains("github:"));
        let red = landing
            .wait
            .filter(|wait| wait.obstacle == Obstacle::RedTarget && wait.settings == settings);
        Ok(Self {
            task: task.id,
            method,
            base: work.base,
            commit: work.commit,
            branch: work.branch,
            files: work.files,
            title: text::inert(&task.title).split_whitespace().collect::<Vec<_>>().join(" "),
            summary: text::inert(&text::uncoloured(&summaries.collect::<Vec<_>>().join("\n\n"))),
            issue: url.filter(|_| is_imported).map(Into::into),
            ancestors,
            parent_branches,
            pushed: landing
                .earlier
                .filter(|earlier| earlier.url.is_some())
                .map(|earlier| earlier.commit),
            red: red.and_then(|wait| wait.red_commit).zip(task.reason.clone()),
        })
    }
}
