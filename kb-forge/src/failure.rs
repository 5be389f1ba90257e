//! What can go wrong in a pass, and what a person can do about it.

use kb_board::rules::passes::Failure;
use std::time::Duration;

/// No text here holds the token.
#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("its rate limit is reached")]
    RateLimit(Duration),
    #[error("cannot reach {0}")]
    Unreachable(String),
    /// `call` is the method and the path.
    #[error("{call} was answered with {status}: {message}")]
    Answered { call: String, status: u16, message: String },
    /// No later pass can do better until a person has acted.
    #[error("{error}")]
    NeedsPerson { error: String, cure: String },
}

pub fn needs_person(error: impl ToString, cure: impl ToString) -> anyhow::Error {
    Trouble::NeedsPerson { error: error.to_string(), cure: cure.to_string() }.into()
}

/// The status and the message, if the error is an answer of the forge's.
pub fn answer_of(error: &anyhow::Error) -> Option<(u16, &str)> {
    match error.downcast_ref() {
        Some(Trouble::Answered { status, message, .. }) => Some((*status, message)),
        _ => None,
    }
}

/// `None` in place of the answer that there is no such thing.
pub fn if_found<T>(result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(error) if matches!(answer_of(&error), Some((404 | 410, _))) => Ok(None),
        result => result.map(Some),
    }
}

/// Whether it is of no use to go on to the next issue or request.
pub fn ends_the_pass(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(
            Trouble::RateLimit(_) | Trouble::Unreachable(_) | Trouble::Answered { status: 401, .. }
        )
    ) || matches!(
        error.downcast_ref(),
        Some(kb_board::Error::NotYours(_) | kb_board::Error::Unavailable(_))
    )
}

/// `token` says where the token comes from, and `rights` what it needs.
pub fn explain(error: &anyhow::Error, token: &str, rights: &str) -> Failure {
    let cure = match error.downcast_ref() {
        Some(Trouble::NeedsPerson { cure, .. }) => Some(cure.clone()),
        Some(Trouble::Answered { status: 401, .. }) => {
            Some(format!("the token is refused, so renew {token}"))
        }
        Some(Trouble::Answered { status: 403, .. }) => {
            Some(format!("the token lacks a right; it needs {rights}"))
        }
        _ => None,
    };
    Failure { error: format!("{error:#}"), cure }
}
