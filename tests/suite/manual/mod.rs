//! The manual's examples, run as they stand there. One file for each page.
//!
//! A test takes a section's blocks with `let [first, second] = blocks("PAGE", "HEADING")`,
//! which fails once the section has one more. The guard below finds a section that none takes.

mod agents;
mod config;
mod delegation;
mod evidence;
mod forge;
mod guarantees;
mod guide;
mod keys;
mod landing;
mod postgres;
mod projects;
mod queue;
mod readme;
mod recipes;
mod sandbox;
mod stuck;
mod together;
mod tools;
mod unattended;
mod views;
mod worktrees;

use crate::harness::*;
use regex_lite::Regex;
use std::fs;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn source(path: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{path}")).expect(path)
}

/// Each fenced block of a page but its diagrams, with the heading that it stands under.
fn fenced(page: &str) -> Vec<(String, String)> {
    let fence = Regex::new(r"^[\s>]*(```+|~~~+)(.*)").unwrap();
    let (mut lines, mut heading, mut found) = (page.lines(), "", Vec::new());
    while let Some(line) = lines.next() {
        if let Some(opening) = fence.captures(line) {
            let inside = lines.by_ref().take_while(|line| !line.ends_with(&opening[1]));
            let text = inside.flat_map(|line| [line, "\n"]).collect();
            if &opening[2] != "mermaid" {
                found.push((heading.into(), text));
            }
        } else if line.starts_with('#') {
            heading = line.trim_start_matches(['#', ' ']);
        }
    }
    found
}

/// All the blocks between this heading and the next, of any level.
#[track_caller]
fn blocks<const N: usize>(page: &str, heading: &str) -> [String; N] {
    let section = fenced(&source(page)).into_iter().filter(|(under, _)| under == heading);
    let found: Vec<_> = section.map(|(_, text)| text).collect();
    assert_eq!(found.len(), N, "the number of blocks in {page} under {heading:?}");
    found.try_into().unwrap()
}

/// Puts a shell script ahead of any program of that name.
fn stand_in(w: &mut World, name: &str, script: &str) {
    w.write(&format!("bin/{name}"), format!("#!/bin/sh -e\n{script}\n"));
    w.sh("chmod +x bin/*");
    w.prefix = ["sh", "-c", r#"PATH=$W/bin:$PATH exec "$@""#, "sh"].map(String::from).into();
}

/// A `claude` that runs `script` and reports success.
fn stand_in_for_claude(w: &mut World, script: &str) {
    // In a sandbox it sees no file of the test's, so it carries its stream with it.
    let stream = recorded("claude-completed").stdout;
    stand_in(w, "claude", &format!("{script}\ncat <<'END'\n{stream}END"));
}

/// If not, the test is noted as left out.
fn has_jq(w: &World) -> bool {
    let is_there = w.attempt("command -v jq").code == 0;
    if !is_there {
        left_out_for_want_of("jq");
    }
    is_there
}

/// Uses up the ids before `task`, which an example names.
fn skip_to(w: &World, task: i64) {
    w.sh(&format!("seq {} | kb add --lines - | kb cancel -", task - 1));
}

/// Types `setup` and then the commands of a `console` block into one terminal, which must
/// show the block's other lines.
#[track_caller]
fn type_in(w: &World, setup: &str, console: &str) {
    let (commands, shown): (Vec<_>, Vec<_>) =
        console.lines().partition(|line| line.starts_with("$ "));
    let commands: Vec<_> = commands.iter().map(|line| &line[2..]).collect();
    w.write("typed", format!("{setup}{}\n", commands.join("\n")));
    let screen = w.sh("TERM=dumb NO_COLOR=1 GIT_PAGER=cat script -qec 'bash -e typed' /dev/null");
    assert_shows(&screen, &shown.join("\n"));
}

/// The screen has each line of `shown`, in that order. A `…` stands for text left out.
#[track_caller]
fn assert_shows(screen: &str, shown: &str) {
    // Times and the width of columns differ from run to run.
    let times = Regex::new(r"\d+(-\d+-\d+T[\d:.]+Z|s\b)").unwrap();
    let plain = |text| times.replace_all(text, "").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(!shown.is_empty());
    let screen = plain(screen);
    let mut rest = &*screen;
    for line in shown.split(['\n', '…']).map(plain) {
        rest = rest.split_once(&line).unwrap_or_else(|| panic!("{line:?} is not in {rest}")).1;
    }
}

#[test]
fn no_page_has_a_block_that_no_test_runs() {
    let modules = Regex::new(r"(?m)^mod (\w+);").unwrap();
    let tests: String = modules
        .captures_iter(include_str!("mod.rs"))
        .map(|module| source(&format!("tests/suite/manual/{}.rs", &module[1])))
        .collect();
    // No name may start with `_`, so the compiler tells of a block that is taken and not used.
    let call = r#"(?m)^ *let \[(?:[a-z]\w*,?\s*)+\] =\s*blocks\("(.+)", "(.+)"\);"#;
    let taken: Vec<_> =
        Regex::new(call).unwrap().captures_iter(&tests).map(|call| call.extract().1).collect();

    let docs = fs::read_dir(format!("{ROOT}/docs")).unwrap();
    let docs = docs.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    for page in docs.filter(|name| name.ends_with(".md")).chain(["README.md".into()]) {
        for (heading, text) in fenced(&source(&page)) {
            let is_run = taken.contains(&[&*page, &*heading]);
            assert!(is_run, "no test runs this block of {page}, under {heading:?}:\n{text}");
        }
    }
}
