//! Tasks from the open items of a Markdown checklist.

use super::batch::{add_new, defaults, merge};
use super::checklist_items::{Item, items};
use crate::{context::Context, fields::Fields};
use anyhow::Result;
use kb_board::{Spec, bounds, invalid, text};
use kb_cli::input;
use kb_host::{git, paths};
use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use unicode_normalization::UnicodeNormalization;

const LONGEST_FILE: usize = 16 << 20;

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
