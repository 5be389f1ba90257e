//! An approval is for one change, and only a person loosens what a task must pass.

use super::*;

/// Task 2 is accepted, and task 1, on which it is stacked, is still in review.
fn accepted_child(habit: &str) -> World {
    let w = landing("stack = true\nreview = true");
    w.does("1.2", "touch better");
    w.does("2", &format!("touch task-2; {habit}"));
    w.sh(
        "kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle; kb accept 2",
    );
    w
}

const REWORK: &str =
    "kb reject 1 --reason no; kb run --until-idle; kb accept 1; kb run --until-idle";

#[test]
fn a_commit_that_is_added_after_the_approval_is_reviewed() {
    let w = accepted_child("");
    w.commit_to("kb/2-b", "extra", "text");
    w.sh(REWORK);
    assert_eq!((w.landed(), w.status(2)), (vec![1], "review".into()));
    assert_eq!(w.sh("kb diff 2 | grep ^+++"), "+++ b/extra\n");
}

#[test]
fn a_restack_is_computed_whatever_its_worker_has_left_to_run() {
    let hooks = "for hook in reference-transaction post-index-change; do
        printf '#!/bin/sh\\necho x >extra' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done";
    let w = accepted_child(hooks);
    w.sh("touch board/worktrees/2/stray");
    w.sh(REWORK);
    assert_eq!(w.sh("ls repo | xargs"), "better file task-1 task-2\n");
}

#[test]
fn a_task_whose_profile_is_gone_waits_and_says_so() {
    let w = landing("");
    w.in_queue(2);
    w.sh("sed -i s/profile.p/profile.q/ board/config.toml; kb run --until-idle");
    assert_eq!(w.landed(), [0; 0]);
    assert_has(w.sh("kb status --format text"), "has no [profile.p]");
    w.sh("sed -i s/profile.q/profile.p/ board/config.toml; kb run --until-idle");
    assert_eq!((w.landed(), w.checks()), (vec![1, 2], vec!["[1,2]".into()]));
}

#[test]
fn a_check_that_the_config_has_lost_still_guards_the_landing() {
    let w = landing("");
    w.in_queue(1);
    w.sh("sed -i /^verify/d board/config.toml; kb run --until-idle");
    assert_eq!((w.landed(), w.checks()), (vec![1], vec!["[1]".into()]));
}

#[test]
fn a_follow_up_must_pass_what_its_adder_must() {
    for keys in ["", "verify = ['true']"] {
        let w = landing(&format!(
            "review = true\n[profile.loose]\ncommand = ['land-worker']\nfailure_limit = 1\n{keys}"
        ));
        w.does(
            "1",
            "touch a; kb add bad --assignee loose; kb add good --assignee loose --review=false",
        );
        w.does("2", "echo missing >it.needs");
        w.sh("kb add a --assignee p; kb run --until-idle");
        assert_eq!((w.outcomes(2), w.status(3)), (vec!["verify_failed".into()], "review".into()));
        w.sh("kb accept 3; kb run --until-idle");
        assert_eq!(w.checks(), ["[3]"]);
    }
}

#[test]
fn a_run_changes_neither_what_was_asked_nor_any_gate() {
    let w = landing("review = true\n[profile.loose]\ncommand = ['land-worker']");
    w.does("2.1", "touch a
        for edit in '2 --body less' '2 --title less' '1 --review=false' '1 --assignee loose' '1 --body less'; do
            kb edit $edit || echo $? >>$W/codes
        done
        kb edit 2 --assignee loose; exit 1");
    w.sh("kb add a --assignee p; kb run --until-idle; kb add b --assignee p; kb run --until-idle");
    assert_eq!(w.read("codes"), "2\n".repeat(5));
    let task = w.show(2);
    assert_eq!(
        json!([task["assignee"], task["status"], task["work"]["verified"]]),
        json!(["loose", "review", true])
    );
}

#[test]
fn a_task_and_its_follow_up_cannot_accept_each_other() {
    let w = landing("review = true");
    w.does("1", "touch a; kb add b --assignee p");
    w.does("2", "kb wait 1 || :; kb accept 1 2>$W/said || touch b");
    w.sh("kb add a --assignee p; kb run --until-idle");
    assert_has(w.read("said"), "cannot review each other");
    assert_eq!(w.landed(), [0; 0]);
}

#[test]
fn a_gate_follows_a_follow_up_by_any_way_into_its_repository() {
    for way in [
        "kb add x --assignee loose --workspace scratch --not-before 1h; kb edit 2 --workspace clone:$W/repo --unset not_before",
        "kb add x --assignee loose --workspace clone:$W/linked",
        "echo 'kb add y --assignee loose --workspace clone:$W/repo' >$W/does/2; kb add x --assignee loose --workspace scratch",
    ] {
        let w = landing("review = true\n[profile.loose]\ncommand = ['land-worker']\nland = 'main'");
        w.does("1", &format!("touch a; {way}"));
        w.sh("git -C repo worktree add -q ../linked; kb add a --assignee p; kb run --until-idle");
        let last = w.lines("kb list").pop().unwrap();
        assert_eq!(
            json!([last["status"], last["work"]["verified"]]),
            json!(["review", true]),
            "{way}"
        );
    }
}

#[test]
fn an_accepted_change_outlasts_a_parent_that_has_it_for_a_while() {
    for fate in
        ["kb reject 1 --reason no; kb run --until-idle; kb accept 1", "kb cancel 1; kb unlink 1 2"]
    {
        let w = accepted_child("rm task-2 file");
        w.does("1.2", "rm file");
        w.does("1.3", "echo one >file");
        w.sh(&format!("kb reject 1 --reason no; kb run --until-idle; {fate}; kb run --until-idle"));
        assert!(w.landed().contains(&2) && !w.path("repo/file").exists(), "{fate}");
    }
}
