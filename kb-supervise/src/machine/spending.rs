//! What a known agent has used: when the board should hear of it, and when it is too much.

use super::event::AgentStatus;
use kb_board::rules::money;
use kb_board::time::Awake;
use kb_board::{Cause, Usage};
use kb_host::plan::Plan;
use std::time::Duration;

/// How stale the board's view of an agent's activity may be.
const REPORT_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Spending {
    pub agent: AgentStatus,
    reported: Usage,
    reported_at: Awake,
}

impl Spending {
    /// The usage to send to the board now. A new cost or conversation goes at once.
    pub fn take_report(&mut self, now: Awake) -> Option<Usage> {
        let usage = &self.agent.usage;
        let is_urgent = usage.cost_usd != self.reported.cost_usd
            || usage.conversation_id != self.reported.conversation_id;
        let is_due = *usage != self.reported && self.reported_at + REPORT_EVERY <= now;
        if !is_urgent && !is_due {
            return None;
        }
        self.reported = usage.clone();
        self.reported_at = now;
        Some(usage.clone())
    }

    /// When the agent's output should next be read, though nothing was added to it.
    pub fn deadline(&self, now: Awake) -> Option<Awake> {
        if self.agent.has_backlog {
            return Some(Awake(0));
        }
        if self.agent.usage != self.reported {
            return Some(self.reported_at + REPORT_EVERY);
        }
        self.agent.has_journal.then(|| now + REPORT_EVERY)
    }

    /// Why the agent should be stopped, if it has passed a limit of the run's own or gone to sleep.
    pub fn reason_to_stop(&self, plan: &Plan) -> Option<Cause> {
        let max_rounds = plan.agent.as_ref().and_then(|agent| agent.max_rounds);
        if money::is_spent(&plan.limits, &self.agent.usage) {
            Some(Cause::MaxCost)
        } else if plan
            .limits
            .max_tokens
            .0
            .is_some_and(|most| self.agent.usage.tokens >= Some(most.get()))
        {
            Some(Cause::MaxTokens)
        } else if max_rounds.is_some_and(|most| self.agent.rounds > most) {
            Some(Cause::MaxIterations)
        } else if self.agent.is_asleep {
            Some(Cause::Outage)
        } else {
            None
        }
    }

    /// An agent that has finished will spend no more, and is left to exit. Output
    /// that is still to be read may say that it has.
    pub fn may_spend_more(&self) -> bool {
        !self.agent.is_final && !self.agent.has_backlog
    }
}
