//! kb removes the lock that its own killed git has left, and never one that may be the user's.

use crate::harness::*;

const LANDS: &str = "land = 'main'\nverify = ['true']";

#[test]
fn the_lock_of_a_killed_git_does_not_keep_the_work_off_its_branch() {
    // Git may be killed when it has written all of the lock, all but the newline, or nothing.
    for size in ["-0", "-1", "0"] {
        let w =
            killing_git(&format!("truncate -s {size} $lock; touch -r $GIT_DIR/move.json $lock"));
        assert_eq!((w.status(1), w.git("rev-parse kb/1-a")), ("done".into(), w.work(1)), "{size}");
        assert_eq!(w.sh("find repo/.git -name '*.lock' -o -name kb-moving"), "", "{size}");
    }
}

#[test]
fn an_empty_lock_from_long_before_or_after_a_killed_git_stays() {
    for time in ["1 minute ago", "1 minute"] {
        let w = killing_git(&format!(": >$lock; touch -d '{time}' $lock"));
        assert!(w.path("repo/.git/refs/heads/kb/1-a.lock").exists(), "{time}");
        assert_has(w.show(1)["reason"].clone(), "kb/1-a.lock");
    }
}

/// Runs a task. The first git that sets its branch runs `script` with the lock held, and is killed.
fn killing_git(script: &str) -> World {
    let w = World::with_clone("", "touch new");
    w.write(
        "repo/.git/hooks/reference-transaction",
        format!(
            "#!/bin/sh
             [ $1 = prepared ] && [ $PWD = $W/repo ] && grep -q heads/kb/ && mkdir $W/killed || exit 0
             lock=.git/refs/heads/kb/1-a.lock; {script}; kill -9 $PPID"
        ),
    );
    w.sh("chmod +x repo/.git/hooks/reference-transaction; kb add a --assignee p; kb run --until-idle");
    assert!(w.path("killed").exists());
    w
}

#[test]
fn a_lock_on_a_tasks_branch_that_kb_did_not_make_stays_and_is_named() {
    let lock = "repo/.git/refs/heads/kb/1-a.lock";
    for content in [String::new(), "1".repeat(40)] {
        let w = World::with_clone("", "touch new");
        w.write(lock, &content);
        w.sh("kb add a --assignee p; kb run --until-idle");
        assert!(w.path(lock).exists(), "a lock that held {content:?}");
        assert_has(w.show(1)["reason"].clone(), "kb/1-a.lock");
        w.sh(&format!("rm {lock}; kb accept 1; git -C repo cat-file -e kb/1-a:new"));
    }
}

#[test]
fn a_landing_and_gc_leave_the_users_own_locks_alone() {
    let w = World::with_clone(LANDS, "touch new");
    let locks = "repo/.git/{HEAD,packed-refs}.lock";
    w.sh(&format!(
        "touch {locks}; kb add a --assignee p; kb run --until-idle; kb gc 1; ls {locks}"
    ));
    assert_eq!(w.git("ls-tree --name-only main new"), "new");
    assert!(!w.path("board/worktrees/1").exists());
}

#[test]
fn a_landing_waits_for_a_lock_on_its_target() {
    let w = World::with_clone(LANDS, "touch new");
    w.sh("touch -d 2001-01-01 repo/.git/refs/heads/main.lock; kb add a --assignee p");
    wait_until("a try at landing", || w.tick().is_empty() && w.show(1)["reason"].is_string());
    assert_has(w.show(1)["reason"].clone(), "main.lock");
    w.sh(
        "rm repo/.git/refs/heads/main.lock; kb run --until-idle; git -C repo cat-file -e main:new",
    );
}

#[test]
fn work_lands_in_a_repository_whose_refs_are_not_files() {
    let w = World::with_clone(LANDS, "touch new-$KB_TASK");
    if w.attempt("git clone -q --ref-format=reftable repo other").code != 0 {
        return left_out_for_want_of("git 2.45");
    }
    w.sh("rm -rf repo; mv other repo; kb add a --assignee p; kb add b --assignee p --parent 1");
    w.drain();
    assert_eq!(w.sh("cd repo; git status --short; ls new-* | xargs"), "new-1 new-2\n");
    assert_eq!(w.git("rev-parse kb/2-b"), w.work(2));
}
