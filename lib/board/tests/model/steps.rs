//! What can happen next.

use crate::reviewers::REVIEWER;
use crate::{Life, Model, Worker};
use kb_board::rules::claim::Claimer;
use kb_board::rules::reclaim::Presence;
use kb_board::rules::*;
use kb_board::time::{Awake, Time, When};
use kb_board::*;
use std::time::Duration;

/// Of those that [`Model::add`] adds.
const MOST_TASKS: usize = 20;

impl Model {
    pub fn step(&mut self) {
        if self.rng.u32(0..10) < if self.is_calm { 5 } else { 3 } {
            let acts = [Self::promote, Self::claim, Self::advance_workers, Self::advance_workers];
            return self.rng.choice(acts).unwrap()(self);
        }
        match self.rng.u32(0..195) {
            0..8 => self.add(),
            8..16 => self.promote(),
            16..28 => self.claim(),
            28..30 => self.claim_manually(),
            30..42 => self.start(),
            42..52 => self.heartbeat(),
            52..59 => self.give_verdict(),
            59..67 => self.die(),
            67..77 => self.close(),
            77..82 => self.reclaim(),
            82..90 => self.steer(),
            90..98 => {
                let seconds = self.rng.u64(0..40);
                self.pass(seconds);
            }
            98 => self.clock.0.lock().unwrap().wall.0 += self.rng.i64(-3_600_000..3_600_000),
            99 => self.reboot(),
            100 => self.commit_as_a_person(),
            101..105 => self.review(),
            105..107 => self.set_goal(),
            107..110 => self.judge_plan(),
            110 => self.add_follow_up(),
            111..113 => self.link_around_a_goal(),
            113..115 => self.take_over(),
            115..119 => self.add_stack(),
            119..121 => self.free_stranded_tasks(),
            121 => self.reassign(),
            122..128 => self.drain_or_undo(),
            128..130 => self.resume(),
            130..155 => self.judge_stack(),
            _ => self.advance_landing(true),
        }
    }

    /// With healthy workers from here on, ticks must move every task that was said to need nobody.
    pub fn finish(&mut self) {
        self.mend_target();
        self.set_draining(false);
        for _ in 0..30 * MOST_TASKS {
            let newest_event = self.state.newest_event;
            self.resume();
            for act in [Self::reclaim, Self::promote, Self::claim] {
                act(self);
                self.check();
            }
            for at in 0..self.workers.len() {
                if self.workers[at].life == Life::Claimed {
                    self.start_worker(at);
                }
                if self.workers[at].life == Life::Alive {
                    self.verdict_of(at, VerdictKind::Completed);
                    self.workers[at].life = Life::Dead(Course {
                        exit: Some(Exit::Code(0)),
                        ..Course::at(Step::Verify)
                    });
                }
                self.close_worker(at);
                self.check();
            }
            for _ in 0..4 {
                self.advance_landing(false);
                self.check();
            }
            if self.movable.is_empty() {
                return;
            }
            if self.state.newest_event == newest_event {
                self.pass(7200);
            }
        }
        panic!("tasks {:?} are stuck: {:#?}", self.movable, self.state.tasks);
    }

    fn resume(&mut self) {
        self.write(|tx| pause::resume(tx, Some("a"), &Actor::person("someone"))).unwrap();
    }

    /// Takes some worker to the next stage of its life.
    fn advance_workers(&mut self) {
        let with_life = |fits: fn(&Life) -> bool| {
            Vec::from_iter((0..self.workers.len()).filter(|&at| fits(&self.workers[at].life)))
        };
        let claimed = with_life(|life| *life == Life::Claimed);
        let dead = with_life(|life| matches!(life, Life::Dead(_)));
        if let Some(at) = self.rng.choice(dead) {
            self.close_worker(at);
        } else if let Some(at) = self.rng.choice(claimed) {
            self.start_worker(at);
        } else {
            self.die();
        }
    }

    fn pass(&mut self, seconds: u64) {
        let mut now = self.clock.0.lock().unwrap();
        let span = Duration::from_secs(seconds);
        now.wall = now.wall + span;
        now.awake = now.awake + span;
    }

