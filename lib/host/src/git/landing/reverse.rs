//! The change that takes a landed one back out.

use super::merge::commits_that_name;
use crate::git::Git;
use anyhow::Result;
use kb_board::{Change, LandMethod, Landed, Work};

/// `None` if the repository no longer has what that takes.
pub fn reverse_of(
    repo: &Git,
    landed: &Landed,
    method: Option<LandMethod>,
    work: Option<&Work>,
) -> Result<Option<Change>> {
    // Only under these methods is one commit of the target the whole change, and only if kb made it.
    if matches!(method, Some(LandMethod::Squash | LandMethod::Merge))
        && let Some(before) = repo.commit(&format!("{}^", landed.commit))
        && commits_that_name(repo, &landed.work, &before, &landed.commit)?.contains(&landed.commit)
    {
        return Ok(Some(Change::new(&landed.commit, &before)));
    }
    let is_whole = |work: &&Work| {
        work.commit == landed.work
            && [&work.base, &work.commit].iter().all(|id| repo.commit(id).is_some())
    };
    Ok(work.filter(is_whole).map(|work| Change::new(&work.commit, &work.base)))
}
