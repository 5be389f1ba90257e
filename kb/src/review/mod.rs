//! `kb review`: each thing that needs a person in turn, and one key to decide it.

mod terminal;

use crate::context::Context;
use crate::take::Take;
use crate::view::screen::{self, Screen, Tone};
use crate::view::{need, patch};
use anyhow::Result;
use kb_board::{Board, TaskRef, invalid};
use kb_cli::output;
use kb_ops::Extent;
use kb_ops::needs::{self, Need, Remedy};
use std::collections::HashSet;
use std::io::IsTerminal;

const PATCH_BYTES: u64 = 64 << 20;
const LOG_BYTES: usize = 256 << 10;

#[derive(clap::Args)]
pub struct Review {
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
}

/// Its key, its name, and what it asks for.
fn offer(remedy: Remedy) -> (char, &'static str, Option<&'static str>) {
    match remedy {
        Remedy::Accept => ('a', "accept", None),
        Remedy::Reject => ('r', "reject", Some("What should change? ")),
        Remedy::Answer => ('n', "answer", Some("Your answer, or an option's number: ")),
        Remedy::Unblock => ('u', "unblock", None),
        Remedy::Land => ('u', "try to land it again", None),
        Remedy::Resume => ('u', "resume", None),
        Remedy::Unlink => ('u', "go on without it", None),
        Remedy::Reopen => ('o', "reopen it", None),
        Remedy::Take => ('t', "take over", None),
        Remedy::Assign => ('p', "give another profile", Some("Which profile? ")),
        Remedy::Cancel => ('x', "cancel", None),
    }
}

enum Step {
    Again,
    Next,
    Quit,
}

impl Review {
    /// The list is read again after each step, since one may end others or bring new ones.
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        if !screen::is_capable() || !std::io::stdin().is_terminal() {
            return Err(invalid!("kb review needs a terminal; elsewhere use `kb report`").into());
        }
        let mut seen = HashSet::new();
        loop {
            let all = needs::list(&cx.home, &mut board, self.tenant.as_deref(), u32::MAX)?;
            let total = all.len();
            let mut left = all
                .into_iter()
                .filter(|need| !seen.contains(&(need.id.clone(), need.commit.clone())));
            let Some(need) = left.next() else {
                return output::prose(&match total {
                    0 => "Nothing needs you.\n".into(),
                    _ => format!("That was all; {total} still on the list.\n"),
                });
            };
            let name = (need.id.clone(), need.commit.clone());
            let mut item = Item { cx, board: &mut board, need, more: left.count() };
            item.show(Extent::ToReview)?;
            let step = loop {
                match item.ask() {
                    Ok(Step::Again) => {}
                    Ok(step) => break step,
                    Err(why) if why.is::<std::io::Error>() => return Err(why),
                    Err(why) => output::say(kb_cli::explained(&why)),
                }
            };
            if let Step::Quit = step {
                return Ok(());
            }
            seen.insert(name);
        }
    }
}

struct Item<'a> {
    cx: &'a Context,
    board: &'a mut Board,
    need: Need,
    more: usize,
}

impl Item<'_> {
    fn facts(&self) -> Screen {
        let mut screen = Screen::default();
        screen.heading(&match self.more {
            0 => "The last one".into(),
            more => format!("This, and {more} more"),
        });
        need::draw_facts(&mut screen, &self.need);
        screen
    }

    /// Work that could not be shown is not offered for acceptance, and what is accepted is what was shown.
    fn show(&mut self, extent: Extent) -> Result<()> {
        self.facts().print()?;
        if self.need.kind != "review" || self.need.branch.is_none() {
            return Ok(());
        }
        if let Err(why) = self.show_diff(extent) {
            output::say(kb_cli::explained(&why));
            self.need.remedies.retain(|&remedy| remedy != Remedy::Accept);
        }
        Ok(())
    }

    fn show_diff(&mut self, extent: Extent) -> Result<()> {
        let task = TaskRef::Id(self.need.task.unwrap_or_default());
        let diff = self.cx.diff(self.board, &task, extent)?;
        let (text, is_cut) = diff.text(PATCH_BYTES)?;
        let mut notes = Screen::default();
        let cut = is_cut.then(|| "this is only the start; `kb diff` has all of it".into());
        diff.caveat
            .iter()
            .chain(&cut)
            .for_each(|note| notes.paragraph("      ", Tone::Faint, note));
        let body = notes.text() + "\n" + &patch::painted(&text);
        // What has scrolled away is repeated at the top of the pager, and after it.
        let is_long = self.facts().height() + body.lines().count() + 3 > screen::size().1;
        let top = if is_long { self.facts().text() } else { String::new() };
        terminal::page(&(top + &body))?;
        if is_long {
            self.facts().print()?;
        }
        if self.need.commit.is_some() {
            self.need.commit = Some(diff.to);
        }
        Ok(())
    }

    fn ask(&mut self) -> Result<Step> {
        let offers = self
            .need
            .remedies
            .iter()
            .map(|&remedy| offer(remedy))
            .map(|(key, name, _)| (key, name));
        let looks = [
            self.need.branch.as_ref().map(|_| ('d', "whole diff")),
            self.need.branch.as_ref().map(|_| ('i', "since my last review")),
            self.need.task.map(|_| ('l', "log")),
            Some(('s', "skip")),
            Some(('q', "quit")),
        ];
        // No-break spaces keep each key with its name.
        let keys: Vec<_> = offers
            .chain(looks.into_iter().flatten())
            .map(|(key, name)| format!("[{key}] {name}").replace(' ', "\u{a0}"))
            .collect();
        let menu =
            screen::wrap(&keys.join("  "), screen::size().0).join("\n").replace('\u{a0}', " ");
        let key = terminal::key(&format!("\n{menu}\n> "))?;
        let remedy = self.need.remedies.iter().copied().find(|&remedy| offer(remedy).0 == key);
        match (key, remedy) {
            (_, Some(remedy)) => return self.apply(remedy),
            ('s', _) => return Ok(Step::Next),
            ('q', _) => return Ok(Step::Quit),
            ('d', _) if self.need.branch.is_some() => self.show_diff(Extent::Whole)?,
            ('i', _) if self.need.branch.is_some() => self.show_diff(Extent::SinceReview)?,
            ('l', _) => self.show_log()?,
            _ => {}
        }
        Ok(Step::Again)
    }

    fn show_log(&mut self) -> Result<()> {
        let task = self.need.task.ok_or_else(|| invalid!("this is about no one task"))?;
        let run = self.board.read(|tx| tx.chosen_run(task, None))?;
        terminal::page(&kb_ops::logs::tail(&self.cx.home, self.board, run.id, LOG_BYTES)?)
    }

    fn apply(&self, remedy: Remedy) -> Result<Step> {
        let said = match (remedy, offer(remedy).2) {
            (Remedy::Take, _) => {
                let task = TaskRef::Id(self.need.task.unwrap_or_default());
                return Take::of(task).run(self.cx).map(|()| Step::Next);
            }
            (Remedy::Cancel, _) => {
                (terminal::key("Cancel for good? [y/n] ")? == 'y').then(String::new)
            }
            (_, Some(question)) => terminal::line(question)?,
            (_, None) => Some(String::new()),
        };
        let Some(said) = said else { return Ok(Step::Again) };
        output::prose(&(self.cx.see_to(&self.need, remedy, &said)? + "\n"))?;
        Ok(Step::Next)
    }
}
