//! A task's work is one commit, whatever its worker did to git.

use crate::harness::*;

/// Task 1 runs `first`. Any other shows what it started with.
fn parent_and_child(first: &str) -> String {
    format!("if [ $KB_TASK = 1 ]; then {first}; else cat new; touch child; fi")
}

#[test]
fn the_check_the_diff_and_a_child_all_have_what_the_worker_left() {
    for habit in [
        "echo x >new",
        "git switch -qc fix; echo x >new; git add new; git commit -qm x",
        "git switch -q --orphan alone; echo x >new",
        "echo x >new; git add new; git commit -qm x; rm -rf .git",
        "echo x >new; rm -rf .git; git init -q",
        "echo x >new; echo torn >$(git rev-parse --git-path index)",
        "echo new >>.gitignore; echo x >new; git add -f new",
    ] {
        let w = World::with_clone("", &parent_and_child(habit));
        w.sh("kb add a --assignee p --verify 'grep x new'; kb add b --assignee p --parent 1");
        w.drain();
        assert_eq!(
            (w.work_file(1, "new"), w.show(2)["result"].clone()),
            ("x".into(), json!("x")),
            "{habit}"
        );
        assert_eq!(w.show(1)["work"]["verified"], true);
        assert_eq!(w.show(2)["work"]["base"], w.work(1));
        assert_has(w.sh("kb diff 1"), "+++ b/new");
    }
}

#[test]
fn a_clones_branch_gets_the_leftovers() {
    let w = World::with_clone("verify = ['git', 'diff', '--exit-code', 'HEAD']", "echo two >file");
    w.add_for_profile();
    w.drain();
    assert_eq!(
        w.git("log -1 --format='%H %an %s' kb/1-a-task"),
        format!("{} Test a task", w.work(1))
    );
    assert_eq!(json!([w.show(1)["work"]["uncommitted"], w.show(1)["caveats"]]), json!([true, []]));
}

#[test]
fn what_the_check_writes_and_what_comes_later_is_no_part_of_the_work() {
    let w = World::with_clone("verify = ['touch', 'coverage']", &parent_and_child("echo x >new"));
    w.sh("kb add a --assignee p; kb run --until-idle; echo late >board/worktrees/1/new");
    w.commit_to("kb/1-a", "unchecked", "y");
    w.sh("kb add b --assignee p --parent 1; kb run --until-idle");
    assert_eq!(w.sh("kb diff 1 | grep '^+'"), "+++ b/new\n+x\n");
    assert_eq!(w.sh("ls board/worktrees/2 | xargs"), "child file new\n");
}

