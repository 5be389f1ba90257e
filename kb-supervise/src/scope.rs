//! The run's own systemd scope, and what the run has used.

use crate::Supervisor;
use anyhow::Result;
use kb_board::Consumed;
use kb_host::linux::{self, Group, systemd};

impl Supervisor {
    /// An error means that the run has limits which cannot be applied.
    pub(crate) fn enter_scope(&mut self) -> Result<()> {
        if let Some(group) =
            self.ledger.groups.last().filter(|group| group.join_as_supervisor().is_ok())
        {
            self.group = Some(group.clone());
            return Ok(());
        }
        let limits = &self.plan.limits;
        let has_limits = limits.memory_max.0.is_some()
            || limits.cpu_quota.0.is_some()
            || limits.tasks_max.0.is_some();
        // A delegated run counts against its parent's limits, if it cannot have its own.
        let is_needed = has_limits && !(self.plan.caller.is_some() && Group::is_inside_one());
        let entered = match limits.scope {
            true => systemd::enter_scope(self.plan.lease.run, has_limits)
                .and_then(|()| Group::make(limits)),
            false => Err(anyhow::anyhow!("the config has scope = false")),
        };
        match entered {
            Ok(group) => {
                self.ledger.groups.push(group.clone());
                self.group = Some(group);
                self.tree =
                    kb_host::plan::tree(&self.plan.lease, Some(&self.ledger)).below_this_process();
                Ok(())
            }
            Err(why) if is_needed => {
                Err(why.context("memory_max, cpu_quota and tasks_max cannot be applied"))
            }
            Err(_) => Ok(()),
        }
    }

    /// With no control group, only the first supervisor has seen all of the run's processes end.
    pub(crate) fn consumed(&self) -> Consumed {
        let own = if self.source == kb_board::Source::Supervisor {
            linux::consumed_by_children()
        } else {
            Consumed::default()
        };
        let whole = self.ledger.groups.first().map(Group::consumed).unwrap_or_default();
        Consumed {
            cpu_seconds: whole.cpu_seconds.or(own.cpu_seconds),
            peak_memory: whole.peak_memory.or(own.peak_memory),
            out_of_memory: self.ledger.groups.iter().any(|group| group.consumed().out_of_memory),
        }
    }
}
