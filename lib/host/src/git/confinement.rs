//! The sandbox of kb's own git commands, in a workspace where a sandboxed worker may have been.

use crate::sandbox::{self, Mounts, series::Series};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use tempfile::TempDir;

/// Its copies share one sandbox, which ends with the last of them.
#[derive(Debug, Clone)]
pub struct Confinement {
    pub series: Arc<Series>,
    /// Writable inside, for indexes of kb's own. Without it no workspace can be read.
    pub scratch: Option<Arc<TempDir>>,
}

impl Confinement {
    /// Whatever git runs there can change only `workspace`, and read only the system and `readable`.
    pub fn new(workspace: &Path, readable: &[PathBuf]) -> Self {
        let scratch = tempfile::tempdir().ok().map(Arc::new);
        let mut mounts = Mounts::system();
        // The workspace is two levels down in the board.
        mounts.hide(workspace.ancestors().nth(2));
        mounts.write([workspace]);
        let folders = sandbox::absolute_folders(&std::env::var_os("PATH").unwrap_or_default());
        mounts.read(sandbox::toolchains(&folders, &[], &mounts.writable()));
        mounts.read(readable);
        mounts.write(scratch.as_deref());
        Self { series: Arc::new(Series::new(mounts, workspace)), scratch }
    }
}

impl kb_git::Confinement for Confinement {
    fn run(&self, command: &Command, streams: [&File; 3]) -> io::Result<ExitStatus> {
        self.series.run(command, streams)
    }

    fn alone(&self, command: &Command) -> Command {
        self.series.alone(command)
    }

    /// It is another sandbox only if that adds any files.
    fn widened(&self, readable: &[PathBuf], writable: &[PathBuf]) -> Arc<dyn kb_git::Confinement> {
        let wider = self.series.widened(|mounts| {
            mounts.read(readable);
            mounts.write(writable);
        });
        let series = wider.map_or(self.series.clone(), Arc::new);
        Arc::new(Self { series, scratch: self.scratch.clone() })
    }

    fn scratch(&self) -> Option<&Path> {
        self.scratch.as_deref().map(TempDir::path)
    }
}
