//! Two tasks that are given the same branch.

use super::landing;
use crate::harness::*;

#[test]
fn a_task_never_lands_the_work_that_another_has_put_on_its_branch() {
    let w = landing("failure_limit = 1");
    w.does("1.2", "touch more");
    w.sh("kb add one --assignee p --branch fix; kb run --until-idle
          kb add two --assignee p --branch fix --review; kb run --until-idle
          (cd repo; git switch -q fix; git commit -q --allow-empty -m mine; git switch -q main)
          kb reopen 1; kb run --until-idle");
    assert_eq!([w.status(1), w.status(2)], ["blocked", "review"]);
    assert_has(w.show(1)["reason"].clone(), "has another task's work");
    assert_eq!(w.sh("ls repo"), "file\ntask-1\n");

    w.does("1", "touch more");
    w.sh("kb edit 1 --branch own; kb unblock 1; kb run --until-idle");
    assert_eq!(w.sh("ls repo"), "file\nmore\ntask-1\n");
    w.sh("kb gc --landed");
    assert_eq!(w.sh("git -C repo for-each-ref refs/kb/borrowed/1"), "");
}

#[test]
fn an_acceptance_leaves_out_the_work_that_another_task_has_put_on_the_branch() {
    for meanwhile in [
        "true",
        "git switch -q fix; git commit -q --amend -m reworded",
        "git commit -q --allow-empty -m later; git rebase -q main fix",
    ] {
        let w = two_in_review_on_one_branch();
        w.sh(&format!("cd repo; {meanwhile}; git switch -q main"));
        assert!(!w.sh("kb diff 1").contains("task-2"), "{meanwhile}");
        let commit = w.show(1)["work"]["commit"].as_str().unwrap().to_owned();
        let exact = format!("kb accept 1 --commit {commit}");
        let partly = format!("{exact} --without task-1");
        for refused in ["kb accept 1", "kb complete 1", "kb land 1", &partly] {
            w.attempt(refused).fails(2, &exact);
        }
        w.sh(&format!("{exact}; kb run --until-idle"));
        assert_eq!(w.sh("ls repo"), "file\ntask-1\n", "{meanwhile}");
    }
}

fn two_in_review_on_one_branch() -> World {
    let w = landing("");
    w.sh("kb add one --assignee p --branch fix --review; kb run --until-idle
          kb add two --assignee p --branch fix --review; kb run --until-idle");
    w
}

#[test]
fn the_later_of_two_tasks_on_a_branch_lands_its_own_work_and_the_users_commits() {
    let w = two_in_review_on_one_branch();
    w.commit_to("fix", "mine", "mine");
    w.sh("kb accept 2; kb run --until-idle");
    assert_eq!(w.sh("ls repo"), "file\nmine\ntask-2\n");
}

#[test]
fn a_branch_that_the_user_has_reset_is_free_for_another_task() {
    let w = landing("");
    w.sh("kb add one --assignee p --branch fix --review; kb run --until-idle
          kb cancel 1; git -C repo branch -f fix main
          kb add two --assignee p --branch fix --review; kb run --until-idle");
    w.commit_to("fix", "mine", "mine");
    w.sh("kb accept 2; kb run --until-idle");
    assert_eq!(w.sh("ls repo"), "file\nmine\ntask-2\n");
}

#[test]
fn of_two_tasks_that_work_on_one_branch_at_once_each_lands_only_its_own_work() {
    let w = landing("failure_limit = 1");
    w.does("1", "touch $W/started one; gate");
    w.sh("kb add one --assignee p --branch fix; tick");
    w.await_file("started");
    w.sh("kb add two --assignee p --branch fix --review; tick");
    wait_until("the review", || w.status(2) == "review");
    w.open_gate("go");
    w.drain();
    assert_eq!(w.sh("ls repo"), "file\n");
    assert_has(w.show(1)["reason"].clone(), "has another task's work");
}
