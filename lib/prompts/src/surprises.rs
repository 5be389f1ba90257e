//! What the checkout found, put at the top of a brief that is written already.

use crate::handover::quoted;
use kb_board::{Conflict, text};
use kb_host::git::Surprise;
use std::path::Path;
use std::{fs, io};

/// The most bytes that this adds. The brief of a git workspace leaves room for them.
pub(crate) const ROOM: usize = 8 << 10;

/// A checkout that is run twice adds its text once.
pub fn prepend(brief: &Path, surprises: &[Surprise]) -> io::Result<()> {
    let lead: String = surprises.iter().map(tell).collect();
    let rest = fs::read_to_string(brief)?;
    if rest.starts_with(&lead) {
        return Ok(());
    }
    fs::write(brief, lead + &rest)
}

fn tell(surprise: &Surprise) -> String {
    match surprise {
        Surprise::Conflicts(conflicts) => format!(
            "## Do this first: resolve a merge conflict\n\n\
             The work that this task builds on does not merge cleanly. Resolve the conflicts so that each \
             side still does what it was meant to, and commit. To abort the merge resolves nothing. \
             Each path below has markers (`kb-ours` is this task's side, or a later parent's), even a file that is binary or that one side has deleted. \
             Write what it should hold, or delete it. A side that is not text is the blob that its \
             marker names, which `git cat-file blob ID` prints.\n\n{}",
            quoted("The files", &listed(conflicts), ROOM / 2, text::head)
        ),
        Surprise::Displaced(path) => format!(
            "Some ignored files of your workspace had to make way for new ones, and are now in {}.\n\n",
            text::head(&text::inert(&path.display().to_string()), ROOM / 8)
        ),
        Surprise::MovedAside(path) => format!(
            "Your workspace had to be made again. All that was in the old one, ignored files \
             included, is now in {}.\n\n",
            text::head(&text::inert(&path.display().to_string()), ROOM / 8)
        ),
    }
}

fn listed(conflicts: &[Conflict]) -> String {
    let line = |conflict: &Conflict| format!("{} ({})\n", conflict.paths.join(", "), conflict.kind);
    conflicts.iter().map(line).collect()
}
