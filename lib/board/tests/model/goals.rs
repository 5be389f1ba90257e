//! Goals, their planners, and the tasks that workers add.

use crate::{Life, Model, State};
use kb_board::rules::*;
use kb_board::*;
use std::collections::HashSet;

const MOST_GOALS: usize = 3;
const MOST_ADDED_BY_WORKERS: usize = 12;

impl Model {
    pub fn set_goal(&mut self) {
        if self.state.tasks.iter().filter(|task| task.is_goal()).count() >= MOST_GOALS {
            return;
        }
        let lands = self.rng.bool();
        let mut spec = Spec {
            title: Some("goal".into()),
            assignee: Some("a".into()),
            priority: Some(2),
            plan: Some(Plan::new(self.rng.bool(), None, None)),
            verify: (self.rng.u32(0..4) > 0).then(|| Argv::new(vec!["check".into()]).unwrap()),
            workspace: lands.then(|| Workspace::Clone("/repo".into())),
            land: lands.then(|| "main".into()),
            stack: Some(self.rng.bool()),
            ..Spec::default()
        };
        self.sometimes_wait(&mut spec);
        _ = self.write(|tx| add::add(tx, vec![spec], &Actor::person("someone")));
    }

    /// Most planners add a task or two as soon as they start.
    pub fn draft_plan(&mut self, at: usize) {
        for _ in 0..self.rng.choice([0, 1, 2, 2]).unwrap() {
            self.add_as_worker(at);
        }
    }

    pub fn add_follow_up(&mut self) {
        let alive = (0..self.workers.len()).filter(|&at| self.workers[at].life == Life::Alive);
        if let Some(at) = self.rng.choice(alive.collect::<Vec<_>>()) {
            self.add_as_worker(at);
        }
    }

    fn add_as_worker(&mut self, at: usize) {
        if self.tasks_that(|task| task.added_by.is_some()).len() >= MOST_ADDED_BY_WORKERS {
            return;
        }
        let lease = self.workers[at].lease.clone();
        let mut spec = Spec {
            title: Some("part".into()),
            assignee: Some("a".into()),
            priority: Some(2),
            ..Spec::default()
        };
        self.sometimes_wait(&mut spec);
        _ = self.write(|tx| {
            add::inherit(tx, &lease::held(tx, &lease)?, &mut spec)?;
            add::add(tx, vec![spec], &Actor::run(lease))
        });
    }

    fn sometimes_wait(&mut self, spec: &mut Spec) {
        let other = Some(vec![TaskRef::Id(self.some_task())]);
        match self.rng.u32(0..6) {
            0 => spec.parents = other,
            1 => spec.after = other,
            _ => {}
        }
    }

    /// A person accepts a plan, or now and then rejects it.
    pub fn judge_plan(&mut self) {
        let is_proposed = |task: &Task| task.is_goal() && task.status == Status::Review;
        let Some(id) = self.some_task_that(is_proposed) else { return };
        let (name, by) = (TaskRef::Id(id), Actor::person("someone"));
        self.steered = Some(id);
        if self.rng.u32(0..4) == 0 {
            self.write(|tx| review::reject(tx, &name, "again", &by)).unwrap();
        } else {
            self.write(|tx| review::accept(tx, &name, Default::default(), &by)).unwrap();
        }
    }

    /// Makes a goal's task wait for another task, and then that one for the goal.
    pub fn link_around_a_goal(&mut self) {
        let part = self.some_task_that(|task| task.goal.is_some() && !task.status.is_final());
        let other = self.some_task_that(|task| task.goal.is_none() && !task.status.is_final());
        let (Some(part), Some(other)) = (part, other) else { return };
        let goal = self.state.task(part).goal.unwrap();
        let mut link = |parent, child| {
            let by = Actor::person("someone");
            self.write(|tx| link::link(tx, &TaskRef::Id(parent), &TaskRef::Id(child), &by))
        };
        if link(other, part).is_ok() {
            assert!(link(goal, other).is_err(), "a cycle through goal {goal} was let in");
            self.reached.insert("a cycle through a goal is refused");
        }
    }

    pub fn check_goals(&mut self, state: &State) {
        for task in &state.tasks {
            assert!(!waits_for_itself(state, task), "task {} is in a cycle", task.id);
            let Some(goal) = task.goal.map(|id| state.task(id)) else { continue };
            if task.is_draft() {
                assert!(
                    matches!(goal.status, Status::Running | Status::Review),
                    "draft {} has outlived its plan",
                    task.id
                );
            } else if goal.status == Status::Done {
                self.reached.insert("a goal is done");
            }
        }
        let is_goals_check =
            |run: &Run| run.kind == RunKind::Check && state.task(run.task).is_goal();
        if state.runs.iter().any(is_goals_check) {
            self.reached.insert("a goal is checked");
        }
    }
}

fn waits_for_itself(state: &State, task: &Task) -> bool {
    let mut seen = HashSet::new();
    let mut stack = vec![task];
    while let Some(next) = stack.pop() {
        let parts = state.tasks.iter().filter(|part| part.goal == Some(next.id));
        let earlier = next.parents.iter().chain(&state.unended[&next.id]).map(|&id| state.task(id));
        stack.extend(parts.chain(earlier).filter(|other| seen.insert(other.id)));
    }
    seen.contains(&task.id)
}
