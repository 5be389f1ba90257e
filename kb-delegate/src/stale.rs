//! Noticing that a file which the caller has read is no longer what it read.
//!
//! Contents are compared, so any way of changing or deleting a file is caught,
//! and a write that changes nothing is not.

use kb_host::{Beneath, RunDir, linux, paths, sandbox::door};
use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

const NAMED: usize = 8;

/// The files that a known agent's stream shows it to have read so far.
pub fn read_by(dir: &RunDir) -> kb_board::Result<Vec<PathBuf>> {
    let Some((mut log, plan)) = dir.agent_log()?.zip(dir.plan()?) else { return Ok(Vec::new()) };
    log.reader.reads = Some(Default::default());
    while log.read(false) {
        log.reader.transcript.clear();
    }
    let paths = log.reader.reads.into_iter().flatten().map(|path| plan.workspace.join(path));
    // Its own logs and briefs change all the time, and are nothing to edit.
    let runs = dir.path().parent().unwrap_or(dir.path());
    Ok(paths
        .filter(|path| path.is_file() && !path.starts_with(runs) && !linux::is_kernel_file(path))
        .collect())
}

pub struct Watched(BTreeMap<PathBuf, Option<u64>>);

impl Watched {
    pub fn new<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Self {
        let paths = paths.filter_map(|path| paths::absolute(path).ok());
        Self(paths.map(|path| (path.clone(), digest(&path))).collect())
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.0
            .iter()
            .filter(|(path, before)| digest(path) != **before)
            .map(|(path, _)| path.clone())
            .collect()
    }
}

/// `None` for what is not a plain file, such as a FIFO, on which a read would hang.
fn digest(path: &Path) -> Option<u64> {
    let file = if door::is_call() {
        // For a sandbox only its workspace is read, which is where this process is.
        let here = std::env::current_dir().ok()?;
        Beneath::top(&here).ok()?.open(path.strip_prefix(&here).ok()?)
    } else {
        path.is_file().then(|| File::open(path))?
    };
    let mut file = BufReader::with_capacity(1 << 16, file.ok()?);
    let mut hasher = DefaultHasher::new();
    loop {
        let chunk = file.fill_buf().ok()?;
        if chunk.is_empty() {
            return Some(hasher.finish());
        }
        hasher.write(chunk);
        let length = chunk.len();
        file.consume(length);
    }
}

pub fn note(paths: &[PathBuf]) -> Option<String> {
    let mut named: Vec<_> =
        paths.iter().take(NAMED).map(|path| path.display().to_string()).collect();
    named.extend((paths.len() > NAMED).then(|| format!("and {} more", paths.len() - NAMED)));
    let note = format!(
        "[Files that you had read have changed. Read them again before editing: {}]",
        named.join(", ")
    );
    (!paths.is_empty()).then_some(note)
}
