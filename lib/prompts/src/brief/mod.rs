//! The Markdown file that tells a worker its task.
//!
//! It stays under 96 KiB, so that it fits in one argument. Each section has its
//! own room, and the task's body gets all that they leave. A section that is
//! cut is written whole beside the brief, and the brief names that file.

mod plan;
mod review;
mod worker;

pub use review::append_change;

use crate::facts::{Facts, Parent};
use crate::handover::quoted;
use crate::preface::preface;
use crate::surprises;
use kb_board::limits::Finish;
use kb_board::rules::resume::Occasion;
use kb_board::*;
use kb_host::Home;
use std::path::{Path, PathBuf};
use std::{fs, io};

const KIB: usize = 1024;
const MOST: usize = 96 * KIB - 1;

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
        pages.for_a_worker(workspace, opening, verify)?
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
        page += "\nYou have a git clone of your own. Commit your work there.\n";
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
        let advice = self.advice_on_tools();
        self.section("instructions", "## What to do\n\n", 12 * KIB, 1, |_, room| {
            format!("{advice}{}\n\n", text::head(skill, room))
        })
    }

    /// An unconfined Codex has a sandbox of its own around its shell.
    fn advice_on_tools(&self) -> &'static str {
        let run = &self.facts.run;
        let agent = || self.home.config().ok()?.profile(run.profile.as_deref())?.agent;
        if run.sandbox.is_some()
            || self.facts.task.command.is_some()
            || agent() != Some(Agent::Codex)
        {
            return "";
        }
        "Your shell may be unable to write to the board. In place of each kb command below, \
         call the tool of the MCP server `kb` that has its name.\n\n"
    }

    fn title(&self) -> String {
        let Task { id, title, .. } = &self.facts.task;
        format!("# Task {id}: {}\n\n", text::inert(title).replace('\n', " "))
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
                let Parent { task, work, metadata, attachments, .. } = &parents[at];
                let mut item = format!(
                    "### Task {}: {}\n\n",
                    task.id,
                    text::head(&task.title, room).replace('\n', " ")
                );
                item += &quoted("Summary", &task.summary().unwrap_or_default(), room, text::head);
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
}
