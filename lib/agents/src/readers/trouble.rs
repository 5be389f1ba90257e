//! An agent's own errors: those that it ends with, and those that it tries to wait out.

use super::{MESSAGE_BYTES, Reader, head};
use crate::{Event, outage, reset};
use kb_board::{Outage, Report};

/// An agent may wait out a hiccup. From this long a wait on, its slot is better given up.
pub const LONG_WAIT_MILLIS: u64 = 30_000;

impl Reader {
    /// Ends with the agent's own error. `until` is when it says that the outage ends.
    pub(super) fn fail(&mut self, message: &str, outage: Option<Outage>, until: Option<i64>) {
        self.take(Event::Failed { message: message.into(), outage, until });
    }

    pub(super) fn on_failure(&mut self, message: &str, outage: Option<Outage>, until: Option<i64>) {
        self.warned(message);
        // An agent that is stopped in its sleep says only that it was interrupted.
        let is_known = self.is_asleep && outage.is_none();
        let report =
            if is_known { self.report.clone() } else { self.report_of(message, outage, until) };
        self.finish(report);
    }

    /// As [`Reader::fail`], for an agent that gives only a sentence.
    pub(super) fn fail_in_words(&mut self, message: &str) {
        self.fail(message, outage::of(self.last_status, message), None);
    }

    /// A request has failed, and the agent means to try again. If it gets no further, this is its report.
    pub(super) fn retries(
        &mut self,
        message: &str,
        outage: Outage,
        is_long: bool,
        until: Option<i64>,
    ) {
        self.take(Event::Retrying { message: message.into(), outage, is_long, until });
    }

    pub(super) fn on_retry(
        &mut self,
        message: &str,
        outage: Outage,
        is_long: bool,
        until: Option<i64>,
    ) {
        if self.is_final {
            return;
        }
        self.failed_tries += 1;
        self.is_asleep |= is_long;
        self.warned(message);
        let known = if let Report::RateLimited { until, .. } = self.report { until } else { None };
        self.report = self.report_of(message, Some(outage), until.or(known));
    }

    fn report_of(&self, whole: &str, outage: Option<Outage>, until: Option<i64>) -> Report {
        let mut message = head(whole.trim(), MESSAGE_BYTES).replace(char::is_control, " ");
        let Some(outage) = outage else { return Report::Error(message) };
        if outage == Outage::Login {
            message = format!("{message}; to log in, {}", outage::how_to_log_in(self.agent));
        }
        let until = until.or_else(|| reset::stated_in(whole, &jiff::ZonedDateTime::now()));
        Report::RateLimited { message, until, outage }
    }
}
