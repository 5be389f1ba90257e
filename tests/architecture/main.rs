//! What docs/architecture.md says of the code's shape, checked against the code.

mod crates;
mod imports;
mod sources;

use sources::Source;
use std::process::Command;

/// The files outside `place` whose code matches `pattern`.
fn found_outside(place: &str, pattern: &str) -> Vec<String> {
    let pattern = regex_lite::Regex::new(pattern).unwrap();
    let matching: Vec<_> =
        sources::all().into_iter().filter(|file| pattern.is_match(&file.code)).collect();
    let is_inside = |file: &Source| file.path.starts_with(place);
    assert!(matching.iter().any(is_inside), "{pattern} matches nothing in {place} any more");
    matching.into_iter().filter(|file| !is_inside(file)).map(|file| file.path).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn one_file_changes_a_tasks_status() {
    assert_eq!(found_outside("lib/board/src/rules/status.rs", r"\.status\s*=[^=]"), NONE);
}

#[test]
fn one_file_forbids() {
    assert_eq!(
        found_outside("lib/board/src/rules/access.rs", r"Error::Forbidden\([a-z]+\.into"),
        NONE
    );
}

#[test]
fn what_is_particular_to_linux_is_in_one_module() {
    assert_eq!(found_outside("lib/host/src/linux/", r"\b(nix|procfs|libc|signal_hook)::"), NONE);
    assert_eq!(found_outside("lib/host/src/linux/raw/", r"\bunsafe\b"), NONE);
}

#[test]
fn the_supervisors_machine_touches_nothing() {
    let effects =
        regex_lite::Regex::new(r"\b(fs|io|thread|process)::|linux::[a-z]|\b(Board|Home|RunDir)\b")
            .unwrap();
    let machine = sources::all()
        .into_iter()
        .filter(|file| file.path.starts_with("kb-supervise/src/machine/"));
    let touched: Vec<_> = machine
        .map(|file| effects.find(&file.code).map(|found| found.as_str().to_owned()))
        .collect();
    assert!(!touched.is_empty() && touched.iter().all(Option::is_none), "{touched:?}");
}

/// The linker keeps a function only if the tool can reach it.
#[test]
fn a_tool_that_parses_an_agents_output_is_position_independent() {
    const ET_DYN: u8 = 3;
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_kb")).parent().unwrap();
    let mut parsers = Vec::new();
    for tool in crates::tools() {
        let symbols =
            Command::new("nm").arg("--demangle").arg(folder.join(&tool)).output().unwrap();
        if String::from_utf8_lossy(&symbols.stdout).contains("Reader::stdout") {
            let mut header = [0; 17];
            std::io::Read::read_exact(
                &mut std::fs::File::open(folder.join(&tool)).unwrap(),
                &mut header,
            )
            .unwrap();
            assert_eq!(header[16], ET_DYN, "{tool} is linked at a fixed address");
            parsers.push(tool);
        }
    }
    assert!(parsers.contains(&"kb-supervise".into()), "found only {parsers:?}");
}
