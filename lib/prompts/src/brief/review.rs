//! The brief of an agent that reviews a task's work.

use super::{KIB, Pages};
use crate::handover::quoted;
use kb_board::text;
use kb_host::{RunDir, if_exists};
use std::io::Read;
use std::path::Path;
use std::{fs, io};

const SKILL: &str = include_str!("../../../../skills/kb-reviewer/SKILL.md");
/// The brief of a git workspace ends with this until its copy has been made.
const CHANGE: &str = "\n## The change\n\n";
pub(super) const ROOM_FOR_CHANGE: usize = 32 * KIB;

impl Pages<'_> {
    /// What stands before the task's body, and what after.
    pub(super) fn for_a_reviewer(&self, workspace: &Path) -> io::Result<(String, String)> {
        let head = format!(
            "{}Another worker has done this task, and you are to review its work. \
             {} is a copy of that, and all that you change there is thrown away.\n\n## The task\n\n",
            self.title().replacen("# Task", "# Review of task", 1),
            workspace.display()
        );
        let mut rest = self.account() + &self.comments()? + &self.skill("kb-reviewer", SKILL)?;
        rest +=
            "End with `kb accept` or `kb reject`. If you call neither, a person has to decide.\n";
        if self.facts.task.work.is_some() {
            // It must be there before the sandbox is planned.
            fs::write(self.home.run_dir(self.facts.run.id).patch(), "")?;
            rest += CHANGE;
        }
        Ok((head, rest))
    }

    fn account(&self) -> String {
        let task = &self.facts.task;
        let mut page = "## The work\n\n".to_owned();
        page += &quoted(
            "Its author's own account",
            &task.summary().unwrap_or_default(),
            8 * KIB,
            text::head,
        );
        if let Some(work) = &task.work {
            let check = if work.verified {
                "The task's check has passed on it."
            } else {
                "It has had no check."
            };
            page += &format!(
                "It is commit {}, which started from {}. {check}\n\n",
                work.commit, work.base
            );
            if let Some((proof, detail)) = work.proof.zip(work.proof_detail.as_ref()) {
                page += &quoted(&format!("kb has found it {proof}"), detail, KIB, text::head);
            }
            let flags = Vec::from_iter(work.flags.iter().map(ToString::to_string)).join("\n");
            let label = "kb has flagged it. If you accept it, you vouch for each of these but a secret, which only a person can pass";
            page += &quoted(label, &flags, 6 * KIB, text::head);
        }
        page
    }
}

/// Puts the run's patch, if it has one, at the end of its brief. Done twice, it is there once.
pub fn append_change(dir: &RunDir) -> io::Result<()> {
    let Some(file) = if_exists(fs::File::open(dir.patch()))? else { return Ok(()) };
    let mut start = Vec::new();
    file.take(ROOM_FOR_CHANGE as u64).read_to_end(&mut start)?;
    let patch =
        quoted("The diff", &String::from_utf8_lossy(&start), ROOM_FOR_CHANGE - 8 * KIB, text::head);
    let brief = fs::read_to_string(dir.brief())?;
    let (before, _) = brief.rsplit_once(CHANGE).unwrap_or((&brief, ""));
    let whole = format!("{before}{CHANGE}{patch}All of it is in {}.\n", dir.patch().display());
    let draft = dir.path().join("next-brief.md");
    fs::write(&draft, whole)?;
    fs::rename(draft, dir.brief())
}
