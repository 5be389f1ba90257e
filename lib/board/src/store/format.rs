//! The version of a board's tables and files.

use crate::{Error, Result};

/// The format that this build reads and writes, on either database.
pub const FORMAT: u32 = 3;

/// Checked in each transaction, since a newer kb may migrate the board under one that stays up.
pub(super) fn refuse_newer(format: i64) -> Result<u32> {
    u32::try_from(format).ok().filter(|&format| format <= FORMAT).ok_or_else(|| {
        Error::Unusable(format!(
            "the board has format {format}, newer than the format {FORMAT} that this kb knows; \
             it was left as it is: upgrade kb"
        ))
    })
}
