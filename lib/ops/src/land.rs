//! Putting tasks in a merge queue, and foreseeing what would come of that.

use crate::Client;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::claim::batch_of;
use kb_board::rules::landing::ask::{self, Ask};
use kb_board::rules::landing::queue;
use kb_board::rules::waiting;
use kb_board::store::TaskFilter;
use kb_board::*;
use kb_config::Config;
use kb_host::git::{self, Git, Submission};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeMap;

/// What takes the place of the tasks' own settings.
#[derive(Default)]
pub struct Choice {
    pub onto: Option<String>,
    pub method: Option<LandMethod>,
}

pub struct Queued {
    pub tasks: Vec<Task>,
    pub warnings: Vec<String>,
}

kb_board::names! {
pub enum Prospect {
/// It merges, so it lands if the check passes.
Lands = "lands",
/// The target has its change.
Landed = "landed",
Conflicts = "conflicts",
Waits = "waits",
}
}

/// What landing a task now would come to.
#[derive(Serialize, JsonSchema)]
pub struct Forecast {
    pub task: TaskId,
    pub title: String,
    pub status: Status,
    #[serde(flatten)]
    pub target: Target,
    pub method: LandMethod,
    pub check: Option<Argv>,
    pub prospect: Prospect,
    /// Those that conflict, with the target or with a task that lands before it.
    pub files: Vec<String>,
    pub reason: Option<String>,
}

impl Client {
    /// Queues all of the tasks or none.
    pub fn land(&self, names: &[TaskRef], choice: &Choice) -> Result<Queued> {
        let config = self.home.config()?;
        let mut board = self.home.open()?;
        let (mut asks, mut landed_already) = (Vec::new(), Vec::new());
        for name in names {
            board.read(|tx| authorize(tx, &self.actor, Action::Land, Some(name)))?;
            let task = aimed(board.read(|tx| tx.named(name))?, choice, &config)?;
            let is_judged = task.status == Status::Review || ask::is_set_back(&task);
            let work = match task.work.clone() {
                Some(work) if is_judged => self.beside_branch(&mut board, &task, work)?,
                _ => None,
            };
            let was_dropped = was_dropped(&task)?;
            if let Some(landed) = task
                .landed
                .as_ref()
                .filter(|landed| !was_dropped && Some(&*landed.target.branch) == task.target())
            {
                landed_already.push(format!(
                    "task {} has already landed, as {}",
                    task.id,
                    landed.url.as_ref().unwrap_or(&landed.commit)
                ));
            }
            asks.push(Ask {
                branch: task.land.unwrap_or_default(),
                method: choice.method,
                work,
                was_dropped,
            });
        }
        Ok(board.write(|tx| {
            let land = |(name, asked)| ask::land(tx, name, asked, &self.actor);
            let tasks: Vec<Task> =
                names.iter().zip(asks).map(land).collect::<kb_board::Result<_>>()?;
            Ok(Queued {
                warnings: [landed_already, warnings(tx, &tasks, &config)?].concat(),
                tasks,
            })
        })?)
    }

    /// In the order of landing. With no `names`, of all that wait to land or are in review with a target.
    pub fn foresee_landing(&self, names: &[TaskRef], choice: &Choice) -> Result<Vec<Forecast>> {
        let config = self.home.config()?;
        let mut board = self.home.open()?;
        let tasks = board.read(|tx| match names {
            [] => on_their_way(tx, choice),
            names => names.iter().map(|name| tx.named(name)).collect(),
        })?;
        let mut queues = BTreeMap::<_, Vec<Task>>::new();
        for task in tasks {
            let task = aimed(task, choice, &config)?;
            board.read(|tx| ask::refuse_circle(tx, &task))?;
            let batch = batch(&task, &config);
            queues.entry((batch.repo, batch.target.to_string())).or_default().push(task);
        }
        let mut forecasts = Vec::new();
        for mut tasks in queues.into_values() {
            tasks.sort_by_key(|task| task.id);
            tasks.dedup_by_key(|task| task.id);
            forecasts.extend(self.foresee_queue(&mut board, tasks, &config)?);
        }
        Ok(forecasts)
    }

