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
    /// Mend the login, the certificate or the grant. The request itself may be sound.
    #[error("{0}")]
    LoginRefused(String),
    /// Mend the file. It is there, so nothing may carry on as if it were not.
    #[error("cannot read {}: {why}", path.display())]
    Unreadable { path: std::path::PathBuf, why: String },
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

impl From<kb_git::BadInput> for Error {
    fn from(kb_git::BadInput(why): kb_git::BadInput) -> Self {
        Self::Invalid(why)
    }
}

impl Error {
    /// Whether the board has judged the request. After any other error it may yet take it.
    pub fn is_about_request(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Forbidden(_) | Self::NotYours(_))
    }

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
