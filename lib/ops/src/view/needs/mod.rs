//! The one answer to "what needs me?". Status, report, review, watch, the page and notices all show it.

mod finding;
mod need;
pub mod queue;
mod remedy;

pub use finding::{Check, Finding, bad_config, problem};
pub use need::Need;
pub use remedy::Remedy;

use anyhow::Result;
use kb_board::rules::landing;
use kb_board::store::TaskFilter;
use kb_board::{Board, Status, TaskId};
use kb_host::Home;

/// Of the blocked tasks, and of those in review, so many are in a view that is not a report.
pub const LISTED: u32 = 100;

/// What holds up many tasks comes first. Then up to `most` each of the blocked tasks
/// and of those in review, and what cannot land.
pub fn list(home: &Home, board: &mut Board, tenant: Option<&str>, most: u32) -> Result<Vec<Need>> {
    let (config, host) = (home.config(), home.host_id()?);
    let (config, broken) = match config {
        Ok(config) => (Some(config), None),
        Err(why) => (None, Some(bad_config(why))),
    };
    Ok(board.read(|tx| {
        let mut findings = match &config {
            Some(config) => queue::examine(tx, home, config, &host, tenant, &[Status::Cancelled])?,
            None => broken.into_iter().chain(queue::without_config(tx, home, tenant)?).collect(),
        };
        // A task that cannot land has an entry of its own, as a blocked parent does.
        findings.retain(|found| match found.check {
            Check::Paused => true,

            check => found.problem && check != Check::Landing,
        });
        let (pauses, others): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|found| found.check == Check::Paused);
        let of_findings =
            |findings: Vec<_>| findings.into_iter().map(|found| Need::of_finding(tx, home, found));
        let mut needs =
            of_findings(pauses).chain(of_findings(others)).collect::<kb_board::Result<Vec<_>>>()?;
        for status in [Status::Blocked, Status::Review] {
            let filter = TaskFilter {
                statuses: vec![status],
                tenant: tenant.map(Into::into),
                ..TaskFilter::outlines()
            };
            for task in tx.tasks(&filter, TaskId(0), most)? {
                needs.push(Need::of_task(tx, home, config.as_ref(), task)?);
            }
        }
        for mut tasks in landing::queue::stuck(tx)?.into_values() {
            tasks.retain(|task| tenant.is_none() || task.tenant.as_deref() == tenant);
            let mut tasks = tasks.into_iter();
            if let Some(first) = tasks.next() {
                let holds_up = tasks.map(|task| task.id).collect();
                needs.push(Need { holds_up, ..Need::of_task(tx, home, config.as_ref(), first)? });
            }
        }
        Ok(needs)
    })?)
}
