//! Bringing a commit from a workspace into the user's repository.
//!
//! The workspace's git writes a pack, and the repository's reads it. The two do not
//! talk, as they would in a fetch, so the first can stay in its sandbox.

use crate::Git;
use anyhow::Result;
use std::fs::File;
use std::os::unix::fs::FileExt;

/// As in a fetch, fewer objects than this are stored loose.
const WORTH_A_PACK: u32 = 100;
/// Where a pack's header has the number of its objects.
const COUNT_AT: u64 = 8;

impl Git {
    /// Takes all that `commit` needs, for [`Git::keep`], or fails. Both have `shared`, so its history is not sent.
    pub fn take_from(&self, other: &Git, commit: &str, shared: Option<&str>) -> Result<()> {
        let wanted =
            shared.map_or(format!("{commit}\n"), |shared| format!("{commit}\n^{shared}\n"));
        let take = |scope: &str| {
            let write = ["pack-objects", "--quiet", "--revs", scope, "--stdout"];
            self.read_pack(other.feed_to_file(&write, &wanted)?, other.is_confined())?;
            // This fails if anything is missing, such as the parents of a shallow commit.
            let known = shared.unwrap_or("--all");
            self.run(["rev-list", "--objects", "--quiet", commit, "--not", known, "--"]).map(drop)
        };
        // What a clone borrows is this repository's own, unless a worker has made it borrow from another.
        take("--local").or_else(|_| take("--no-local"))
    }

    fn read_pack(&self, pack: File, is_distrusted: bool) -> Result<()> {
        let mut count = [0; 4];
        pack.read_exact_at(&mut count, COUNT_AT)?;
        let mut read = match u32::from_be_bytes(count) {
            ..WORTH_A_PACK => vec!["unpack-objects", "-q"],
            _ => vec!["index-pack", "--stdin"],
        };
        read.extend(is_distrusted.then_some("--strict"));
        self.writing()?.feed_file(read, pack).map(drop)
    }
}
