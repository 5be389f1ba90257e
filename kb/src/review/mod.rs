//! `kb review`: each thing that needs a person in turn, and one key to decide it.

mod item;
mod terminal;

use crate::context::Context;
use crate::run::Run;
use crate::view::screen;
use anyhow::Result;
use item::{Item, Step};
use kb_board::rules::claim::Claimer;
use kb_board::{Board, invalid};
use kb_cli::output;
use kb_ops::needs::{self, Need};
use kb_ops::{Extent, Terms};
use std::collections::HashSet;
use std::io::IsTerminal;

#[derive(clap::Args)]
pub struct Review {
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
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
            // What is decided here waits for a tick, which the offer at the end sees to.
            let is_due = |need: &Need| {
                !seen.contains(&need.version) && (seen.is_empty() || need.kind != "no_tick")
            };
            let mut left = all.into_iter().filter(is_due);
            let Some(need) = left.next() else {
                output::prose(&match total {
                    0 => "Nothing needs you.\n".into(),
                    _ => format!("That was all; {total} still on the list.\n"),
                })?;
                if self.offer_to_land(cx, &mut board)? {
                    continue;
                }
                return Ok(());
            };
            let more = left.count();
            seen.insert(need.version.clone());
            let mut item = Item { cx, board: &mut board, need, more, terms: Terms::default() };
            item.show(Extent::ToReview)?;
            loop {
                match item.ask() {
                    Ok(Step::Again) => {}
                    Ok(Step::Next) => break,
                    Ok(Step::Quit) => return self.offer_to_land(cx, &mut board).map(drop),
                    Err(why) if why.is::<std::io::Error>() => return Err(why),
                    Err(why) => {
                        output::say(kb_cli::explained(&why));
                        if needs::is_outdated(&cx.home, item.board, &item.need)? {
                            break;
                        }
                    }
                }
            }
        }
    }

    /// If accepted work waits and no tick has taken it up. Says whether the board has been run.
    fn offer_to_land(&self, cx: &Context, board: &mut Board) -> Result<bool> {
        let (Ok(config), host) = (cx.home.config(), cx.home.host_id()?) else { return Ok(false) };
        let claimer = Claimer {
            policy: &config.policy(),
            host: &host,
            assignee: None,
            tenant: self.tenant.as_deref(),
        };
        let (mut accepted, others) = board.read(|tx| {
            let (checks, others): (Vec<_>, Vec<_>) =
                claimer.choose(tx, 1000)?.into_iter().partition(|task| task.awaits_check());
            let mut accepted = checks;
            if !claimer.choose_landings(tx)?.is_empty() {
                accepted.extend(
                    tx.landing_tasks()?
                        .into_iter()
                        .filter(|task| task.awaited_on_forge().is_none()),
                );
            }
            Ok((accepted, !others.is_empty()))
        })?;
        accepted.retain(|task| self.tenant.is_none() || task.tenant == self.tenant);
        if accepted.is_empty() || crate::run::is_under_way(cx) {
            return Ok(false);
        }
        let also = if others { " That also starts the tasks that are ready." } else { "" };
        let question = format!(
            "No `kb run` is under way to land the {} accepted. Run the board until it is idle?{also} [y/n] ",
            accepted.len()
        );
        if terminal::key(&question)? != 'y' {
            return Ok(false);
        }
        Run::until_idle(self.tenant.clone()).run(cx).map(|()| true)
    }
}
