//! What a supervisor decides, apart from how it acts. No process and no clock
//! is touched here, so a test can drive it through hours in microseconds.

use kb_board::Cause;
use kb_board::limits::Limits;
use kb_board::time::Awake;
use std::time::Duration;

/// The part of a lease that is left when it is renewed.
const RENEWAL_MARGIN: u32 = 10;
/// A flood that ignores SIGTERM could fill the disk during a full `kill_grace`.
const FLOOD_GRACE: Duration = Duration::from_millis(250);
/// How long after SIGKILL a process counts as one that will not die.
const UNKILLABLE_AFTER: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    Working,
    /// The worker has given its verdict, and may tidy up until then.
    Lingering {
        until: Awake,
    },
    Terminating {
        kill_at: Awake,
    },
    Killing {
        since: Awake,
        again_at: Awake,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event {
    /// Time has passed.
    Tick,
    Heartbeat,
    /// The logs were written to, and now hold this many bytes.
    Output(u64),
    /// The worker has given its verdict, or an agent its final result.
    Verdict,
    /// The agent went back to work after a result.
    Reconsidered,
    /// Someone wants the run stopped.
    Stop(Cause),
    /// The step's first process has ended, and others may remain.
    Exited,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Renew {
        extensions: u32,
        until: Awake,
    },
    /// Salvage, then SIGTERM to the tree.
    Terminate(Option<Cause>),
    Kill {
        overdue: bool,
    },
}

pub struct Machine {
    state: State,
    limits: Limits,
    started: Awake,
    active_at: Awake,
    lease_ends: Awake,
    extensions: u32,
}

impl Machine {
    /// A successor cannot know of heartbeats that nobody heard, so silence and
    /// the lease count from `now`. The runtime and the extensions carry on.
    pub fn new(limits: &Limits, started: Awake, extensions: u32, now: Awake) -> Self {
        let lease_ends = now + limits.ttl.0;
        Self {
            state: State::Working,
            limits: limits.clone(),
            started,
            active_at: now,
            lease_ends,
            extensions,
        }
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn begin_step(&mut self, now: Awake) {
        (self.state, self.active_at) = (State::Working, now);
    }

    pub fn on(&mut self, event: Event, now: Awake) -> Option<Action> {
        use {Event::*, State::*};
        let floods = |bytes| self.limits.max_output.0.is_some_and(|limit| bytes > limit.0);
        match (self.state, event) {
            (_, Heartbeat) => {
                (self.active_at, self.lease_ends) = (now, now + self.limits.ttl.0);
                None
            }
            (Working | Lingering { .. }, Output(bytes)) if floods(bytes) => {
                self.terminate(Some(Cause::MaxOutput), now)
            }
            (Terminating { kill_at }, Output(bytes)) if floods(bytes) => {
                self.state = Terminating { kill_at: kill_at.min(now + FLOOD_GRACE) };
                None
            }
            (_, Output(_)) => {
                self.active_at = now;
                None
            }
            (Working, Verdict) => {
                self.state = Lingering { until: now + self.limits.exit_grace.0 };
                None
            }
            (Lingering { .. }, Reconsidered) => {
                self.state = Working;
                None
            }
            (Working | Lingering { .. }, Stop(cause)) => self.terminate(Some(cause), now),
            (Working | Lingering { .. }, Exited) => self.terminate(None, now),
            (Working | Lingering { .. }, Tick) => match self.next_limit() {
                Some((at, cause)) if at <= now => self.terminate(Some(cause), now),
                _ => self.renew(now),
            },
            (Terminating { kill_at }, Tick) if kill_at <= now => self.kill(now, now),
            (Killing { since, again_at }, Tick) if again_at <= now => self.kill(since, now),
            (Lingering { .. }, Verdict)
            | (Working, Reconsidered)
            | (
                Terminating { .. } | Killing { .. },
                Tick | Verdict | Reconsidered | Stop(_) | Exited,
            ) => None,
        }
    }

    /// When the next [`Event::Tick`] will matter.
    pub fn deadline(&self) -> Awake {
        match self.state {
            State::Terminating { kill_at } => kill_at,
            State::Killing { again_at, .. } => again_at,
            State::Working | State::Lingering { .. } => {
                let limit = self.next_limit().map(|(at, _)| at);
                limit.into_iter().chain(self.renew_at()).min().unwrap_or(self.lease_ends)
            }
        }
    }

    fn next_limit(&self) -> Option<(Awake, Cause)> {
        let runtime =
            self.limits.max_runtime.0.map(|span| (self.started + span.0, Cause::MaxRuntime));
        let (silence, lease) = match self.state {
            State::Lingering { until } => (Some((until, Cause::ExitGrace)), None),
            _ => (
                self.limits.stall_after.0.map(|span| (self.active_at + span.0, Cause::Stalled)),
                self.renew_at().is_none().then_some((self.lease_ends, Cause::MaxExtensions)),
            ),
        };
        [runtime, silence, lease].into_iter().flatten().min_by_key(|(at, _)| *at)
    }

    fn renew_at(&self) -> Option<Awake> {
        let may_renew = self.limits.max_extensions.0.is_none_or(|most| self.extensions < most);
        may_renew.then(|| self.lease_ends - self.limits.ttl.0 / RENEWAL_MARGIN)
    }

    /// Each renewal adds a whole `ttl`, so N of them give N + 1 full windows.
    fn renew(&mut self, now: Awake) -> Option<Action> {
        self.renew_at().filter(|&at| at <= now)?;
        self.lease_ends = self.lease_ends.max(now) + self.limits.ttl.0;
        self.extensions = self.extensions.saturating_add(1);
        Some(Action::Renew { extensions: self.extensions, until: self.lease_ends })
    }

    fn terminate(&mut self, cause: Option<Cause>, now: Awake) -> Option<Action> {
        let grace = match cause {
            Some(Cause::MaxOutput) => self.limits.kill_grace.0.min(FLOOD_GRACE),
            _ => self.limits.kill_grace.0,
        };
        self.state = State::Terminating { kill_at: now + grace };
        Some(Action::Terminate(cause))
    }

    /// SIGKILL is repeated, ever more rarely, for what was forked meanwhile.
    fn kill(&mut self, since: Awake, now: Awake) -> Option<Action> {
        let pause = now.since(since).clamp(Duration::from_millis(20), Duration::from_secs(1));
        self.state = State::Killing { since, again_at: now + pause };
        Some(Action::Kill { overdue: now.since(since) >= UNKILLABLE_AFTER })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kb_config::Config;

    fn machine(config: &str) -> Machine {
        Machine::new(&Config::parse(config).unwrap().defaults.limits, Awake(0), 0, Awake(0))
    }

    /// Ticks each second, as a busy timer would, with `every` thrown in at its
    /// period. Returns the second and cause of the stop, and the renewals before it.
    fn lifetime(config: &str, every: Option<(i64, Event)>) -> (Option<(i64, Cause)>, u32) {
        let mut machine = machine(config);
        for second in 1..=86_400 {
            let now = Awake(second * 1000);
            if let Some((_, event)) = every.filter(|(period, _)| second % period == 0) {
                machine.on(event, now);
            }
            let was_due = machine.deadline() <= now;
            let action = machine.on(Event::Tick, now);
            assert_eq!(action.is_some(), was_due, "the deadline is exactly when there is work");
            if let Some(Action::Terminate(cause)) = action {
                return (Some((second, cause.unwrap())), machine.extensions);
            }
        }
        (None, machine.extensions)
    }

    #[test]
    fn five_lazy_renewals_give_a_silent_worker_six_windows() {
        let stop = lifetime("ttl = '30s'\nmax_extensions = 5", None);
        assert_eq!(stop, (Some((180, Cause::MaxExtensions)), 5));
    }

    #[test]
    fn heartbeats_spend_no_extensions() {
        assert_eq!(
            lifetime("ttl = '30s'\nmax_extensions = 0", Some((29, Event::Heartbeat))),
            (None, 0)
        );
        assert_eq!(
            lifetime("ttl = '30s'\nmax_extensions = 1", Some((20, Event::Heartbeat))),
            (None, 0)
        );
    }

    #[test]
    fn only_silence_is_a_stall() {
        assert_eq!(lifetime("stall_after = '1m'", None).0, Some((60, Cause::Stalled)));
        assert_eq!(lifetime("stall_after = '1m'", Some((59, Event::Output(1)))).0, None);
        assert_eq!(lifetime("stall_after = '1m'", Some((59, Event::Heartbeat))).0, None);
    }

    #[test]
    fn nothing_postpones_max_runtime_or_the_exit_grace() {
        assert_eq!(
            lifetime("max_runtime = '1h'", Some((1, Event::Heartbeat))).0,
            Some((3600, Cause::MaxRuntime))
        );
        assert_eq!(lifetime("", Some((10, Event::Verdict))).0, Some((40, Cause::ExitGrace)));
    }

    #[test]
    fn sigkill_follows_the_grace_and_is_repeated() {
        let mut machine = machine("");
        assert_eq!(machine.on(Event::Exited, Awake(0)), Some(Action::Terminate(None)));
        assert_eq!(machine.on(Event::Stop(Cause::Released), Awake(1)), None);
        assert_eq!(machine.on(Event::Tick, Awake(9_999)), None);
        assert_eq!(machine.on(Event::Tick, Awake(10_000)), Some(Action::Kill { overdue: false }));
        assert_eq!(machine.on(Event::Tick, Awake(13_000)), Some(Action::Kill { overdue: true }));
    }

    #[test]
    fn a_flood_gets_no_full_grace() {
        let mut machine = machine("max_output = 100");
        assert_eq!(machine.on(Event::Output(100), Awake(0)), None);
        assert_eq!(
            machine.on(Event::Output(101), Awake(0)),
            Some(Action::Terminate(Some(Cause::MaxOutput)))
        );
        assert_eq!(machine.deadline(), Awake(250));
    }
}
