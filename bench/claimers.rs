//! `claimers BOARD HOSTS BATCH`: that many hosts, each with a connection that
//! stays, call the claim of `kb run` until no task is left. They start nothing.
//! Prints the claims a second.

use anyhow::{Context, Result};
use kb_board::{Host, rules::claim::Claimer};
use kb_stages::claim::{Streak, claim};
use std::{sync::Barrier, thread, time::Instant};

fn main() -> Result<()> {
    let argument = |at| std::env::args().nth(at).context("usage: claimers BOARD HOSTS BATCH");
    let home = kb_host::Home::locate(&argument(1)?)?;
    let hosts = argument(2)?.parse()?;
    let batch = argument(3)?.parse()?;
    let config = home.config()?;
    let start = Barrier::new(hosts + 1);
    let host = |number: usize| -> Result<usize> {
        let me = Host { id: number.to_string(), ..Host::default() };
        let claimer =
            Claimer { policy: &config.policy(), host: &me.id, assignee: None, tenant: None };
        // The server takes a while to load its catalogue for a new connection.
        let board = home
            .open()
            .map_err(Into::into)
            .and_then(|mut board| claim(&mut board, claimer, &me, 1).map(|_| board));
        start.wait();
        let mut board = board?;
        let mut streak = Streak::default();
        let mut total = 0;
        loop {
            match streak.claim(&mut board, claimer, &me, batch)?.len() {
                0 => return Ok(total),
                count => total += count,
            }
        }
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..hosts).map(|number| scope.spawn(move || host(number))).collect();
        start.wait();
        let began = Instant::now();
        let claims: usize =
            threads.into_iter().map(|thread| thread.join().unwrap()).sum::<Result<_>>()?;
        println!("{}", claims as f64 / began.elapsed().as_secs_f64());
        Ok(())
    })
}
