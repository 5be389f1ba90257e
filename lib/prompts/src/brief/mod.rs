//! The Markdown file that tells a worker its task.
//!
//! It stays under 96 KiB, so that it fits in one argument. Each section has its
//! own room, and the task's body gets all that they leave. A section that is
//! cut is written whole beside the brief, and the brief names that file.

mod plan;
mod review;

pub use review::append_change;

use crate::facts::{Facts, Parent};
use crate::handover::{self, quoted};
use crate::preface::preface;
use crate::surprises;
use kb_board::limits::Finish;
use kb_board::rules::resume::Occasion;
use kb_board::*;
use kb_host::{Home, Stream};
use std::path::{Path, PathBuf};
use std::{fs, io};

const KIB: usize = 1024;
const MOST: usize = 96 * KIB - 1;
const SKILL: &str = include_str!("../../../../skills/kb-worker/SKILL.md");

/// Writes the brief. `resumed` is the run whose conversation this one resumes.
pub fn write(
    home: &Home,
    facts: &Facts,
    workspace: &Path,
    verify: Option<&Argv>,
    resumed: Option<(&Run, Occasion)>,
) -> io::Result<()> {
    let dir = home.run_dir(facts.run.id);
    let pages = Pages { home, facts, dir: dir.path().into() };
    let opening =
        resumed.map(|(last, occasion)| preface(facts, last, occasion)).unwrap_or_default();
    let (head, rest) = if facts.task.delegated {
        (String::new(), for_a_child(facts))
    } else if facts.run.is_review() {
        pages.for_a_reviewer(workspace)?
    } else if facts.task.is_goal() {
        pages.for_a_planner(workspace, opening)?
    } else {
        let head = opening + &pages.title() + &pages.to_fix_first()?;
        let rest = [
            pages.details(workspace)?,
            pages.parents()?,
            pages.comments()?,
            pages.attempts()?,
            pages.instructions(verify),
        ];
        (head, rest.concat())
    };
    let reserved = match facts.task.repo() {
        Some(_) if facts.run.is_review() => review::ROOM_FOR_CHANGE,
        Some(_) => surprises::ROOM,
        None => 0,
    };
    let body = facts.task.body.as_deref().unwrap_or_default().trim_end();
    let body = pages.section(
        "body",
        "",
        MOST.saturating_sub(head.len() + rest.len() + reserved),
        usize::from(!body.is_empty()),
        |_, room| format!("{}\n\n", text::head(&text::inert(body), room)),
    )?;
    fs::write(dir.brief(), head + &body + &rest)
}

/// All that a child is told beside its goal and context.
fn for_a_child(Facts { task, run, .. }: &Facts) -> String {
    let finish = match run.limits.finish {
        Finish::Exit => "Your last message is all that it gets back, so say there",
        Finish::Call => {
            "End with `kb complete --summary`, which is all that it gets back, and say there"
        }
    };
    let mut page = format!(
        "## How to report\n\nAnother worker has handed you this and waits for it. Nobody can answer questions. \
         {finish} what you found or did, and which files you changed.\n"
    );
    if task.branch.is_some() {
        page += "\nYou have a git worktree of your own. Commit your work there.\n";
    }
    if run.role == Role::Orchestrator {
        page += "\nYou may hand out pieces in turn, with the delegate tool \
                 or `kb-delegate --goal GOAL --context CONTEXT`.\n";
    }
    page
}

fn without_header(skill: &str) -> &str {
    let rest = skill.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    rest.map_or(skill, |(_, rest)| rest).trim()
}

struct Pages<'a> {
    home: &'a Home,
    facts: &'a Facts,
    dir: PathBuf,
}

