//! Running a hook by hand, in a checkout of kb's choice.

use crate::command::file_with;
use crate::{Git, REPOSITORY_VARIABLES};
use anyhow::Result;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

impl Git {
    /// Its file, if git would run it.
    pub fn hook(&self, name: &str) -> Result<Option<PathBuf>> {
        let file = self.git_path(&format!("hooks/{name}"))?;
        let can_run = file.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0);
        Ok(can_run.then_some(file))
    }

    /// At the top of this checkout, confined as git is there, and with no variable that points at git.
    pub fn run_hook(&self, hook: &Path, args: &[&str], input: &str) -> Result<Output> {
        // Through a shell's `exec`, which also runs a script that has no `#!` line.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$@""#, "sh"]).arg(hook).args(args).current_dir(&self.dir);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        // Large files are sent from the repository, by `Git::push`.
        command.env("GIT_LFS_SKIP_PUSH", "1");
        Ok(self.output_of(command, Some(file_with(input.as_bytes())?))?)
    }
}
