//! What the imports of issues and of checklists share: their flags, and their account of what was added.

use crate::{context::Context, fields::Fields};
use anyhow::Result;
use kb_board::{Spec, bounds, invalid, text};
use kb_cli::output;
use serde_json::Value;
use std::fmt::Display;

pub fn defaults(cx: &Context, fields: Fields) -> Result<Spec> {
    let flags = fields.into_spec(cx)?;
    if flags.key.is_some() || flags.metadata.as_ref().is_some_and(|metadata| !metadata.is_object())
    {
        return Err(invalid!(
            "an import takes --key-prefix in place of --key, and only an object as --metadata"
        )
        .into());
    }
    Ok(flags)
}

/// `--title` and `--body` go before each task's own, and `--metadata` is added to.
pub fn merge(mut spec: Spec, flags: &Spec, key_prefix: &str) -> Spec {
    let join = |first: &Option<String>, gap, own: Option<String>, most| {
        let whole = first.iter().chain(&own).map(|part| part.trim()).collect::<Vec<_>>().join(gap);
        Some(text::head(&whole, most).to_owned())
    };
    spec.title = join(&flags.title, " ", spec.title, bounds::TITLE);
    spec.body = join(&flags.body, "\n\n", spec.body, bounds::TEXT);
    spec.key = spec.key.map(|key| format!("{key_prefix}{key}"));
    spec.priority = flags.priority.or(spec.priority);
    if let (Some(Value::Object(own)), Some(Value::Object(more))) =
        (&mut spec.metadata, &flags.metadata)
    {
        own.extend(more.clone());
    }
    spec.or(flags)
}

pub fn add_new(cx: &Context, specs: Vec<Spec>, left_out: impl Display) -> Result<()> {
    let mut added = cx.tell_of(cx.add(specs)?);
    let known = added.extract_if(.., |added| !added.is_new).count();
    cx.print_ids(added.iter().map(|added| added.id))?;
    output::say(format_args!(
        "{} added, {known} on the board already, {left_out} and left out",
        added.len()
    ));
    Ok(())
}
