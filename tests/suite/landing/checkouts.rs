//! A target that is checked out.

use super::*;

#[test]
fn the_files_follow_and_the_users_other_edits_stay() {
    let w = landing("");
    w.does("1", "mkdir dir; echo new >dir/new; rm .gitignore");
    w.in_queue(1);
    w.sh("cd repo; echo staged >file; git add file; echo edited >file; echo notes >notes");
    w.drain();
    assert_eq!(w.git("status --short"), "MM file\n?? notes");
    assert_eq!(
        w.sh("cd repo; cat dir/new file; git show :file; ls -A"),
        "new\nedited\nstaged\n.git\ndir\nfile\nnotes\n"
    );
}

#[test]
fn a_task_waits_while_following_would_lose_something() {
    for (case, worker, user, mend, why) in [
        (
            "an edit",
            "echo task >file",
            "echo mine >file",
            "git restore file",
            "your changes to file",
        ),
        ("a deletion", "echo task >file", "rm file", "git restore file", "your changes to file"),
        ("a new file", "echo task >new", "echo mine >new", "rm new", "your changes to new"),
        (
            "an ignored file",
            "touch ignored; git add -f .; git commit -qm x",
            "echo mine >ignored",
            "rm ignored",
            "to ignored",
        ),
        ("a file for a folder", "mkdir d; touch d/f", "echo mine >d", "rm d", "d/f"),
        (
            "a merge",
            "touch new",
            "git rev-parse HEAD >.git/MERGE_HEAD",
            "git merge --abort",
            "a merge or the like",
        ),
        ("a lock", "touch new", "touch .git/index.lock", "rm .git/index.lock", "index.lock"),
    ] {
        let w = landing("");
        w.does("1", worker);
        w.in_queue(1);
        w.sh(&format!("cd repo; {user}"));
        let before = w.checkout_fingerprint();
        w.drain();
        assert_eq!((w.status(1), w.checkout_fingerprint()), ("landing".into(), before), "{case}");
        assert_has(w.show(1)["reason"].clone(), why);
        assert_eq!(w.tick(), [] as [Value; 0], "{case}");

        w.sh(&format!("cd repo; {mend}; tick"));
        wait_until(case, || w.status(1) == "done");
        assert_eq!((w.git("status --short"), w.checks().len()), ("".into(), 1), "{case}");
    }
}

#[test]
fn only_the_task_that_touches_the_users_edit_waits() {
    let w = landing("");
    w.does("1", "echo task >file");
    w.in_queue(3);
    w.write("repo/file", "mine");
    w.drain();
    assert_eq!((w.landed(), w.read("repo/file")), (vec![2, 3], "mine".into()));
    assert_eq!(w.events("landing_waits").len(), 1);
}

#[test]
fn a_target_in_a_linked_worktree_follows_and_another_branch_is_left_alone() {
    let w = landing("");
    w.in_queue(1);
    w.sh("cd repo; git switch -qc wip; echo mine >file; git worktree add -q ../elsewhere main");
    w.drain();
    assert_eq!(
        (w.read("elsewhere/task-1"), w.sh("git -C elsewhere status --short")),
        ("1\n".into(), "".into())
    );
    assert_eq!((w.git("status --short"), w.sh("ls repo")), (" M file".into(), "file\n".into()));
}

#[test]
fn a_target_that_is_being_rebased_is_not_moved() {
    let w = landing("");
    w.in_queue(1);
    w.sh("cd repo; git rebase -q --root --exec false || :");
    w.drain();
    assert_has(w.show(1)["reason"].clone(), "main is being rebased");
    w.sh("cd repo; git rebase --continue; kb run --until-idle");
    assert_eq!(w.landed(), [1]);
}
