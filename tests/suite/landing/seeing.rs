//! Landing in the views, and what `kb gc` takes afterwards.

use super::*;

#[test]
fn a_dry_run_says_what_would_land_and_what_conflicts_and_changes_nothing() {
    let w = landing("stack = true");
    w.does("1", "echo first >file");
    w.does("2", "echo second >file");
    w.add_tasks(4);
    w.sh("kb link 2 4; kb list | kb edit - --review; kb run --until-idle; kb accept 1");
    let state = || (w.sh("kb events"), w.git("for-each-ref"), w.checkout_fingerprint());
    let before = state();
    let lines = w.lines("kb land --dry-run");
    assert_eq!(column(&lines, "prospect"), json!(["lands", "conflicts", "lands", "waits"]));
    assert_eq!(
        json!([lines[1]["files"], lines[3]["reason"]]),
        json!([["file"], "it lands after task 2"])
    );
    assert_eq!(w.lines("kb land 2 --dry-run")[0]["prospect"], "lands");
    assert_eq!(state(), before);
}

#[test]
fn every_view_tells_landing_from_landed_and_not_landed() {
    let w = landing("");
    w.in_review(4);
    w.add(json!({"title": "child", "assignee": "p", "parents": [4]}));
    w.sh("kb edit 2 --land none; kb accept 1 2; kb run --until-idle; kb accept 3");
    let on_a_terminal =
        |command: &str| w.sh(&format!("script -qec 'stty cols 200; {command}' /dev/null"));
    let all = ["landed on main", "not landed", "waits to land on main", "holds up task 5"];
    for (command, phrases) in [
        ("kb list", &all[..]),
        ("kb show 1 2 3 4", &all),
        ("kb report", &all),
        ("kb report --format markdown", &all),
        ("kb status", &all[2..]),
        ("kb graph", &["(landed)", "(done)", "(landing)"]),
        ("kb land --dry-run", &["task 3 (Change 3) would land on main, if `land-check` passes"]),
    ] {
        let shown = on_a_terminal(command);
        phrases.iter().for_each(|phrase| {
            assert!(shown.contains(phrase), "{command} lacks {phrase:?}:\n{shown}")
        });
    }
    assert_eq!(w.lines("kb status")[0]["counts"]["landing"], 1);
}

#[test]
fn gc_frees_landed_workspaces_and_only_the_branches_that_kb_made_and_has_landed() {
    let w = World::with_clone(CHECKED, "exec land-worker");
    w.git("branch users");
    w.add_tasks(4);
    w.sh("kb edit 1 --branch spent; kb edit 2 --branch users; kb edit 3 --branch added-to
          kb edit 4 --branch unlanded --land none; kb run --until-idle");
    w.commit_to("added-to", "more", "more");
    let state = || (w.sh("ls board/worktrees"), w.git("branch --format='%(refname:short)'"));
    let before = state();
    assert_eq!(
        column(&w.lines("kb gc --landed --dry-run"), "branch"),
        json!(["spent", null, null])
    );
    assert_eq!(state(), before);

    w.sh("kb gc --landed");
    assert_eq!(state(), ("4\n4.json\n".into(), "added-to\nmain\nunlanded\nusers".into()));
    assert_has(w.sh("kb log 1; kb diff 1"), "Added task-1.\ndiff");
    assert_eq!(w.sh("kb gc --landed"), "");
}

#[test]
fn a_branch_stays_if_the_target_has_lost_its_work() {
    let w = landing("");
    w.add_tasks(1);
    w.sh("kb run --until-idle; git -C repo reset -q --hard HEAD^; kb gc --landed");
    assert_eq!(w.git("branch --list 'kb/*'").lines().count(), 1);
}

#[test]
fn an_idle_checkout_of_the_check_goes_with_old_tasks_and_a_busy_one_stays() {
    let w = landing("");
    w.in_review(2);
    w.write("on-check.1", "gate");
    w.sh("kb accept 1; tick");
    w.await_file("checks");
    w.sh("kb gc --older-than 0s");
    assert_eq!(w.sh("ls board/checks/*-landing-0 | xargs"), "file task-1\n");
    w.open_gate("go");
    w.sh("kb wait 1");
    wait_until("the run to go", || w.sh("ls board/live").is_empty());
    w.sh("kb gc --older-than 0s");
    assert_eq!(
        (w.sh("find board/checks -mindepth 1 -type d"), w.git("for-each-ref refs/kb/shown")),
        ("".into(), "".into())
    );
    w.sh("kb accept 2; kb run --until-idle");
    assert_eq!(w.landed(), [1, 2]);
}
