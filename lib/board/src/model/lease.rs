//! The secret by which a run writes to the board.

use super::RunId;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The right to write on behalf of one run, spelled `RUN-SECRET`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Lease {
    pub run: RunId,
    pub(crate) secret: String,
}

impl FromStr for Lease {
    type Err = crate::Error;
    fn from_str(text: &str) -> crate::Result<Self> {
        let parts = text.trim().split_once('-');
        let lease = parts
            .and_then(|(run, secret)| Some(Self { run: run.parse().ok()?, secret: secret.into() }));
        lease.ok_or_else(Self::unknown)
    }
}

impl Lease {
    pub(crate) fn unknown() -> crate::Error {
        crate::Error::NotYours("this board never gave out that lease; stop working".into())
    }

    /// Bits of the secret, enough to tell this run's processes from all others.
    pub fn fingerprint(&self) -> u64 {
        u64::from_str_radix(crate::text::head(&self.secret, 15), 16).unwrap_or_default()
    }

    /// The lease in full. It has no `Display`, so that it cannot slip into a message.
    pub fn reveal(&self) -> String {
        format!("{}-{}", self.run, self.secret)
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the lease of run {}", self.run)
    }
}

impl TryFrom<String> for Lease {
    type Error = crate::Error;
    fn try_from(text: String) -> crate::Result<Self> {
        text.parse()
    }
}

impl From<Lease> for String {
    fn from(lease: Lease) -> Self {
        lease.reveal()
    }
}
