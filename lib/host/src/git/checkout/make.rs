//! Making a workspace where there is none.

use super::{Checkout, LastAttempt};
use crate::git::keep::Keep;
use crate::git::{Branch, Git, REPOSITORY_VARIABLES, Record, clone, copied, record, submodules};
use anyhow::{Context, Result, ensure};
use kb_git::command::complaint;
use std::os::unix::fs::PermissionsExt;

impl Checkout {
    /// `earlier` is the record of a workspace that is gone.
    pub(super) fn make(&self, repo: &Git, earlier: Option<Record>) -> Result<Record> {
        let earlier = earlier.filter(|earlier| !earlier.resumed_at.is_empty());
        let branch = Branch { repo, task: self.task, name: &self.branch };
        let (head, files) = self.starting_point(repo, &branch, earlier.as_ref())?;
        let last = self.last.as_ref();
        let base = last.map(|last| &last.base).or(earlier.as_ref().map(|earlier| &earlier.base));
        let mut known = Record {
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            base: base.and_then(|base| repo.commit(base)).unwrap_or(head.clone()),
            upstream: self.base.clone().or(self.queued_on.clone()).or_else(|| repo.current()),
            carried: last.map(|last| last.run),
            conflicts: last.map(|last| last.conflicts.clone()).unwrap_or_default(),
            is_ready: false,
            merging: None,
            copied: Vec::new(),
            confined_to: self.confinement(repo)?,
            sandbox: Default::default(),
            ..earlier.unwrap_or_default()
        };
        record(&self.path).write_synced(&known)?;

        std::fs::create_dir_all(&self.path)?;
        known.prepare(&self.path);
        if last.is_none() {
            let _lock = repo.lock()?;
            branch.check_free()?;
        }
        Keep::Work.hold(repo, self.task, &head)?;
        clone::create(repo, &self.path, self.task, &mut known, &head)?;
        // The slow part runs outside the repository's lock, beside other tasks' checkouts.
        let own = known.git(&self.path);
        own.write_files(&files)?;
        submodules::check_out(repo, &own)?;
        if files != head {
            own.run(["reset", "--quiet"])?;
        }
        copied::copy_in(&self.path, &self.copy, &mut known)?;
        self.run_hook(&own, &head)?;
        Ok(known)
    }

    /// The commit for HEAD, and the one for the files.
    fn starting_point(
        &self,
        repo: &Git,
        branch: &Branch,
        earlier: Option<&Record>,
    ) -> Result<(String, String)> {
        let Some(last) = &self.last else {
            let head = match branch.tip().or_else(|| repo.commit(&earlier?.resumed_at)) {
                Some(known) => known,
                // A parent that conflicts is left for the worker.
                None => self.first_commit(repo)?.0,
            };
            return Ok((head.clone(), head));
        };
        Ok((self.commit_of(repo, last, &last.head)?, self.commit_of(repo, last, last.files())?))
    }

    pub(super) fn commit_of(&self, repo: &Git, last: &LastAttempt, name: &str) -> Result<String> {
        repo.commit(name).with_context(|| {
            format!(
                "the commits of run {} did not come from its host; fetch its branch {} into {}",
                last.run,
                self.branch,
                self.repo.display()
            )
        })
    }

    /// As `git clone` runs it: from no commit, and with no variable that points at git.
    fn run_hook(&self, own: &Git, head: &str) -> Result<()> {
        let hook = own.git_path("hooks/post-checkout")?;
        if !hook.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0) {
            return Ok(());
        }
        // Through a shell's `exec`, which also runs a script that has no `#!` line.
        let mut command = std::process::Command::new("sh");
        command.args(["-c", r#"exec "$@""#, "sh"]).arg(hook).args([
            &"0".repeat(head.len()),
            head,
            "1",
        ]);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.current_dir(&self.path);
        let output = own.output_of(command, None)?;
        ensure!(output.status.success(), "the post-checkout hook failed: {}", complaint(&output));
        Ok(())
    }
}
