//! A run's logs in pieces of bounded size: from its files if they are here, or else from the board.

use anyhow::Result;
use kb_board::{Board, RunId, text};
use kb_host::{AgentLog, Home, RunDir, Stream, if_exists};
use serde::Serialize;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::SystemTime;

#[derive(Serialize)]
pub struct Piece {
    pub stream: Stream,
    /// It is harmless.
    pub text: String,
    /// It is what a known agent said and did, and not its own output.
    pub is_transcript: bool,
    pub has_earlier: bool,
    /// The board has only this much; the rest is on another host, or was deleted.
    pub is_all_that_is_kept: bool,
    /// Where the next piece starts, if there is more.
    pub next: Option<u64>,
    #[serde(skip)]
    written_at: Option<SystemTime>,
}

impl Piece {
    fn of(stream: Stream, raw: &str) -> Self {
        let text = text::inert(&text::uncoloured(raw));
        Self {
            stream,
            text,
            is_transcript: false,
            has_earlier: false,
            is_all_that_is_kept: false,
            next: None,
            written_at: None,
        }
    }
}

/// The last `bytes` of each log that has anything in it.
pub fn ends(home: &Home, board: &mut Board, run: RunId, bytes: usize) -> Result<Vec<Piece>> {
    let dir = home.run_dir(run);
    let mut pieces = Vec::new();
    if dir.path().exists() {
        for stream in Stream::ALL.into_iter().filter(|stream| stream.is_shown_unasked()) {
            let size = dir.log_size(stream);
            let piece = match dir.agent_log()?.filter(|_| stream == Stream::Stdout) {
                Some(log) => {
                    let said = log.tail(bytes);
                    let has_earlier = said.len() + 4 > bytes || size > 32 * bytes as u64;
                    Piece { is_transcript: true, has_earlier, ..Piece::of(stream, &said) }
                }
                None => of_file(&dir, stream, size.saturating_sub(bytes as u64), bytes)?,
            };
            let written_at = dir.log(stream).metadata().and_then(|file| file.modified()).ok();
            pieces.push(Piece { written_at, next: None, ..piece });
        }
    } else if let Some(kept) = board.read(|tx| tx.salvage(run))? {
        let is_transcript = kept.transcript_tail.is_some();
        let said = kept.transcript_tail.unwrap_or(kept.stdout_tail);
        let logs = [
            (Stream::Setup, kept.setup_tail),
            (Stream::Stdout, said),
            (Stream::Stderr, kept.stderr_tail),
            (Stream::Verify, kept.verify_tail),
        ];
        pieces.extend(logs.map(|(stream, log)| Piece {
            is_transcript: is_transcript && stream == Stream::Stdout,
            is_all_that_is_kept: true,
            ..Piece::of(stream, &log)
        }));
    }
    pieces.retain(|piece| !piece.text.trim().is_empty());
    Ok(pieces)
}

/// [`ends`] as one text, which ends with the log that was written last.
pub fn tail(home: &Home, board: &mut Board, run: RunId, bytes: usize) -> Result<String> {
    let mut pieces = ends(home, board, run, bytes)?;
    pieces.sort_by_key(|piece| piece.written_at);
    let is_alone = matches!(&pieces[..], [Piece { stream: Stream::Stdout, .. }]);
    let named = |Piece { stream, text, .. }: &Piece| {
        let name = if is_alone { String::new() } else { format!("[{stream}]\n") };
        format!("{name}{}\n", text.trim_end())
    };
    Ok(pieces.iter().map(named).collect())
}

/// About `bytes` of one log, from its start or from the `next` of an earlier piece.
pub fn piece(home: &Home, run: RunId, stream: Stream, from: u64, bytes: usize) -> Result<Piece> {
    let dir = home.run_dir(run);
    match dir.agent_log()?.filter(|_| stream == Stream::Stdout) {
        Some(log) => Ok(of_transcript(log, from, bytes)),
        None => of_file(&dir, stream, from, bytes),
    }
}

fn of_file(dir: &RunDir, stream: Stream, from: u64, bytes: usize) -> Result<Piece> {
    let mut raw = Vec::new();
    if let Some(mut file) = if_exists(File::open(dir.log(stream)))? {
        file.seek(SeekFrom::Start(from))?;
        file.take(bytes as u64).read_to_end(&mut raw)?;
    }
    let has_more = from + (raw.len() as u64) < dir.log_size(stream) && raw.len() == bytes;
    // Ending at a line keeps a character whole.
    if let Some(last) = raw.iter().rposition(|&byte| byte == b'\n').filter(|_| has_more) {
        raw.truncate(last + 1);
    }
    let next = has_more.then_some(from + raw.len() as u64);
    Ok(Piece { has_earlier: from > 0, next, ..Piece::of(stream, &String::from_utf8_lossy(&raw)) })
}

/// A transcript has no file, so it is made again from the start, and `from` counts its bytes.
fn of_transcript(mut log: AgentLog, from: u64, bytes: usize) -> Piece {
    let (mut passed, mut said, mut has_more) = (0, String::new(), true);
    while has_more && said.len() < bytes {
        has_more = log.read(true);
        let new = std::mem::take(&mut log.reader.transcript);
        said += &new[new.floor_char_boundary(from.saturating_sub(passed) as usize)..];
        passed += new.len() as u64;
    }
    Piece {
        is_transcript: true,
        has_earlier: from > 0,
        next: has_more.then_some(passed),
        ..Piece::of(Stream::Stdout, &said)
    }
}