#[test]
fn a_success_that_changes_nothing_is_shown_and_stops_in_review() {
    let w = World::with_clone("", "echo 'Fixed it, all tests pass'");
    w.sh("kb add a --assignee p; kb add b --assignee p --require-change; kb add c --assignee p --require-change=false
          kb add --assignee p --base main -- true; kb run --until-idle");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["review", "review", "done", "done"]));
    assert_has(w.show(2)["reason"].clone(), "changed nothing");
    assert_eq!(w.sh("kb report --format text | grep -c 'changed nothing'"), "4\n");
    w.sh("kb accept 2; kb wait 2");
}

#[test]
fn a_file_that_git_refuses_costs_only_itself() {
    for (setting, attributes) in
        [("filter.gone.required true", "filter=gone"), ("core.safecrlf true", "text")]
    {
        let script = format!(
            r"echo 'bad {attributes}' >.gitattributes; printf 'a\r\nb\n' >bad; echo x >good; echo two >file"
        );
        let w = World::with_clone("", &script);
        w.git(&format!("config {setting}"));
        w.add_for_profile();
        w.drain();
        assert_eq!(
            [w.work_file(1, "good"), w.work_file(1, "file"), w.status(1)],
            ["x", "two", "review"]
        );
        assert_eq!(w.show(1)["work"]["left_out"], json!(["bad"]));
        assert_has(w.show(1)["reason"].clone(), "\"bad\" (git: ");
        assert_has(w.sh("kb-salvage 1 --patch 2>&1"), "left out");
        assert_eq!(
            column(&w.lines("kb accept 1 >&2; kb gc --older-than 0"), "kind"),
            json!(["kept"])
        );
    }
}

#[test]
fn max_snapshot_leaves_the_largest_files_on_disk_and_names_them() {
    let script = "head -c 5000 /dev/urandom >big; git add big; mkdir many; for n in $(seq 300); do echo $n >many/$n; done";
    let w = World::with_clone("max_snapshot = '4KiB'", script);
    w.add_for_profile();
    w.drain();
    let work = &w.show(1)["work"];
    assert_eq!(
        (work["files"].as_array().unwrap().len(), &work["left_out"]),
        (300, &json!(["big"]))
    );
    assert_has(w.show(1)["reason"].clone(), "max_snapshot");
    assert_eq!(w.sh("wc -c <board/worktrees/1/big"), "5000\n");
}

#[test]
fn odd_files_are_saved_as_they_are() {
    let script = r#"rm file; mkdir file; echo x >file/inner; ln -s nowhere link; echo x >"$(printf 'caf\351\n-x')"; echo x >run; chmod +x run
        git init -q made; echo x >made/code; git init -q added; (cd added; echo x >code; git add .; git commit -qm c); git add added 2>&1"#;
    let w = World::with_clone("", script);
    w.add_for_profile();
    w.drain();
    assert_eq!(w.status(1), "done");
    w.sh(&format!("mkdir copy; git -C repo archive {} | tar -x -C copy", w.work(1)));
    w.sh("diff -r --no-dereference --exclude=.git copy board/worktrees/1; test -x copy/run");
}

#[test]
fn the_killing_of_kbs_own_git_job_costs_the_task_nothing() {
    for filter in ["smudge", "clean"] {
        let w = World::with_clone("", "echo once >>$W/workers; echo work >new; kb complete");
        w.write("stop", "if [ ! -e $W/stopped ]; then touch $W/stopped; gate; fi; cat");
        w.sh(&format!(
            "cd repo; echo '{} filter=slow' >.gitattributes; git add .; git commit -qm filter
             git config --global filter.slow.{filter} 'sh $W/stop'",
            if filter == "smudge" { "file" } else { "new" }
        ));
        w.add_for_profile();
        let supervisor = pid(&w.tick()[0]["supervisor_pid"]);
        w.await_file("stopped");
        let is_job = |(pid, name): &(i32, String)| name == "kb-supervise" && *pid != supervisor;
        w.kill(w.processes().into_iter().find(is_job).unwrap().0);
        w.drain();

        assert_eq!(w.outcomes(1), ["completed"], "{filter}");
        assert_eq!(w.read("workers"), "once\n");
        assert_eq!(w.git(&format!("cat-file blob {}:new", w.work(1))), "work");
    }
}

#[test]
fn work_that_cannot_be_saved_is_not_done() {
    let w = World::with_clone("failure_limit = 1", "kb complete; cd /; rm -rf $KB_WORKSPACE");
    w.sh("kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle");
    assert_eq!((w.outcomes(1), w.status(2)), (vec!["crashed:unsaved".into()], "todo".into()));
    assert_has(w.show(1)["reason"].clone(), "its work could not be saved");
}

#[test]
fn a_child_is_blocked_if_its_parents_work_is_gone() {
    let w = World::with_clone("failure_limit = 1", "touch $KB_TASK");
    w.sh("kb add a --assignee p; kb run --until-idle; cd repo
          git for-each-ref --format='delete %(refname)' refs/kb refs/heads/kb | git update-ref --stdin; git gc -q --prune=now
          kb add b --assignee p --parent 1; kb run --until-idle");
    assert_has(w.show(2)["reason"].clone(), "the work of parent task 1 is not in");
}

#[test]
fn a_retry_gets_the_files_of_an_attempt_that_broke_its_workspace() {
    for harm in
        ["rm -rf .git", "echo nonsense >$(git rev-parse --git-path HEAD)", "rm -rf .git/objects/*"]
    {
        let script = format!(
            "if [ $KB_ATTEMPT = 1 ]; then echo x >new; {harm}; exit 1; fi; git status --short"
        );
        let w = World::with_clone("", &script);
        w.add_for_profile();
        w.drain();
        assert_eq!(w.show(1)["result"], "?? new", "{harm}");
    }
}

#[test]
fn what_a_worker_merges_from_upstream_is_not_its_change() {
    let w = World::with_clone(
        "review = true",
        "git merge -q --no-edit main; echo $KB_ATTEMPT >own; git add own; git commit -qm own",
    );
    w.add_for_profile();
    w.drain();
    w.sh("cd repo; echo y >others; git add others; git commit -qm others; kb reject 1 --reason stale; kb run --until-idle");
    assert_eq!(
        (w.work_file(1, "others"), w.show(1)["work"]["files"].clone()),
        ("y".into(), json!(["own"]))
    );
    assert_eq!(w.sh("kb diff 1 | grep '^+'"), "+++ b/own\n+2\n");
}

#[test]
fn a_parent_that_is_linked_late_is_merged_into_the_retry() {
    let script = "echo $KB_TASK >task-$KB_TASK; [ $KB_TASK = 2 ] || [ -e task-2 ]";
    let w = World::with_clone("failure_limit = 1", script);
    w.sh("kb add a --assignee p; kb add b --assignee p; kb run --until-idle; kb link 2 1; kb unblock 1; kb run --until-idle");
    assert_eq!(
        (w.status(1), w.show(1)["work"]["files"].clone()),
        ("done".into(), json!(["task-1"]))
    );
}

#[test]
fn the_post_checkout_hook_is_run_as_git_would_and_a_branch_in_the_way_is_named() {
    let w = World::with_clone("failure_limit = 1", "touch new");
    w.write(
        "repo/.git/hooks/post-checkout",
        "echo $1 $3 $(ls) $(env | grep -c 'GIT_DIR\\|GIT_WORK_TREE') >>$W/calls",
    );
    w.sh("chmod +x repo/.git/hooks/post-checkout; git -C repo branch kb; kb add a --assignee p; kb run --until-idle");
    assert_has(w.show(1)["reason"].clone(), "while there is a branch named kb;");
    w.sh("kb edit 1 --branch topic; kb unblock 1; kb run --until-idle; kb wait");
    assert_eq!(w.read("calls"), format!("{} 1 file 0\n", "0".repeat(40)));
}
