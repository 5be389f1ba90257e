//! `kb status`: the board on one screen.

use super::Card;
use super::screen::{self, Screen, Tone};
use crate::context::Context;
use anyhow::Result;
use kb_board::rules::money::Spending;
use kb_board::store::TaskFilter;
use kb_board::time::Time;
use kb_board::{Brake, Status, TaskId, Tx};
use kb_cli::output;
use serde::Serialize;
use std::fmt::Write;

/// Of each list but that of the running tasks. The counts say how many there are.
const LISTED: u32 = 100;

kb_board::names! {
    pub enum Format { Text = "text", Json = "json", Prometheus = "prometheus" }
}

#[derive(clap::Args, Default)]
pub struct Show {
    /// text, json or prometheus [default: text on a terminal, or else json]
    #[arg(long)]
    format: Option<Format>,
}

pub struct Counts(pub Vec<(Status, i64)>);

#[derive(Serialize)]
pub struct Overview {
    at: Time,
    pub counts: Counts,
    running: Vec<Card>,
    review: Vec<Card>,
    blocked: Vec<Card>,
    pub paused: Vec<Pause>,
    pub cost_today_usd: f64,
    #[serde(skip)]
    costs: Vec<(String, f64)>,
}

#[derive(Serialize)]
pub struct Pause {
    /// `None` for the whole board.
    profile: Option<String>,
    until: Option<Time>,
    pub reason: String,
    #[serde(skip)]
    pub brake: Brake,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        let overview = cx.home.open()?.read(Overview::read)?;
        match self.format.unwrap_or(if cx.for_person { Format::Text } else { Format::Json }) {
            Format::Json => output::json([overview]),
            Format::Prometheus => {
                output::prose(&overview.metrics(&cx.home.path().display().to_string()))
            }
            Format::Text => {
                let rows = screen::size().1;
                let fitting = (2..rows)
                    .rev()
                    .map(|most| overview.draw(cx, most))
                    .find(|screen| screen.height() < rows);
                fitting.unwrap_or_else(|| overview.draw(cx, 1)).print().map(drop)
            }
        }
    }
}

impl Overview {
    /// With no lists of tasks.
    pub fn figures(tx: &Tx) -> kb_board::Result<Self> {
        let pause = |brake: Brake| {
            let until = brake.until.filter(|&until| until > tx.now.wall && brake.reason.is_none());
            let reason = brake.reason.clone().or(until.map(|until| {
                format!("rate limited for {} more", crate::table::span(until.since(tx.now.wall)))
            }))?;
            Some(Pause {
                profile: Some(brake.scope.clone()).filter(|scope| scope != Brake::BOARD),
                until,
                reason,
                brake,
            })
        };
        let costs = Spending::today(tx)?.by_profile;
        Ok(Self {
            at: tx.now.wall,
            counts: Counts(tx.counts(None)?),
            paused: tx.brakes()?.into_iter().filter_map(pause).collect(),
            cost_today_usd: costs.iter().fold(0.0, |sum, (_, cost)| sum + cost),
            costs,
            running: Vec::new(),
            review: Vec::new(),
            blocked: Vec::new(),
        })
    }

    fn read(tx: &Tx) -> kb_board::Result<Self> {
        let column =
            |status, limit| Card::column(tx, status, &TaskFilter::default(), TaskId(0), limit);
        Ok(Self {
            running: column(Status::Running, u32::MAX)?,
            review: column(Status::Review, LISTED)?,
            blocked: column(Status::Blocked, LISTED)?,
            ..Self::figures(tx)?
        })
    }

    /// With at most `most` tasks in each list.
    fn draw(&self, cx: &Context, most: usize) -> Screen {
        let mut screen = Screen::default();
        if self.counts.total() == 0 {
            screen.line(&[(Tone::Plain, "The board is empty. To add a task:")]);
            screen.command("  ", &(cx.home.command("add") + " -- make test"));
        }
        self.counts.draw(&mut screen);
        if self.cost_today_usd > 0.0 {
            screen
                .line(&[(Tone::Plain, &format!("${:.2} spent today (UTC)", self.cost_today_usd))]);
        }
        let lists = [
            (Status::Running, "Running", &self.running),
            (Status::Review, "To review", &self.review),
            (Status::Blocked, "Blocked", &self.blocked),
        ];
        for (status, heading, cards) in lists.into_iter().filter(|(_, _, cards)| !cards.is_empty())
        {
            screen.heading(heading);
            let shown = &cards[..cards.len().min(most)];
            draw_cards(&mut screen, shown);
            if let more @ 1.. = self.counts.of(status) - shown.len() as i64 {
                screen.line(&[(
                    Tone::Faint,
                    &format!(
                        "  and {more} more: {}",
                        cx.home.command(format_args!("list --status {status}"))
                    ),
                )]);
            }
        }
        if !self.paused.is_empty() {
            screen.heading("Paused");
        }
        for pause in &self.paused {
            screen.line(&[
                (Tone::Of(Status::Blocked), &format!("  {}: ", pause.brake.who())),
                (Tone::Plain, &pause.reason),
            ]);
            screen.command("  ", &cx.home.command(pause.brake.remedy()));
        }
        screen
    }

