//! `kb log`: a run's stdout on ours, and its other logs on our stderr.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Run, RunId, invalid, text};
use kb_cli::{input, output};
use kb_host::{AgentLog, Stream, if_exists};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};

const CHUNK: u64 = 1 << 16;

#[derive(clap::Args)]
pub struct Log {
    /// The task, by id or key [default: $KB_TASK]
    task: Option<String>,
    /// The run with this id, in place of the task's latest
    #[arg(long, value_name = "RUN")]
    run: Option<RunId>,
    /// Keep printing, through retries, until the task stops
    #[arg(long, short)]
    follow: bool,
    /// Print only this log, on stdout: stdout, stderr, setup, verify or evidence
    #[arg(long)]
    stream: Option<Stream>,
    /// Print a known agent's own events, not what it said and did
    #[arg(long)]
    raw: bool,
}

/// How far a run's logs have been printed.
#[derive(Default)]
struct Cursor {
    offsets: [u64; Stream::ALL.len()],
    agent: Option<AgentLog>,
    has_printed_kept: bool,
}

impl Log {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let changes = cx.home.changes();
        for name in input::task_refs_or_own(self.task.as_slice())? {
            let id = board.read(|tx| cx.look_up_id(tx, &name))?;
            let mut run = match board.read(|tx| tx.chosen_run(id, self.run)) {
                Err(kb_board::Error::Invalid(_)) if self.follow && self.run.is_none() => None,
                run => Some(run?),
            };
            let mut cursor = Cursor::default();
            if let (Some(run), false) = (&run, self.follow) {
                self.print(cx, run, &mut cursor)?;
                continue;
            }
            let mut attempt = run.as_ref().map(|run| run.attempt).unwrap_or_default();
            loop {
                // The board is read before the files, so a closed run's end is never missed.
                let (task, runs) = board.read(|tx| {
                    run = run.take().map(|run| tx.run(run.id)).transpose()?.flatten();
                    Ok((tx.outline(id)?, tx.runs(id)?))
                })?;
                if let Some(run) = &run {
                    self.print(cx, run, &mut cursor)?;
                }
                let is_closed = run.as_ref().is_none_or(|run| !run.is_open());
                match runs.into_iter().find(|next| next.attempt > attempt) {
                    _ if is_closed && self.run.is_some() => break,
                    Some(next) if is_closed => {
                        cursor = Cursor::default();
                        attempt = next.attempt;
                        run = Some(next);
                    }
                    None if task.status.is_settled() => break,
                    _ => changes.wait(),
                }
            }
        }
        Ok(())
    }

    /// The logs are on another host, or were deleted. The board may have their end.
    fn print_kept(&self, cx: &Context, run: &Run, cursor: &mut Cursor) -> Result<()> {
        if cursor.has_printed_kept {
            return Ok(());
        }
        cursor.has_printed_kept = true;
        let Some(kept) = cx.home.open()?.read(|tx| tx.salvage(run.id))? else {
            return Err(invalid!(
                "the logs of run {} are on another host, or not here any more; \
                 `kb show {}` has what the board kept",
                run.id,
                run.task
            )
            .into());
        };
        output::say(format_args!(
            "the logs of run {} are not here; this is their end, as the board has it",
            run.id
        ));
        output::foreign(
            match self.stream.unwrap_or(Stream::Stdout) {
                Stream::Stdout if self.raw => kept.stdout_tail,
                Stream::Stdout => kept.transcript_tail.unwrap_or(kept.stdout_tail),
                Stream::Stderr => kept.stderr_tail,
                Stream::Setup => kept.setup_tail,
                Stream::Verify => kept.verify_tail,
                Stream::Evidence => String::new(),
            }
            .as_bytes(),
        )
    }

    fn print(&self, cx: &Context, run: &Run, cursor: &mut Cursor) -> Result<()> {
        let dir = cx.home.run_dir(run.id);
        if run.is_supervised() && !dir.path().exists() {
            return self.print_kept(cx, run, cursor);
        }
        if cursor.agent.is_none() {
            cursor.agent = dir.agent_log()?;
        }
        for (stream, offset) in Stream::ALL.into_iter().zip(&mut cursor.offsets) {
            if self.stream.map_or(!stream.is_shown_unasked(), |only| only != stream) {
                continue;
            }
            if stream == Stream::Stdout
                && !self.raw
                && let Some(log) = &mut cursor.agent
            {
                let mut has_more = true;
                while has_more {
                    has_more = log.read(!run.is_open());
                    output::foreign(std::mem::take(&mut log.reader.transcript).as_bytes())?;
                }
                continue;
            }
            let Some(mut file) = if_exists(File::open(dir.log(stream)))? else { continue };
            let end = file.metadata()?.len();
            *offset = if end < *offset { 0 } else { *offset };
            while *offset < end {
                let mut chunk = Vec::new();
                file.seek(SeekFrom::Start(*offset))?;
                (&mut file).take(CHUNK).read_to_end(&mut chunk)?;
                // Ending at a line keeps a character whole for a terminal.
                if let Some(last) = chunk.iter().rposition(|&byte| byte == b'\n')
                    && chunk.len() as u64 == CHUNK
                {
                    chunk.truncate(last + 1);
                }
                *offset = if chunk.is_empty() { end } else { *offset + chunk.len() as u64 };
                match (self.stream.unwrap_or(Stream::Stdout) == stream, io::stderr().is_terminal())
                {
                    (true, _) => output::foreign(&chunk)?,
                    (false, true) => {
                        _ = io::stderr()
                            .write_all(text::inert(&String::from_utf8_lossy(&chunk)).as_bytes())
                    }
                    (false, false) => _ = io::stderr().write_all(&chunk),
                }
            }
        }
        Ok(())
    }
}
