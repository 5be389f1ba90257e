//! Runs, their salvage, their cost, and the pauses that keep more from starting.

use super::{Put, Tx, records::marks};
use crate::time::Time;
use crate::{Attempt, Pause, QueueState, Result, Run, RunId, Salvage, TaskId, invalid};

/// A run that holds a slot.
const OCCUPANT: &str =
    "FROM runs WHERE outcome IS NULL AND kind IN ('worker', 'check', 'review', 'plan')";

impl Tx<'_> {
    pub fn run(&self, id: RunId) -> Result<Option<Run>> {
        Ok(self.select("WHERE id = ?", &[&id])?.pop())
    }

    pub fn task_of(&self, run: RunId) -> Result<Option<TaskId>> {
        Ok(self.values("SELECT task FROM runs WHERE id = ?", &[&run])?.pop())
    }

    /// A task's attempts, oldest first.
    pub fn runs(&self, task: TaskId) -> Result<Vec<Run>> {
        self.select("WHERE task = ? AND attempt IS NOT NULL ORDER BY attempt", &[&task])
    }

    /// A task's last `count` attempts, oldest first.
    pub fn last_runs(&self, task: TaskId, count: u32) -> Result<Vec<Run>> {
        let rest = "WHERE task = ? AND attempt IS NOT NULL ORDER BY attempt DESC LIMIT ?";
        Ok(self.select(rest, &[&task, &count])?.into_iter().rev().collect())
    }

    /// Of a task's attempts before `first`: the last with changes, the last with a checkpoint,
    /// and the last that was judged. They are oldest first.
    pub fn landmarks(&self, first: &Run) -> Result<Vec<Run>> {
        let sql = "SELECT max(CASE WHEN changes IS NOT NULL THEN id END), \
            max(CASE WHEN checkpoint IS NOT NULL THEN id END), \
            max(CASE WHEN outcome IN ('completed', 'verify_failed') THEN id END) \
            FROM runs WHERE task = ? AND attempt < ?";
        let read = |row: &dyn super::Row| (0..3).map(|at| row.get(at)).collect();
        let ids: Vec<Vec<Option<RunId>>> = self.rows(sql, &[&first.task, &first.attempt], read)?;
        let ids: std::collections::BTreeSet<_> = ids.into_iter().flatten().flatten().collect();
        ids.into_iter().filter_map(|id| self.run(id).transpose()).collect()
    }

    /// The landing runs that are filed under a task, oldest first.
    pub fn landing_runs(&self, task: TaskId) -> Result<Vec<Run>> {
        self.select("WHERE task = ? AND attempt IS NULL AND kind = 'landing' ORDER BY id", &[&task])
    }

    /// The runs in which an agent has reviewed a task, oldest first.
    pub fn review_runs(&self, task: TaskId) -> Result<Vec<Run>> {
        self.select("WHERE task = ? AND attempt IS NULL AND kind = 'review' ORDER BY id", &[&task])
    }

    /// Every run that is filed under a task, oldest first.
    pub fn all_runs(&self, task: TaskId) -> Result<Vec<Run>> {
        self.select("WHERE task = ? ORDER BY id", &[&task])
    }

    pub fn latest_run(&self, task: TaskId) -> Result<Option<Run>> {
        let rest = "WHERE task = ? AND attempt IS NOT NULL ORDER BY attempt DESC LIMIT 1";
        Ok(self.select(rest, &[&task])?.pop())
    }

    /// The run of `task` with the id given, or else its latest.
    pub fn chosen_run(&self, task: TaskId, id: Option<RunId>) -> Result<Run> {
        let Some(id) = id else {
            return self.latest_run(task)?.ok_or_else(|| invalid!("task {task} has not run yet"));
        };
        let run = self.run(id)?.filter(|run| run.is_about(task));
        run.ok_or_else(|| {
            invalid!("task {task} has no run {id}; `kb show {task}` lists its runs' ids")
        })
    }

    pub fn open_runs(&self) -> Result<Vec<Run>> {
        self.select("WHERE outcome IS NULL ORDER BY task", &[])
    }

    pub(crate) fn runs_with_budgets(&self) -> Result<Vec<Run>> {
        // Its rows are only read, so it takes none of the locks that `select` does.
        let sql = "SELECT id, profile, budget_usd, usage FROM runs WHERE outcome IS NULL AND budget_usd IS NOT NULL";
        self.rows(sql, &[], |row| {
            let (id, profile, budget_usd, usage) =
                (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
            Ok(Run { id, profile, budget_usd, usage, ..Run::default() })
        })
    }

    /// How many of a host's slots are taken.
    pub fn load(&self, host: &str) -> Result<u32> {
        self.value(&format!("SELECT count(*) {OCCUPANT} AND host = ?"), &[&host])
    }

    /// The `dir:` workspaces that are held on a host, each with its task.
    pub(crate) fn held_dirs(&self, host: &str) -> Result<Vec<(String, TaskId)>> {
        let sql = "SELECT holds_dir, task FROM runs WHERE outcome IS NULL AND holds_dir IS NOT NULL AND host = ?";
        self.rows(sql, &[&host], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The first port of each open run on a host.
    pub(crate) fn held_ports(&self, host: &str) -> Result<Vec<u32>> {
        // One row costs a server far less than a row for each.
        let sql = "SELECT string_agg(CAST(port AS TEXT), ',') FROM runs WHERE outcome IS NULL AND host = ?";
        let ports: Option<String> = self.value(sql, &[&host])?;
        Ok(ports.unwrap_or_default().split(',').flat_map(str::parse).collect())
    }

    /// The id and claim time of each run that holds one of a profile's slots, on any host.
    pub(crate) fn occupants(&self, profile: &str) -> Result<Vec<(RunId, Time)>> {
        let sql = format!("SELECT id, claimed_at {OCCUPANT} AND profile = ?");
        self.rows(&sql, &[&profile], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The runs that ended last, and no sooner than `since`.
    pub fn recent_runs(&self, since: Time, limit: u32) -> Result<Vec<Run>> {
        self.select("WHERE ended_at >= ? ORDER BY ended_at DESC LIMIT ?", &[&since, &limit])
    }

    /// A page of the runs that have ended, by time and id, from just past `after`.
    pub fn ended_runs(&self, after: (Time, RunId), limit: u32) -> Result<Vec<Run>> {
        let rest =
            "WHERE ended_at >= ?1 AND (ended_at > ?1 OR id > ?2) ORDER BY ended_at, id LIMIT ?3";
        self.select(rest, &[&after.0, &after.1, &limit])
    }

    /// The runs that `parent` delegated to, oldest first.
    pub fn delegates(&self, parent: RunId) -> Result<Vec<Run>> {
        self.select("WHERE parent_run = ? ORDER BY id", &[&parent])
    }

    pub fn newest_run_id(&self) -> Result<RunId> {
        self.value("SELECT id FROM runs ORDER BY id DESC LIMIT 1", &[])
    }

    /// Gives each run, of a different task each, its id and its attempt number.
    pub(crate) fn number_runs(&self, runs: &mut [Run]) -> Result<()> {
        for runs in runs.chunks_mut(500) {
            let tasks: Vec<&dyn Put> = runs.iter().map(|run| &run.task as &dyn Put).collect();
            let sql = format!(
                "SELECT id, (SELECT max(attempt) FROM runs WHERE task = tasks.id) FROM tasks WHERE id IN ({})",
                marks(tasks.len())
            );
            self.read_ahead(|| self.db.new_ids("runs", runs.len()));
            let latest: Vec<(TaskId, Attempt)> =
                self.rows(&sql, &tasks, |row| Ok((row.get(0)?, row.get(1)?)))?;
            for (id, run) in self.db.new_ids("runs", runs.len())?.into_iter().zip(runs) {
                run.id = RunId(id);
                if run.is_attempt() {
                    let last = latest.iter().find(|(task, _)| *task == run.task);
                    run.attempt = Attempt(last.map_or(0, |(_, attempt)| attempt.0) + 1);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn insert_run(&self, run: &Run) -> Result<()> {
        self.insert_keyed(run, "")
    }

    /// What was settled at the claim is not written again, nor the end before there is one.
    pub(crate) fn save_run(&self, run: &Run) -> Result<()> {
        self.update_columns(run, |column| match column {
            "task" | "kind" | "attempt" | "secret" | "parent_run" | "limits" | "host" => false,
            "outcome" | "ended_at" => !run.is_open(),
            _ => true,
        })
    }

    pub fn salvage(&self, run: RunId) -> Result<Option<Salvage>> {
        Ok(self.values("SELECT data FROM salvage WHERE run = ?", &[&run])?.pop())
    }

    pub(crate) fn put_salvage(&self, run: RunId, salvage: Option<&Salvage>) -> Result<()> {
        self.execute("DELETE FROM salvage WHERE run = ?", &[&run])?;
        match salvage {
            Some(salvage) => self.execute("INSERT INTO salvage VALUES (?, ?)", &[&run, salvage]),
            None => Ok(()),
        }
    }

    /// What the runs of a goal and of its tasks have cost, with reviews and delegated work.
    pub fn cost_of(&self, goal: TaskId) -> Result<f64> {
        let sql = "SELECT usage FROM runs WHERE task IN (SELECT id FROM tasks WHERE goal = ?1 OR id = ?1)";
        let all: Vec<crate::Usage> = self.values(sql, &[&goal])?;
        Ok(all.iter().filter_map(|usage| usage.cost_usd).fold(0.0, |sum, cost| sum + cost))
    }

    /// What the runs have cost that are open, or have ended since then.
    pub fn cost_since(&self, since: Time) -> Result<f64> {
        let mut all: Vec<crate::Usage> =
            self.values("SELECT usage FROM runs WHERE ended_at >= ?", &[&since])?;
        all.extend(self.open_runs()?.into_iter().map(|run| run.usage));
        Ok(all.iter().filter_map(|usage| usage.cost_usd).fold(0.0, |sum, cost| sum + cost))
    }

    /// Each profile's cost on a day.
    pub(crate) fn spent_on(&self, day: i64) -> Result<Vec<(String, f64)>> {
        self.rows("SELECT profile, cost FROM spending WHERE day = ?", &[&day], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    pub(crate) fn spend(&self, day: i64, profile: &str, cost: f64) -> Result<()> {
        self.execute(
            "INSERT INTO spending VALUES (?, ?, ?) \
             ON CONFLICT (day, profile) DO UPDATE SET cost = spending.cost + excluded.cost",
            &[&day, &profile, &cost],
        )
    }

    pub fn queue_state(&self, queue: &str) -> Result<QueueState> {
        self.value("SELECT state FROM queues WHERE name = ?", &[&queue])
    }

    pub(crate) fn save_queue_state(&self, queue: &str, state: &QueueState) -> Result<()> {
        let sql = "INSERT INTO queues VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET state = excluded.state";
        self.execute(sql, &[&queue, state])
    }

    pub fn pauses(&self) -> Result<Vec<Pause>> {
        self.select("ORDER BY scope", &[])
    }

    /// The scope's pause, which is off if none was ever stored.
    pub fn pause(&self, scope: &str) -> Result<Pause> {
        let stored = self.select("WHERE scope = ?", &[&scope])?.pop();
        Ok(stored.unwrap_or_else(|| Pause { scope: scope.into(), ..Pause::default() }))
    }

    pub(crate) fn save_pause(&self, pause: &Pause) -> Result<()> {
        self.put(pause)
    }
}