    /// In Prometheus's text format.
    fn metrics(&self, board: &str) -> String {
        let quoted =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let mut page = String::new();
        let mut gauge = |name: &str, help: &str, label: &str, samples: Vec<(String, f64)>| {
            _ = writeln!(page, "# HELP kb_{name} {help}\n# TYPE kb_{name} gauge");
            for (value, number) in samples {
                _ = writeln!(
                    page,
                    "kb_{name}{{board=\"{}\",{label}=\"{}\"}} {number}",
                    quoted(board),
                    quoted(&value)
                );
            }
        };
        let running = |figure: fn(&Card) -> Option<f64>| {
            self.running
                .iter()
                .filter_map(|card| Some((card.task.to_string(), figure(card)?)))
                .collect()
        };
        gauge(
            "tasks",
            "Tasks in each status.",
            "status",
            self.counts
                .0
                .iter()
                .map(|(status, count)| (status.to_string(), *count as f64))
                .collect(),
        );
        gauge(
            "run_age_seconds",
            "How long each running task has run.",
            "task",
            running(|card| Some(card.age_seconds? as f64)),
        );
        let ratio = |card: &Card| {
            card.progress
                .filter(|progress| progress.total > 0)
                .map(|progress| progress.done as f64 / progress.total as f64)
        };
        gauge(
            "run_progress_ratio",
            "How far each running task says that it is.",
            "task",
            running(ratio),
        );
        gauge(
            "paused",
            "Paused profiles; no profile means the whole board.",
            "profile",
            self.paused.iter().map(|pause| (pause.brake.scope.clone(), 1.0)).collect(),
        );
        gauge(
            "cost_today_usd",
            "Dollars that agents have reported since midnight UTC.",
            "profile",
            self.costs.clone(),
        );
        page
    }
}

pub fn lines_for_a_card(screen: &Screen) -> usize {
    if screen.width < 70 { 2 } else { 1 }
}

pub fn draw_cards(screen: &mut Screen, cards: &[Card]) {
    let widest = |text: fn(&Card) -> String| {
        cards
            .iter()
            .map(|card| unicode_width::UnicodeWidthStr::width(&*text(card)))
            .max()
            .unwrap_or(0)
    };
    let (id, pace, title) = (
        widest(|card| card.task.to_string()),
        widest(Card::pace),
        widest(|card| screen::cut(&card.title, 200)),
    );
    for card in cards {
        let number = (Tone::Of(card.status), &*format!("  {:>id$}  ", card.task));
        let pace = (
            Tone::Plain,
            &*if pace == 0 { String::new() } else { screen::cell(&card.pace(), pace + 2) },
        );
        let detail = (Tone::Faint, &*screen::cut(&card.detail, screen.width));
        if lines_for_a_card(screen) == 1 {
            let title = screen::cell(&card.title, title.min(screen.width * 2 / 5)) + "  ";
            screen.line(&[number, (Tone::Plain, &title), pace, detail]);
        } else {
            screen.line(&[number, (Tone::Plain, &screen::cut(&card.title, screen.width))]);
            screen.line(&[(Tone::Plain, &" ".repeat(id + 4)), pace, detail]);
        }
    }
}

impl Counts {
    pub fn of(&self, status: Status) -> i64 {
        self.0.iter().filter(|(other, _)| *other == status).map(|(_, count)| count).sum()
    }

    pub fn total(&self) -> i64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    fn phrases(&self) -> impl Iterator<Item = (Status, String)> {
        self.0
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(status, count)| (*status, format!("{count} {status}")))
    }

    /// On as many lines as they need.
    pub fn draw(&self, screen: &mut Screen) {
        let phrases: Vec<_> =
            self.phrases().map(|(status, phrase)| (Tone::Of(status), phrase + "   ")).collect();
        let (widest, all) = (
            phrases.iter().map(|phrase| phrase.1.len()).max().unwrap_or(1),
            phrases.iter().map(|phrase| phrase.1.len()).sum::<usize>(),
        );
        for line in phrases.chunks(if all <= screen.width {
            usize::MAX
        } else {
            (screen.width / widest).max(1)
        }) {
            screen.line(&line.iter().map(|(tone, phrase)| (*tone, &**phrase)).collect::<Vec<_>>());
        }
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.phrases().map(|(_, phrase)| phrase).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Counts {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().copied())
    }
}
