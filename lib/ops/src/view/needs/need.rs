//! One thing that needs a person, with all that they need in order to decide.

use super::finding::Matter;
use super::{Check, Finding, Remedy};
use crate::view::collisions::{self, Collision};
use crate::view::graph::{self, Node};
use crate::view::{Evidence, Risk, Warnings, words};
use kb_board::*;
use kb_config::Config;
use kb_host::Home;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Need {
    /// The same for as long as it lasts.
    pub id: String,
    /// It changes whenever what there is to decide does.
    pub version: String,
    /// A task's status, `pull_request`, `cooldown`, or a check of `kb doctor`.
    pub kind: &'static str,
    pub task: Option<TaskId>,
    pub title: String,
    pub reason: Option<String>,
    /// Its worker's summary, where that is not its `reason`.
    pub summary: Option<String>,
    /// The answers that its question offers.
    pub options: Vec<String>,
    /// How its check went.
    pub check: Option<String>,
    /// What an agent's review has found.
    pub findings: Option<String>,
    /// How far it has got, if it is a goal, and the tasks that are planned for it.
    pub goal: Option<String>,
    pub drafts: Vec<String>,
    /// Those tasks, each after its parents.
    pub plan: Vec<Node>,
    /// The other changes in review or on their way that this one conflicts with.
    pub conflicts: Vec<Collision>,
    /// Its repository, if the board has several.
    pub repo: Option<String>,
    pub branch: Option<String>,
    pub diffstat: Option<String>,
    /// Its work.
    pub commit: Option<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
    #[serde(flatten)]
    pub warnings: Warnings,
    /// The tasks that cannot start or land until this is seen to.
    pub holds_up: Vec<TaskId>,
    /// How far its work has got towards a branch.
    pub landing: Option<String>,
    pub commands: Vec<String>,
    /// The command that answers its question, but for the answer at its end.
    pub answer: Option<String>,
    /// What `kb review` and the page offer for it, the likeliest first.
    pub remedies: Vec<Remedy>,
    /// For a finding, the profile or the parent that it is about.
    #[serde(skip)]
    pub(crate) subject: String,
    /// The tasks to unlink from that parent.
    #[serde(skip)]
    pub(crate) children: Vec<TaskId>,
    /// Whether no event tells of it.
    #[serde(skip)]
    pub is_silent: bool,
}

impl Need {
    pub(super) fn of_finding(tx: &Tx, home: &Home, found: Finding) -> Result<Self> {
        let Matter { subject, tasks, children, remedies, is_announced } = found.matter;
        let (mut kind, mut title, mut reason) =
            (found.check.as_str(), found.finding, Some(found.fix));
        let mut commands = vec![home.command("doctor")];
        if found.check == Check::CannotCheck {
            commands = vec![home.command("doctor --rehearse")];
        }
        if found.check == Check::Stranded {
            commands = reason.take().into_iter().collect();
        }
        let pauses = if found.check == Check::Paused { tx.pauses()? } else { Vec::new() };
        if let Some(pause) = pauses.into_iter().find(|pause| pause.scope == subject) {
            commands = vec![home.command(pause.remedy())];
            if pause.reason.is_some() {
                (title, reason) = (pause.who(), pause.reason);
            } else {
                (kind, reason) = ("cooldown", Some("it goes on by itself then".into()));
            }
        }
        let id = format!("{kind}:{}", text::digest(&subject));
        Ok(Self {
            version: text::digest(&(&id, &tasks)),
            id,
            kind,
            title,
            reason,
            commands,
            remedies,
            subject,
            children,
            holds_up: tasks,
            is_silent: !is_announced,
            ..Self::default()
        })
    }

