//! Counting an agent's tokens, and what they cost.

use super::{Reader, sum, text};
use crate::{Event, Tokens};
use serde_json::Value;

impl Tokens {
    /// Each is the sum of some fields of `counts`.
    pub(super) fn of(counts: &Value, input: &[&str], cached: &[&str], output: &[&str]) -> Self {
        Self { input: sum(counts, input), cached: sum(counts, cached), output: sum(counts, output) }
    }

    pub fn plus(self, other: Self) -> Self {
        self.with(other, u64::saturating_add)
    }

    pub(super) fn less(self, other: Self) -> Self {
        self.with(other, u64::saturating_sub)
    }

    fn with(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            input: join(self.input, other.input),
            cached: join(self.cached, other.cached),
            output: join(self.output, other.output),
        }
    }
}

impl Reader {
    pub(super) fn add_tokens(&mut self, more: Tokens) {
        self.set_tokens(self.tokens.plus(more));
    }

    pub(super) fn set_tokens(&mut self, tokens: Tokens) {
        self.take(Event::Counted(tokens));
    }

    pub(super) fn on_tokens(&mut self, tokens: Tokens) {
        self.tokens = tokens;
        self.usage.input_tokens = Some(tokens.input);
        self.usage.cached_tokens = Some(tokens.cached);
        self.usage.output_tokens = Some(tokens.output);
        self.usage.tokens = Some(tokens.input.saturating_add(tokens.output));
        self.price();
    }

    /// A call that the agent's journal tells of, perhaps more than once. The totals
    /// that the agent prints at its end take the place of these.
    pub(super) fn add_journal_call(&mut self, id: &Value, at: &Value, tokens: Tokens) {
        let at = text(at).parse().map_or(0, jiff::Timestamp::as_millisecond);
        if !self.is_final && at >= self.known.since && text(id) != self.last_journal_id {
            self.last_journal_id = text(id).into();
            self.add_tokens(tokens);
        }
    }

    /// What the agent says that the tokens counted since its last bill have cost.
    pub(super) fn add_cost(&mut self, cost: &Value) {
        if let Some(usd) = cost.as_f64() {
            self.take(Event::Billed { usd });
        }
    }

    pub(super) fn on_bill(&mut self, cost: f64) {
        // An agent that does not know a model's prices says that it is free.
        if (0.0..1e9).contains(&cost) && (cost > 0.0 || self.known.prices.is_none()) {
            self.billed = Some((self.billed.unwrap_or_default().0 + cost, self.tokens));
            self.price();
        }
    }

    /// The cost is what the agent has billed, and the profile's prices for the rest.
    fn price(&mut self) {
        let (billed, covered) = self.billed.unwrap_or_default();
        let rest = self.tokens.less(covered);
        let prices = self.known.prices.filter(|_| rest != Tokens::default());
        let estimate = prices.map(|prices| prices.of(rest.input, rest.cached, rest.output));
        self.usage.cost_estimated = estimate.is_some();
        if self.billed.is_some() || estimate.is_some() {
            // Rounded, so that sums of decimal fractions print as such.
            self.usage.cost_usd = Some(((billed + estimate.unwrap_or(0.0)) * 1e9).round() / 1e9);
        }
    }

    pub(super) fn count_call(&mut self) {
        *self.usage.api_calls.get_or_insert(0) += 1;
    }

    /// For an agent that reports only the input of all its calls together. Each
    /// call repeats the conversation so far, so the last had about twice the mean.
    pub(super) fn estimate_context(&mut self) {
        let total = self.tokens.input;
        let mean = total / (u64::from(self.rounds) + 1);
        self.take(Event::Context { tokens: total.min(mean.saturating_mul(2)) });
    }
}
