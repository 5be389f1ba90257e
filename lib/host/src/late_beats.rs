//! Heartbeats that came while a big batch had the board's one write lock.
//!
//! Each is a file in `heartbeats/`, which is synced before the worker has its answer. Every
//! write begins by recording them, so no lease lapses and no run ends without its last note.

use crate::files::private_dir;
use crate::{Home, JsonFile};
use anyhow::Result;
use kb_board::rules::lease;
use kb_board::time::Time;
use kb_board::{Beat, Lease, Tx};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
struct LateBeat {
    lease: Lease,
    at: Time,
    #[serde(flatten)]
    beat: Beat,
}

impl Home {
    fn late_beats(&self) -> PathBuf {
        self.dir.join("heartbeats")
    }

    pub fn leave_beat(&self, lease: &Lease, beat: Beat, at: Time) -> Result<()> {
        private_dir(&self.late_beats())?;
        File::open(&self.dir)?.sync_all()?;
        // Two that have the same time are then in the order in which they came.
        let name = format!("{:020}-{}.json", crate::linux::awake().0, std::process::id());
        JsonFile::at(self.late_beats().join(name)).write_synced(&LateBeat {
            lease: lease.clone(),
            at,
            beat,
        })
    }

    /// Returns their files. One that cannot be read stays, and holds up no write.
    pub(crate) fn record_late_beats(&self, tx: &Tx) -> kb_board::Result<Vec<PathBuf>> {
        let mut beats = Vec::new();
        for entry in fs::read_dir(self.late_beats()).into_iter().flatten().flatten() {
            let file = entry.path();
            if file.extension().is_some_and(|end| end == "json")
                && let Ok(Some(beat)) = JsonFile::<LateBeat>::at(file.clone()).read()
            {
                beats.push((file, beat));
            }
        }
        beats.sort_by_key(|(file, beat)| (beat.at, file.clone()));
        let record = |(file, LateBeat { lease, at, beat })| {
            lease::late_heartbeat(tx, &lease, beat, at).map(|()| file)
        };
        beats.into_iter().map(record).collect()
    }
}
