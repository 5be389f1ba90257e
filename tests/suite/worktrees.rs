//! Tasks in git: their branches, their parents' work, and their drafts.

use crate::harness::*;

const COMMIT_OWN_FILE: &str =
    "echo $KB_TASK >task-$KB_TASK; git add .; git commit -qm \"task $KB_TASK\"";

#[test]
fn fifty_changes_overnight_end_as_fifty_checked_branches_with_nothing_lost() {
    // Every fifth task is killed from outside, in the middle of a git command.
    let worker = format!(
        r#"
        if [ $((KB_TASK % 5)) = 0 ] && [ $KB_ATTEMPT = 1 ]; then
            echo "edit $KB_TASK" >>file; echo "draft $KB_TASK" >draft; : >"$(git rev-parse --git-dir)/index.lock"
            echo $$ >"$W/pid"$KB_TASK; mv "$W/pid"$KB_TASK "$W/doomed-$KB_TASK"; exec sleep 300
        fi
        git checkout -q file; rm -f draft; {COMMIT_OWN_FILE}"#
    );
    let w = World::with_clone(
        "max_running = 8\nverify = ['sh', '-c', 'git show HEAD:task-$KB_TASK']",
        &worker,
    );
    w.sh(
        "cd repo; echo mine >>file; echo staged >staged; git add staged; echo untracked >untracked",
    );
    let before = w.checkout_fingerprint();
    w.feed(
        "kb add - --assignee p",
        (1..=50).map(|n| json!({"title": format!("Fix #{n}")})).collect::<Value>().to_string(),
    )
    .ok();

    let mut run = w.start("kb run --until-idle");
    for task in (5..=50).step_by(5) {
        w.await_file(&format!("doomed-{task}"));
        w.kill(w.read(&format!("doomed-{task}")).trim().parse().unwrap());
    }
    assert!(run.wait().unwrap().success());

    for (n, task) in (1..).zip(w.lines("kb wait | kb show -")) {
        let run = task["runs"].as_array().unwrap().last().unwrap();
        assert_eq!(task["branch"], format!("kb/{n}-fix-{n}"));
        assert_eq!(w.git(&format!("diff --name-only main kb/{n}-fix-{n}")), format!("task-{n}"));
        assert_eq!(w.read(&format!("board/runs/{}/verify.log", run["id"])), format!("{n}\n"));
        if n % 5 == 0 {
            let recover = format!(
                "git clone -q repo copy-{n}; cd copy-{n}; kb-salvage {n} --run {} --patch | git apply; cat file draft",
                task["runs"][0]["id"]
            );
            assert_eq!(w.sh(&recover), format!("one\nedit {n}\ndraft {n}\n"));
        }
    }
    assert_eq!(w.git("for-each-ref refs/heads/kb | wc -l"), "50");
    assert_eq!(w.checkout_fingerprint(), before);
    w.git("fsck --no-dangling");
}

#[test]
fn fifty_clones_made_at_once_all_succeed() {
    let w = World::with_clone("", "test -e file; touch new");
    w.feed("kb add - --assignee p", "{\"title\": \"same title\"}".repeat(50)).ok();
    assert_eq!(w.tick().len(), 50);
    w.sh("kb wait");
    assert_eq!(
        (w.events("claimed").len(), w.git("branch --list 'kb/*' | wc -l")),
        (50, "50".into())
    );
}

