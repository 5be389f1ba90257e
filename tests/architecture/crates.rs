//! Which crate may depend on which.

use crate::sources::ROOT;
use serde_json::Value;
use std::process::Command;

/// Each library, with the others that it may use. The order has no circle.
const LIBRARIES: [(&str, &[&str]); 11] = [
    ("kb-git", &[]),
    ("kb-board", &["kb-git"]),
    ("kb-ecosystems", &["kb-git", "kb-board"]),
    ("kb-evidence", &["kb-git", "kb-board", "kb-ecosystems"]),
    ("kb-agents", &["kb-board"]),
    ("kb-config", &["kb-board", "kb-agents"]),
    ("kb-host", &["kb-git", "kb-board", "kb-ecosystems", "kb-evidence", "kb-agents", "kb-config"]),
    ("kb-cli", &["kb-board", "kb-host"]),
    ("kb-prompts", &["kb-board", "kb-config", "kb-host"]),
    ("kb-ops", &["kb-board", "kb-ecosystems", "kb-config", "kb-host"]),
    ("kb-stages", &["kb-board", "kb-agents", "kb-config", "kb-host", "kb-cli", "kb-prompts"]),
];

/// These gather the tools, to install, describe or fuzz them.
const GATHERERS: [&str; 3] = ["kb-tools", "kb-packaging", "kb-fuzz"];

pub fn tools() -> Vec<String> {
    let files = std::fs::read_dir(format!("{ROOT}/src/bin")).unwrap();
    files.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().into()).collect()
}

#[test]
fn no_tool_depends_on_a_tool_and_each_library_keeps_to_its_layer() {
    let mut cargo = Command::new(env!("CARGO"));
    let printed =
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(ROOT).output();
    let metadata: Value = serde_json::from_slice(&printed.unwrap().stdout).unwrap();
    let any_library = LIBRARIES.map(|(name, _)| name);
    let packages = metadata["packages"].as_array().unwrap();
    assert!(packages.len() > tools().len() + LIBRARIES.len());

    for package in
        packages.iter().filter(|package| !GATHERERS.iter().any(|name| package["name"] == *name))
    {
        let name = package["name"].as_str().unwrap();
        let allowed = match LIBRARIES.iter().find(|(library, _)| *library == name) {
            Some((_, allowed)) => allowed,
            None => &any_library[..],
        };
        for dependency in package["dependencies"].as_array().unwrap() {
            let is_ours = dependency["path"].is_string() && dependency["kind"] != "dev";
            let used = dependency["name"].as_str().unwrap();
            assert!(!is_ours || allowed.contains(&used), "{name} may not depend on {used}");
        }
    }
}
