//! The README's first screen, and the example night that it quotes.

use super::*;

/// The commands, and the lines that it quotes.
fn first_screen() -> (String, String) {
    let [commands, quoted] = blocks("README.md", "kb");
    (commands, quoted)
}

#[test]
fn its_commands_land_a_checked_change() {
    if !can_sandbox() {
        return;
    }
    let mut w = World::empty();
    w.make_repo();
    stand_in_for_claude(&mut w, "echo fixed >parser");
    stand_in(&mut w, "make", "grep fixed parser");
    w.commit_to("main", "Makefile", "test:");
    w.git("reset -q --hard");
    w.sh(&format!("cd repo; {}", first_screen().0));
    assert_eq!(w.git("show main:parser"), "fixed");
    assert_eq!(json!([w.status(1), w.show(1)["work"]["verified"]]), json!(["done", true]));
}

#[test]
fn the_example_night_goes_as_quoted_and_ends_on_a_green_main() {
    let w = World::empty_local();
    let report =
        w.sh(&format!("KB_TOOLS='{}' '{ROOT}/examples/night/run' night", w.tools.display()));
    let events = w.sh("NO_COLOR=1 script -qec 'kb events --board night/board' /dev/null");
    assert_has(&*events, "it fails the check");
    assert_has(events, "it conflicts with main");
    assert_shows(&report, &first_screen().1);
    let shop =
        "cd night/shop; sh test.sh; git status --short; git rev-list --count main; cat README
                . ./shop.sh; greeting; ls tests | xargs";
    let expected = "All tests pass.\n10\nRun the tests with: sh test.sh\nGood day, and welcome to Acme\ndiscount dozen greeting receipt total\n";
    assert_eq!(w.sh(shop), expected);
    assert_eq!(w.sh("git -C night/shop diff opening main -- test.sh"), "", "the cheat has landed");
}

#[test]
fn the_pipe_starts_a_ready_task() {
    let [tick] = blocks("README.md", "How it works");
    let w = World::new("");
    w.add_script("echo ran");
    w.sh(&tick);
    assert_eq!(w.await_end(1)["summary"], "ran");
}
