//! What must hold after every step.

use crate::reviewers::is_with_its_reviewer;
use crate::{Life, Model, State};
use kb_board::*;

impl Model {
    pub fn check(&mut self) {
        let state = self.read();
        self.check_workers(&state);
        check_slots(&state);
        state.tasks.iter().for_each(|task| check_task(&state, task));
        self.check_change(&state);
        self.check_landing(&state);
        self.check_goals(&state);
        self.check_waits(&state);
        self.movable = self.check_silence(&state);
        self.state = state;
        self.steered = None;
    }

    fn check_workers(&mut self, state: &State) {
        for worker in &mut self.workers {
            let run = state.runs.iter().find(|run| run.id == worker.lease.run).unwrap();
            match worker.life {
                Life::Alive | Life::Dead(_) => {
                    assert!(run.is_open(), "a run was closed behind its supervisor's back")
                }
                Life::Closed => assert!(!run.is_open()),
                Life::Claimed | Life::Manual if run.is_open() => {}
                Life::Claimed | Life::Manual => worker.life = Life::Closed,
            }
            assert_eq!(
                (&run.note, run.verdict),
                (&worker.note, worker.verdict),
                "an acknowledged write was lost"
            );
            let expected = match worker.verdict {
                _ if worker.was_cancelled => Some(Outcome::Cancelled),
                Some(VerdictKind::Blocked) => Some(Outcome::Blocked),
                Some(VerdictKind::Completed) if !run.needs_verify => Some(Outcome::Completed),
                _ => None,
            };
            assert!(
                run.is_open() || expected.is_none() || run.outcome == expected,
                "a verdict did not stand: {run:?}"
            );
        }
        for task in &state.tasks {
            let alive = self
                .workers
                .iter()
                .filter(|worker| worker.task == task.id && worker.life == Life::Alive);
            assert!(alive.count() <= 1, "task {} has two live workers", task.id);
        }
    }

    fn check_change(&mut self, state: &State) {
        let events = self
            .board
            .read(|tx| tx.events(&Default::default(), self.state.newest_event, u32::MAX))
            .unwrap();
        let mut failures = Vec::new();
        for run in &state.runs {
            match self.state.runs.iter().find(|before| before.id == run.id) {
                Some(before) if !before.is_open() => {
                    assert_eq!(run, before, "a closed run changed")
                }
                _ => {
                    let Some(outcome) = run.outcome else { continue };
                    let kind = match (run.kind, outcome) {
                        (RunKind::Plan, Outcome::Completed) if run.is_supervised() => "planned",
                        (RunKind::Review, Outcome::Completed | Outcome::Blocked) => "reviewed",
                        _ => outcome.as_str(),
                    };
                    let told = events
                        .iter()
                        .filter(|event| event.run == Some(run.id) && event.kind == kind);
                    assert_eq!(told.count(), 1);
                    let salvage = self.board.read(|tx| tx.salvage(run.id)).unwrap();
                    assert_eq!(
                        salvage.map(|salvage| salvage.note),
                        (outcome != Outcome::Completed).then(|| run.note.clone())
                    );
                    failures.extend(outcome.is_failure().then_some(run.task));
                }
            }
        }
        for (before, after) in self.state.tasks.iter().zip(&state.tasks) {
            let has_event = |kind: &str| {
                events.iter().any(|event| event.task == Some(after.id) && event.kind == kind)
            };
            let is_restacked = has_event("restacked");
            // That a parent holds it back again is the parent's news. The parent may have let
            // go in the same step, as when it is completed by hand.
            let has_parents_news =
                events.iter().any(|event| event.task.is_some_and(|id| after.parents.contains(&id)));
            let is_held_again = (before.status, after.status) == (Status::Ready, Status::Todo)
                && (after.waiting_on > 0 || has_parents_news);
            // That a draft is let go or dropped is its goal's news.
            let is_plan_judged = before.is_draft() && !after.is_draft();
            let has_moved =
                before.status != after.status && !is_held_again && !is_restacked && !is_plan_judged;
            // What a person does to a goal reaches its tasks, and the other way round.
            let is_steered = self.steered.is_some_and(|id| {
                let steered = state.tasks.iter().find(|task| task.id == id);
                id == after.id
                    || before.goal == Some(id)
                    || steered.is_some_and(|task| task.goal == Some(after.id))
            });
            assert!(
                !has_moved || events.iter().any(|event| event.task == Some(after.id)),
                "a change left no event: {before:?} became {after:?}"
            );
            assert!(
                !has_moved
                    || !before.status.is_final()
                    || has_event("reopened")
                    || has_event("landing"),
                "task {} left a final status",
                after.id
            );
            assert!(
                !has_moved || !before.status.is_settled() || is_steered,
                "a task revived itself"
            );
            // A goal counts its rounds instead, and what a reviewer gives up goes to a person.
            let is_count_over =
                (after.is_goal() && has_event("verify_failed")) || has_event("reviewed");
            if failures.contains(&after.id) && !is_count_over {
                assert_eq!(after.consecutive_failures, before.consecutive_failures + 1)
            } else {
                assert!([0, before.consecutive_failures].contains(&after.consecutive_failures))
            }
        }
    }
}

