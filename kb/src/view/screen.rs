//! Lines for a terminal. All text passes through here, and is made harmless and cut to the width.

use anyhow::Result;
use kb_board::Status;
use kb_cli::output;
use kb_ops::view::words::one_line;
use ratatui::crossterm::terminal;
use ratatui::style::Color;
use std::io::IsTerminal;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Of(Status),
}

impl Tone {
    pub fn paint(self, text: &str) -> String {
        match self {
            _ if text.is_empty() => String::new(),
            Self::Plain => text.into(),
            Self::Strong => format!("\x1b[1m{text}\x1b[0m"),
            Self::Faint => format!("\x1b[2m{text}\x1b[0m"),
            Self::Of(status) => format!("\x1b[{}m{text}\x1b[0m", colour(status).1),
        }
    }
}

pub struct Screen {
    pub width: usize,
    has_colour: bool,
    lines: Vec<String>,
}

/// Whether stdout is a terminal that takes control sequences.
pub fn is_capable() -> bool {
    std::io::stdout().is_terminal()
        && std::env::var("TERM").is_ok_and(|name| !["", "dumb"].contains(&&*name))
}

pub fn wants_colour() -> bool {
    is_capable() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// As ratatui names it, and as SGR numbers it.
pub fn colour(status: Status) -> (Color, u8) {
    match status {
        Status::Running => (Color::Cyan, 36),
        Status::Review => (Color::Yellow, 33),
        Status::Landing => (Color::Magenta, 35),
        Status::Blocked => (Color::Red, 31),
        Status::Done => (Color::Green, 32),
        Status::Todo | Status::Ready | Status::Cancelled => (Color::Reset, 39),
    }
}

/// Columns and rows. Some terminals report none.
pub fn size() -> (usize, usize) {
    let size = terminal::size().ok().filter(|size| size.0 > 0 && std::io::stdout().is_terminal());
    size.map_or((120, 40), |(columns, rows)| (columns.into(), rows.into()))
}

/// Harmless `text` within `width` cells, ending in … if it is cut.
fn fit(text: &str, width: usize) -> String {
    let cells =
        |text: &str| text.width().max(text.chars().filter_map(UnicodeWidthChar::width).sum());
    if cells(text) <= width {
        return text.into();
    }
    let ends = text.char_indices().map(|(at, _)| at).take_while(|&at| cells(&text[..at]) < width);
    ends.last().map_or_else(String::new, |end| format!("{}…", &text[..end]))
}

/// Any text on one line of at most `width` cells.
pub fn cut(text: &str, width: usize) -> String {
    fit(&one_line(text), width)
}

/// Any text as harmless lines of at most `width` cells.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = kb_board::text::inert(text).replace('\t', "    ");
    let options =
        textwrap::Options::new(width.max(2)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    if text.trim().is_empty() {
        Vec::new()
    } else {
        textwrap::wrap(text.trim_end(), options).into_iter().map(Into::into).collect()
    }
}

/// As [`cut`], filled up with spaces.
pub fn cell(text: &str, width: usize) -> String {
    let text = cut(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

impl Default for Screen {
    fn default() -> Self {
        Self { width: size().0, has_colour: wants_colour(), lines: Vec::new() }
    }
}

impl Screen {
    /// For a caller that draws the lines itself.
    pub fn plain(width: usize) -> Self {
        Self { width, has_colour: false, lines: Vec::new() }
    }

    pub fn line(&mut self, parts: &[(Tone, &str)]) {
        self.line_within(self.width, parts);
    }

    /// All of `text`, with its own line ends, and more where a line is too long.
    pub fn paragraph(&mut self, indent: &str, tone: Tone, text: &str) {
        for line in wrap(text, self.width.saturating_sub(indent.len())) {
            self.line(&[(Tone::Plain, indent), (tone, &line)]);
        }
    }

    /// A command is never cut, so that it can be copied.
    pub fn command(&mut self, indent: &str, command: &str) {
        self.line_within(
            usize::MAX,
            &[(Tone::Plain, indent), (Tone::Faint, "$ "), (Tone::Strong, command)],
        );
    }

    fn line_within(&mut self, mut room: usize, parts: &[(Tone, &str)]) {
        let mut line = String::new();
        for (tone, text) in parts {
            let text = fit(&kb_board::text::inert(text).replace(['\n', '\t'], " "), room);
            room = room.saturating_sub(text.width());
            line += &if self.has_colour { tone.paint(&text) } else { text };
        }
        self.lines.push(line.trim_end().into());
    }

    pub fn heading(&mut self, text: &str) {
        self.line(&[]);
        self.line(&[(Tone::Strong, text)]);
    }

    pub fn height(&self) -> usize {
        self.lines.len()
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    /// Returns how many lines it has.
    pub fn print(self) -> Result<usize> {
        output::bytes(self.text().as_bytes())?;
        Ok(self.lines.len())
    }
}

#[test]
fn a_cell_has_its_width_whatever_is_in_it() {
    for text in ["日本語のタイトルです", "a\x1b[2J\nb and more", "👩‍👩‍👧 ❤️ family values", ""]
    {
        for width in 0..12 {
            assert_eq!(cell(text, width).width(), width, "{text:?}");
        }
    }
}
