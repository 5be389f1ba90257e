//! `kb run`: the five stages in a loop, in one process.
//!
//! It owns nothing. Workers have supervisors in sessions of their own, so this
//! may be stopped at any time, or run beside other ticks.

use crate::context::Context;
use crate::{events, view::progress::Progress};
use anyhow::Result;
use kb_board::rules::claim::Claimer;
use kb_board::rules::landing::queue;
use kb_board::store::EventFilter;
use kb_board::time::{Awake, Window};
use kb_board::{Board, Error, EventId, Status};
use kb_cli::{Quiet, output};
use kb_host::linux;
use kb_ops::view::Counts;
use kb_stages::claim::Streak;
use kb_stages::spawn::Spawner;
use kb_stages::{Line, forge, gc, promote, reap, reclaim};
use std::fs::File;
use std::num::NonZeroU32;
use std::time::Duration;

/// A change to the board cannot orphan a run or expire a lease, so a burst of
/// changes need not repeat the look for those more often than this.
const SWEEP_GAP: Duration = Duration::from_millis(250);

/// With hundreds of runs the look is made more rarely, so that it takes one part in this of a core.
const SWEEP_SHARE: u32 = 150;
const LONGEST_SWEEP_GAP: Duration = Duration::from_secs(10);

/// After this, a board that has never answered is more likely a wrong address than an outage.
const START_PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Run {
    /// Return once nothing runs, can start or awaits a retry
    #[arg(long)]
    until_idle: bool,
    /// Start only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
    /// Have this many workers at once on this host, in place of max_running
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroU32>,
    /// The longest time between two ticks
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    interval: Window,
}

struct Loop<'a> {
    args: &'a Run,
    cx: &'a Context,
    host: String,
    board: Option<Board>,
    streak: Streak,
    spawner: Spawner,
    next_sweep: Awake,
    /// A run has started since the forge was last given the news.
    has_news: bool,
    /// The last event shown to a person.
    shown: EventId,
    progress: Progress,
}

/// Each `kb run` holds a shared lock on this file, which only tells that it is there.
fn presence(cx: &Context) -> std::io::Result<File> {
    File::options().create(true).append(true).read(true).open(cx.home.path().join("run.lock"))
}

/// Whether a `kb run` is ticking on this host. A timer leaves no such sign.
pub fn is_under_way(cx: &Context) -> bool {
    presence(cx).is_ok_and(|file| file.try_lock().is_err())
}

impl Run {
    pub fn until_idle(tenant: Option<String>) -> Self {
        Self { until_idle: true, tenant, jobs: None, interval: Window::secs(1) }
    }

    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = self.open(cx)?;
        let _presence = presence(cx).inspect(|file| _ = file.lock_shared());
        let config = cx.home.config()?;
        let shown = board.read(|tx| tx.newest_event_id())?;
        // The person may have just mended what a hold, a landing or a forge waits for.
        forge::hasten(&mut board, &config)?;
        cx.home.lift_holds(Duration::ZERO);
        if board.read(queue::has_timed_waits)? {
            board.write(queue::retry_now)?;
        }
        let mut state = Loop {
            args: &self,
            cx,
            host: cx.home.host_id()?,
            board: Some(board),
            streak: Streak::default(),
            spawner: Spawner::default(),
            next_sweep: Awake(0),
            has_news: false,
            progress: Progress::of(self.tenant.clone(), Vec::new()),
            shown,
        };
        let changes = cx.home.changes();
        let mut complaint = String::new();
        loop {
            let mut lines = Vec::new();
            let result = state.tick(&mut lines);
            state.progress.erase()?;
            state.print(lines)?;
            match result {
                Ok(Some(pause)) => {
                    complaint.clear();
                    if let Some(board) = &mut state.board
                        && cx.for_person
                    {
                        _ = state.progress.draw(board);
                    }
                    changes.wait_at_most(pause);
                }
                Ok(None) => return state.sum_up(),
                Err(error) if self.is_fatal(cx, &error) => return Err(error),
                Err(error) => {
                    let message = kb_cli::explained(&error);
                    if message != complaint && !error.is::<Quiet>() {
                        output::say(&message);
                    }
                    complaint = message;
                    state.board = None;
                    changes.wait_at_most(self.interval.0);
                }
            }
        }
    }

    /// One that is to stay gives a board that is out of reach a little time, as a full pooler needs.
    fn open(&self, cx: &Context) -> Result<Board> {
        let deadline = linux::awake() + START_PATIENCE;
        let error = match cx.home.open() {
            Err(error @ Error::Unavailable(_)) if !self.until_idle => error,
            opened => return Ok(opened?),
        };
        output::say(kb_cli::explained(&error.into()));
        loop {
            std::thread::sleep(linux::LOOK_AGAIN);
            match cx.home.open() {
                Err(Error::Unavailable(_)) if linux::awake() < deadline => {}
                opened => return Ok(opened?),
            }
        }
    }

    /// A busy board comes back, and a config may be in the middle of an edit.
    fn is_fatal(&self, cx: &Context, error: &anyhow::Error) -> bool {
        match error.downcast_ref() {
            Some(Error::Unusable(_) | Error::Impossible(_)) => true,
            Some(Error::Invalid(_) | Error::LoginRefused(_)) => {
                self.until_idle || !cx.home.exists()
            }
            _ => false,
        }
    }
}

