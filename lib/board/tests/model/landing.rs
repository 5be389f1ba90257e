//! A repository in memory, and the landing runs that move its branch.
//!
//! A commit is a name. One that ends in `bad` fails the check once it is merged,
//! and one that ends in `clash` conflicts. A person's that ends in `red` fails by itself.

use crate::{Model, State};
use kb_board::rules::landing::{ask, queue};
use kb_board::rules::*;
use kb_board::*;
use std::collections::HashSet;

#[derive(Default)]
pub struct Repo {
    /// The commits of the branch, the oldest first.
    main: Vec<String>,
    /// A person has broken it.
    is_red: bool,
    /// The open landing run, and what it has seen if it has started.
    open: Option<(Run, Option<Ending>)>,
    /// Each work that has failed a check by chance. None does so twice.
    unlucky: HashSet<String>,
}

impl Repo {
    pub fn note_claim(&mut self, run: Run) {
        self.open = Some((run, None));
    }

    fn tip(&self) -> String {
        self.main.last().cloned().unwrap_or_default()
    }

    fn has(&self, task: &Task) -> bool {
        task.work.as_ref().is_some_and(|work| self.main.contains(&work.commit))
    }
}

impl Model {
    pub fn note_start(&mut self, at: usize) {
        let parents = self.state.task(self.workers[at].task).parents.iter();
        let work_of = |&task: &TaskId| {
            Some(BuiltOn { task, change: self.state.task(task).work.clone()?.change() })
        };
        self.workers[at].built_on = parents.filter_map(work_of).collect();
    }

    pub fn add_work(&mut self, at: usize, ending: &mut Ending) {
        let worker = &self.workers[at];
        let task = self.state.task(worker.task);
        if task.repo().is_none() || task.is_goal() || worker.kind == RunKind::Review {
            return;
        }
        let nature = self.rng.choice(["good", "good", "good", "bad", "clash"]).unwrap();
        let commit = format!("{}-{nature}", worker.lease.run);
        // A run of the check alone has only restacked the work.
        let task = self.state.task(worker.task);
        let computed_from = task
            .gate
            .approval
            .clone()
            .filter(|_| task.awaits_check())
            .map(|approval| approval.change);
        // Every fifth run's work is flagged.
        let kinds = [FlagKind::Secret, FlagKind::TestsChanged];
        let flag = kinds
            .get(worker.lease.run.0 as usize % 10)
            .map(|&kind| Flag::new(kind, Vec::new(), "flagged"));
        ending.changes = Some(Changes::default());
        ending.work = Some(Work {
            repo: "/repo".into(),
            branch_commit: Some(commit.clone()),
            files: vec!["file".into()],
            run: worker.lease.run,
            built_on: worker.built_on.clone(),
            flags: Vec::from_iter(flag),
            computed_from,
            commit,
            ..Work::default()
        });
    }

    pub fn commit_as_a_person(&mut self) {
        self.repo.is_red = !self.repo.is_red && self.rng.u32(0..3) == 0;
        let colour = if self.repo.is_red { "red" } else { "green" };
        self.push(format!("person-{}-{colour}", self.repo.main.len()));
    }

    fn push(&mut self, commit: String) {
        self.clock.1.lock().unwrap().clone_from(&commit);
        self.repo.main.push(commit);
    }

    pub fn mend_target(&mut self) {
        self.repo.is_red = true;
        self.commit_as_a_person();
    }

    /// A person lands a task, or rejects one that others are stacked on.
    pub fn review(&mut self) {
        let is_judged = |task: &&Task| task.status == Status::Review && task.work.is_some();
        let judged: Vec<_> =
            self.state.tasks.iter().filter(is_judged).map(|task| task.id).collect();
        let id = self.rng.choice(judged).unwrap_or(self.some_task());
        let has_children =
            self.state.tasks.iter().any(|task| task.parents.contains(&id) && task.work.is_some());
        let (name, by) = (TaskRef::Id(id), Actor::person("someone"));
        self.steered = Some(id);
        _ = if has_children && self.rng.bool() {
            self.write(|tx| review::reject(tx, &name, "again", &by))
        } else {
            self.write(|tx| {
                ask::land(tx, &name, ask::Ask { branch: "main".into(), ..Default::default() }, &by)
            })
        };
    }

    /// Takes the open landing run one step: it merges and checks, or it moves the branch and ends.
    pub fn advance_landing(&mut self, has_faults: bool) {
        let Some((run, seen)) = self.repo.open.take() else { return };
        let lease = run.lease();
        let Some(mut ending) = seen else {
            let start = lease::Start { needs_verify: true, ..Default::default() };
            if self.write(|tx| lease::start(tx, &lease, start)).is_ok() {
                let ending = self.merge_and_check(run.batch.as_ref().unwrap(), has_faults);
                self.repo.open = Some((run, Some(ending)));
            }
            return;
        };
        let fault = if has_faults { self.rng.u32(0..12) } else { u32::MAX };
        let merged = ending.merged.as_mut().unwrap();
        if fault == 0 {
            ending.course.exit = Some(Exit::Signal(9));
        } else if ending.course.exit == Some(Exit::Code(0)) && merged.has_candidate() {
            merged.advance =
                Some(self.move_branch(run.batch.as_ref().unwrap(), merged, fault == 1));
            // It was killed before it could say that the branch had moved.
            merged.advance.take_if(|_| fault == 2);
        }
        self.write(|tx| close::close(tx, &lease, ending)).unwrap();
    }

