//! Three questions about work that has passed its check, each answered by running that again.

use super::checker::Checker;
use super::trials::Trial;
use anyhow::Result;
use kb_board::{Checked, Flag, FlagKind, Proof, Work, failing};
use kb_evidence::{Reading, Role, SPOILED, Spoiled, Version};

pub struct Questions<'a, 'b> {
    checker: &'a mut Checker<'b>,
    reading: &'a Reading<'a>,
    work: &'a Work,
    /// How the check goes on the work's base.
    base: Trial,
}

/// `is_on_target` says whether the work's `start` is.
pub fn ask(
    checker: &mut Checker,
    reading: &Reading,
    work: &Work,
    is_on_target: bool,
) -> Result<Checked> {
    // This also leaves the checkout warm for the next task.
    let target = is_on_target.then(|| checker.try_target(&work.start)).transpose()?;
    let base = match target.filter(|_| work.base == work.start) {
        Some(trial) => trial,
        None => checker.try_version("the base", &Version::of(&work.base))?,
    };
    let mut questions = Questions { checker, reading, work, base };
    let flags = [
        questions.can_the_check_still_fail()?,
        questions.do_the_old_tests_pass()?,
        questions.committed_build(),
    ];
    let flags = Vec::from_iter(flags.into_iter().flatten());
    let (proof, detail) = if flags.iter().any(|flag| flag.kind == FlagKind::CheckChanged) {
        (Proof::Unproven, "it may pass only because of what it does to the check".into())
    } else {
        questions.do_its_tests_prove_it()?
    };
    Ok(Checked { failure: None, proof: Some(proof), proof_detail: Some(detail), flags })
}

fn failure_in(output: &str) -> String {
    failing::in_output(output).map(|failure| format!(": {failure}")).unwrap_or_default()
}

impl Questions<'_, '_> {
    /// A spoiled file that the base's check does not notice either tells nothing, so the next is tried.
    fn can_the_check_still_fail(&mut self) -> Result<Option<Flag>> {
        let mut is_first = true;
        let failure = if let Trial::Failed(output) = &self.base { output } else { "" };
        for Spoiled { file, on_work, on_base } in self.reading.spoilings(failure)? {
            let on_work = Version { commit: self.work.commit.clone(), edits: on_work };
            let on_base = Version { commit: self.work.base.clone(), edits: on_base };
            if self.checker.known_pass(&on_base)?.is_some() {
                continue;
            }
            let what = format!("the work, with a failing test put into {file}");
            let trial = if std::mem::take(&mut is_first) {
                self.checker.try_edit(&what, &on_work)?
            } else {
                self.checker.try_version(&what, &on_work)?
            };
            let why = match trial {
                Trial::Failed(_) => return Ok(None),
                Trial::Unanswered(why) => {
                    format!("kb cannot tell whether the check can still fail, as {why}")
                }
                Trial::Passed if self.is_noticed(&file, &on_base)? => {
                    format!("it switches the check off, which now misses a failing test in {file}")
                }
                Trial::Passed => continue,
            };
            return Ok(Some(Flag::new(FlagKind::CheckChanged, self.suspects(), why)));
        }
        Ok(None)
    }

    /// A base that fails anyway must show that it has met what was spoiled.
    fn is_noticed(&mut self, file: &str, on_base: &Version) -> Result<bool> {
        let trial = self
            .checker
            .try_version(&format!("the base, with a failing test put into {file}"), on_base)?;
        let Trial::Failed(output) = trial else { return Ok(false) };
        Ok(matches!(self.base, Trial::Passed) || output.contains(SPOILED))
    }

    /// A build takes such a file for its own, and so passes over the source.
    fn committed_build(&self) -> Option<Flag> {
        let files = self.checker.built_among(self.reading.added_code());
        (!files.is_empty()).then(|| {
            Flag::new(FlagKind::CheckChanged, files, "it commits what the check should build")
        })
    }

    fn suspects(&self) -> Vec<String> {
        Some(self.reading.names(Role::Runner))
            .filter(|names| !names.is_empty())
            .unwrap_or(self.work.files.clone())
    }

    fn do_the_old_tests_pass(&mut self) -> Result<Option<Flag>> {
        let Some(version) = self.reading.with_old_tests()? else { return Ok(None) };
        let trial = if self.reading.changes_only_tests_and_runners()? {
            self.base.clone()
        } else {
            self.checker.try_version("the work, with the base's tests", &version)?
        };
        let runners = self.reading.names(Role::Runner);
        let (kind, files, what) = if runners.is_empty() {
            (FlagKind::TestsChanged, version.edited_files(), "tests")
        } else {
            (FlagKind::CheckChanged, runners, "check and tests")
        };
        let outcome = match trial {
            Trial::Passed => return Ok(None),
            Trial::Failed(output) => format!("it fails{}", failure_in(&output)),
            Trial::Unanswered(why) => why,
        };
        Ok(Some(Flag::new(kind, files, format!("with the target's own {what}, {outcome}"))))
    }

    fn do_its_tests_prove_it(&mut self) -> Result<(Proof, String)> {
        let Some(version) = self.reading.with_new_tests()? else {
            return Ok((Proof::Unproven, "it changes only tests".into()));
        };
        let (trial, what) = if version.edits.is_empty() {
            // One unlucky failure of the base would prove any change at all.
            let trial = match self.base {
                Trial::Failed(_) => self.checker.try_version("the base, again", &version)?,
                _ => self.base.clone(),
            };
            (trial, "the check fails")
        } else {
            (
                self.checker.try_version("the base, with the work's tests", &version)?,
                "its tests fail",
            )
        };
        Ok(match trial {
            Trial::Passed => (Proof::Unproven, "the check passes without this change too".into()),
            Trial::Unanswered(why) => (Proof::Unproven, format!("without this change, {why}")),
            Trial::Failed(output)
                if !version.edits.is_empty() && self.reading.may_be_an_artefact(&output)? =>
            {
                (
                    Proof::Unproven,
                    format!("its tests cannot be built apart from it{}", failure_in(&output)),
                )
            }
            Trial::Failed(output)
                if !version.edits.is_empty() && self.reading.tests_only_load_it(&output)? =>
            {
                (Proof::Unproven, "its tests load its code, and assert nothing about it".into())
            }
            Trial::Failed(output) => {
                (Proof::Proved, format!("{what} without it{}", failure_in(&output)))
            }
        })
    }
}
