//! Following an agent's logs through its reader, in flat memory.

use crate::beneath::Beneath;
use crate::plan::Journal;
use kb_agents::Reader;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A longer line is passed over. A summary of the full 1 MiB still fits.
const LONGEST_LINE: u64 = 4 << 20;
/// How much one call reads, so that a backlog delays no limit.
const MOST_BYTES_PER_READ: u64 = 1 << 20;

/// How often a journal is looked for, and how many times.
const SEARCH_EVERY: Duration = Duration::from_secs(1);
const MOST_SEARCHES: u32 = 60;

pub struct AgentLog {
    pub reader: Reader,
    stdout: (PathBuf, Lines),
    stderr: (PathBuf, Lines),
    journal: Option<FollowedJournal>,
}

struct FollowedJournal {
    folder: PathBuf,
    /// Within the folder, once it has been found.
    path: Option<PathBuf>,
    searches: u32,
    searched_at: Option<Instant>,
    lines: Lines,
}

#[derive(Default)]
struct Lines {
    offset: u64,
    is_mid_line: bool,
}

impl AgentLog {
    pub fn new(stdout: PathBuf, stderr: PathBuf, reader: Reader) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|path| (path, Lines::default()));
        Self { reader, stdout, stderr, journal: None }
    }

    /// Also reads the agent's own journal, which has its tokens and its waits as they come.
    pub fn with_journal(self, journal: Option<&Journal>) -> Self {
        let journal = journal.map(|journal| FollowedJournal {
            folder: journal.folder.clone(),
            path: None,
            searches: 0,
            searched_at: None,
            lines: Lines { offset: journal.offset, is_mid_line: false },
        });
        Self { journal, ..self }
    }

    /// Whether there may be news though the logs have not grown.
    pub fn has_journal(&self) -> bool {
        self.journal.is_some() && self.reader.journal_path().is_some()
    }

    /// Reads on, and says whether there is more already. A last line with no
    /// end is left for later unless the agent `has_ended`.
    ///
    /// Stdout comes after stderr, so that an old complaint there cannot hide that the model has answered since.
    pub fn read(&mut self, has_ended: bool) -> bool {
        let reader = &mut self.reader;
        let mut follow = |(path, lines): &mut (PathBuf, Lines), take: fn(&mut Reader, &[u8])| {
            let read = File::open(path)
                .and_then(|file| lines.read(file, has_ended, |line| take(reader, line)));
            read.unwrap_or(false)
        };
        let stderr = follow(&mut self.stderr, Reader::stderr);
        let stdout = follow(&mut self.stdout, Reader::stdout);
        let journal = self.journal.as_mut().and_then(|journal| journal.read(reader, has_ended));
        stdout || stderr || journal.unwrap_or(false)
    }

    /// The last `bytes` of the transcript.
    pub fn tail(mut self, bytes: usize) -> String {
        // Events are many times longer than what they say.
        for (path, lines) in [&mut self.stdout, &mut self.stderr] {
            lines.offset = std::fs::metadata(path)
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

impl FollowedJournal {
    /// A worker can write to the folder, so no link is followed out of it.
    fn read(&mut self, reader: &mut Reader, has_ended: bool) -> Option<bool> {
        let pattern = reader.journal_path()?;
        let folder = Beneath::top(&self.folder).ok()?;
        let is_due = self.searched_at.is_none_or(|at| at.elapsed() >= SEARCH_EVERY);
        if self.path.is_none() && (has_ended || (is_due && self.searches < MOST_SEARCHES)) {
            self.searches += 1;
            self.searched_at = Some(Instant::now());
            self.path = find(&folder, &pattern.split('/').collect::<Vec<_>>());
        }
        let file = folder.open(self.path.as_ref()?).ok()?;
        // It has been rotated.
        if file.metadata().ok()?.len() < self.lines.offset {
            self.lines = Lines::default();
        }
        self.lines.read(file, false, |line| reader.journal(line)).ok()
    }
}

/// The last path, in the order of names, that fits.
fn find(folder: &Beneath, pattern: &[&str]) -> Option<PathBuf> {
    let (part, rest) = pattern.split_first()?;
    let mut names = folder.names().ok()?;
    names.retain(|name| match part.strip_prefix('*') {
        Some(ending) => name.as_encoded_bytes().ends_with(ending.as_bytes()),
        None => name == part,
    });
    names.sort();
    names.into_iter().rev().find_map(|name| match rest {
        [] => Some(name.into()),
        _ => Some(PathBuf::from(&name).join(find(&folder.folder(&name).ok()?, rest)?)),
    })
}

impl Lines {
    fn read(
        &mut self,
        mut file: File,
        has_ended: bool,
        mut each: impl FnMut(&[u8]),
    ) -> io::Result<bool> {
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
