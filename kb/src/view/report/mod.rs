//! `kb report`: what needs a person, what is done, and what it took.

mod hosts;
mod profiles;
mod render;

use crate::context::{Context, PAGE};
use anyhow::Result;
use kb_board::time::{Time, When};
use kb_board::*;
use kb_cli::output;
use kb_host::Home;
use kb_ops::needs::{self, Need};
use kb_ops::view::{Counts, Evidence, Warnings, words};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeMap;

kb_board::names! {
    pub enum Format { Text = "text", Markdown = "markdown", Json = "json" }
}

#[derive(clap::Args)]
pub struct Show {
    /// How far back: a duration, or a time such as 2030-01-31T22:00:00Z
    #[arg(long, default_value = "12h", value_name = "DURATION|TIME", value_parser = When::parse_past)]
    since: When,
    /// text, markdown or json [default: text on a terminal, or else json]
    #[arg(long)]
    format: Option<Format>,
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    since: Time,
    until: Time,
    /// However old.
    needs_you: Vec<Need>,
    done: Vec<Work>,
    /// The tasks that are in a merge queue now.
    landing: Vec<Work>,
    /// The goals whose tasks are under way.
    goals: Vec<Work>,
    /// The landing checks that failed, and then passed on the same code.
    flaky: Vec<Flaky>,
    /// The tasks that had a run which neither completed nor blocked them.
    retried: Vec<Work>,
    /// What sandboxes were kept from reaching, for the tasks that have run in the period.
    refused: hosts::Refused,
    /// Each profile that has worked on a change in the period, or has had one land.
    profiles: Vec<profiles::Yield>,
    totals: Totals,
    counts: Counts,
}

#[derive(Serialize, JsonSchema)]
pub struct Flaky {
    #[serde(flatten)]
    target: Target,
    failed_run: RunId,
    passed_run: RunId,
    /// It prints the failure.
    command: String,
}

/// A task, and its runs that ended in the period.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Work {
    task: TaskId,
    title: String,
    status: Status,
    summary: Option<String>,
    /// Its repository, if the board has several.
    repo: Option<String>,
    branch: Option<String>,
    diffstat: Option<String>,
    #[serde(flatten)]
    evidence: Evidence,
    #[serde(flatten)]
    warnings: Warnings,
    /// How far its work has got towards a branch.
    landing: Option<String>,
    landed: Option<Landed>,
    /// How far it has got, if it is a goal.
    goal: Option<String>,
    outcomes: Vec<Outcome>,
    /// The same in words, with their causes and any other profile that took the task.
    #[serde(skip)]
    story: Vec<String>,
    seconds: f64,
    cost_usd: f64,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Totals {
    runs: u64,
    outcomes: BTreeMap<&'static str, u64>,
    seconds: f64,
    cpu_seconds: f64,
    tokens: u64,
    cost_usd: f64,
    /// The part of that which is kb's estimate.
    estimated_usd: f64,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let tenant = self.tenant.as_deref();
        let needs_you = needs::list(&cx.home, &mut board, tenant, u32::MAX)?;
        let past = board
            .read(|tx| Report::read(tx, &cx.home, self.since.back_from(tx.now.wall), tenant))?;
        let report = Report { needs_you, ..past };
        match self.format.unwrap_or(if cx.for_person { Format::Text } else { Format::Json }) {
            Format::Json => output::json([report]),
            Format::Markdown => output::prose(&report.markdown()),
            Format::Text => report.draw().print().map(drop),
        }
    }
}

fn short(whole: Option<String>) -> Option<String> {
    whole.map(|whole| text::head(&whole, bounds::NOTE).into())
}

