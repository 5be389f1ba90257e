//! Stacks, `after`, and what a person does that leaves a task waiting.

use crate::{Model, State};
use kb_board::rules::*;
use kb_board::*;

/// The title of the tasks that [`Model::add_stack`] adds.
const STACKED: &str = "stacked";
const MOST_STACKED: usize = 8;

impl Model {
    /// Adds two tasks that stop in review, the second stacked on the first.
    pub fn add_stack(&mut self) {
        if self.tasks_that(|task| task.title == STACKED).len() >= MOST_STACKED {
            return;
        }
        let mut parents = Vec::new();
        for _ in 0..2 {
            let spec = Spec {
                title: Some(STACKED.into()),
                command: Argv::new(vec!["c".into()]).ok(),
                workspace: Some(Workspace::Clone("/repo".into())),
                land: Some("main".into()),
                stack: Some(true),
                review: Some(true),
                priority: Some(3),
                parents: Some(parents),
                ..Spec::default()
            };
            let added = self.write(|tx| add::add(tx, vec![spec], &Actor::person("someone")));
            parents = vec![TaskRef::Id(added.unwrap()[0].id)];
        }
    }

    /// A person accepts a stacked child before its parent, and later rejects or cancels that parent.
    pub fn judge_stack(&mut self) {
        let in_review = self.tasks_that(|task| task.status == Status::Review && !task.is_goal());
        let awaited_parent =
            |task: &Task| task.parents.iter().copied().find(|id| in_review.contains(id));
        let is_stacked = |task: &Task| {
            matches!(task.status, Status::Review | Status::Landing)
                && awaited_parent(task).is_some()
        };
        let Some(child) = self.some_task_that(is_stacked) else { return };
        let child = self.state.task(child).clone();
        let id =
            if child.status == Status::Review { child.id } else { awaited_parent(&child).unwrap() };
        let (name, by) = (TaskRef::Id(id), Actor::person("someone"));
        self.steered = Some(id);
        let result = if id == child.id {
            self.write(|tx| review::accept(tx, &name, Default::default(), &by))
        } else if self.rng.u32(0..3) > 0 {
            self.write(|tx| review::reject(tx, &name, "again", &by))
        } else {
            self.write(|tx| steer::cancel(tx, &name, &by))
        };
        result.unwrap();
    }

    /// Applies a remedy that the list of what needs a person offers for a cancelled parent.
    pub fn free_stranded_tasks(&mut self) {
        let find = |tx: &Tx| holdups::stranded(tx, Status::Cancelled, None);
        let groups = self.board.read(find).unwrap();
        let Some(group) = self.rng.choice(groups) else { return };
        let (parent, by) = (TaskRef::Id(group.parent), Actor::person("someone"));
        self.steered = Some(group.parent);
        if self.rng.bool() {
            self.write(|tx| reopen::reopen(tx, &parent, None, &by)).unwrap();
        } else {
            for &child in &group.children {
                self.write(|tx| link::unlink(tx, &parent, &TaskRef::Id(child), &by)).unwrap();
            }
        }
        let left = self.board.read(find).unwrap();
        assert!(left.iter().all(|other| other.parent != group.parent), "a remedy did not work");
    }

    /// Moves a task from the profile `a` to one that the config lacks, or back.
    pub fn reassign(&mut self) {
        let open_for = |name: &'static str| {
            move |task: &Task| task.assignee.as_deref() == Some(name) && !task.status.is_final()
        };
        let (task, assignee) = match self.some_task_that(open_for("absent")) {
            Some(task) => (Some(task), "a"),
            None => (self.some_task_that(open_for("a")), "absent"),
        };
        let Some(name) = task.map(TaskRef::Id) else { return };
        let spec = Spec { assignee: Some(assignee.into()), ..Spec::default() };
        self.write(|tx| edit::edit(tx, &name, spec, &[], &Actor::person("someone"))).unwrap();
    }

    /// The host sometimes drains while a task waits to land, and soon takes work again.
    pub fn drain_or_undo(&mut self) {
        let has_landings = self.state.tasks.iter().any(|task| task.status == Status::Landing);
        let is_draining = has_landings && self.rng.u32(0..4) == 0;
        self.set_draining(is_draining);
    }

    pub fn set_draining(&mut self, is_draining: bool) {
        let host = Host { id: "here".into(), ..Host::default() };
        self.write(|tx| hosts::drain(tx, &host, None, is_draining, &Actor::person("someone")))
            .unwrap();
    }

    pub fn check_waits(&mut self, state: &State) {
        for task in &state.tasks {
            let unended = &state.unended[&task.id];
            for earlier in unended {
                assert!(task.after.contains(earlier) && !state.task(*earlier).status.has_ended());
            }
            let before = self.state.unended.get(&task.id);
            if unended.is_empty() && before.is_some_and(|before| !before.is_empty()) {
                self.reached.insert("the task in an `after` ends");
            }
            let is_in_review = |&parent: &TaskId| state.task(parent).status == Status::Review;
            if task.status == Status::Landing && task.parents.iter().any(is_in_review) {
                self.reached.insert("a stacked child is accepted first");
            }
        }
    }
}
