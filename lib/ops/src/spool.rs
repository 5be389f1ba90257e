//! Checked tasks that wait to go on the board. A big batch waits in a temporary file.

use kb_board::{Error, Plan, Result, Spec};
use std::cell::RefCell;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use tempfile::SpooledTempFile;

const IN_MEMORY: usize = 8 << 20;

/// A task takes two lines: its JSON, and then this, which that leaves out.
type Rest = (Option<usize>, Option<String>, Option<Plan>);

pub struct Spool(RefCell<BufWriter<SpooledTempFile>>);

impl Spool {
    pub fn new() -> Self {
        Self(BufWriter::new(SpooledTempFile::new(IN_MEMORY)).into())
    }

    pub fn push(&mut self, spec: Spec) -> Result<()> {
        let json = serde_json::to_string(&spec).map_err(failure)?;
        let rest: Rest = (spec.line, spec.queued_on, spec.plan);
        let rest = serde_json::to_string(&rest).map_err(failure)?;
        writeln!(self.0.get_mut(), "{json}\n{rest}").map_err(failure)
    }

    /// From the start. The last reading must have been dropped.
    pub fn read(&self) -> Result<impl Iterator<Item = Result<Spec>>> {
        let mut file = self.0.borrow_mut();
        file.rewind().map_err(failure)?;
        let mut lines = BufReader::new(Lent(file)).lines();
        Ok(std::iter::from_fn(move || Some(parse([lines.next()?, lines.next()?]))))
    }
}

struct Lent<'a>(std::cell::RefMut<'a, BufWriter<SpooledTempFile>>);

impl std::io::Read for Lent<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.get_mut().read(buffer)
    }
}

fn parse([json, rest]: [std::io::Result<String>; 2]) -> Result<Spec> {
    let spec = serde_json::from_str(&json.map_err(failure)?).map_err(failure)?;
    let (line, queued_on, plan): Rest =
        serde_json::from_str(&rest.map_err(failure)?).map_err(failure)?;
    Ok(Spec { line, queued_on, plan, ..spec })
}

fn failure(why: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!(
        "cannot keep the batch in {}: {why}",
        std::env::temp_dir().display()
    ))
}