impl Pages<'_> {
    /// At most `room` bytes of `count` items, the most important first. `item`
    /// renders one, keeping each of its long parts within the room that it is given.
    fn section(
        &self,
        name: &str,
        heading: &str,
        room: usize,
        count: usize,
        item: impl Fn(usize, usize) -> String,
    ) -> io::Result<String> {
        /// Below this an item says too little, so later items are left out instead.
        const LEAST: usize = 300;
        let render = |share| (0..count).map(|at| text::inert(&item(at, share))).collect::<Vec<_>>();
        let whole = heading.to_owned() + &render(usize::MAX).concat();
        if count == 0 || whole.len() <= room {
            return Ok(if count == 0 { String::new() } else { whole });
        }
        let file = self.dir.join(format!("brief-{name}.md"));
        fs::write(&file, whole)?;
        let pointer = format!("[This section is cut. The whole is in {}]\n\n", file.display());
        let room = room.saturating_sub(heading.len() + pointer.len());
        let mut share = room.saturating_sub(2).max(LEAST);
        let mut items = render(share);
        while items.iter().map(String::len).sum::<usize>() > room && share > LEAST {
            share = (share * 2 / 3).max(LEAST);
            items = render(share);
        }
        let mut used = 0;
        let fitting = items.into_iter().take_while(|item| {
            used += item.len();
            used <= room
        });
        Ok(heading.to_owned() + &fitting.collect::<String>() + &pointer)
    }

    /// The board's own file for the skill `name` if it has one, or else `ours`.
    fn skill(&self, name: &str, ours: &str) -> io::Result<String> {
        let own = self.home.read_skill(name)?.map(|text| text::inert(&text));
        let skill = without_header(own.as_deref().unwrap_or(ours));
        self.section("instructions", "## What to do\n\n", 12 * KIB, 1, |_, room| {
            format!("{}\n\n", text::head(skill, room))
        })
    }

    fn title(&self) -> String {
        let Task { id, title, .. } = &self.facts.task;
        format!("# Task {id}: {}\n\n", text::inert(title).replace('\n', " "))
    }

    fn to_fix_first(&self) -> io::Result<String> {
        let lead = self.persons_work() + &self.setback() + &self.failed_check()?;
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
        format!(
            "## Fix this first: your work could not land\n\n{}{}{}\
             Other changes have reached that branch since you began, and kb has merged it into your \
             workspace. Make your change work together with them, and keep what they do.\n\n",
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
                let output = quoted("Its output", &salvage.verify_tail, room, text::tail);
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
        match (&task.workspace, &task.branch) {
            (Some(Workspace::Worktree(_)), Some(branch)) => items.push(format!(
                "That is a git worktree on the branch {branch}. Commit your work to that branch. \
                 It shares its stash, branches, config and hooks with the user's own checkout, so \
                 do not use `git stash`, and change no other branch and no git setting.\n\n"
            )),
            (Some(Workspace::Clone(_)), Some(branch)) => items.push(format!(
                "That is a git clone of your own, on the branch {branch}. Commit as you go, and do \
                 not push. Every file that you leave there becomes part of your work, unless git \
                 ignores it, so remove your scratch files.\n\n"
            )),
            _ => {}
        }
        items.extend(run.sandbox.as_ref().map(|confinement| format!(
"You are in a sandbox, so run whatever commands the task needs. Only that directory and \
             package caches are kept; the user's other files and credentials are not there. The \
             network is {}, through the proxy in your environment. If you need more, say so with `kb block`.\n\n",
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

    fn attachment(&self, attachment: &Attachment) -> String {
        format!("Attached: {}\n\n", self.home.path().join(&attachment.path).display())
    }

    fn parents(&self) -> io::Result<String> {
        let parents = &self.facts.parents;
        self.section(
            "parents",
            "## Results of the tasks before this one\n\n",
            20 * KIB,
            parents.len(),
            |at, room| {
                let Parent { task, work, metadata, attachments } = &parents[at];
                let mut item = format!(
                    "### Task {}: {}\n\n",
                    task.id,
                    text::head(&task.title, room).replace('\n', " ")
                );
                item += &quoted(
                    "Summary",
                    task.result.as_deref().unwrap_or_default(),
                    room,
                    text::head,
                );
                item += &quoted(
                    "Metadata",
                    &metadata.as_ref().map(ToString::to_string).unwrap_or_default(),
                    room,
                    text::head,
                );
                item.extend(
                    work.iter()
                        .flat_map(|run| &run.changes)
                        .map(|changes| format!("Its branch: {}\n\n", changes.branch)),
                );
                item.extend(
                    task.work.iter().map(|work| format!("Its work is commit {}.\n\n", work.commit)),
                );
                item + text::head(
                    &attachments
                        .iter()
                        .map(|attachment| self.attachment(attachment))
                        .collect::<String>(),
                    room,
                )
            },
        )
    }

    fn comments(&self) -> io::Result<String> {
        let comments = &self.facts.comments;
        self.section(
            "comments",
            "## Comments, newest first\n\n",
            12 * KIB,
            comments.len(),
            |at, room| {
                let Comment { author, at, body, .. } = &comments[comments.len() - 1 - at];
                quoted(&format!("{author} at {at}"), body, room, text::head)
            },
        )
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
        let skill = without_header(SKILL);
        let finish = match self.facts.run.limits.finish {
            Finish::Exit => {
                "If you call neither, exit code 0 completes the task, and any other fails this attempt."
            }
            Finish::Call => {
                "You must call one of the two: to exit without doing so fails this attempt."
            }
        };
        let check = verify.map(Argv::to_string).unwrap_or_default();
        let check = quoted(
            "The task is done only if this then passes in your workspace",
            &check,
            KIB,
            text::head,
        );
        format!(
            "## How to report\n\n{skill}\n\nEnd with `kb complete` or `kb block`. {finish}\n\n{check}"
        )
    }
}
