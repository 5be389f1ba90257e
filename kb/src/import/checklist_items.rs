//! Finding the items of a Markdown checklist.
//!
//! It goes by indentation alone, since people indent their lists more loosely than Markdown allows.

use kb_board::text;
use regex_lite::Regex;
use std::sync::LazyLock;

const TAB: usize = 4;

static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:[-*+•]|\d+[.)])\s*\[(\s*|[xX-])\](?:\s+(.*))?$").expect("a valid pattern")
});

pub struct Item {
    pub line: usize,
    indent: usize,
    pub heading: String,
    pub title: String,
    pub is_open: bool,
    pub body: Vec<String>,
}

pub fn is_item(line: &str) -> bool {
    ITEM.is_match(&tidy(line))
}

/// Without colours, and with plain spaces in place of the no-break ones that editors put in, and of the tabs that indent it.
fn tidy(line: &str) -> String {
    let line = text::uncoloured(line).replace('\u{a0}', " ");
    let words = line.trim_start_matches([' ', '\t']);
    line[..line.len() - words.len()].replace('\t', &" ".repeat(TAB)) + words.trim_end()
}

/// An item below an open one is part of its body. Below a ticked one, it stands alone.
pub fn items(text: &str) -> Vec<Item> {
    let mut items = Vec::<Item>::new();
    let mut heading = String::new();
    let mut is_in_item = false;
    // What will end the block of code, or the comment, that the line is in.
    let mut closer: Option<String> = None;
    for (number, line) in (1..).zip(text.lines().map(tidy)) {
        let words = line.trim_start();
        let indent = line.len() - words.len();
        let is_quoted = closer.is_some();
        closer = match closer {
            Some(end) if end == "-->" => (!words.contains(&end)).then_some(end),
            Some(end) => (!words.starts_with(&end)).then_some(end),
            None => opening(words),
        };
        match items.last_mut().filter(|_| is_in_item) {
            Some(item) if words.is_empty() || indent > item.indent || is_quoted => {
                item.body.push(line);
                continue;
            }
            _ => is_in_item = false,
        }
        if is_quoted {
            continue;
        }
        if words.starts_with('#') {
            heading = words.trim_matches(['#', ' ']).into();
        }
        if let Some(found) = ITEM.captures(&line)
            && let Some(title) = found.get(2)
        {
            is_in_item = found[1].trim().is_empty();
            items.push(Item {
                line: number,
                indent,
                heading: heading.clone(),
                title: title.as_str().into(),
                is_open: is_in_item,
                body: Vec::new(),
            });
        }
    }
    items
}

/// If the line opens a block of code or a comment, the text that closes it.
fn opening(words: &str) -> Option<String> {
    if words.starts_with("<!--") && !words.contains("-->") {
        return Some("-->".into());
    }
    let mark = words.chars().next().filter(|first| ['`', '~'].contains(first))?;
    let rest = words.trim_start_matches(mark);
    let fence = &words[..words.len() - rest.len()];
    (fence.len() >= 3 && !rest.contains(mark)).then(|| fence.into())
}