    fn reboot(&mut self) {
        {
            let mut now = self.clock.0.lock().unwrap();
            now.boot = format!("{}+", now.boot);
            now.awake = Awake(0);
            now.wall = Time(now.wall.0 + 5000);
        }
        self.board = Self::open(&self.place, &self.clock);
        for worker in self.workers.iter_mut().filter(|worker| worker.life == Life::Alive) {
            worker.life =
                Life::Dead(Course { halt: Some(Cause::HostRestarted), ..Course::at(Step::Worker) });
        }
    }

    /// Sometimes one that does not exist.
    pub fn some_task(&mut self) -> TaskId {
        TaskId(self.rng.i64(1..=self.state.tasks.len() as i64 + 1))
    }

    pub fn tasks_that(&self, fits: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        self.state.tasks.iter().filter(|task| fits(task)).map(|task| task.id).collect()
    }

    pub fn some_task_that(&mut self, fits: impl Fn(&Task) -> bool) -> Option<TaskId> {
        let tasks = self.tasks_that(fits);
        self.rng.choice(tasks)
    }

    /// Mostly one that is in play, and otherwise any that there ever was.
    fn some_worker(&mut self) -> Option<usize> {
        let any = self.rng.u32(0..4) == 0;
        let workers: Vec<_> = (0..self.workers.len())
            .filter(|&at| any || self.workers[at].life != Life::Closed)
            .collect();
        self.rng.choice(workers)
    }

    fn add(&mut self) {
        let parents = (0..self.rng.u32(0..6).saturating_sub(3))
            .map(|_| TaskRef::Id(self.some_task()))
            .collect();
        let assignee = self.rng.choice([None, Some("a"), Some("a"), Some("b")]).unwrap();
        let mut spec = Spec {
            title: Some("t".into()),
            assignee: assignee.map(Into::into),
            command: assignee.is_none().then(|| Argv::new(vec!["c".into()]).unwrap()),
            parents: Some(parents),
            after: (self.rng.u32(0..5) == 0).then(|| vec![TaskRef::Id(self.some_task())]),
            reviewer: (self.rng.u32(0..4) == 0).then(|| REVIEWER.into()),
            priority: Some(self.rng.i64(0..3)),
            review: Some(self.rng.u32(0..6) == 0),
            workspace: (self.rng.u32(0..4) == 0).then(|| Workspace::Dir("/shared".into())),
            not_before: (self.rng.u32(0..6) == 0).then_some(When::After(Duration::from_secs(20))),
            ..Spec::default()
        };
        if self.rng.u32(0..3) > 0 && spec.workspace.is_none() {
            spec.workspace = Some(Workspace::Clone("/repo".into()));
            spec.land = (self.rng.u32(0..8) > 0).then(|| "main".into());
            spec.stack = Some(self.rng.u32(0..4) > 0);
            spec.review = Some(self.rng.bool());
        }
        if self.is_calm {
            spec.parents =
                Some(Vec::from_iter(self.state.tasks.last().map(|last| TaskRef::Id(last.id))));
            spec.parents.take_if(|_| self.rng.u32(0..3) == 0);
            spec.assignee = spec.assignee.map(|_| "a".into());
        }
        if self.tasks_that(|task| task.title == "t").len() < MOST_TASKS {
            _ = self.write(|tx| add::add(tx, vec![spec], &Actor::person("someone")));
        }
    }

    fn promote(&mut self) {
        self.write(promote::promote).unwrap();
    }

    fn claim(&mut self) {
        let config = self.config.clone();
        let claimer =
            Claimer { policy: &config.policy(), host: "here", assignee: None, tenant: None };
        let explained = self.board.read(|tx| claimer.explain(tx)).unwrap();
        let now = self.clock.now(None).wall;
        for (task, run) in self.write(|tx| claimer.claim(tx, usize::MAX)).unwrap() {
            let before = self.state.task(task.id);
            assert!(
                before.status == Status::Ready && before.retry_at.is_none_or(|time| time <= now)
            );
            assert!(
                explained.iter().any(|(id, skip)| *id == task.id && skip.is_none()),
                "--explain disagrees"
            );
            self.hire(&run, Life::Claimed);
        }
        let landings = self.board.write(|tx| claimer.claim_landings(tx, usize::MAX)).unwrap();
        landings.into_iter().for_each(|(_, run)| self.repo.note_claim(run));
    }

