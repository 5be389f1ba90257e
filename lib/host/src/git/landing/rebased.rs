//! Finding a landing again after someone has rebased the target, as `git pull --rebase` does.

use super::merge::commits_that_name;
use crate::git::{Git, target};
use anyhow::Result;
use kb_board::{Change, Landed};

/// Where the work is now, if the target has a copy of the commit that it landed as.
pub fn after_rebase(repo: &Git, landed: &Landed) -> Result<Option<Landed>> {
    let Some(tip) = target::known_tip(repo, &landed.target) else { return Ok(None) };
    let Some(commit) = commits_that_name(repo, &landed.work, &landed.commit, &tip)?.pop() else {
        return Ok(None);
    };
    // kb knows what the copy has added only if it is one commit that makes the same change.
    let is_the_same_on = |parent: &String| {
        let change = landed.before.as_ref().map(|before| Change::new(before, &landed.commit));
        let applied = change.and_then(|change| repo.apply(&change, parent).ok());
        applied.is_some_and(|applied| repo.tree_of(&commit).is_ok_and(|tree| tree == applied.tree))
    };
    let before = repo.commit(&format!("{commit}^")).filter(is_the_same_on);
    Ok(Some(Landed { commit, before, ..landed.clone() }))
}
