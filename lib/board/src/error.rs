//! Errors, sorted by what the caller should do about them.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Correct the input or the request.
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, but is not this actor's to make.
    #[error("{0}")]
    Forbidden(String),
    /// Stop working: the task belongs to someone else, or to nobody.
    #[error("{0}")]
    NotYours(String),
    /// Keep working and try again: the board is locked, read-only or full.
    #[error("the board is unavailable ({0}); keep working and try again")]
    Unavailable(String),
    /// Waiting will not help this program: the board is damaged or too new.
    #[error("{0}")]
    Unusable(String),
    /// The change would have broken an invariant of the board, and was not made.
    #[error("the board refused an impossible state: {0}")]
    Impossible(String),
}

impl Error {
    /// Says where in the input the fault is, if it is in the input.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(message) => Self::Invalid(format!("{place}: {message}")),
            Self::Forbidden(message) => Self::Forbidden(format!("{place}: {message}")),
            other => other,
        }
    }
}

/// An [`Error::Invalid`] from format arguments.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}
