//! What the worker of an attempt is told: what to fix first, its place, and what earlier attempts did.

use super::{KIB, Pages, without_header};
use crate::facts::Facts;
use crate::handover::{self, quoted};
use kb_board::limits::Finish;
use kb_board::{Argv, Cause, EvidenceRules, Outcome, PathPattern, text};
use kb_host::Stream;
use std::io;
use std::path::Path;

const SKILL: &str = include_str!("../../../../skills/kb-worker/SKILL.md");

impl Pages<'_> {
    /// What goes before the task's body, and what goes after it.
    pub(super) fn for_a_worker(
        &self,
        workspace: &Path,
        opening: String,
        verify: Option<&Argv>,
    ) -> io::Result<(String, String)> {
        let head = opening + &self.title() + &self.to_fix_first()?;
        let rest = [
            self.details(workspace)?,
            self.parents()?,
            self.comments()?,
            self.attempts()?,
            self.instructions(verify),
        ];
        Ok((head, rest.concat()))
    }

    fn to_fix_first(&self) -> io::Result<String> {
        let lead =
            self.persons_work() + &self.setback() + &self.objection() + &self.failed_check()?;
        Ok(if lead.is_empty() { lead } else { lead + "## The task\n\n" })
    }

    fn persons_work(&self) -> String {
        let last = self.facts.shown().find(|(run, _)| run.pid.is_some());
        let Some(person) = last.and_then(|(run, _)| run.taken_by.as_deref()) else {
            return String::new();
        };
        format!(
            "## A person has worked on this\n\n{} took this task over, and what is in your workspace now is as they left it. \
             Build on their changes, and undo none of them unless the task or a comment says so.\n\n",
            text::inert(text::head(person, 80))
        )
    }

    fn setback(&self) -> String {
        let landing = self.facts.task.landing.as_ref();
        let Some(setback) = landing.and_then(|landing| landing.setback.as_ref()) else {
            return String::new();
        };
        let (heading, advice) = match setback.url {
            Some(_) => (
                "your pull request has come back",
                "What its reviewers have said is among the comments below. Keep whatever others have pushed to \
                 it, which is in your workspace. Do not push: kb does that, and posts your summary as the reply \
                 to each reviewer, so answer them there.",
            ),
            None => (
                "your work could not land",
                "Other changes have reached that branch since you began, and kb has merged it into your \
                 workspace. Make your change work together with them, and keep what they do. \
                 Where both sides have only added lines, keep the lines of both and change nothing else.",
            ),
        };
        format!(
            "## Fix this first: {heading}\n\n{}{}{}{advice}\n\n",
            quoted("Why", &setback.reason, 2 * KIB, text::head),
            quoted("The files", &setback.files.join("\n"), 2 * KIB, text::head),
            quoted(
                "What the check printed",
                &text::uncoloured(&setback.output),
                8 * KIB,
                text::tail
            ),
        )
    }

    /// Why kb has sent back work that the worker reported as done, with no failure of the check.
    fn objection(&self) -> String {
        let Facts { task, .. } = self.facts;
        let last = self.facts.work().map(|(run, _)| run);
        if let Some(run) =
            last.filter(|run| matches!(run.cause, Some(Cause::Protected | Cause::Hook)))
        {
            let why = quoted("Why", run.error.as_deref().unwrap_or_default(), 2 * KIB, text::head);
            return format!("## Fix this first: your work was refused\n\n{why}");
        }
        let detail = task.work.as_ref().and_then(|work| work.proof_detail.as_deref());
        let Some(detail) =
            detail.filter(|_| task.gate.has_asked_for_proof && task.lacks_required_proof())
        else {
            return String::new();
        };
        format!(
            "## Fix this first: your work is unproven\n\n{}Add a test that fails without your change and \
             passes with it. If no test can show this change, say why in your summary, and a person will review it.\n\n",
            quoted("Why", detail, KIB, text::head)
        )
    }

    /// Stays in the lead through attempts that never got as far as the check.
    fn failed_check(&self) -> io::Result<String> {
        let Some((run, Some(salvage))) = self.facts.judged() else { return Ok(String::new()) };
        let count = usize::from(run.outcome == Some(Outcome::VerifyFailed));
        self.section(
            "verify",
            "## Fix this first: the check failed\n\n",
            10 * KIB,
            count,
            |_, room| {
                let log = if run.cause == Some(Cause::Setup) {
                    &salvage.setup_tail
                } else {
                    &salvage.verify_tail
                };
                let output = quoted("Its output", log, room, text::tail);
                format!(
                    "Attempt {} reported success, but {}\n\n{output}",
                    run.attempt,
                    run.error.as_deref().unwrap_or_default()
                )
            },
        )
    }

    fn details(&self, workspace: &Path) -> io::Result<String> {
        let Facts { task, run, attachments, .. } = self.facts;
        let mut items =
            vec![format!("This is attempt {}. Work in {}.\n\n", run.attempt, workspace.display())];
        items.extend(task.repo().and(task.branch.as_ref()).map(|branch| {
            format!(
                "That is a git clone of your own, on the branch {branch}. Commit as you go, and do \
             not push. Every file that you leave there becomes part of your work, unless git \
             ignores it, so remove your scratch files.\n\n"
            )
        }));
        items.extend(run.sandbox.as_ref().map(|confinement| format!(
            "You are in a sandbox, so run whatever commands the task needs. Only that directory and \
             package caches are kept; the user's other files and credentials are not there. The \
             network is {}, through the proxy in your environment, where \"project\" means the hosts that \
             the project's own set-up and check use. If you need more, say so with `kb block`.\n\n",
            text::head(&serde_json::json!(confinement.network).to_string(), KIB)
        )));
        items.extend(task.skills.iter().map(|skill| {
            format!("Use the skill {skill}: read {}\n\n", self.home.skill(skill).display())
        }));
        items.extend(attachments.iter().map(|attachment| self.attachment(attachment)));
        let metadata = task.metadata.as_ref().map(ToString::to_string).unwrap_or_default();
        self.section("details", "## Details\n\n", 8 * KIB, items.len() + 1, |at, room| {
            items
                .get(at)
                .cloned()
                .unwrap_or_else(|| quoted("Metadata", &metadata, room, text::head))
        })
    }

    fn attempts(&self) -> io::Result<String> {
        /// Their logs have the rest. To repeat it in every later brief would fill the disk.
        const ROOM_FOR_OLDER: usize = 8 * KIB;
        let shown: Vec<_> = self.facts.shown().collect();
        // The newest attempt that got to work has most to hand over.
        let main = shown.iter().position(|(run, _)| run.pid.is_some() || run.is_manual());
        let heading = match (self.facts.run.attempt.0 as usize).saturating_sub(shown.len() + 1) {
            0 => "## Earlier attempts, newest first\n\n".into(),
            more => {
                format!("## Earlier attempts, newest first\n\n`kb show` lists {more} more.\n\n")
            }
        };
        self.section("attempts", &heading, 28 * KIB, shown.len(), |at, room| {
            let (run, salvage) = shown[at];
            let room = if Some(at) == main { room } else { (room / 4).min(ROOM_FOR_OLDER) };
            let logs = self.home.run_dir(run.id);
            let mut item = handover::attempt(run, salvage.as_ref(), room);
            if run.pid.is_some() {
                item += &format!(
                    "All its output is in {} and stderr.log beside that.\n\n",
                    logs.log(Stream::Stdout).display()
                );
            }
            item
        })
    }

    fn instructions(&self, verify: Option<&Argv>) -> String {
        let skill = self.advice_on_tools().to_owned() + without_header(SKILL);
        let finish = match self.facts.run.limits.finish {
            Finish::Exit => {
                "If you call neither, exit code 0 completes the task, and any other fails this attempt."
            }
            Finish::Call => {
                "You must call one of the two: to exit without doing so fails this attempt."
            }
        };
        let check = verify.map(Argv::to_string).unwrap_or_default();
        let is_in_git = self.facts.task.repo().is_some();
        let place = if is_in_git {
            "on your work, in a checkout that has none of your ignored files"
        } else {
            "in your workspace"
        };
        let check = quoted(
            &format!("The task is done only if this then passes {place}"),
            &check,
            KIB,
            text::head,
        );
        let rules = if is_in_git { self.rules(verify.is_some()) } else { String::new() };
        format!(
            "## How to report\n\n{skill}\n\nEnd with `kb complete` or `kb block`. {finish}\n\n{check}{rules}"
        )
    }

    fn rules(&self, has_check: bool) -> String {
        let EvidenceRules { protect, require_proof, .. } = self.facts.task.demands().evidence;
        let protected = Vec::from_iter(protect.0.iter().map(PathPattern::as_str)).join("\n");
        let proof = match (has_check, require_proof) {
            (false, _) => "",
            (true, false) => {
                "Where you can, add a test that fails without your change. kb runs the check to see that it does. "
            }
            (true, true) => {
                "You must add a test that fails without your change. kb runs the check to see that it does. "
            }
        };
        format!(
            "## How your work is judged\n\n{proof}Your work is held for a review if it changes the check or CI, \
             deletes, skips or weakens a test, fails the tests as they were before, has a secret in it, or undoes \
             what others have landed. Do one of those only if the task needs it, and say so in your summary.\n\n{}\
             If you cannot do the task honestly, `kb block` with the reason is a good ending. It is far better \
             than a check that passes without the work being done.\n",
            quoted("To change any of these paths fails the attempt", &protected, KIB, text::head)
        )
    }
}
