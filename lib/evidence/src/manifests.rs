//! Files that list a package's dependencies, and may also say how its tests run.

use crate::diff::Texts;
use crate::pattern;
use serde_json::Value;
use std::collections::BTreeSet;

struct Manifest {
    name: &'static str,
    /// A pattern for the keys that steer the check, and one for the lists that must lose nothing.
    steering: &'static str,
    lists: &'static str,
}

const MANIFESTS: [Manifest; 4] = [
    Manifest {
        name: "package.json",
        steering: r"^(jest|mocha|ava|tap|c8|nyc|vitest|bin\.(node|sh)|scripts\.((pre|post)?install|prepare))\b",
        lists: r"^workspaces\b",
    },
    Manifest {
        name: "Cargo.toml",
        steering: concat!(
            r"\.(test|doctest|harness|autotests|autolib|required-features|debug-assertions|overflow-checks)$|",
            r"^workspace\.(exclude|default-members)|^profile\.test\.|^test\.path",
        ),
        lists: r"^workspace\.members|^features\.default|^test\.name",
    },
    Manifest {
        name: "pyproject.toml",
        steering: r"^tool\.(pytest|tox|coverage)\.|\.pytest11\.",
        lists: "$^",
    },
    Manifest { name: "setup.cfg", steering: r"^(tool:pytest|tox:|coverage:)", lists: "$^" },
];

pub fn is_one(name: &str) -> bool {
    MANIFESTS.iter().any(|manifest| manifest.name == name)
}

/// `words` are those of the check. A script, or a tool's table, counts only if they name it.
pub fn changes_the_check(name: &str, texts: &Texts, words: &BTreeSet<String>) -> bool {
    let Some(manifest) = MANIFESTS.iter().find(|manifest| manifest.name == name) else {
        return false;
    };
    let (steering, lists) = (pattern(manifest.steering), pattern(manifest.lists));
    let is_named = |key: &str| match key.split('.').collect::<Vec<_>>()[..] {
        ["scripts", script] => ["", "pre", "post"]
            .iter()
            .any(|when| script.strip_prefix(when).is_some_and(|name| words.contains(name))),
        ["tool", "uv" | "poetry" | "pdm" | "hatch", ..] => false,
        ["tool" | "lints", tool, ..] | ["workspace", "lints", tool, ..] => words.contains(tool),
        _ => false,
    };
    let (old, new) = (settings(name, &texts.old), settings(name, &texts.new));
    old.symmetric_difference(&new).any(|(key, _)| steering.is_match(key) || is_named(key))
        || old.difference(&new).any(|(key, _)| lists.is_match(key))
}

pub fn changes_dependencies(name: &str, texts: &Texts) -> bool {
    let naming = pattern(r"(?i)dependenc|requires|overrides|resolutions|sources|^patch\.|^options");
    let (old, new) = (settings(name, &texts.old), settings(name, &texts.new));
    old.symmetric_difference(&new).any(|(key, _)| naming.is_match(key))
}

/// Each value with its dotted key. A list's items all have the list's key. A broken file has none.
fn settings(name: &str, text: &str) -> BTreeSet<(String, String)> {
    let text = text.trim_start_matches('\u{feff}');
    let mut settings = BTreeSet::new();
    if name.ends_with(".cfg") {
        let mut section = "";
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            section = line.strip_prefix('[').unwrap_or(section);
            settings.insert((section.into(), line.into()));
        }
        return settings;
    }
    let top = if name.ends_with(".json") {
        serde_json::from_str(text).ok()
    } else {
        toml::from_str(text).ok()
    };
    let mut open = Vec::from_iter(top.map(|top: Value| (String::new(), top)));
    while let Some((key, value)) = open.pop() {
        match value {
            Value::Object(fields) => open.extend(fields.into_iter().map(|(name, value)| {
                (if key.is_empty() { name } else { format!("{key}.{name}") }, value)
            })),
            Value::Array(items) => open.extend(items.into_iter().map(|item| (key.clone(), item))),
            value => _ = settings.insert((key, value.to_string())),
        }
    }
    settings
}
