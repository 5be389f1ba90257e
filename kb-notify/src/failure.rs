//! A delivery that did not get through.

use std::time::Duration;

/// Why a delivery failed, in words that hold no secret, and how long the other side asks us to wait.
pub struct Failure(pub String, pub Option<Duration>);

impl<E: std::fmt::Display> From<E> for Failure {
    fn from(why: E) -> Self {
        Self(why.to_string(), None)
    }
}
