//! The report for a terminal and as Markdown, from one outline.

use super::hosts::{Refused, RefusedHost};
use super::{Flaky, Report, Work};
use crate::view::need::{self, draw_need};
use crate::view::screen::{Screen, Tone};
use kb_board::{Status, text};
use kb_ops::needs::Need;
use kb_ops::view::words::{one_line, span};
use std::time::Duration;

/// Of the summary of a task that needs nobody.
const MOST_LINES: usize = 4;

struct Entry<'a> {
    label: String,
    tone: Tone,
    title: &'a str,
    /// Its branch, time and so on.
    facts: Vec<String>,
    text: Option<&'a str>,
    warnings: Vec<String>,
    commands: Vec<String>,
}

fn change(branch: &Option<String>, diffstat: &Option<String>) -> Vec<String> {
    [branch, diffstat].into_iter().flatten().filter(|fact| !fact.is_empty()).cloned().collect()
}

fn effort(seconds: f64, cost: f64) -> Vec<String> {
    [Some(span(Duration::from_secs_f64(seconds))), (cost > 0.0).then(|| format!("${cost:.2}"))]
        .into_iter()
        .flatten()
        .collect()
}

fn entry_for<'a>(need: &'a Need, text: &'a str) -> Entry<'a> {
    Entry {
        label: need.label(),
        tone: Tone::Plain,
        title: &need.title,
        facts: need.facts(),
        text: Some(text),
        warnings: [
            need.evidence.flag_lines(),
            Vec::from_iter(need.evidence.proof_line()),
            need.warnings.lines(),
            Vec::from_iter(need.findings.clone()),
        ]
        .concat(),
        commands: need::commands(need),
    }
}

impl Flaky {
    fn entry(&self) -> Entry<'_> {
        Entry {
            label: format!("run {}", self.failed_run),
            tone: Tone::Of(Status::Review),
            title: &self.target.branch,
            facts: vec![format!("its check failed, and passed in run {}", self.passed_run)],
            text: None,
            warnings: Vec::new(),
            commands: vec![self.command.clone()],
        }
    }
}

impl Refused {
    fn entries(&self) -> Vec<Entry<'_>> {
        let entry = |label, title, facts, commands| Entry {
            label,
            tone: Tone::Of(Status::Review),
            title,
            facts,
            text: None,
            warnings: Vec::new(),
            commands,
        };
        let hosts = self.hosts.iter().map(|RefusedHost { host, why, tasks }| {
            entry(text::tasks(tasks), &**host, vec![one_line(why)], Vec::new())
        });
        let lines = self.allow_with.iter().map(|(table, line)| {
            entry("To allow them, in".into(), &**table, Vec::new(), vec![one_line(line)])
        });
        hosts.chain(lines).collect()
    }
}

impl Work {
    fn with_change(&self) -> Entry<'_> {
        let mut facts =
            change(&self.branch, &self.evidence.files.clone().or(self.diffstat.clone()));
        facts.extend(self.evidence.proof.map(|proof| proof.to_string()));
        let mut entry = self.entry(facts, true);
        entry.warnings.splice(..0, self.evidence.flag_lines());
        entry
    }

    fn entry(&self, mut facts: Vec<String>, with_summary: bool) -> Entry<'_> {
        facts.splice(..0, self.repo.clone());
        facts.extend(self.goal.clone());
        facts.extend(self.landing.clone().filter(|_| with_summary));
        if !self.outcomes.is_empty() {
            facts.extend(effort(self.seconds, self.cost_usd));
        }
        let text = if with_summary { self.summary.as_deref() } else { None };
        Entry {
            label: self.task.to_string(),
            tone: Tone::Of(self.status),
            title: &self.title,
            facts,
            text,
            warnings: if with_summary || !self.status.is_settled() {
                self.warnings.lines()
            } else {
                Vec::new()
            },
            commands: Vec::new(),
        }
    }
}

impl Report {
    fn headline(&self) -> String {
        let cost = Some(self.totals.cost_usd)
            .filter(|&cost| cost > 0.0)
            .map(|cost| format!(", ${cost:.2} spent"))
            .unwrap_or_default();
        let needs = self.needs_you.len();
        let period = span(self.until.since(self.since));
        format!(
            "In the last {period}: {} done, {needs} need{} you{cost}",
            self.done.len(),
            if needs == 1 { "s" } else { "" }
        )
    }

