//! Finding a file on a board that another user has made, as root does with `sudo kb run`.

use crate::{Home, linux};
use std::fmt;
use std::path::PathBuf;

pub struct ForeignFile {
    board: PathBuf,
    path: PathBuf,
    owner: String,
}

impl Home {
    /// One that this user cannot write to. It looks as deep as a run's folder.
    pub fn foreign_file(&self) -> Option<ForeignFile> {
        let entries = walkdir::WalkDir::new(&self.dir).max_depth(2).into_iter();
        let mut paths = entries.filter_map(|entry| match entry {
            Ok(entry) => Some(entry.into_path()),
            Err(refusal) => refusal.path().map(PathBuf::from),
        });
        paths.find_map(|path| {
            let owner = linux::foreign_owner(&path)?;
            Some(ForeignFile { board: self.dir.clone(), path, owner })
        })
    }
}

impl ForeignFile {
    pub fn fix(&self) -> String {
        let board = self.board.display().to_string();
        let board = shlex::try_quote(&board).unwrap_or_default();
        format!(
            "run kb as one user only, and if this board is yours: sudo chown -R {} {board}",
            linux::effective_user()
        )
    }
}

impl fmt::Display for ForeignFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} belongs to {}, who has run kb on this board", self.path.display(), self.owner)
    }
}
