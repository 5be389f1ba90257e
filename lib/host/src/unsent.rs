//! What workers said while the board could not take it, as when it is down or busy with a big batch.
//!
//! Each heartbeat or verdict is a file in `unsent/`, which is synced before the worker has its
//! answer. No write to the board begins until these are recorded and removed. So no lease lapses
//! and no run ends without its last word, and an old note never replaces a newer one.

use crate::files::private_dir;
use crate::{Home, JsonFile, if_exists, linux};
use anyhow::Result;
use kb_board::rules::lease;
use kb_board::time::Time;
use kb_board::{Error, Lease, RunId, Said, Tx, VerdictKind};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
struct Unsent {
    lease: Lease,
    at: Time,
    said: Said,
}

impl Home {
    fn unsent_folder(&self) -> PathBuf {
        self.dir.join("unsent")
    }

    pub fn keep_unsent(&self, lease: &Lease, at: Time, said: Said) -> Result<()> {
        private_dir(&self.unsent_folder())?;
        File::open(&self.dir)?.sync_all()?;
        // Two that have the same time are then in the order in which they came.
        let name = format!("{}-{:020}-{}.json", lease.run, linux::awake().0, fastrand::u32(..));
        let unsent = Unsent { lease: lease.clone(), at, said };
        JsonFile::at(self.unsent_folder().join(name)).write_synced(&unsent)
    }

    fn unsent_files(&self) -> impl Iterator<Item = (RunId, PathBuf)> {
        let entries = fs::read_dir(self.unsent_folder()).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            let run = entry.file_name().to_str()?.split_once('-')?.0.parse().ok()?;
            Some((run, entry.path()))
        })
    }

    pub(crate) fn runs_with_unsent(&self) -> Vec<RunId> {
        let mut runs: Vec<_> = self.unsent_files().map(|(run, _)| run).collect();
        runs.sort();
        runs.dedup();
        runs
    }

    /// Oldest first, each with its file.
    fn unsent(&self, run: RunId) -> Vec<(PathBuf, kb_board::Result<Unsent>)> {
        let files = self.unsent_files().filter(|(other, _)| *other == run);
        let read = |(_, file): (_, PathBuf)| {
            let unsent = JsonFile::<Unsent>::at(file.clone()).read().transpose()?;
            Some((file, unsent))
        };
        let mut all: Vec<_> = files.filter_map(read).collect();
        all.sort_by_key(|(file, unsent)| (unsent.as_ref().ok().map(|one| one.at), file.clone()));
        all
    }

    /// It fails if one of the run's files cannot be read, since that may be its verdict.
    pub fn unsent_verdict(&self, lease: &Lease) -> kb_board::Result<Option<VerdictKind>> {
        for (_, unsent) in self.unsent(lease.run) {
            match unsent? {
                Unsent { lease: its, said: Said::Verdict(verdict), .. } if its == *lease => {
                    return Ok(Some(verdict.kind));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Returns the files that it has recorded. One that cannot be read stays, and holds up no write.
    pub(crate) fn record_unsent(&self, tx: &Tx, run: RunId) -> kb_board::Result<Vec<PathBuf>> {
        // With the run locked first, the files cannot be recorded and outdated behind our back.
        tx.run(run)?;
        let mut files = Vec::new();
        for (file, unsent) in self.unsent(run) {
            if let Ok(Unsent { lease, at, said }) = unsent {
                lease::record_late(tx, &lease, said, at)?;
                files.push(file);
            }
        }
        Ok(files)
    }

    pub(crate) fn remove_unsent(&self, files: &[PathBuf]) -> kb_board::Result<()> {
        let remove = || {
            files.iter().try_for_each(|file| if_exists(fs::remove_file(file)).map(drop))?;
            File::open(self.unsent_folder())?.sync_all()
        };
        remove().map_err(|why| Error::Unavailable(format!("cannot clear unsent/: {why}")))
    }
}
