//! The runs that an earlier release of kb has started on this host.

use crate::linux::{self, Group, ProcessId, Tree};
use crate::plan::PlanHead;
use crate::{Home, RunDir};
use kb_board::store::{FORMAT, LiveRun};
use kb_board::{Error, Result, text};
use serde::{Deserialize, Serialize};

/// The fields of a ledger that lead to the run's processes. They are the same in every release.
#[derive(Serialize, Deserialize)]
struct Processes {
    boot: String,
    pid_namespace: u64,
    supervisor: ProcessId,
    since: u64,
    child: Option<ProcessId>,
    groups: Vec<Group>,
}

impl Home {
    pub(crate) fn live_older_runs(&self) -> Result<Vec<LiveRun>> {
        let mut live = Vec::new();
        for run in self.live_runs().map_err(|why| Error::Unavailable(why.to_string()))? {
            let dir = self.run_dir(run);
            let Some(PlanHead { lease, task, .. }) = dir.older_plan() else { continue };
            let known = dir.processes_here();
            let mut tree = match &known {
                Some(known) => {
                    Tree::new((&lease).into(), known.since, known.child).with_groups(&known.groups)
                }
                None => Tree::new((&lease).into(), 0, None),
            };
            let census = tree.census();
            let supervisor = known.map(|known| known.supervisor).filter(|id| id.is_alive());
            let pids: Vec<_> = supervisor.iter().chain(&census.members).map(|id| id.pid).collect();
            let is_out_of_sight = self.wake_pipe(run).has_listener() || dir.has_open_log();
            if !pids.is_empty() {
                live.push(LiveRun { run, task, place: format!("pid {}", text::listed(&pids, 5)) });
            } else if is_out_of_sight || !census.proves_gone() {
                live.push(LiveRun { run, task, place: "on this host".into() });
            }
        }
        live.sort_by_key(|live| live.run);
        Ok(live)
    }
}

impl RunDir {
    /// The head of its plan, if an earlier release wrote that.
    pub(super) fn older_plan(&self) -> Option<PlanHead> {
        self.plan_head().ok()?.filter(|plan| plan.version < Some(FORMAT))
    }

    fn processes_here(&self) -> Option<Processes> {
        let known: Processes = self.json_file("ledger.json").read().ok()??;
        let is_here =
            known.boot == linux::boot_id() && known.pid_namespace == linux::pid_namespace();
        is_here.then_some(known)
    }

    /// For when the run needs today's tools, which cannot serve it. An earlier release's supervisor
    /// would count that against the task, so it is killed. The run then stays open until the
    /// migration queues its task again, as no failure.
    pub fn dismiss_older_supervisor(&self) {
        let known = self.older_plan().and_then(|_| self.processes_here());
        if let Some(Ok(Some(supervisor))) = known.map(|known| known.supervisor.open()) {
            supervisor.kill();
        }
    }
}