    pub(super) fn of_task(
        tx: &Tx,
        home: &Home,
        config: Option<&Config>,
        task: Task,
    ) -> Result<Self> {
        use Remedy::*;
        let runs = tx.runs(task.id)?;
        let check = runs.last().and_then(|run| words::check(&task, run, config));
        let last_run = runs.last().map(|run| run.id);
        let changes = runs.into_iter().rev().find_map(|run| run.changes);
        let is_on_forge = task.awaited_on_forge().is_some();
        let kind = if is_on_forge { "pull_request" } else { task.status.as_str() };
        let (verbs, mut remedies) = match task.status {
            Status::Review if task.has_changed_nothing() && task.reason.is_some() => {
                (["log", "reject"], vec![Reject, Accept, Take, Cancel])
            }
            Status::Review if task.is_held_for_a_secret() => {
                (["diff", "reject"], vec![Reject, Accept, Take, Cancel])
            }
            Status::Review => (
                [if changes.is_some() { "diff" } else { "show" }, "accept"],
                vec![Accept, Reject, Take, Cancel],
            ),
            Status::Landing if is_on_forge => (["diff", "show"], vec![Reject, Cancel]),
            Status::Landing => (["show", "land"], vec![Land, Reject, Cancel]),
            _ => (["show", "unblock"], vec![Answer, Unblock, Take, Cancel]),
        };
        remedies.retain(|remedy| match remedy {
            Answer => task.question.is_some(),
            Take => !task.is_goal() && !task.delegated,
            _ => true,
        });
        let command = |verb: &str| {
            let reason = if verb == "reject" { " --reason WHY" } else { "" };
            home.command(format_args!("{verb} {}{reason}", task.id))
        };
        let (branch, diffstat) = changes.map(|changes| (changes.branch, changes.diffstat)).unzip();
        let mut drafts = if task.is_goal() { tx.tasks_of(task.id)? } else { Vec::new() };
        drafts.retain(|part| part.is_draft() && !part.status.is_final());
        let plan = graph::in_order(&drafts);
        let edits = Vec::from_iter(drafts.iter().map(|draft| (draft.id, draft.updated_at)));
        let commit = task.work.as_ref().map(|work| work.commit.clone());
        Ok(Self {
            id: format!("{kind}:{}", task.id),
            version: text::digest(&(kind, task.id, last_run, &task.reason, &commit, edits)),
            kind,
            task: Some(task.id),
            commands: verbs.map(command).into(),
            answer: task.question.as_ref().map(|_| command("answer")),
            repo: tx.repo_name(&task),
            evidence: Evidence::of(&task),
            warnings: Warnings::of(tx, &task)?,
            holds_up: words::holds_up(tx, &task)?,
            landing: words::landing(&task),
            options: task.options().into(),
            findings: words::findings(&task),
            goal: words::goal(tx, &task)?,
            drafts: plan.iter().map(draft_in_words).collect(),
            plan,
            commit,
            summary: task.summary().filter(|_| task.reason.is_some()),
            reason: task.reason.clone().or(task.summary()),
            diffstat: task.work.map(|work| work.diffstat).or(diffstat),
            title: task.title,
            branch,
            check,
            remedies,
            ..Self::default()
        })
    }

    /// Its kind, or for a change in review its risk, where a flag or a proof gives one.
    pub fn standing(&self) -> &'static str {
        match self.evidence.risk {
            Some(risk @ (Risk::Flagged | Risk::Unproven | Risk::Proved))
                if self.kind == "review" =>
            {
                risk.as_str()
            }
            _ => self.kind,
        }
    }

    /// The heading that it stands under, with those that are like it.
    pub fn group(&self) -> &'static str {
        match (self.kind, self.evidence.risk) {
            ("paused" | "cooldown", _) => "Paused",
            _ if self.task.is_none() => "Stuck",
            ("blocked", _) if self.answer.is_some() => "Questions",
            ("blocked", _) => "Blocked",
            ("landing", _) => "Cannot land",
            ("pull_request", _) => "Pull requests",
            _ if self.goal.is_some() => "Plans",
            (_, Some(Risk::Flagged)) => "Flagged",
            (_, Some(Risk::Empty)) => "Changed nothing",
            (_, Some(Risk::Unchecked)) => "Not checked",
            (_, Some(Risk::Unproven)) => "Unproven",
            (_, Some(Risk::Proved)) => "Proved",
            (_, None) => "To review",
        }
    }

    /// The task and its standing, or else the kind.
    pub fn label(&self) -> String {
        let standing = self.standing().replace('_', " ");
        self.task.map_or(standing.clone(), |task| format!("{task} {standing}"))
    }

    /// Its branch, check and so on, in a few words each.
    pub fn facts(&self) -> Vec<String> {
        let held = self
            .task
            .filter(|_| !self.holds_up.is_empty())
            .map(|_| format!("holds up {}", text::tasks(&self.holds_up)));
        let size = self.evidence.files.clone().or(self.diffstat.clone());
        let conflicts = collisions::in_words(&self.conflicts);
        let facts = [
            &self.repo,
            &self.branch,
            &size,
            &self.check,
            &self.goal,
            &self.landing,
            &conflicts,
            &held,
        ];
        facts.into_iter().flatten().filter(|fact| !fact.is_empty()).cloned().collect()
    }
}

fn draft_in_words(draft: &Node) -> String {
    let after = if draft.parents.is_empty() {
        String::new()
    } else {
        format!(" (after {})", text::listed(&draft.parents, 10))
    };
    format!("{} {}{after}", draft.task, draft.title)
}
