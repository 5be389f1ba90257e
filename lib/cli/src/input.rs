//! Reading text and JSON from files and stdin, within the limits on input.
//!
//! JSON Lines, pretty-printed objects and arrays are all one thing here: a
//! sequence of values, each with the line on which it starts. Nothing past a
//! limit is read, so endless input is refused quickly.

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use kb_board::{TaskRef, bounds, invalid, text};
use kb_host::sandbox::door;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// A file, or stdin for `-`, as UTF-8 with no byte-order mark.
pub fn open(path: &Path) -> kb_board::Result<impl Read> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(
            door::open(path, 0).map_err(|why| invalid!("cannot read {}: {why}", path.display()))?,
        )
    };
    Ok(encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source))
}

/// As [`open`], with each CR or CRLF turned into LF.
pub fn open_lines(path: &Path) -> kb_board::Result<impl BufRead> {
    Ok(BufReader::new(PlainLineEnds { bytes: BufReader::new(open(path)?), follows_cr: false }))
}

struct PlainLineEnds<R> {
    bytes: R,
    follows_cr: bool,
}

impl<R: BufRead> Read for PlainLineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.follows_cr && self.bytes.fill_buf()?.starts_with(b"\n") {
            self.bytes.consume(1);
        }
        let waiting = self.bytes.fill_buf()?;
        let waiting = &waiting[..waiting.len().min(buffer.len())];
        let cr = waiting.iter().position(|&byte| byte == b'\r');
        let length = cr.map_or(waiting.len(), |at| at + 1);
        buffer[..length].copy_from_slice(&waiting[..length]);
        cr.into_iter().for_each(|at| buffer[at] = b'\n');
        self.follows_cr = cr.is_some();
        self.bytes.consume(length);
        Ok(length)
    }
}

/// The text of `field`, from a file or from stdin for `-`.
pub fn text_from(path: &Path, field: &str) -> kb_board::Result<String> {
    let mut bytes = Vec::new();
    let read = open(path)?.take(bounds::TEXT as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|why| invalid!("cannot read `{field}`: {why}"))?;
    bounds::check(field, bytes.len(), bounds::TEXT)?;
    String::from_utf8(bytes).map_err(|_| invalid!("`{field}` is not UTF-8 text; save it as UTF-8"))
}

/// For a flag that a worker fills from some output, where a character cut in
/// half must not cost it its heartbeat or its verdict.
pub fn lossy() -> impl TypedValueParser<Value = String> {
    OsStringValueParser::new().map(|text| text.to_string_lossy().into_owned())
}

/// A flag's value, or stdin if that is `-`.
pub fn text_or_stdin(given: Option<String>, field: &str) -> kb_board::Result<Option<String>> {
    given
        .map(|text| if text == "-" { text_from(Path::new("-"), field) } else { Ok(text) })
        .transpose()
}

/// As [`text_or_stdin`], for JSON.
pub fn json_or_stdin(given: Option<String>, field: &str) -> kb_board::Result<Option<Value>> {
    let parse = |text: String| {
        serde_json::from_str(&text).map_err(|why| invalid!("`{field}` is not JSON: {why}"))
    };
    text_or_stdin(given, field)?.map(parse).transpose()
}

/// The tasks that arguments name. `-` stands for those on stdin: ids, keys, or
/// any record that a kb tool prints.
pub fn task_refs(args: &[String]) -> Result<Vec<TaskRef>> {
    let mut names = Vec::new();
    for arg in args {
        if arg != "-" {
            names.push(arg.parse().map_err(kb_board::Error::Invalid)?);
            continue;
        }
        each_record(Path::new("-"), |line, record: Value| {
            let name =
                ["task", "id", "key"].iter().find_map(|field| record.get(field)).unwrap_or(&record);
            let name = serde_json::from_value(name.clone());
            names.push(
                name.map_err(|why| {
                    invalid!("line {line}: {why}, or an object with `id` or `key`")
                })?,
            );
            Ok(())
        })?;
    }
    Ok(names)
}

/// As [`task_refs`]; with no arguments, the task of the run that we are in.
pub fn task_refs_or_own(args: &[String]) -> Result<Vec<TaskRef>> {
    match (args, std::env::var("KB_TASK")) {
        ([], Ok(own)) => task_refs(&[own]),
        ([], Err(_)) => Err(invalid!("name a task, by its id or its key").into()),
        _ => task_refs(args),
    }
}

/// Calls `each` with every value in the file and the line where it starts.
pub fn each_record<T: DeserializeOwned>(
    path: &Path,
    mut each: impl FnMut(usize, T) -> kb_board::Result<()>,
) -> kb_board::Result<()> {
    let mut count = 0;
    split(open(path)?, bounds::JSON_LINE, |line, json| {
        count += 1;
        if count > bounds::BATCH {
            return Err(invalid!("line {line}: a batch is limited to 1,000,000 tasks; split it"));
        }
        each(line, parse(line, json)?)
    })
}

