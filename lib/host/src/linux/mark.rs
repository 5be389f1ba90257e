//! How a run's processes are known when nothing else is left.

use kb_board::Lease;
use nix::sys::resource::{Resource, getrlimit};

/// A random number that a run's processes carry as their soft `RLIMIT_LOCKS`.
///
/// Linux has not enforced that limit since 2.4, but hands it down through fork
/// and exec and shows it in `/proc`. So it survives `setsid`, a double fork, a
/// cleared environment and closed descriptors, and outlives the supervisor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mark(pub(super) u64);

impl Mark {
    /// The one that this process carries, if it is in a run.
    pub fn own() -> Option<Self> {
        let (soft, _) = getrlimit(Resource::RLIMIT_LOCKS).ok()?;
        (soft >> 60 == 4).then_some(Self(soft))
    }
}

impl From<&Lease> for Mark {
    fn from(lease: &Lease) -> Self {
        Self(1 << 62 | lease.fingerprint())
    }
}
