//! Listening to a worker that is a known agent: what it has used, and whether
//! it says that it has finished.

use crate::Supervisor;
use crate::errands::Errand;
use crate::machine::Event;
use kb_board::rules::money;
use kb_board::time::Awake;
use kb_board::{Cause, Step, Usage};
use kb_host::plan::Plan;
use kb_host::{AgentLog, RunDir, linux};
use std::time::Duration;

/// How stale the board's view of an agent's activity may be.
const NEWS_GAP: Duration = Duration::from_secs(2);

pub struct Listener {
    pub log: AgentLog,
    /// The usage that was last passed on, and when.
    told: (Usage, Awake),
    has_backlog: bool,
}

impl Listener {
    /// A successor reads the logs from their start, and so knows all that its forerunner did.
    pub fn new(plan: &Plan, dir: &RunDir) -> Option<Self> {
        let log = dir.follow(plan.agent.as_ref()?);
        Some(Self { log, told: Default::default(), has_backlog: false })
    }

    pub fn deadline(&self) -> Option<Awake> {
        match self.has_backlog {
            true => Some(Awake(0)),
            false => (self.log.reader.usage != self.told.0).then(|| self.told.1 + NEWS_GAP),
        }
    }
}

impl Supervisor {
    /// Reads what the agent has printed since the last call.
    pub(crate) fn listen(&mut self) -> Option<Event> {
        let agent = self.agent.as_mut()?;
        let was_final = agent.log.reader.is_final;
        agent.has_backlog = agent.log.read(false);
        let reader = &mut agent.log.reader;
        reader.transcript = String::new();

        let ((told, told_at), usage, now) = (&agent.told, &reader.usage, linux::awake());
        let is_urgent =
            (&usage.conversation_id, usage.cost_usd) != (&told.conversation_id, told.cost_usd);
        if usage != told && (is_urgent || *told_at + NEWS_GAP <= now) {
            self.errands.owe(Errand::Usage(usage.clone()));
            agent.told = (usage.clone(), now);
        }
        let max_rounds = self.plan.agent.as_ref().and_then(|agent| agent.max_rounds);
        match (was_final, reader.is_final) {
            (false, true) => self.verdict_event(),
            // It took up work again, as it may for a background job. A real verdict still counts.
            (true, false) => {
                self.errands.owe(Errand::Look);
                Some(Event::Reconsidered)
            }
            _ if money::is_spent(&self.plan.limits, &reader.usage) => {
                self.stop_spending(Cause::MaxCost)
            }
            _ if max_rounds.is_some_and(|most| reader.rounds > most) => {
                self.stop_spending(Cause::MaxIterations)
            }
            _ => None,
        }
    }

    /// An agent that has finished will spend no more, and is left to exit.
    pub(crate) fn stop_spending(&self, cause: Cause) -> Option<Event> {
        let agent =
            self.agent.as_ref().filter(|agent| !agent.log.reader.is_final && !agent.has_backlog);
        agent.and(self.verdict_event()).map(|_| Event::Stop(cause))
    }

    /// Reads to the end, once the worker's processes are gone.
    pub(crate) fn hear_out(&mut self) {
        let Some(agent) = &mut self.agent else { return };
        while agent.log.read(true) {
            agent.log.reader.transcript.clear();
        }
        if let Some(course) =
            self.ledger.course.as_mut().filter(|course| course.step == Step::Worker)
        {
            (course.report, course.has_worked) =
                (Some(agent.log.reader.report.clone()), agent.log.reader.has_worked);
        }
    }
}
