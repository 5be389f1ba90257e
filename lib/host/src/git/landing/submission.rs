//! One task's work, with all that it takes to land it.

use super::publishing::harmless;
use crate::git::Git;
use crate::git::request::Proposal;
use kb_board::rules::landing::{queue, request};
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
    /// The task's work, which a restack may have made from that.
    pub work: Change,
    pub files: Vec<String>,
    pub left_out: Vec<String>,
    /// Whether one commit takes the place of its own. Those may have a secret in their messages,
    /// or a person has written the message that it is to have.
    pub is_one_commit: bool,
    /// These three are fit to be published. The second has its first summary and its latest.
    pub title: String,
    pub summary: String,
    pub latest_summary: String,
    /// The address of the issue on a forge that it is for.
    pub issue: Option<String>,
    /// Each of these must be in the batch, or on the target.
    pub ancestors: Vec<Ancestor>,
    pub proposal: Proposal,
    /// What it had landed on this target when it was reopened.
    pub earlier: Option<Landed>,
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
        let (done, mut undone): (Vec<_>, Vec<_>) = queue::unlanded_ancestors(tx, task)?
            .into_iter()
            .partition(|other| other.status == Status::Done);
        let parent = request::stackable_on(tx, &undone)?.filter(|_| method == LandMethod::Pr);
        let proposal = Proposal::of(task, &work.branch, parent);
        if proposal.parent.is_some() {
            undone.clear();
        }
        ancestors.extend(undone.iter().map(|other| Ancestor {
            task: other.id,
            change: None,
            landed: None,
        }));
        for Task { id, work, .. } in done {
            ancestors.push(Ancestor {
                task: id,
                change: work.map(|work| work.change()),
                landed: None,
            });
        }

        let mut summaries: Vec<_> = landing.first_summary.iter().chain(&task.result).collect();
        summaries.dedup();
        let runs = tx.runs(task.id)?;
        let output = runs
            .iter()
            .filter(|run| run.changes.as_ref().is_some_and(|done| done.summary_is_output));
        summaries
            .retain(|summary| !output.clone().any(|run| run.summary.as_ref() == Some(summary)));
        let fit = |summary: &str| {
            let masked = secrets.mask(summary.trim());
            harmless(&text::inert(&text::uncoloured(text::head(&masked, SUMMARY_BYTES))))
        };
        let latest = task.result.as_ref().filter(|latest| summaries.contains(latest));
        let url = task.metadata.as_ref().and_then(|metadata| metadata["url"].as_str());
        let is_imported = task.labelled().is_some()
            || task.key.as_ref().is_some_and(|key| key.contains("github:"));
        let red = landing
            .wait
            .filter(|wait| wait.obstacle == Obstacle::RedTarget && wait.settings == settings);
        let title = text::inert(&secrets.mask(&task.title))
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let has_secret = work.flags.iter().any(|flag| flag.kind == FlagKind::Secret);
        // A person who writes "Fix #12" means it.
        let (title, summary) = match &landing.message {
            Some(message) => {
                let (title, rest) = message.split_once('\n').unwrap_or((message, ""));
                (secrets.mask(title), secrets.mask(rest.trim_start_matches('\n')))
            }
            None => (
                if task.added_by.is_some() || is_imported { harmless(&title) } else { title },
                Vec::from_iter(summaries.iter().map(|summary| fit(summary))).join("\n\n"),
            ),
        };
        Ok(Self {
            task: task.id,
            is_one_commit: has_secret || (landing.message.is_some() && method != LandMethod::Merge),
            method,
            change,
            work: work.change(),
            left_out: work.left_out,
            files: work.files,
            title,
            summary,
            latest_summary: latest.map(|summary| fit(summary)).unwrap_or_default(),
            issue: url.filter(|_| is_imported).map(Into::into),
            ancestors,
            proposal,
            // A forge's merge has no trailer by which it could be found again.
            earlier: landing.earlier.filter(|earlier| {
                earlier.url.is_none() && Some(&*earlier.target.branch) == task.target()
            }),
            red: red.and_then(|wait| wait.red_commit).zip(task.reason.clone()),
        })
    }

    /// The line that closes its issue. That is named with its repository if the remotes on its host are all of other ones.
    pub fn closes(&self, repo: &Git) -> Option<String> {
        let parts: Vec<_> = self.issue.as_ref()?.trim_end_matches('/').split('/').collect();
        let [_, "", host, .., owner, name, "issues", number] = parts[..] else { return None };
        let number: u64 = number.parse().ok()?;
        let remotes = repo
            .run(["config", "--get-regexp", r"^remote\..*\.url$"])
            .unwrap_or_default()
            .to_lowercase();
        let on_its_host: Vec<_> =
            remotes.lines().filter(|line| line.contains(&host.to_lowercase())).collect();
        let its_path = format!("/{owner}/{name}").to_lowercase();
        let is_its = |line: &&str| {
            line.trim_end_matches('/')
                .trim_end_matches(".git")
                .replace(':', "/")
                .ends_with(&its_path)
        };
        if on_its_host.is_empty() || on_its_host.iter().any(is_its) {
            Some(format!("Closes #{number}"))
        } else {
            Some(format!("Closes {owner}/{name}#{number}"))
        }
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
        match landed.filter(|landed| Some(&*landed.target.branch) == task.target()) {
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
