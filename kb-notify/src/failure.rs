//! A delivery that did not get through.

use std::time::Duration;

/// Each says why, in words that hold no secret.
pub enum Failure {
    /// With how long the other side asks us to wait.
    ForNow(String, Option<Duration>),
    /// The service will never take this event, though it may take the next.
    ForGood(String),
}

impl<E: std::fmt::Display> From<E> for Failure {
    fn from(why: E) -> Self {
        Self::ForNow(why.to_string(), None)
    }
}
