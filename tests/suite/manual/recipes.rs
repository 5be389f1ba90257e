//! The manual's own commands, run as they stand there.

use crate::harness::*;

const RECIPES: &str = include_str!("../../../docs/recipes.md");

/// The code blocks in one language, from a heading to the next.
fn blocks<'a>(page: &'a str, heading: &str, language: &str) -> Vec<&'a str> {
    let section = page.split_once(heading).unwrap().1.split("\n## ").next().unwrap();
    section
        .split("```")
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// With a repository, and stand-ins for `gh`, `make` and an agent.
fn workshop(config: &str) -> World {
    let w = World::with_clone("", "");
    w.configure(config);
    w.write("bin/gh", r#"#!/bin/sh
        [ "$1" = pr ] && kind=pull || kind=issues
        seq "$(echo "$*" | sed 's/.*--limit \([0-9]*\).*/\1/')" |
            sed "s|.*|{\"title\": \"Item &\", \"body\": \"\", \"url\": \"https://github.com/acme/shop/$kind/&\"}|" | paste -sd, | sed 's/.*/[&]/'"#);
    w.write("bin/my-agent", "#!/bin/sh\nhead -n 1 \"$2\" | tee done\n[ -z \"$KB_BRANCH\" ] || { git add done; git commit -qm done; }");
    w.write("bin/make", "#!/bin/sh\n");
    w.sh("chmod +x bin/*");
    w
}

fn run(w: &World, script: &str) -> String {
    w.sh(&format!("PATH=$W/bin:$PATH; cd repo; {script}"))
}

fn profiles() -> &'static str {
    blocks(RECIPES, "# Bringing work in", "toml")[0]
}

#[test]
fn fifty_issues_overnight() {
    let (w, script) = (workshop(profiles()), blocks(RECIPES, "## 50 issues", "sh")[0]);
    assert_has(run(&w, script), "50 need you");
    run(&w, script);
    assert_eq!((w.lines("kb list").len(), w.git("branch --list 'kb/*'").lines().count()), (50, 50));
}

#[test]
fn a_hundred_reviews_every_monday() {
    let w = workshop(profiles());
    run(&w, blocks(RECIPES, "## 100 pull", "sh")[0]);
    assert_has(w.read("repo/reviews.md"), "100 done");
    assert_has(w.read("repo/reviews.md"), "# Task 100: Review: Item 100");
}

#[test]
fn alice_adds_and_bobs_worker_claims() {
    let (bob, steps) = (workshop(profiles()), blocks(RECIPES, "## Alice adds", "sh"));
    // With no server, she shares his board.
    let mut apart = World::empty_local();
    apart.url.clone_from(&bob.url);
    let apart = apart.initialised("");
    let alice = if bob.url.is_some() { &apart } else { &bob };
    alice.sh(steps[0]);
    run(&bob, steps[1]);
    assert_has(alice.lines(steps[2])[0]["result"].clone(), "Review the billing change");
}

#[test]
fn the_readmes_night_lands() {
    let w = workshop("");
    // In the sandbox it sees no file of the test's, so it carries its stream with it.
    let stream = recorded("claude-completed").stdout;
    w.write("bin/claude", format!("#!/bin/sh\necho fixed >parser; cat <<'END'\n{stream}END\n"));
    w.sh("chmod +x bin/claude");
    w.write("board/config.toml", "");
    run(&w, blocks(include_str!("../../../README.md"), "# kb", "sh")[0]);
    assert_eq!(w.git("show main:parser"), "fixed");
}

#[test]
fn the_cron_line_the_sinks_and_the_backups() {
    let page = include_str!("../../../docs/unattended.md");
    let w = World::local(blocks(page, "## Notifications", "toml")[0]);
    w.sh("mkdir home; kb add -- true");
    w.sh(blocks(page, "## systemd", "text")[0].trim_start_matches(['*', ' ']));
    assert_eq!(w.await_end(1)["outcome"], "completed");
    w.sh(&[blocks(page, "## systemd", "sh"), blocks(page, "## Backups", "sh")].concat().concat());
    assert_eq!(w.sh("kb list --board copy"), w.sh("kb list"));
}

#[test]
fn the_example_night_ends_on_a_green_main() {
    let w = World::empty_local();
    let example = format!(
        "KB_TOOLS='{}' '{}/examples/night/run' night",
        w.tools.display(),
        env!("CARGO_MANIFEST_DIR")
    );
    let shown = w.sh(&example) + &w.sh("kb events --board night/board");
    for story in ["it conflicts with main in shop.sh", "it fails the check"] {
        assert_has(&*shown, story);
    }
    let shop =
        "cd night/shop; sh test.sh; git status --short; git rev-list --count main; cat README
                . ./shop.sh; greeting; ls tests | xargs";
    let expected = "All tests pass.\n9\nRun the tests with: sh test.sh\nGood day, and welcome to Acme\ndozen price receipt total\n";
    assert_eq!(w.sh(shop), expected);
}