    fn sections(&self) -> impl Iterator<Item = (&str, Vec<Entry<'_>>)> {
        let retried =
            self.retried.iter().map(|work| work.entry(vec![work.story.join(", then ")], false));
        let sections: [(_, Vec<_>); 6] = [
            ("Goals", self.goals.iter().map(Work::with_change).collect()),
            ("Landing", self.landing.iter().map(Work::with_change).collect()),
            ("Done", self.done.iter().map(Work::with_change).collect()),
            ("Flaky checks", self.flaky.iter().map(Flaky::entry).collect()),
            ("Refused hosts", self.refused.entries()),
            ("Retries", retried.collect()),
        ];
        sections.into_iter().filter(|(_, entries)| !entries.is_empty())
    }

    fn totals(&self) -> Vec<String> {
        let totals = &self.totals;
        let outcomes: Vec<_> =
            totals.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        let [time, cpu] = [totals.seconds, totals.cpu_seconds]
            .map(|seconds| span(Duration::from_secs_f64(seconds)));
        let lines = [
            (totals.runs > 0).then(|| format!("Runs: {}", outcomes.join(", "))),
            (totals.runs > 0).then(|| format!("Time: {time} of running, {cpu} of CPU")),
            (totals.tokens > 0 || totals.cost_usd > 0.0).then(|| {
                let source = match totals.estimated_usd {
                    0.0 => "as agents reported".into(),
                    part => format!("of which ${part:.2} is estimated"),
                };
                format!("Cost: ${:.2} and {} tokens, {source}", totals.cost_usd, totals.tokens)
            }),
            Some(if self.counts.total() > 0 {
                format!("The board now: {}", self.counts)
            } else {
                "The board is empty".into()
            }),
        ];
        lines.into_iter().flatten().chain(self.profiles.iter().map(ToString::to_string)).collect()
    }

    pub fn draw(&self) -> Screen {
        let mut screen = Screen::default();
        screen.line(&[(Tone::Strong, &self.headline())]);
        if !self.needs_you.is_empty() {
            screen.heading(&need::heading(&self.needs_you));
        }
        self.needs_you.iter().for_each(|need| draw_need(&mut screen, need));
        for (heading, entries) in self.sections() {
            screen.heading(heading);
            for entry in entries {
                screen.line(&[
                    (entry.tone, &format!("  {}  ", entry.label)),
                    (Tone::Plain, &one_line(entry.title)),
                ]);
                let facts = Vec::from_iter(entry.facts.iter().map(|fact| one_line(fact)));
                screen.paragraph("      ", Tone::Faint, &facts.join(" · "));
                let lines = entry
                    .text
                    .into_iter()
                    .flat_map(str::lines)
                    .filter(|line| !line.trim().is_empty());
                lines.take(MOST_LINES).for_each(|line| {
                    screen.line(&[(Tone::Plain, &format!("      {}", one_line(line)))])
                });
                for warning in &entry.warnings {
                    screen.paragraph("      ", Tone::Of(Status::Blocked), &one_line(warning));
                }
                entry.commands.iter().for_each(|command| screen.command("      ", command));
            }
        }
        screen.heading("In all");
        self.totals().iter().for_each(|line| screen.paragraph("  ", Tone::Plain, line));
        screen
    }

    pub fn markdown(&self) -> String {
        let mut page = format!("# {}\n", self.headline());
        let texts: Vec<_> = self.needs_you.iter().map(need::text).collect();
        let needs: Vec<_> =
            self.needs_you.iter().zip(&texts).map(|(need, text)| entry_for(need, text)).collect();
        let heading = need::heading(&self.needs_you);
        let needs = (!needs.is_empty()).then_some((&*heading, needs));
        for (heading, entries) in needs.into_iter().chain(self.sections()) {
            page += &format!("\n## {heading}\n");
            for entry in entries {
                page += &format!("\n**{}** {}\n", entry.label, code(entry.title));
                if !entry.facts.is_empty() {
                    page += &format!(
                        "\n{}\n",
                        entry.facts.iter().map(|fact| code(fact)).collect::<Vec<_>>().join(" · ")
                    );
                }
                let blocks = [
                    entry.text.unwrap_or_default().to_owned(),
                    entry.warnings.join("\n"),
                    entry.commands.join("\n"),
                ];
                page.extend(
                    blocks
                        .iter()
                        .filter(|block| !block.trim().is_empty())
                        .map(|block| format!("\n{}", text::fenced(block))),
                );
            }
        }
        page + "\n## In all\n\n"
            + &self.totals().iter().map(|line| format!("- {line}\n")).collect::<String>()
    }
}

/// Only in a code span does no renderer make a link, an image or a mention of it.
fn code(text: &str) -> String {
    let text = one_line(text);
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}