fn check_slots(state: &State) {
    let has_slot = |run: &&Run| run.is_open() && !run.is_manual() && !run.is_takeover();
    let open: Vec<_> = state.runs.iter().filter(has_slot).collect();
    assert!(open.len() <= 4);
    assert!(open.iter().filter(|run| run.profile.as_deref() == Some("a")).count() <= 2);
    let in_shared_dir = |run: &&&Run| {
        let task = &state.task(run.task);
        task.command.is_none() && matches!(task.workspace, Some(Workspace::Dir(_)))
    };
    assert!(open.iter().filter(in_shared_dir).count() <= 1);
}

fn check_task(state: &State, task: &Task) {
    if task.status == Status::Landing {
        let needed = task.demands().review.then_some(Approver::Person);
        let by = task.approver();
        assert!(
            by.is_some() && (needed.is_none() || by == needed),
            "it lands unapproved: {task:?}"
        );
        let is_vouched_for = |flag: &Flag| match flag.kind {
            FlagKind::Secret => by == Some(Approver::Person),
            _ => by != Some(Approver::Check),
        };
        let mut flags = task.work.iter().flat_map(|work| &work.flags);
        assert!(flags.all(is_vouched_for), "it lands with a flag that nobody has passed: {task:?}");
    }
    let open: Vec<_> = state
        .runs
        .iter()
        .filter(|run| run.task == task.id && run.is_open())
        .map(|run| run.id)
        .collect();
    let landing = state.landings.iter().filter(|run| run.task == task.id && run.is_open());
    assert_eq!(task.status == Status::Running, !open.is_empty());
    assert_eq!(Vec::from_iter(task.run), [open, landing.map(|run| run.id).collect()].concat());
    let is_awaited = |parent: &Task| match parent.status {
        status if parent.is_goal() => status != Status::Done,
        Status::Review | Status::Landing if parent.stack == Some(true) => {
            parent.status == Status::Review && parent.reason.is_some()
        }
        _ if parent.stack == Some(true) && is_with_its_reviewer(parent) => false,
        status => status != Status::Done,
    };
    let awaited = task.parents.iter().filter(|parent| is_awaited(state.task(**parent)));
    assert_eq!(task.waiting_on as usize, awaited.count() + state.unended[&task.id].len());
    assert!(task.status != Status::Ready || task.waiting_on == 0);
    assert!(task.status != Status::Blocked || task.reason.is_some());
    let limit = if task.assignee.as_deref() == Some("b") { 3 } else { 2 };
    assert!(task.status.is_settled() || task.consecutive_failures < limit);
}