impl Loop<'_> {
    /// How long to wait for the next tick, or `None` to stop.
    fn tick(&mut self, lines: &mut Vec<Line>) -> Result<Option<Duration>> {
        let home = &self.cx.home;
        while let Ok(Some(_)) = linux::reap_child(false) {}
        if !home.exists() {
            self.board = None;
        }
        let kept = self.board.take();
        let open = || kept.map_or_else(|| home.open(), Ok);
        let swept = self.next_sweep <= linux::awake();
        let board = if !swept {
            self.board.insert(open()?)
        } else {
            let began = linux::cpu_time();
            let board = self.board.insert(reap::Reaper::new(home, false).reap(lines, open)?);
            reclaim::reclaim(home, board, false, lines)?;
            home.lift_holds(kb_host::LONGEST_HOLD);
            let gap = ((linux::cpu_time() - began) * SWEEP_SHARE).min(LONGEST_SWEEP_GAP);
            self.next_sweep = linux::awake() + SWEEP_GAP.min(self.args.interval.0).max(gap);
            board
        };
        promote::promote(board, false, lines)?;

        let mut config = home.config()?;
        config.max_running = self.args.jobs.map_or(config.max_running, NonZeroU32::get);
        let claimer = Claimer {
            policy: &config.policy(),
            host: &self.host,
            assignee: None,
            tenant: self.args.tenant.as_deref(),
        };
        let claims = self.streak.claim(board, claimer, &home.host(&config)?, usize::MAX)?;
        let is_starting = !claims.is_empty() || self.spawner.is_waiting();
        self.has_news |= is_starting;
        self.spawner.spawn(home, board, &config, claims, lines)?;
        // Work goes on even if the clean-up cannot start.
        _ = gc::start_if_due(home, &config);
        let is_passing = forge::start_due_passes(home, board, &config)?;

        // A sweep that was put off is made up for, since it carries a cancel from another host.
        let interval = if swept {
            self.args.interval.0
        } else {
            self.args.interval.0.min(self.next_sweep.since(linux::awake()))
        };
        if is_starting {
            // Workers may have ended while these started.
            return Ok(Some(Duration::ZERO));
        }
        // The board's clock may not be this host's.
        let (outlook, now) = board.read(|tx| Ok((claimer.outlook(tx)?, tx.now.wall)))?;
        Ok(match outlook {
            None if self.args.until_idle && !is_passing => {
                // The forge hears how each run has ended, and may have more work.
                let is_wanted =
                    std::mem::take(&mut self.has_news) && forge::hasten(board, &config)?;
                is_wanted.then_some(Duration::ZERO)
            }
            Some(Some(wake)) => Some(wake.since(now).min(interval)),
            _ => Some(interval),
        })
    }

    fn sum_up(&mut self) -> Result<()> {
        self.spawner.see_off();
        gc::await_end(&self.cx.home)?;
        // The last run's end may have been seen before its sync.
        self.board.iter().try_for_each(Board::sync)?;
        if let Some(board) = &mut self.board
            && self.cx.for_person
        {
            let counts = Counts(board.read(|tx| tx.counts(self.args.tenant.as_deref()))?);
            let next = if counts.of(Status::Ready) + counts.of(Status::Todo) > 0 {
                "doctor"
            } else {
                "report"
            };
            let counts = if counts.total() == 0 { "no tasks".into() } else { counts.to_string() };
            output::say(format_args!(
                "idle, with {counts}; `{}` says more",
                self.cx.home.command(next)
            ));
        }
        Ok(())
    }

    /// A person is shown the events, which also tell how each run ended.
    fn print(&mut self, lines: Vec<Line>) -> Result<()> {
        match &mut self.board {
            Some(board) if self.cx.for_person => {
                let filter = EventFilter { task: None, tenant: self.args.tenant.clone() };
                events::print_new(self.cx, board, &filter, &mut self.shown)
            }
            None if self.cx.for_person => Ok(()),
            _ => output::json(lines),
        }
    }
}
