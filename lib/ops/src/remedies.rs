//! Applying a remedy.

use crate::land::Choice;
use crate::view::needs::{self, Need, Remedy};
use crate::{Change, Client, Terms};
use anyhow::Result;
use kb_board::rules::pause;
use kb_board::{Pause, Spec, TaskRef, invalid, text};

impl Client {
    /// `said` is the reason, the answer or the assignee, for a remedy that takes one. Nothing is done
    /// if the task's entry is no longer `need`. Returns what to tell the person. Taking over is for the caller.
    pub fn see_to(&self, need: &Need, remedy: Remedy, said: &str, terms: Terms) -> Result<String> {
        let unfit = || invalid!("{remedy} is nothing that can be done about this");
        if !need.remedies.contains(&remedy) {
            return Err(unfit().into());
        }
        if let Some(task) = need.task
            && needs::is_outdated(&self.home, &mut self.home.open()?, need)?
        {
            return Err(
                invalid!("task {task} has changed since this was shown; look at it again").into()
            );
        }
        let ids = match need.task {
            _ if remedy == Remedy::Unlink => need.children.clone(),
            Some(task) if remedy != Remedy::Land => vec![task],
            first => first.into_iter().chain(need.holds_up.iter().copied()).collect(),
        };
        let names: Vec<_> = ids.iter().copied().map(TaskRef::Id).collect();
        let parent = || need.subject.parse::<TaskRef>().map_err(kb_board::Error::Invalid);
        let change = |change| self.change(&names, change);
        let tasks = match remedy {
            Remedy::Accept => change(Change::Accept(Terms {
                commit: terms.commit.or(need.commit.clone()),
                ..terms
            }))?,
            Remedy::Reject => change(Change::Reject(said.into()))?,
            Remedy::Answer => change(Change::Answer(said.into()))?,
            Remedy::Take => return Err(unfit().into()),
            Remedy::Unblock => change(Change::Unblock)?,
            Remedy::Cancel => change(Change::Cancel)?,
            Remedy::Unlink => change(Change::Unlink(parent()?))?,
            Remedy::Land => self.land(&names, &Choice::default())?.tasks,
            Remedy::Reopen => vec![self.reopen(&[parent()?], None)?.remove(0).task],
            Remedy::Assign => self.assign(&names, said.trim())?,
            Remedy::Resume => {
                let profile = Some(&*need.subject).filter(|scope| *scope != Pause::BOARD);
                self.home.open()?.write(|tx| pause::resume(tx, profile, &self.actor))?;
                return Ok(format!("Resumed {}.", profile.unwrap_or("the board")));
            }
        };
        let is_alike = |task: &kb_board::Task| task.status == tasks[0].status;
        Ok(match &tasks[..] {
            _ if remedy == Remedy::Land => {
                format!("The next tick tries again to land {}.", text::tasks(&ids))
            }
            [task] if task.is_goal() && remedy == Remedy::Accept => {
                format!("The plan of task {} is accepted.", task.id)
            }
            [task] if task.awaits_check() => format!("Task {} waits for its check.", task.id),
            [task] => format!("Task {} is {}.", task.id, task.status),
            [first, ..] if tasks.iter().all(is_alike) => {
                format!("Tasks {} are {}.", text::listed(&ids, 10), first.status)
            }
            _ => Vec::from_iter(
                tasks.iter().take(10).map(|task| format!("Task {} is {}.", task.id, task.status)),
            )
            .join(" "),
        })
    }

    /// A task that waits for its reviewer is given another of those.
    fn assign(&self, names: &[TaskRef], profile: &str) -> Result<Vec<kb_board::Task>> {
        self.check_profile(self.home.config().ok().as_ref(), "assignee", profile)?;
        let mut tasks = Vec::new();
        for name in names {
            let mut spec = Spec::default();
            let is_for_review =
                self.home.open()?.read(|tx| tx.in_brief(name))?.pending_review().is_some();
            *(if is_for_review { &mut spec.reviewer } else { &mut spec.assignee }) =
                Some(profile.into());
            tasks.push(
                self.change_one(
                    name.clone(),
                    Change::Edit { spec: spec.into(), unset: Vec::new() },
                )?,
            );
        }
        Ok(tasks)
    }
}
