//! Deciding on changes with `kb review`.

use crate::harness::*;
use crate::terminal::Terminal;

/// Presses `a` at each entry, and returns their tasks. `screen` is what the terminal shows.
fn accept_each(terminal: &Terminal, screen: &mut String) -> Vec<u32> {
    let mut tasks = Vec::new();
    while screen.ends_with("\n>") {
        let heading = screen.rfind(" more\n  ").max(screen.rfind("last one\n  ")).unwrap();
        tasks.push(
            screen[heading..]
                .lines()
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap()
                .parse()
                .unwrap(),
        );
        *screen = terminal.press("a");
    }
    tasks
}

#[test]
fn a_night_of_thirty_lands_in_two_passes_and_the_second_has_only_the_real_conflicts() {
    let w = World::new("");
    w.sh("crowded-night");
    let Some(terminal) = Terminal::open(&w, 120, 50, "GIT_PAGER=cat kb review") else { return };
    let mut screen = terminal.question("");
    assert_has(&*screen, "conflicts with tasks 2, 3, 4");
    assert_eq!(accept_each(&terminal, &mut screen).len(), 30);
    assert_has(&*screen, "Run the board until it is idle?");

    terminal.tmux("send-keys y");
    wait_until("half of it to land", || w.status(5) == "done");
    wait_until("the rest to land", || w.status(10) == "done");
    screen = terminal.question(&screen);
    assert_eq!(accept_each(&terminal, &mut screen), [12, 13, 14]);
    assert!(!screen.rsplit_once("idle, with").unwrap().1.contains("+++ b/file-"), "{screen}");
    terminal.press("y");
    w.sh("crowded-night judge");
}

#[test]
fn kb_review_leaves_files_out_sets_the_message_and_reverts() {
    let w = World::with_clone("review = true\nland = 'main'", "touch code-$KB_TASK 'my notes'");
    w.sh("kb add a --assignee p; kb run --until-idle");
    let Some(terminal) = Terminal::open(&w, 100, 50, "GIT_PAGER=cat kb review") else { return };
    terminal.question("");
    terminal.tmux("send-keys w");
    terminal.see("Which files");
    terminal.press("'\"my notes\"' Enter");
    terminal.tmux("send-keys m");
    terminal.see("first line:");
    terminal.press("'My words' Enter 'And more.' Enter Enter");
    for key in ["a", "y"] {
        terminal.press(key);
    }
    assert_has(w.git("log -1 --name-only --format=%B main"), "My words\n\nAnd more.");
    assert_eq!(w.git("diff --name-only main~ main"), "code-1");

    w.sh("kb add b --assignee p; kb run --until-idle");
    terminal.tmux("respawn-pane -k 'GIT_PAGER=cat kb review; echo left with $?; gate never'");
    terminal.see("code-2");
    terminal.question("");
    for keys in ["v", "1 Enter", "q", "y"] {
        terminal.press(keys);
    }
    assert_eq!(w.git("diff --name-only main~2 main"), "");
}

#[test]
fn what_is_accepted_is_the_commit_that_was_shown() {
    let w = World::with_clone("review = true", "echo '-- one' >work");
    w.sh("kb add Mend --assignee p --branch mend; kb run --until-idle");
    let Some(terminal) = Terminal::open(&w, 100, 50, "GIT_PAGER=cat kb review") else { return };
    assert_has(terminal.question(""), "+-- one");
    w.commit_to("mend", "late", "unseen");
    assert_has(terminal.press("a"), "look at it again");
    assert_eq!(w.status(1), "review");
    assert_has(terminal.press("d"), "+unseen");
    terminal.press("a");
    w.drain();
    assert_eq!(w.work_file(1, "late").trim(), "unseen");
}
