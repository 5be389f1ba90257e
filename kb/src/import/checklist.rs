//! Tasks from the open items of a Markdown checklist.
//!
//! It goes by indentation alone, since people indent their lists more loosely than Markdown allows.

use super::batch::{add_new, defaults, merge};
use crate::{context::Context, fields::Fields};
use anyhow::Result;
use kb_board::{Spec, bounds, invalid, text};
use kb_cli::input;
use kb_host::{git, paths};
use regex_lite::Regex;
use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;

const LONGEST_FILE: usize = 16 << 20;
const TAB: usize = 4;

static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:[-*+•]|\d+[.)])\s*\[(\s*|[xX-])\](?:\s+(.*))?$").expect("a valid pattern")
});

#[derive(clap::Args)]
pub struct Checklist {
    /// The file, or - for stdin
    file: PathBuf,
    /// Put this before each key, to make a second task of the same item
    #[arg(long, default_value = "", hide_default_value = true)]
    key_prefix: String,
    #[command(flatten)]
    fields: Box<Fields>,
}

struct Item {
    line: usize,
    indent: usize,
    heading: String,
    title: String,
    is_open: bool,
    body: Vec<String>,
}

impl Checklist {
    pub fn run(self, cx: &Context) -> Result<()> {
        let flags = defaults(cx, *self.fields)?;
        let mut text = String::new();
        input::open_lines(&self.file)?
            .take(LONGEST_FILE as u64 + 1)
            .read_to_string(&mut text)
            .map_err(|why| invalid!("cannot read the checklist: {why}; save it as UTF-8"))?;
        bounds::check("a checklist", text.len(), LONGEST_FILE)?;
        let items = items(&text);
        if items.is_empty() {
            return Err(invalid!(
                "there is no checklist here; an item looks like `- [ ] Fix the parser`"
            )
            .into());
        }

        // Two projects may each have an item "Update the README".
        let here = git::place_of(&paths::absolute(".".as_ref())?).ok().map(|(top, _)| top);
        let project = flags.workspace.clone().map(paths::anchored).transpose()?;
        let project = project.as_ref().and_then(|place| place.path()).or(here.as_deref());
        let mut repeats = HashMap::<_, usize>::new();
        let mut specs = Vec::new();
        for item in &items {
            let name = String::from_iter(item.title.nfc());
            let count = repeats.entry(name.clone()).or_default();
            *count += 1;
            let key = format!("markdown:{}", text::digest(&(project, name, *count)));
            if item.is_open {
                specs.push(merge(item.spec(key), &flags, &self.key_prefix));
            }
        }
        let ticked = items.len() - specs.len();
        add_new(cx, specs, format_args!("{ticked} ticked"))
    }
}

impl Item {
    fn spec(&self, key: String) -> Spec {
        let mut body = textwrap::dedent(&self.body.join("\n"));
        if self.title.len() > bounds::TITLE {
            body = format!("{}\n\n{body}", self.title);
        }
        let section = Some(&self.heading).filter(|heading| !heading.is_empty());
        Spec {
            key: Some(key),
            title: Some(self.title.clone()),
            body: Some(body),
            metadata: section.map(|heading| serde_json::json!({"section": heading})),
            line: Some(self.line),
            ..Spec::default()
        }
    }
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
fn items(text: &str) -> Vec<Item> {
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
