//! The brief of a goal's planner.

use super::{KIB, Pages};
use crate::handover::quoted;
use kb_board::{Argv, Cause, Outcome, RunKind, text};
use kb_config::Profile;
use std::io;
use std::path::Path;

const SKILL: &str = include_str!("../../../../skills/kb-planner/SKILL.md");

impl Pages<'_> {
    /// What stands before the goal's body, and what after.
    pub(super) fn for_a_planner(
        &self,
        workspace: &Path,
        opening: String,
    ) -> io::Result<(String, String)> {
        let head = opening
            + &self.title()
            + "This is a goal. Plan the tasks that reach it; others will do them.\n\n"
            + &self.what_fell_short();
        let rest = [
            self.place(workspace),
            self.profiles()?,
            self.parents()?,
            self.comments()?,
            self.skill("kb-planner", SKILL)?,
        ];
        Ok((head, rest.concat()))
    }

    fn what_fell_short(&self) -> String {
        let earlier = &self.facts.earlier;
        if earlier.is_empty() {
            return String::new();
        }
        let mut page = "Tasks that you added before are finished if their results are below. \
            All others were dropped, so add again those that are still needed.\n\n"
            .to_owned();
        let Some((check, salvage)) = earlier.iter().rfind(|(run, _)| run.kind == RunKind::Check)
        else {
            return page;
        };
        let error = check.error.as_deref().unwrap_or_default();
        if check.cause == Some(Cause::MergeConflict) {
            page += "The tasks' work does not merge. A task that you add with no parents starts from all of it, and must resolve that.\n\n";
            page +=
                &quoted("The conflict", error.split(';').next().unwrap_or(error), KIB, text::head);
        } else if check.outcome == Some(Outcome::VerifyFailed) {
            let output = salvage
                .as_ref()
                .map(|salvage| text::uncoloured(&salvage.verify_tail))
                .unwrap_or_default();
            page += "The goal's check fails on the tasks' combined work. Add the tasks that put that right.\n\n";
            page += &quoted("How it failed", error, KIB, text::head);
            page += &quoted("What it printed", &output, 8 * KIB, text::tail);
        }
        page
    }

    fn place(&self, workspace: &Path) -> String {
        let goal = &self.facts.task;
        let place = match goal.repo() {
            Some(_) => {
                "is a copy of the repository for you to read. All that you change there is thrown away"
            }
            None => "is your directory",
        };
        let check = goal.verify.as_ref().map(Argv::to_string).unwrap_or_default();
        let mut page = format!("## Details\n\n{} {place}.\n\n", workspace.display());
        page += &quoted(
            "The goal is reached when this passes on the tasks' combined work",
            &check,
            KIB,
            text::head,
        );
        page + text::head(
            &self.facts.attachments.iter().map(|file| self.attachment(file)).collect::<String>(),
            4 * KIB,
        )
    }

    fn profiles(&self) -> io::Result<String> {
        let config = self.home.config().map_err(io::Error::other)?;
        let told = match &self.facts.run.sandbox {
            Some(sandbox) => sandbox.may_assign.clone(),
            None => config.policy().profiles_for_planner(self.facts.task.assignee.as_deref()),
        };
        let workers =
            Vec::from_iter(config.profiles.iter().filter(|(name, _)| told.contains(name)));
        self.section(
            "profiles",
            "## The profiles that can do tasks\n\n",
            8 * KIB,
            workers.len(),
            |at, room| {
                let (name, profile) = workers[at];
                format!("`{name}`: {}\n\n", text::head(&described(profile), room))
            },
        )
    }
}

fn described(profile: &Profile) -> String {
    let facts = [
        profile.description.clone(),
        Some(profile.agent.map_or("a plain command".into(), |agent| format!("the agent {agent}"))),
        profile.model.as_ref().map(|model| format!("model {model}")),
        profile.verify.as_ref().map(|check| format!("its work must pass `{check}`")),
        profile.reviewer.as_ref().map(|reviewer| format!("reviewed by {reviewer}")),
        profile.sandbox.then(|| "in a sandbox".into()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