    fn claim_manually(&mut self) {
        let config = self.config.clone();
        let name = TaskRef::Id(self.some_task());
        let claimer =
            Claimer { policy: &config.policy(), host: "here", assignee: None, tenant: None };
        if let Ok(Some((_, run))) = self.write(|tx| claimer.claim_manual(tx, Some(&name), None)) {
            self.hire(&run, Life::Manual);
        }
    }

    pub fn hire(&mut self, run: &Run, life: Life) {
        self.workers.push(Worker {
            lease: run.lease(),
            task: run.task,
            kind: run.kind,
            life,
            note: None,
            verdict: None,
            built_on: Vec::new(),
            was_cancelled: false,
        });
    }

    fn start(&mut self) {
        self.some_worker().into_iter().for_each(|at| self.start_worker(at));
    }

    fn start_worker(&mut self, at: usize) {
        let lease = self.workers[at].lease.clone();
        let Worker { task, kind, .. } = self.workers[at];
        let verifies = match kind {
            RunKind::Plan | RunKind::Review => false,
            _ => self.state.task(task).is_goal() || task.0 % 3 == 0,
        };
        let started = self
            .write(|tx| {
                lease::start(
                    tx,
                    &lease,
                    lease::Start { needs_verify: verifies, ..Default::default() },
                )
            })
            .is_ok();
        assert_eq!(started, self.workers[at].life == Life::Claimed, "a claim starts exactly once");
        if started {
            self.workers[at].life = Life::Alive;
            self.note_start(at);
            if kind == RunKind::Plan {
                self.draft_plan(at);
            }
        }
    }

    fn heartbeat(&mut self) {
        let Some(at) = self.some_worker() else { return };
        let is_forged = self.rng.u32(0..8) == 0;
        let lease = match &self.workers[at].lease {
            lease if is_forged => format!("{}-forged", lease.run).parse().unwrap(),
            lease => lease.clone(),
        };
        let note = Some(self.rng.u32(..).to_string());
        let result = self.write(|tx| {
            lease::heartbeat(tx, &lease, Beat { note: note.clone(), ..Beat::default() })
        });
        if is_forged || self.workers[at].life == Life::Closed {
            assert!(matches!(result, Err(Error::NotYours(_))), "a stale lease was honoured");
            assert_eq!(self.read(), self.state);
        } else {
            result.expect("a healthy worker's heartbeat was refused");
            self.workers[at].note = note;
        }
    }

    fn give_verdict(&mut self) {
        let kind =
            if self.rng.u32(0..4) == 0 { VerdictKind::Blocked } else { VerdictKind::Completed };
        self.some_worker().into_iter().for_each(|at| self.verdict_of(at, kind));
    }

    fn verdict_of(&mut self, at: usize, kind: VerdictKind) {
        if self.workers[at].kind == RunKind::Review && kind == VerdictKind::Completed {
            return self.judge_as_reviewer(at);
        }
        let lease = self.workers[at].lease.clone();
        let result = self.write(|tx| {
            verdict::give(tx, None, Verdict::new(kind, Some("so".into())), &Actor::run(lease))
        });
        let worker = &mut self.workers[at];
        let is_first =
            worker.life != Life::Closed && worker.verdict.is_none() && !worker.was_cancelled;
        assert_eq!(
            result.is_ok(),
            is_first || worker.verdict == Some(kind),
            "a stale lease was honoured, or a good one refused"
        );
        if is_first {
            worker.verdict = Some(kind);
        }
    }

    fn die(&mut self) {
        let alive = (0..self.workers.len()).filter(|&at| self.workers[at].life == Life::Alive);
        let Some(at) = self.rng.choice(alive.collect::<Vec<_>>()) else { return };
        if self.workers[at].kind == RunKind::Review && self.rng.u32(0..4) > 0 {
            self.judge_as_reviewer(at);
        }
        let exits = [
            Exit::Code(0),
            Exit::Code(0),
            Exit::Code(1),
            Exit::Code(75),
            Exit::Signal(9),
            Exit::Lost,
            Exit::NotStarted("no".into()),
        ];
        let mut course = Course { exit: self.rng.choice(exits), ..Course::at(Step::Worker) };
        course.halt = self
            .rng
            .choice([None, None, None, None, Some(Cause::Stalled), Some(Cause::Shutdown)])
            .unwrap();
        if self.is_calm && self.rng.u32(0..8) > 0 {
            course = Course { exit: Some(Exit::Code(0)), ..Course::at(Step::Worker) };
        }
        let run = self.state.runs.iter().find(|run| run.id == self.workers[at].lease.run).unwrap();
        if run.needs_verify && conclude::worker_succeeded(run.verdict, run.limits.finish, &course) {
            course = Course {
                worker_exit: course.exit,
                exit: Some(Exit::Code(self.rng.i32(0..2))),
                ..Course::at(Step::Verify)
            };
        }
        self.workers[at].life = Life::Dead(course);
    }

