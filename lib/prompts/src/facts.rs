//! What the board knows that a run needs.

use kb_board::*;
use kb_host::Home;
use std::path::PathBuf;

/// How many earlier attempts a brief tells of.
const ATTEMPTS_SHOWN: usize = 10;
/// How many of the latest are always read.
const ATTEMPTS_READ: u32 = 100;

/// All that a brief is made from, read in one transaction.
pub struct Facts {
    pub task: Task,
    pub run: Run,
    /// Oldest first, and of very many only those that matter. Only those that are [shown](Facts::shown), judged last or left work last have their salvage.
    pub earlier: Vec<(Run, Option<Salvage>)>,
    pub parents: Vec<Parent>,
    /// The task whose repair this one's is built on. It is no parent, and only its work is used.
    pub below: Option<Parent>,
    /// The dollars that the run may spend.
    pub budget: Option<f64>,
    pub comments: Vec<Comment>,
    pub attachments: Vec<Attachment>,
}

pub struct Parent {
    /// Without its body.
    pub task: Task,
    /// The run that left its work.
    pub work: Option<Run>,
    /// What that work was built on, each with where it has landed since.
    pub built_on: Vec<(BuiltOn, Option<Landed>)>,
    pub metadata: Option<serde_json::Value>,
    pub attachments: Vec<Attachment>,
}

impl Facts {
    /// For a reviewer, the profile whose work it judges.
    pub fn author(&self) -> Option<&str> {
        let (last, _) = self.earlier.last().filter(|_| self.run.is_review())?;
        last.assignee()
    }

    /// Whether any earlier attempt got as far as its worker.
    pub fn has_had_worker(&self) -> bool {
        self.earlier.iter().any(|(run, _)| run.pid.is_some())
    }

    /// The latest earlier attempt that left work.
    pub fn work(&self) -> Option<&(Run, Option<Salvage>)> {
        self.earlier.iter().rfind(|(run, _)| run.changes.is_some())
    }

    /// The latest earlier attempt that got as far as the check.
    pub fn judged(&self) -> Option<&(Run, Option<Salvage>)> {
        let is_judged =
            |run: &Run| matches!(run.outcome, Some(Outcome::VerifyFailed | Outcome::Completed));
        self.earlier.iter().rfind(|(run, _)| is_judged(run))
    }

    /// The attempts that the brief tells of, newest first. An outage must not push out those that did work.
    pub fn shown(&self) -> impl Iterator<Item = &(Run, Option<Salvage>)> {
        self.earlier.iter().rev().filter(|(run, _)| !run.is_futile()).take(ATTEMPTS_SHOWN)
    }

    /// Puts the attachments in place, and returns the bundles of the commits that the repository may lack.
    pub fn fetch(&self, home: &Home, board: &mut Board) -> anyhow::Result<Vec<PathBuf>> {
        for attachment in
            self.parents.iter().flat_map(|parent| &parent.attachments).chain(&self.attachments)
        {
            home.fetch(board, attachment)?;
        }
        let Some(repo) = self.task.repo() else { return Ok(Vec::new()) };
        let folder = home.run_dir(self.run.id).path().to_owned();
        let mut bundles = Vec::new();
        for Parent { task, work, .. } in self.parents.iter().chain(&self.below) {
            let Some(run) = work else { continue };
            // The repository keeps the commit that a parent has landed as.
            match task.landed {
                Some(_) => bundles.extend(home.fetch_foreign_bundle(board, run, &folder)?),
                None => bundles.extend(home.fetch_bundles(board, run, repo, &folder)?),
            }
        }
        if let Some((run, _)) = self.work() {
            bundles.extend(home.fetch_bundles(board, run, repo, &folder)?);
        }
        Ok(bundles)
    }

    pub fn read(tx: &Tx, run: Run) -> Result<Self> {
        let id = run.task;
        tx.read_ahead(|| (tx.last_runs(id, ATTEMPTS_READ), tx.comments(id), tx.attachments(id)));
        let task = tx.task(id)?.for_next_run().into_owned();
        let parent = |&id: &TaskId| {
            let runs = tx.runs(id)?;
            let work = runs.iter().rfind(|run| run.changes.is_some()).cloned();
            let metadata = runs.into_iter().next_back().and_then(|run| run.metadata);
            let task = tx.outline(id)?;
            let earlier = task.work.iter().flat_map(|work| &work.built_on);
            let built_on = earlier
                .map(|one| Ok((one.clone(), landing_of(tx, one)?)))
                .collect::<Result<_>>()?;
            Ok(Parent { task, built_on, work, metadata, attachments: tx.attachments(id)? })
        };
        let earlier = attempts(tx, task.id)?.into_iter().filter(|earlier| earlier.id != run.id);
        let mut facts = Self {
            earlier: earlier.map(|run| (run, None)).collect(),
            parents: task.parents.iter().map(parent).collect::<Result<_>>()?,
            below: rules::landing::turns::below(tx, &task)?.as_ref().map(parent).transpose()?,
            budget: rules::money::budget(tx, &run)?,
            comments: tx.comments(task.id)?,
            attachments: tx.attachments(task.id)?,
            task,
            run,
        };
        let wanted: Vec<_> = facts
            .shown()
            .chain(facts.judged())
            .chain(facts.work())
            .map(|(run, _)| run.id)
            .collect();
        for (run, salvage) in facts.earlier.iter_mut().filter(|(run, _)| wanted.contains(&run.id)) {
            *salvage = tx.salvage(run.id)?;
        }
        Ok(facts)
    }
}

/// It is on its target if its task has landed, even one that has been reopened since.
fn landing_of(tx: &Tx, work: &BuiltOn) -> Result<Option<Landed>> {
    let task = tx.in_brief(&TaskRef::Id(work.task))?;
    let earlier = task.landing.and_then(|landing| landing.earlier);
    Ok(task.landed.or(earlier.filter(|earlier| earlier.work == work.change.commit)))
}

/// All are read if the latest are not enough to fill a brief, or begin in the middle of a conversation.
fn attempts(tx: &Tx, task: TaskId) -> Result<Vec<Run>> {
    let latest = tx.last_runs(task, ATTEMPTS_READ)?;
    let Some(first) = latest.first().filter(|first| first.attempt.0 > 1) else { return Ok(latest) };
    let fills_a_brief = latest.iter().filter(|run| !run.is_futile()).count() > ATTEMPTS_SHOWN;
    let talk = latest.iter().rev().find_map(|run| run.usage.conversation_id.as_ref());
    let opening =
        latest.iter().find(|run| talk.is_some() && run.usage.conversation_id.as_ref() == talk);
    if fills_a_brief && opening.is_none_or(|run| !run.resumed) {
        Ok([tx.landmarks(first)?, latest].concat())
    } else {
        tx.runs(task)
    }
}
