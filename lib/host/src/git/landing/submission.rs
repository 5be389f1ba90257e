//! One task's work, with all that it takes to land it.

use super::publishing::harmless;
use kb_board::rules::landing::queue;
use kb_board::{
    Change, FlagKind, LandMethod, Landed, Obstacle, Result, Status, Task, TaskId, Tx, invalid, text,
};
use kb_evidence::Secrets;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// A commit message is an argument, and nobody reads a longer one.
const SUMMARY_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Submission {
    pub task: TaskId,
    pub method: LandMethod,
    /// What has been approved.
    pub change: Change,
    /// The commit of the task's work, which a restack may have made from that.
    pub work: String,
    pub branch: String,
    pub files: Vec<String>,
    pub left_out: Vec<String>,
    /// Its own commits may have one in their messages, so they are not published.
    pub has_secret: bool,
    /// These two are fit to be published.
    pub title: String,
    pub summary: String,
    /// The address of the GitHub issue that it was imported from.
    pub issue: Option<String>,
    /// Each of these must be in the batch, or on the target.
    pub ancestors: Vec<Ancestor>,
    /// Its nearest ancestors that have a pull request: the branch and the change of each.
    pub proposed: Vec<(TaskId, String, Change)>,
    /// What it had landed on this target when it was reopened, or what kb last pushed for its pull request.
    pub earlier: Option<Landed>,
    pub pushed: Option<String>,
    /// The target's commit that it was found to fail on by no fault of its own, and the words for that.
    pub red: Option<(String, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ancestor {
    pub task: TaskId,
    /// Its work, if it is done, and the commit of the target that kb landed that in.
    pub change: Option<Change>,
    pub landed: Option<String>,
}

impl Submission {
    /// `settings` are those of the batch that it is in.
    pub fn of(
        tx: &Tx,
        task: &Task,
        method: LandMethod,
        settings: &str,
        secrets: &Secrets,
    ) -> Result<Self> {
        let work =
            task.work.clone().ok_or_else(|| invalid!("task {} has no work to land", task.id))?;
        let approval = task.gate.approval.clone();
        let change = approval.map_or(work.change(), |approval| approval.change);
        let landing = task.landing.clone().unwrap_or_default();

        let mut ancestors = landed_ancestors(tx, task)?;
        let mut proposed = Vec::new();
        for ancestor in queue::unlanded_ancestors(tx, task)? {
            let is_proposed = ancestor.landed.as_ref().is_some_and(|landed| landed.url.is_some());
            if !(is_proposed && method == LandMethod::Pr) {
                let work = ancestor.work.filter(|_| ancestor.status == Status::Done);
                let change = work.map(|work| work.change());
                ancestors.push(Ancestor { task: ancestor.id, change, landed: None });
            } else {
                proposed.extend(ancestor.work.map(|work| (ancestor.id, work)));
            }
        }
        let is_below_another = |id: TaskId| {
            proposed.iter().any(|(_, other)| other.built_on.iter().any(|below| below.task == id))
        };
        let nearest = proposed.iter().filter(|(id, _)| !is_below_another(*id));
        let proposed =
            nearest.map(|(id, work)| (*id, work.branch.clone(), work.change())).collect();

        let mut summaries: Vec<_> = landing.first_summary.iter().chain(&task.result).collect();
        summaries.dedup();
        let runs = tx.runs(task.id)?;
        let output = runs
            .iter()
            .filter(|run| run.changes.as_ref().is_some_and(|done| done.summary_is_output));
        summaries
            .retain(|summary| !output.clone().any(|run| run.summary.as_ref() == Some(summary)));
        let summaries =
            summaries.into_iter().map(|summary| text::head(summary.trim(), SUMMARY_BYTES));
        let url = task.metadata.as_ref().and_then(|metadata| metadata["url"].as_str());
        let is_imported = task.key.as_ref().is_some_and(|key| key.contains("github:"));
        let red = landing
            .wait
            .filter(|wait| wait.obstacle == Obstacle::RedTarget && wait.settings == settings);
        let title = text::inert(&secrets.mask(&task.title))
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let summary = secrets.mask(&summaries.collect::<Vec<_>>().join("\n\n"));
        Ok(Self {
            task: task.id,
            has_secret: work.flags.iter().any(|flag| flag.kind == FlagKind::Secret),
            method,
            change,
            work: work.commit,
            left_out: work.left_out,
            branch: work.branch,
            files: work.files,
            // A person who writes "Fix #12" means it.
            title: if task.added_by.is_some() || is_imported { harmless(&title) } else { title },
            summary: harmless(&text::inert(&text::uncoloured(&summary))),
            issue: url.filter(|_| is_imported).map(Into::into),
            ancestors,
            proposed,
            earlier: landing.earlier.clone().filter(|earlier| {
                earlier.url.is_none() && Some(&*earlier.target.branch) == task.target()
            }),
            pushed: landing
                .earlier
                .filter(|earlier| earlier.url.is_some())
                .map(|earlier| earlier.commit),
            red: red.and_then(|wait| wait.red_commit).zip(task.reason.clone()),
        })
    }
}

/// The nearest that the board has as landed on the task's target, which may have been wound back since.
fn landed_ancestors(tx: &Tx, task: &Task) -> Result<Vec<Ancestor>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut open = task.parents.clone();
    while let Some(id) = open.pop() {
        let Task { landed, work, parents, .. } = tx.outline(id)?;
        let Some(work) = work.filter(|work| Some(&*work.repo) == task.repo() && seen.insert(id))
        else {
            continue;
        };
        match landed
            .filter(|landed| landed.url.is_none() && Some(&*landed.target.branch) == task.target())
        {
            Some(landed) => found.push(Ancestor {
                task: id,
                change: Some(work.change()),
                landed: Some(landed.commit),
            }),
            None => open.extend(parents),
        }
    }
    Ok(found)
}