    fn merge_and_check(&mut self, batch: &Batch, has_faults: bool) -> Ending {
        let tip = self.repo.tip();
        let watch = Watch { files: vec!["main".into()], stamp: tip.clone() };
        let mut merged = Merged { candidate: tip.clone(), tip, watch, ..Merged::default() };
        // A baseline is a commit that the branch may have left behind.
        let mut fails = batch.baseline.as_ref().unwrap_or(&merged.tip).ends_with("red");
        for id in batch.ids().into_iter().filter(|_| batch.baseline.is_none()) {
            let fate = self.fate(id, &merged);
            if let Fate::Merged(commit) = &fate {
                let is_unlucky =
                    has_faults && self.rng.u32(0..3) == 0 && self.may_be_unlucky(batch);
                fails |= commit.ends_with("bad") || is_unlucky;
                merged.candidate.clone_from(commit);
            }
            merged.fates.insert(id, fate);
        }
        let course = if merged.has_candidate() || batch.baseline.is_some() {
            Course {
                exit: Some(Exit::Code(fails.into())),
                worker_exit: Some(Exit::Code(0)),
                ..Course::at(Step::Verify)
            }
        } else {
            Course { exit: Some(Exit::Code(EXIT_NOTHING_TO_LAND)), ..Course::at(Step::Merge) }
        };
        Ending { course, merged: Some(merged), ..Ending::bare(None, Salvage::default()) }
    }

    fn may_be_unlucky(&mut self, batch: &Batch) -> bool {
        let works =
            batch.ids().into_iter().map(|id| self.state.task(id).work.clone().unwrap().commit);
        let works: HashSet<_> = works.collect();
        let is_first = self.repo.unlucky.is_disjoint(&works);
        self.repo.unlucky.extend(works);
        is_first
    }

    fn fate(&mut self, id: TaskId, so_far: &Merged) -> Fate {
        let task = self.state.task(id).clone();
        let commit = task.work.clone().unwrap().commit;
        if self.repo.has(&task) {
            return Fate::Already(commit);
        }
        for ancestor in self.board.read(|tx| queue::unlanded_ancestors(tx, &task)).unwrap() {
            match so_far.fates.get(&ancestor.id) {
                Some(Fate::Merged(_) | Fate::Already(_)) => {}
                None if ancestor.status != Status::Done => return Fate::Behind,
                None if self.repo.has(&ancestor) => {}
                None => return Fate::Waits(Hindrance::new(Obstacle::Parent, "a parent")),
                Some(_) => return Fate::Behind,
            }
        }
        if commit.ends_with("clash") {
            return Fate::Conflicts { onto: so_far.candidate.clone(), files: vec!["file".into()] };
        }
        Fate::Merged(commit)
    }

    fn move_branch(&mut self, batch: &Batch, merged: &Merged, is_hindered: bool) -> Advance {
        if merged.tip != self.repo.tip() {
            return Advance::Overtaken;
        }
        if is_hindered {
            return Advance::Hindered(Hindrance::new(Obstacle::Checkout, "an edit"), batch.ids());
        }
        for id in batch.ids() {
            if let Fate::Merged(commit) = &merged.fates[&id] {
                let task = self.state.task(id);
                assert_eq!(
                    (task.status, &task.work.as_ref().unwrap().commit),
                    (Status::Landing, commit),
                    "what landed was withdrawn"
                );
                self.push(commit.clone());
            }
        }
        Advance::Done
    }

    pub fn check_landing(&self, state: &State) {
        let open: Vec<_> = state.landings.iter().filter(|run| run.is_open()).collect();
        assert!(open.len() <= 1, "a branch has two landings");
        for task in &state.tasks {
            let run = open.iter().find(|run| run.is_about(task.id));
            assert_eq!(task.landing_run(), run.map(|run| run.id));
            assert!(run.is_none() || task.status == Status::Landing);
            assert!(
                task.landed.is_none() || (task.status == Status::Done && self.repo.has(task)),
                "{task:?} is not on the branch"
            );
            let Some(landing) = &task.landing else { continue };
            assert!(landing.rounds <= 3);
            let was_landing = self
                .state
                .tasks
                .iter()
                .any(|old| old.id == task.id && old.status == Status::Landing);
            if was_landing && landing.setback.is_some() {
                assert!(
                    !task.work.as_ref().unwrap().commit.ends_with("good"),
                    "good work was blamed: {task:?}"
                );
            }
        }
        for batch in open
            .iter()
            .filter(|run| !self.state.landings.iter().any(|old| old.id == run.id))
            .flat_map(|run| &run.batch)
        {
            let ids = batch.ids();
            for (at, &id) in ids.iter().enumerate() {
                let is_before = |parent: &TaskId| {
                    state.task(*parent).status == Status::Done || ids[..at].contains(parent)
                };
                assert!(
                    state.task(id).parents.iter().all(is_before),
                    "task {id} would land before a parent"
                );
            }
        }
    }
}
