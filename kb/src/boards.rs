//! `kb boards`.

use crate::context::Context;
use crate::table;
use anyhow::Result;
use kb_cli::output;
use kb_host::{Home, if_exists};
use serde_json::json;

/// The named boards, and the current one if it is given by a path.
pub fn list(cx: &Context) -> Result<()> {
    let mut boards = Vec::new();
    for entry in if_exists(std::fs::read_dir(Home::named_root()?))?.into_iter().flatten() {
        let name = entry?.file_name().to_string_lossy().into_owned();
        boards.push((Home::locate(&name)?, Some(name)));
    }
    boards.sort_by(|a, b| a.1.cmp(&b.1));
    let is_current = |home: &Home| home.path() == cx.home.path();
    if !boards.iter().any(|(home, _)| is_current(home)) {
        boards.push((cx.home.clone(), None));
    }
    let boards = boards.into_iter().filter(|(home, _)| home.exists());
    if !cx.for_person {
        return output::json(boards.map(
            |(home, name)| json!({"name": name, "path": home.path(), "current": is_current(&home)}),
        ));
    }
    let row = |(home, name): (Home, Option<String>)| {
        [
            if is_current(&home) { "*" } else { "" }.into(),
            name.unwrap_or_default(),
            home.path().display().to_string(),
        ]
    };
    table::print(["", "NAME", "PATH"], 3, boards.map(row))
}
