//! Following an agent's logs through its reader, in flat memory.

use kb_agents::Reader;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

/// A longer line is passed over. A summary of the full 1 MiB still fits.
const LONGEST_LINE: u64 = 4 << 20;
/// How much one call reads, so that a backlog delays no limit.
const MOST_BYTES_PER_READ: u64 = 1 << 20;

pub struct AgentLog {
    pub reader: Reader,
    stdout: Lines,
    stderr: Lines,
}

struct Lines {
    path: PathBuf,
    offset: u64,
    is_mid_line: bool,
}

impl AgentLog {
    pub fn new(stdout: PathBuf, stderr: PathBuf, reader: Reader) -> Self {
        let lines = |path| Lines { path, offset: 0, is_mid_line: false };
        Self { reader, stdout: lines(stdout), stderr: lines(stderr) }
    }

    /// Reads on, and says whether there is more already. A last line with no
    /// end is left for later unless the agent `has_ended`.
    pub fn read(&mut self, has_ended: bool) -> bool {
        let stdout = self.stdout.read(has_ended, |line| self.reader.stdout(line));
        let stderr = self.stderr.read(has_ended, |line| self.reader.stderr(line));
        stdout.unwrap_or(false) || stderr.unwrap_or(false)
    }

    /// The last `bytes` of the transcript.
    pub fn tail(mut self, bytes: usize) -> String {
        // Events are many times longer than what they say.
        for lines in [&mut self.stdout, &mut self.stderr] {
            lines.offset = std::fs::metadata(&lines.path)
                .map_or(0, |log| log.len().saturating_sub(32 * bytes as u64));
            lines.is_mid_line = lines.offset > 0;
        }
        // Bounded, as the agent may still be writing.
        for _ in 0..64 {
            let has_more = self.read(true);
            self.reader.transcript = kb_board::text::tail(&self.reader.transcript, bytes).into();
            if !has_more {
                break;
            }
        }
        self.reader.transcript
    }
}

impl Lines {
    fn read(&mut self, has_ended: bool, mut each: impl FnMut(&[u8])) -> io::Result<bool> {
        let mut file = File::open(&self.path)?;
        let start = file.seek(SeekFrom::Start(self.offset))?;
        let mut file = BufReader::new(file);
        let mut line = Vec::new();
        while self.offset - start < MOST_BYTES_PER_READ {
            line.clear();
            let length = (&mut file).take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            let is_cut = length == LONGEST_LINE && !line.ends_with(b"\n");
            if length == 0 || !(line.ends_with(b"\n") || is_cut || has_ended) {
                return Ok(false);
            }
            self.offset += length;
            if !self.is_mid_line && !is_cut {
                each(&line);
            }
            self.is_mid_line = is_cut;
        }
        Ok(true)
    }
}