impl Report {
    /// All but `needs_you`.
    fn read(tx: &Tx, home: &Home, since: Time, tenant: Option<&str>) -> kb_board::Result<Self> {
        let Tally { mut works, totals, flaky } = tally(tx, home, since, tenant)?;
        for task in tx.landing_tasks()? {
            works.entry(task.id).or_default();
        }
        for goal in tx.waiting_goals()? {
            works.entry(goal).or_default();
        }
        let mut profiles = profiles::Tally::default();
        let mut refused = hosts::Refused::default();
        let mut goals = Vec::new();
        let mut done = Vec::new();
        let mut landing = Vec::new();
        let mut retried = Vec::new();
        for (id, work) in works {
            let task = tx.outline(id)?;
            if tenant.is_some() && task.tenant.as_deref() != tenant {
                continue;
            }
            refused.add(tx, &task)?;
            if task.delegated {
                continue;
            }
            profiles.add(tx, &task, since)?;
            let status = task.status;
            let mut warnings = Warnings::of(tx, &task)?;
            warnings.denials.retain(|refusal| refusal.host().is_none());
            let work = Work {
                task: id,
                status,
                repo: tx.repo_name(&task),
                evidence: Evidence::of(&task),
                warnings,
                landing: match status {
                    Status::Landing => Some(words::detail_with_relatives(tx, &task)?),
                    _ => words::landing(&task),
                },
                goal: words::goal(tx, &task)?,
                summary: short(task.summary()),
                landed: task.landed,
                title: task.title,
                diffstat: task.work.map(|work| work.diffstat).or(work.diffstat),
                ..work
            };
            if work.outcomes.iter().any(|outcome| {
                !matches!(outcome, Outcome::Completed | Outcome::Blocked | Outcome::Cancelled)
            }) {
                retried.push(work.clone());
            }
            match status {
                Status::Done => done.push(work),
                Status::Landing => landing.push(work),
                Status::Todo if work.goal.is_some() => goals.push(work),
                _ => {}
            }
        }
        Ok(Self {
            since,
            until: tx.now.wall,
            needs_you: Vec::new(),
            done,
            landing,
            goals,
            flaky,
            retried,
            refused,
            profiles: profiles.yields(),
            totals,
            counts: Counts(tx.counts(tenant)?),
        })
    }
}

struct Tally {
    works: BTreeMap<TaskId, Work>,
    totals: Totals,
    flaky: Vec<Flaky>,
}

/// The totals include what the runs that are still open have spent.
fn tally(tx: &Tx, home: &Home, since: Time, tenant: Option<&str>) -> kb_board::Result<Tally> {
    let mut flaky = Vec::new();
    let mut works = BTreeMap::<_, Work>::new();
    let mut totals = Totals::default();
    let mut page = tx.open_runs()?;
    let mut after = (since, RunId(0));
    loop {
        for run in page {
            if tenant.is_some() && tx.in_brief(&TaskRef::Id(run.task))?.tenant.as_deref() != tenant
            {
                continue;
            }
            // The hold has one entry for all of these.
            if run.cause == Some(Cause::CannotCheck) {
                continue;
            }
            let end = run.ended_at.unwrap_or(tx.now.wall);
            let cost = run.usage.cost_usd.unwrap_or(0.0);
            let seconds = end.since(run.started_at.unwrap_or(end)).as_secs_f64();
            totals.runs += 1;
            *totals.outcomes.entry(run.outcome.map_or("running", Outcome::as_str)).or_default() +=
                1;
            totals.seconds += seconds;
            totals.cpu_seconds += run.cpu_seconds.unwrap_or(0.0);
            totals.tokens = totals.tokens.saturating_add(run.usage.tokens.unwrap_or(0));
            totals.cost_usd += cost;
            if run.usage.cost_estimated {
                totals.estimated_usd += cost;
            }
            let is_review = run.is_review();
            if let Some(batch) = run.batch.clone() {
                batch.ids().into_iter().for_each(|task| _ = works.entry(task).or_default());
                if let Some(failed) = batch.flaky.map(|id| tx.run(id)).transpose()?.flatten() {
                    let command =
                        home.command(format_args!("log {} --run {}", failed.task, failed.id));
                    flaky.push(Flaky {
                        target: batch.target,
                        failed_run: failed.id,
                        passed_run: run.id,
                        command,
                    });
                }
                continue;
            }
            let work = works.entry(run.task).or_default();
            work.outcomes.extend(run.outcome.filter(|_| !is_review));
            if let Some(outcome) = run.outcome.filter(|_| !is_review) {
                let cause = run.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
                let stand_in = run.fallback_for.as_ref().and(run.profile.as_ref());
                let by = stand_in.map(|profile| format!(" under {profile}")).unwrap_or_default();
                work.story.push(format!("{outcome}{cause}{by}"));
            }
            work.seconds += seconds;
            work.cost_usd += cost;
            if let Some(changes) = run.changes {
                work.branch = Some(changes.branch);
                work.diffstat = Some(changes.diffstat);
            }
        }
        page = tx.ended_runs(after, PAGE)?;
        let Some(last) = page.last() else { return Ok(Tally { works, totals, flaky }) };
        after = (last.ended_at.unwrap_or(since), last.id);
    }
}