/// As [`each_record`], for what a program printed: any number of values, on lines that may be long.
pub fn each_imported<T: DeserializeOwned>(
    input: impl Read,
    mut each: impl FnMut(usize, T) -> kb_board::Result<()>,
) -> kb_board::Result<()> {
    each_imported_text(input, |line, json| each(line, parse(line, json)?))
}

/// As [`each_imported`], for a caller that parses each value itself.
pub fn each_imported_text(
    input: impl Read,
    each: impl FnMut(usize, &[u8]) -> kb_board::Result<()>,
) -> kb_board::Result<()> {
    split(input, bounds::IMPORTED_LINE, each)
}

/// One value, which starts on `line`.
pub fn parse<T: DeserializeOwned>(line: usize, json: &[u8]) -> kb_board::Result<T> {
    if let Err(fault) = str::from_utf8(json) {
        let line = line + json[..fault.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        return Err(invalid!("line {line}: this is not UTF-8 text; save the file as UTF-8"));
    }
    let mut reader = serde_json::Deserializer::from_slice(json);
    let explain = |field: String, error: serde_json::Error| {
        let at = line + error.line().saturating_sub(1);
        let why = error.to_string();
        let why = why.rsplit_once(" at line ").map_or(&*why, |(why, _)| why);
        let why = text::suggest_field(why, "field");
        let why = text::head(&why, 400);
        let is_a_row = !json.starts_with(b"{") && json.iter().any(|byte| b",;".contains(byte));
        match error.is_data() {
            _ if is_a_row && line == 1 && !json.starts_with(b"[") => invalid!(
                r#"line 1: this looks like CSV, and kb reads JSON; write an object such as {{"title": "…"}} on each line"#
            ),
            false if at == line || error.is_eof() => invalid!("line {line}: broken JSON: {why}"),
            false => invalid!("line {line}: broken JSON: {why} at line {at}"),
            true if field == "." || why.starts_with("unknown field") => {
                invalid!("line {at}: {why}")
            }
            true => invalid!("line {at}: `{field}`: {why}"),
        }
    };
    let value = serde_path_to_error::deserialize(&mut reader);
    let value = value.map_err(|error| explain(error.path().to_string(), error.into_inner()))?;
    reader.end().map_err(|error| explain(".".into(), error))?;
    Ok(value)
}

/// Cuts the input into top-level values, looking into top-level arrays. It
/// follows only strings and brackets; what is inside is the parser's to judge.
fn split(
    input: impl Read,
    longest: usize,
    mut each: impl FnMut(usize, &[u8]) -> kb_board::Result<()>,
) -> kb_board::Result<()> {
    let mut line = 1;
    let mut line_bytes = 0;
    let mut blank_bytes = 0;
    let mut start = 1;
    let mut value = Vec::new();
    let mut array_from = None;
    let mut depth = 0;
    let mut in_string = false;
    let mut escaped = false;
    for byte in BufReader::with_capacity(1 << 16, input).bytes() {
        let byte = byte.map_err(|why| invalid!("line {line}: cannot read the input: {why}"))?;
        let between = depth == 0 && !in_string;
        let ends_value = match byte {
            b' ' | b'\t' | b'\r' | b'\n' if between => true,
            b',' if between && array_from.is_some() => true,
            b'[' if between && value.is_empty() && array_from.is_none() => {
                array_from.replace(line).is_none()
            }
            b']' if between && array_from.is_some() => array_from.take().is_some(),
            _ => {
                if value.is_empty() {
                    start = line;
                }
                value.push(byte);
                match byte {
                    b'"' if !escaped => in_string = !in_string,
                    b'{' | b'[' if !in_string => depth += 1,
                    b'}' | b']' if !in_string => depth -= 1,
                    _ => {}
                }
                escaped = in_string && byte == b'\\' && !escaped;
                // No string holds a line end, so the parser can say so right here.
                (in_string && byte == b'\n')
                    || (!in_string && depth <= 0 && matches!(byte, b'}' | b']'))
            }
        };
        blank_bytes = if value.is_empty() { blank_bytes + 1 } else { 0 };
        if blank_bytes > bounds::JSON_LINE {
            return Err(invalid!(
                "line {line}: the input has over 8 MiB of nothing but spaces and punctuation"
            ));
        }
        if ends_value && !value.is_empty() {
            each(start, &value)?;
            value.clear();
        }
        (line, line_bytes) = if byte == b'\n' { (line + 1, 0) } else { (line, line_bytes + 1) };
        if line_bytes.max(value.len()) > longest {
            let line = if value.is_empty() { line } else { start };
            return Err(invalid!(
                "line {line}: a JSON line or object is limited to {} MiB; write one task on each line",
                longest >> 20
            ));
        }
    }
    if !value.is_empty() {
        each(start, &value)?;
    }
    array_from.map_or(Ok(()), |line| {
        Err(invalid!("line {line}: broken JSON: this array is never closed"))
    })
}
