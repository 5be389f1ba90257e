//! The run's own systemd scope, and what the run has used.

use anyhow::{Result, anyhow};
use kb_board::{Consumed, Source};
use kb_host::linux::{Group, systemd};
use kb_host::plan::Plan;

/// Joins the last of `groups`, or adds a new one. Returns the group for the
/// steps to start in. An error means that the run has limits which cannot be applied.
pub fn enter(plan: &Plan, groups: &mut Vec<Group>) -> Result<Option<Group>> {
    if let Some(group) = groups.last()
        && group.join_as_supervisor().is_ok()
    {
        return Ok(Some(group.clone()));
    }
    let limits = &plan.limits;
    let has_limits = limits.memory_max.0.is_some()
        || limits.cpu_quota.0.is_some()
        || limits.tasks_max.0.is_some();
    // A delegated run counts against its parent's limits, if it cannot have its own.
    let is_needed = has_limits && !(plan.caller.is_some() && Group::is_inside_one());
    let entered = if limits.scope {
        systemd::enter_scope(plan.lease.run, has_limits).and_then(|()| Group::make(limits))
    } else {
        Err(anyhow!("the config has scope = false"))
    };
    match entered {
        Ok(group) => {
            groups.push(group.clone());
            Ok(Some(group))
        }
        Err(why) if is_needed => {
            Err(why.context("memory_max, cpu_quota and tasks_max cannot be applied"))
        }
        Err(_) => Ok(None),
    }
}

/// With no control group, only the first supervisor has seen all of the run's processes end.
pub fn consumed(groups: &[Group], supervisor: Source, seen: Consumed) -> Consumed {
    let own = match supervisor {
        Source::Supervisor => seen,
        _ => Consumed::default(),
    };
    let whole = groups.first().map(Group::consumed).unwrap_or_default();
    Consumed {
        cpu_seconds: whole.cpu_seconds.or(own.cpu_seconds),
        peak_memory: whole.peak_memory.or(own.peak_memory),
        out_of_memory: groups.iter().any(|group| group.consumed().out_of_memory),
    }
}
