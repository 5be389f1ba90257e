//! What a person accepts is one commit, and their own commits are never overwritten.

use crate::harness::*;

const KEYS: &str =
    "review = true\nverify = ['sh', '-c', 'git rev-parse HEAD >>$W/checked; test ! -e bad']";

fn in_review(script: &str) -> World {
    let w = World::with_clone(KEYS, &format!("echo $KB_TASK >>$W/workers; {script}"));
    w.sh("kb add a --assignee p; kb run --until-idle");
    w
}

#[test]
fn accept_refuses_work_that_is_no_longer_the_commit_named() {
    let w = in_review("echo $KB_ATTEMPT >new");
    let first = w.work(1);
    w.sh("kb reject 1 --reason again; kb run --until-idle");
    w.attempt(&format!("kb accept 1 --commit {first}")).fails(2, "look at it again");
    let second = w.work(1);
    w.commit_to("kb/1-a", "mine", "x");
    w.attempt(&format!("kb accept 1 --commit {second}")).fails(2, "look at it again");
    w.attempt("kb complete 1").fails(2, "`kb accept 1` takes them in");
    w.git(&format!("branch -f kb/1-a {second}"));
    assert_eq!(w.lines(&format!("kb accept 1 --commit {}", &second[..8]))[0]["status"], "done");
}

#[test]
fn a_persons_commits_become_the_work_and_are_checked_first() {
    let w = in_review("ls; touch task-$KB_TASK");
    let theirs = w.commit_to("kb/1-a", "mine", "x");
    assert_has(w.sh("kb diff 1"), "+++ b/mine");
    w.sh("git -C repo switch -q kb/1-a; kb add b --assignee p --parent 1; kb accept 1");
    assert_eq!([w.status(1), w.status(2)], ["ready", "todo"]);
    w.drain();
    assert_eq!([w.status(1), w.work(1), w.read("workers")], ["done", &theirs, "1\n2\n"]);
    assert_has(w.read("checked"), &theirs);
    assert_eq!(
        json!([w.show(1)["result"], w.show(2)["result"]]),
        json!(["file", "file\nmine\ntask-1"])
    );
}

#[test]
fn if_they_fail_the_check_the_worker_is_given_them_to_mend() {
    let w = in_review("rm -f bad; touch new");
    let theirs = w.commit_to("kb/1-a", "bad", "x");
    w.sh("kb accept 1; kb run --until-idle");
    assert_eq!(
        (w.outcomes(1), w.status(1)),
        (["completed", "verify_failed", "completed"].map(String::from).into(), "review".into())
    );
    w.git(&format!("merge-base --is-ancestor {theirs} kb/1-a"));
}

#[test]
fn a_commit_made_after_the_acceptance_is_reviewed_again() {
    let w = in_review("touch new");
    w.commit_to("kb/1-a", "first", "x");
    w.sh("kb accept 1");
    let later = w.commit_to("kb/1-a", "later", "x");
    w.drain();
    assert_eq!([w.status(1), w.work(1)], ["review", &later]);
}

#[test]
fn a_worker_may_rewrite_its_own_commits_but_cannot_drop_a_persons() {
    let w = in_review("git reset -q --hard main; echo $KB_ATTEMPT >new");
    w.sh("kb reject 1 --reason again; kb run --until-idle");
    assert_eq!(w.git("rev-list --count main..kb/1-a"), "1");
    let theirs = w.commit_to("kb/1-a", "mine", "x");
    w.sh("kb reject 1 --reason again; kb run --until-idle");
    assert_eq!(w.git("rev-parse kb/1-a"), w.work(1));
    w.git(&format!("merge-base --is-ancestor {theirs} kb/1-a"));
}

#[test]
fn commits_that_arrive_during_a_run_are_merged_and_checked() {
    let w = in_review("echo $KB_ATTEMPT >new; [ $KB_ATTEMPT = 1 ] || { touch $W/started; gate; }");
    w.sh("kb reject 1 --reason again; tick");
    w.await_file("started");
    w.commit_to("kb/1-a", "mine", "x");
    w.sh("touch go; kb run --until-idle");
    assert_eq!(w.outcomes(1), ["completed", "reclaimed:branch_moved", "completed"]);
    assert_eq!([w.git("show kb/1-a:new kb/1-a:mine"), w.read("workers")], ["2\nx", "1\n1\n"]);
    assert_has(w.read("checked"), &w.work(1));
}

#[test]
fn a_branch_that_the_user_has_checked_out_is_not_moved_under_them() {
    let w = in_review("echo $KB_ATTEMPT >new");
    w.sh("git -C repo switch -q kb/1-a; kb reject 1 --reason again; kb edit 1 --review=false; kb run --until-idle");
    assert_eq!([w.status(1), w.git("status --short"), w.git("show HEAD:new")], ["review", "", "1"]);
    assert_has(w.show(1)["reason"].clone(), "it is checked out in");
    w.attempt("kb accept 1").fails(2, "it is checked out in");
    w.sh("git -C repo switch -q main; kb accept 1; kb wait");
    assert_eq!(w.git("show kb/1-a:new"), "2");
}

#[test]
fn a_branch_that_the_user_is_rebasing_is_not_moved_under_them() {
    let with_another = "git switch -qc mine kb/1-a; git commit -q --allow-empty -m mine
                        ! git rebase -q --update-refs --exec false main";
    for rebase in ["! git rebase -q --exec false main kb/1-a", with_another] {
        let w = in_review("echo $KB_ATTEMPT >new");
        w.sh(&format!("cd repo; {rebase}"));
        w.sh("kb reject 1 --reason again; kb edit 1 --review=false; kb run --until-idle");
        assert_has(w.show(1)["reason"].clone(), "it is being rebased");
        assert_has(w.show(1)["reason"].clone(), "repo/.git/rebase-merge/");
        w.sh("cd repo; git rebase --continue || git rebase --continue");
        assert_eq!(w.git("show kb/1-a:new"), "1");
    }
}

#[test]
fn a_task_that_is_finished_by_hand_has_what_the_person_did() {
    let by_lease = r#"kb unblock 1; KB_LEASE=$(kb-claim --manual 1 | grep -o '"lease":"[^"]*' | cut -d'"' -f4) kb complete"#;
    for finish in ["kb complete 1", by_lease] {
        let w = World::with_clone("failure_limit = 1", "ls; touch task-$KB_TASK; [ $KB_TASK = 2 ]");
        w.sh(&format!(
            "kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle
             (cd board/worktrees/1; touch mended; git add .; git commit -qm mended); {finish}; kb run --until-idle"
        ));
        assert_eq!(w.show(2)["result"], "file\nmended\ntask-1");
        assert_eq!(w.git("rev-parse kb/1-a"), w.work(1));
    }
}
