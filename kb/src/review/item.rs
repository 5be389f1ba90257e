//! One entry of `kb review`: showing it, and taking the decision on it.

use super::terminal;
use crate::context::Context;
use crate::take::Take;
use crate::view::screen::{self, Screen, Tone};
use crate::view::{need, patch};
use anyhow::Result;
use kb_board::{Board, TaskRef, invalid};
use kb_cli::output;
use kb_ops::needs::{Need, Remedy};
use kb_ops::{Extent, Terms};

const PATCH_BYTES: u64 = 64 << 20;
const LOG_BYTES: usize = 256 << 10;

pub enum Step {
    Again,
    Next,
    Quit,
}

pub struct Item<'a> {
    pub cx: &'a Context,
    pub board: &'a mut Board,
    pub need: Need,
    /// How many entries follow it.
    pub more: usize,
    /// What has been asked for its acceptance so far.
    pub terms: Terms,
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
    pub fn show(&mut self, extent: Extent) -> Result<()> {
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

    pub fn ask(&mut self) -> Result<Step> {
        let offers = self
            .need
            .remedies
            .iter()
            .map(|&remedy| (need::key(remedy), remedy.label().to_lowercase()));
        let has_terms = self.need.commit.is_some() && self.need.remedies.contains(&Remedy::Accept);
        let others = [
            has_terms.then_some(('w', "leave files out")),
            has_terms.then_some(('m', "commit message")),
            self.need.branch.as_ref().map(|_| ('d', "whole diff")),
            self.need.branch.as_ref().map(|_| ('i', "since my last review")),
            self.need.task.map(|_| ('l', "log")),
            Some(('v', "revert a landed task")),
            Some(('s', "skip")),
            Some(('q', "quit")),
        ];
        // No-break spaces keep each key with its name.
        let keys: Vec<_> = offers
            .chain(others.into_iter().flatten().map(|(key, name)| (key, name.into())))
            .map(|(key, name)| format!("[{key}] {name}").replace(' ', "\u{a0}"))
            .collect();
        let menu =
            screen::wrap(&keys.join("  "), screen::size().0).join("\n").replace('\u{a0}', " ");
        let key = terminal::key(&format!("\n{menu}\n> "))?;
        match (key, need::remedy_for(&self.need, key)) {
            (_, Some(remedy)) => return self.apply(remedy),
            ('s', _) => return Ok(Step::Next),
            ('q', _) => return Ok(Step::Quit),
            ('d', _) if self.need.branch.is_some() => self.show_diff(Extent::Whole)?,
            ('i', _) if self.need.branch.is_some() => self.show_diff(Extent::SinceReview)?,
            ('w', _) if has_terms => self.ask_for_paths()?,
            ('m', _) if has_terms => self.ask_for_message()?,
            ('v', _) => self.revert()?,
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

    fn ask_for_paths(&mut self) -> Result<()> {
        let line = terminal::line("Which files or folders? Quote a name that has spaces. ")?
            .unwrap_or_default();
        let paths = shlex::split(&line).ok_or_else(|| invalid!("a quote is not closed"))?;
        if paths.is_empty() {
            self.terms.without.clear();
        } else {
            let paths = [self.terms.without.clone(), paths].concat();
            self.cx.check_paths_to_leave_out(
                self.board,
                self.need.task.unwrap_or_default(),
                &paths,
            )?;
            self.terms.without = paths;
        }
        output::prose(&match &self.terms.without[..] {
            [] => "[a] accepts all of it.\n".into(),
            paths => format!(
                "[a] accepts it without {}. [w] adds more, or with no names takes them all back.\n",
                paths.join(", ")
            ),
        })
    }

    fn ask_for_message(&mut self) -> Result<()> {
        self.terms.message = terminal::line("The commit's first line: ")?;
        let Some(message) = &mut self.terms.message else {
            return output::prose("[a] accepts it with its title and summary as the message.\n");
        };
        output::prose("The rest of it, up to an empty line:\n")?;
        message.push('\n');
        while let Some(line) = terminal::line("")? {
            *message += &format!("\n{line}");
        }
        output::prose("[a] accepts it with that message.\n")
    }

    fn revert(&self) -> Result<()> {
        let Some(name) = terminal::line("Which task is to be taken back out? ")? else {
            return Ok(());
        };
        let (_, told) = self.cx.revert(&name.parse().map_err(kb_board::Error::Invalid)?)?;
        output::prose(&(told + "\n"))
    }

    fn apply(&self, remedy: Remedy) -> Result<Step> {
        let said = match (remedy, remedy.question()) {
            (Remedy::Take, _) => {
                let task = TaskRef::Id(self.need.task.unwrap_or_default());
                return Take::of(task).run(self.cx).map(|()| Step::Next);
            }
            (Remedy::Cancel, _) => {
                (terminal::key("Cancel for good? [y/n] ")? == 'y').then(String::new)
            }
            (Remedy::Answer, Some(question)) if !self.need.options.is_empty() => {
                terminal::line(&format!("{question} A number picks an option. "))?
            }
            (_, Some(question)) => terminal::line(&format!("{question} "))?,
            (_, None) => Some(String::new()),
        };
        let Some(said) = said else { return Ok(Step::Again) };
        output::prose(&(self.cx.see_to(&self.need, remedy, &said, self.terms.clone())? + "\n"))?;
        Ok(Step::Next)
    }
}