    fn foresee_queue(
        &self,
        board: &mut Board,
        mut tasks: Vec<Task>,
        config: &Config,
    ) -> Result<Vec<Forecast>> {
        let Batch { repo, target, .. } = batch(&tasks[0], config);
        let repo = Git::repository(&repo)?;
        let mut ordered = board.read(|tx| queue::in_order(tx, tasks.clone(), &[]))?;
        let mut changes = Vec::new();
        for task in &ordered {
            let Batch { tasks, settings, .. } = batch(task, config);
            let (change, run) = board.read(|tx| {
                let run = tx.chosen_run(task.id, task.work.as_ref().map(|work| work.run))?;
                Ok((
                    Submission::of(tx, task, tasks[0].method, &settings, &Default::default())?,
                    run,
                ))
            })?;
            self.home.fetch_commits(board, &run, &repo)?;
            changes.push(change);
        }
        let mut fates = git::foresee(&repo, &target, &changes)?.fates;
        for task in ordered.iter().filter(|task| config.profile(task.assignee.as_deref()).is_none())
        {
            let reason = format!(
                "config.toml has no [profile.{}]",
                task.assignee.as_deref().unwrap_or_default()
            );
            fates.insert(task.id, Fate::Waits(Hindrance::new(Obstacle::NoProfile, reason)));
        }

        tasks.retain(|task| !fates.contains_key(&task.id));
        ordered.extend(tasks);
        let forecast = |tx: &Tx, task: Task, fate| {
            let (prospect, files, reason) = match fate {
                Some(Fate::Merged(_)) => (Prospect::Lands, Vec::new(), None),
                Some(Fate::Already(_)) => (Prospect::Landed, Vec::new(), None),
                Some(Fate::Conflicts { files, .. }) => (Prospect::Conflicts, files, None),
                Some(Fate::Waits(hindrance)) => {
                    (Prospect::Waits, Vec::new(), Some(hindrance.reason))
                }
                Some(Fate::Behind | Fate::Overtaken) | None => {
                    let before: Vec<_> = queue::unlanded_ancestors(tx, &task)?
                        .iter()
                        .map(|other| other.id)
                        .collect();
                    (
                        Prospect::Waits,
                        Vec::new(),
                        Some(format!("it lands after {}", text::tasks(&before))),
                    )
                }
            };
            let Batch { target, check, tasks, .. } = batch(&task, config);
            let method = tasks[0].method;
            Ok(Forecast {
                task: task.id,
                title: task.title,
                status: task.status,
                target,
                method,
                check,
                prospect,
                files,
                reason,
            })
        };
        Ok(board.read(|tx| {
            let with_fate = |task: &Task| forecast(tx, task.clone(), fates.remove(&task.id));
            ordered.iter().map(with_fate).collect()
        })?)
    }
}

/// On a shared board, only another host may have the repository.
fn was_dropped(task: &Task) -> Result<bool> {
    match (&task.landed, task.repo().filter(|repo| repo.is_dir())) {
        (Some(landed), Some(repo)) if Some(&*landed.target.branch) == task.target() => {
            git::has_dropped(&Git::repository(repo)?, landed)
        }
        _ => Ok(false),
    }
}

fn on_their_way(tx: &Tx, choice: &Choice) -> kb_board::Result<Vec<Task>> {
    let filter =
        TaskFilter { statuses: vec![Status::Review, Status::Landing], ..TaskFilter::default() };
    let mut tasks = tx.tasks(&filter, TaskId(0), u32::MAX)?;
    tasks.retain(|task| {
        task.has_work_to_land() && (task.target().is_some() || choice.onto.is_some())
    });
    Ok(tasks)
}

fn batch(task: &Task, config: &Config) -> Batch {
    let profile = config.profile_for(task.assignee.as_deref(), task);
    batch_of(task, &profile.policy())
}

/// The task with the target and the method that it would be landed by. With no other
/// word, the target is the branch that it was built on.
fn aimed(mut task: Task, choice: &Choice, config: &Config) -> Result<Task> {
    ask::check(&task)?;
    let profile = config.profile_for(task.assignee.as_deref(), &task);
    let targets = [
        choice.onto.as_deref(),
        task.target(),
        profile.landing.land.as_deref(),
        task.base.as_deref(),
        task.queued_on.as_deref(),
    ];
    let branch = targets.into_iter().flatten().next().filter(|branch| *branch != NO_TARGET);
    let branch = branch
        .ok_or_else(|| invalid!("task {} has no target; name a branch with --onto", task.id))?;
    git::check_branch_name(branch)?;
    task.land = Some(branch.into());
    let landing = task.landing.get_or_insert_default();
    landing.method = choice.method.or(landing.method);

    let Batch { repo, target, .. } = batch(&task, config);
    // On a shared board, only another host may have the repository.
    if repo.is_dir() {
        git::check_target(&Git::repository(&repo)?, &target)
            .map_err(|error| error.at(format_args!("task {}", task.id)))?;
    }
    Ok(task)
}

fn warnings(tx: &Tx, tasks: &[Task], config: &Config) -> kb_board::Result<Vec<String>> {
    let mut warnings = Vec::new();
    let mut unchecked = Vec::new();
    for task in tasks.iter().filter(|task| task.status != Status::Done) {
        let batch = batch(task, config);
        if batch.check.is_none() && !batch.is_pull_request() {
            unchecked.push(task.id);
        }
        let mut awaited = waiting::awaited(tx, task)?;
        awaited.retain(|id| tasks.iter().all(|other| other.id != *id));
        if !awaited.is_empty() {
            warnings.push(format!("task {} lands only after {}", task.id, text::tasks(&awaited)));
        }
    }
    if !unchecked.is_empty() {
        warnings.push(format!(
            "{} will land with no check; set `verify` or `land_verify` to guard the branch",
            text::tasks(&unchecked)
        ));
    }
    Ok(warnings)
}
