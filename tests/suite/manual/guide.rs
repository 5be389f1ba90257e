//! The newcomer's guide, typed into one terminal from top to bottom.

use crate::harness::*;

const GUIDE: &str = include_str!("../../../docs/guide.md");

/// Times, ids and the width of columns differ from run to run.
fn plain(text: &str) -> String {
    let times = regex_lite::Regex::new(r"\d+(-\d+-\d+T[\d:.]+Z|s\b)").unwrap();
    times.replace_all(text, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn its_commands_print_what_it_shows_and_land_the_change() {
    let practice = GUIDE.split("\n## With a real agent").next().unwrap();
    let (mut script, mut shown) = (String::new(), Vec::new());
    for (language, block) in practice.split("```").filter_map(|part| part.split_once('\n')) {
        for line in block.lines() {
            match (language, line.strip_prefix("$ ")) {
                ("sh", _) => script += &format!("{line}\n"),
                ("console", Some(command)) => script += &format!("{command}\n"),
                ("console", None) if line != "…" => shown.push(plain(line)),
                _ => {}
            }
        }
    }
    let w = World::empty_local();
    w.write("typed", script);
    let screen = plain(&w.sh(
        "mkdir home; TERM=dumb NO_COLOR=1 GIT_PAGER=cat script -qec 'bash -e typed' /dev/null",
    ));
    assert!(shown.len() > 20);
    let mut rest = &*screen;
    for line in shown {
        rest = rest.split_once(&line).unwrap_or_else(|| panic!("{line:?} is not in {rest}")).1;
    }
    let main = "cd home/kb-guide/shop; git show main:greeting main:farewell; git status --short";
    assert_eq!(w.sh(main), "Hello, world\nGoodbye\n");
}