    fn close(&mut self) {
        self.some_worker().into_iter().for_each(|at| self.close_worker(at));
    }

    /// Also plays a supervisor that wakes up long after its run was closed.
    fn close_worker(&mut self, at: usize) {
        let Worker { lease, life, .. } = &self.workers[at];
        let lease = lease.clone();
        let mut ending = Ending::bare(None, Salvage::default());
        let is_late = match life {
            Life::Dead(course) => {
                ending.course = course.clone();
                false
            }
            Life::Closed => true,
            _ => return,
        };
        if is_late {
            let held = self.board.read(|tx| lease::held(tx, &lease));
            assert!(held.is_err(), "a stale lease was honoured");
        } else {
            self.add_work(at, &mut ending);
        }
        assert_eq!(
            self.write(|tx| close::close(tx, &lease, ending)).is_err(),
            is_late,
            "a stale lease was honoured"
        );
        self.workers[at].life = Life::Closed;
    }

    fn reclaim(&mut self) {
        for run in self.board.read(reclaim::expired).unwrap() {
            let Some(at) = self.workers.iter().position(|worker| worker.lease.run == run.id) else {
                self.write(|tx| reclaim::apply(tx, &run, Presence::Alive)).unwrap();
                continue;
            };
            let presence =
                if self.workers[at].life == Life::Alive { Presence::Alive } else { Presence::Dead };
            if self.workers[at].life == Life::Claimed && self.rng.bool() {
                // The start lands between the tick's look and its write.
                self.start_worker(at);
            }
            self.write(|tx| reclaim::apply(tx, &run, presence)).unwrap();
        }
    }

    fn steer(&mut self) {
        let in_play =
            self.some_worker().filter(|_| self.rng.bool()).map(|at| self.workers[at].task);
        let id = in_play.unwrap_or(self.some_task());
        let other = TaskRef::Id(self.some_task());
        let name = &TaskRef::Id(id);
        let choice = self.rng.u32(0..15);
        let by_hand = |kind| Verdict::new(kind, Some("by hand".into()));
        let result = self.write(|tx| match choice {
            0 => steer::cancel(tx, name, &Actor::person("someone")),
            1 | 2 => steer::release(tx, name, &Actor::person("someone")),
            3..7 => steer::unblock(tx, name, &Actor::person("someone")),
            7 => review::accept(tx, name, Default::default(), &Actor::person("someone")),
            8 => review::reject(tx, name, "again", &Actor::person("someone")),
            9 => link::link(tx, &other, name, &Actor::person("someone")),
            10 => link::unlink(tx, &other, name, &Actor::person("someone")),
            11 => verdict::give(
                tx,
                Some(name),
                by_hand(VerdictKind::Completed),
                &Actor::person("someone"),
            ),
            12 => verdict::give(
                tx,
                Some(name),
                by_hand(VerdictKind::Blocked),
                &Actor::person("someone"),
            ),
            13 => reopen::reopen(tx, name, None, &Actor::person("someone"))
                .map(|reopened| reopened.task),
            _ => archive::archive(tx, name, &Actor::person("someone")),
        });
        self.steered = Some(id);
        match choice {
            _ if result.is_err() => {}
            0 => self.note_cancellation(id),
            11 => self.note_verdict_by_hand(id, VerdictKind::Completed),
            12 => self.note_verdict_by_hand(id, VerdictKind::Blocked),
            14 if self.state.task(id).status == Status::Blocked => self.note_cancellation(id),
            _ => {}
        }
    }

    /// A goal's tasks are cancelled with it.
    fn note_cancellation(&mut self, id: TaskId) {
        for worker in self.workers.iter_mut().filter(|worker| worker.life != Life::Closed) {
            let task = self.state.task(worker.task);
            worker.was_cancelled |= task.id == id || task.goal == Some(id);
        }
    }
}