#[test]
fn a_slow_checkout_holds_up_nothing_else_and_obeys_the_limits() {
    let w = World::with_clone("failure_limit = 1", "test -e file; touch new");
    w.sh("cd repo; git checkout -qb slow; echo 'file filter=slow' >.gitattributes; git add .; git commit -qm slow; git checkout -q main
          git config filter.slow.smudge 'touch $W/smudging; gate; cat'");
    w.sh("kb add slow --assignee p --base slow; kb add timed --assignee p --base slow --max-runtime 1s; tick");
    w.await_file("smudging");
    let quick = w.add_for_profile();
    w.sh(&format!("tick; kb wait {quick}"));
    assert_eq!(
        (w.await_end(2)["cause"].clone(), w.status(1)),
        (json!("max_runtime"), "running".into())
    );
    w.sh("touch go; kb edit 2 --unset max_runtime; kb unblock 2; kb run --until-idle; kb wait");
}

#[test]
fn a_child_starts_from_one_parent_or_a_merge_of_several() {
    let w = World::with_clone("", COMMIT_OWN_FILE);
    w.sh("kb add a --assignee p; kb add b --assignee p --parent 1; kb add c --assignee p; kb add -- true
          kb add join --assignee p --parent 2 --parent 3 --parent 4 --branch topic/join");
    w.drain();
    assert_eq!(w.git("rev-parse kb/2-b^"), w.git("rev-parse kb/1-a"));
    assert_eq!(w.git("diff --name-only main topic/join"), "task-1\ntask-2\ntask-3\ntask-5");
    let changes = &w.last_run(5)["changes"];
    assert_eq!(
        json!([changes["files"], changes["commits"][0]["subject"], changes["commits"][1]]),
        json!([["task-5"], "task 5", null])
    );
    assert_eq!(w.sh("kb diff 5 | grep '^[+-]'"), "--- /dev/null\n+++ b/task-5\n+5\n");

    // The user merges a parent and deletes its branch before the child runs.
    w.sh("kb gc --older-than 0; git -C repo merge -q kb/3-c; git -C repo branch -d kb/3-c; kb add late --assignee p --parent 3");
    w.drain();
    assert_eq!(w.git("diff --name-only main kb/6-late"), "task-6");
}

#[test]
fn a_draft_is_saved_without_touching_branch_index_or_files() {
    let state = "git rev-parse HEAD; sha256sum \"$(git rev-parse --git-dir)/index\" *";
    let w = World::with_clone("failure_limit = 1", &format!("
        echo staged >staged; git add staged; rm file; head -c 999 /dev/urandom >binary; echo secret >ignored; ({state}) >$W/before; exit 1"));
    w.sh("rm home/.gitconfig; git -C repo config diff.noprefix true; git -C repo config commit.gpgsign true");
    w.add_for_profile();
    w.drain();
    assert_eq!(w.sh(&format!("cd board/worktrees/1; {state}")), w.read("before"));
    let salvage = &w.lines("kb-salvage 1")[0];
    let commit = salvage["commit"].as_str().unwrap();
    assert_eq!(w.git("for-each-ref --format='%(objectname)' refs/kb/salvage/"), commit);
    assert_eq!(w.git(&format!("ls-tree --name-only {commit}")), ".gitignore\nbinary\nstaged");
    assert_has(salvage["diffstat"].clone(), "3 files changed");
    assert_eq!(w.git("branch --list 'kb/*'"), "");
    assert_eq!(
        [w.sh("kb diff 1"), w.sh("kb diff 1 --committed")],
        [w.sh("kb-salvage 1 --patch"), String::new()]
    );
    w.sh("cd repo; kb-salvage 1 --patch | git apply; cmp binary ../board/worktrees/1/binary; test ! -e file");
}

#[test]
fn a_retry_gets_its_clone_back_and_setup_runs_once_for_each_new_one() {
    let setup = "failure_limit = 1\nsetup = ['sh', '-c', 'echo $KB_ATTEMPT >>$W/setups']";
    let w = World::with_clone(
        setup,
        "echo $KB_ATTEMPT >>file; git commit -qam attempt; echo loose >loose; exit 1",
    );
    w.add_for_profile();
    w.drain();
    for harm in [
        "touch board/worktrees/1/.git/{index,HEAD,refs/heads/kb/1-a-task}.lock",
        "rm -r board/worktrees/1",
        "rm -r board/worktrees/1/.git",
    ] {
        w.sh(&format!("{harm}; kb unblock 1"));
        w.drain();
    }
    assert_eq!(w.work_file(1, "file"), "one\n1\n2\n3\n4");
    assert_eq!(w.read("setups"), "1\n3\n");
    assert_has(w.read("board/runs/4/brief.md"), "kb-salvage 1 --run 3 --patch");
}

#[test]
fn a_board_inside_the_repository_never_takes_the_users_checkout_for_a_clone() {
    let w = World::with_clone("failure_limit = 1", "rm -rf .git; exit 1");
    w.sh("mv board repo/board; echo board >>repo/.git/info/exclude; export KB_BOARD=$W/repo/board
          echo mine >repo/mine; kb add t --assignee p; kb run --until-idle; kb unblock 1; kb run --until-idle");
    assert_eq!(w.git("status --short"), "?? mine");
    assert_eq!(w.lines("kb show 1 --board repo/board")[0]["work"]["files"], json!([]));
}

#[test]
fn each_bad_repository_base_or_branch_is_named_when_added_or_when_run() {
    let w = World::with_clone("failure_limit = 1", "touch new");
    w.sh("mkdir plain repo/sub; git init -q empty; kb add -- true");
    let cases = [
        ("--workspace clone:plain", "plain is not a git repository"),
        ("--workspace clone:nowhere", "there is no such directory"),
        ("--workspace clone:repo/sub", "name the top"),
        ("--workspace clone:empty", "is empty; make a first commit"),
        ("--workspace clone:repo --base nope", "the base \"nope\" is not a commit"),
        ("--workspace clone:repo --base=--all", "the base \"--all\" is not a commit"),
    ];
    for (flags, message) in cases {
        w.attempt(&format!("kb add t {flags}")).fails(2, message);
        // A parent might still put it right, so this one is refused only when it runs.
        w.sh(&format!("kb add t --assignee p --parent 1 {flags}"));
    }
    for branch in ["-f", "../../x", "a b", "HEAD", "x.lock"] {
        w.attempt(&format!("kb add t --assignee p --branch='{branch}'"))
            .fails(2, "not a valid branch name");
    }
    w.sh("kb add t --assignee p --branch main; kb add --title='--force ../../etc' --assignee p; kb add ☃ --assignee p");
    w.drain();
    for (task, (_, message)) in
        (2..).zip(cases.into_iter().chain([("", "the branch main is already checked out in")]))
    {
        if w.url.is_some()
            && w.sh("kb-claim --explain")
                .contains(&format!("\"task\":{task},\"reason\":\"no_path\""))
        {
            continue;
        }
        assert_eq!(w.outcomes(task), ["spawn_failed:workspace"]);
        assert_has(w.show(task)["reason"].clone(), message);
    }
    assert_eq!(
        column(&w.lines("kb wait 9 10"), "branch"),
        json!(["kb/9-force-etc", "kb/10-snowman"])
    );
}

#[test]
fn a_worktree_is_another_name_for_a_clone() {
    let w = World::with_clone("", "test -d .git; git config mine.set yes; touch new");
    w.sh("kb add a --assignee p --workspace worktree:repo; kb run --until-idle; kb wait");
    assert_eq!(w.show(1)["workspace"], w.workspace());
    assert_eq!(w.git("rev-parse kb/1-a"), w.work(1));
    assert_eq!(w.git("worktree list | wc -l"), "1");
    assert!(!w.read("repo/.git/config").contains("mine"));
}
