//! `kb archive` hides, and `kb gc` deletes only what kb made and nobody needs.

use crate::harness::*;

#[test]
fn archiving_hides_only_finished_tasks() {
    let w = World::new("");
    w.sh("kb add a; kb add b; kb add c; kb complete 1; kb block 2 --reason why; kb archive 1 2");
    w.attempt("kb archive 3").fails(2, "finish or cancel it");
    assert_eq!(column(&w.lines("kb list"), "id"), json!([3]));
    assert_eq!(column(&w.lines("kb list --all"), "status"), json!(["done", "cancelled", "ready"]));
    assert_eq!(w.show(2)["reason"], "why");
}

#[test]
fn gc_removes_the_files_of_old_finished_tasks_that_nothing_waits_for() {
    let w = World::with_profile(
        "failure_limit = 1",
        "echo work >out; kb attach $KB_TASK out; [ $KB_TASK != 2 ]",
    );
    w.sh("kb add done --assignee p; kb add blocked --assignee p; kb add needed --assignee p; kb add between --assignee p --parent 3
          kb add open --parent 4; kb run --until-idle");
    let files = || {
        w.sh("cd board; find workspaces runs attachments -maxdepth 1 -mindepth 1 | sort | xargs")
    };
    let before = files();
    assert_eq!(w.sh("kb gc --older-than 30d"), "");
    assert_eq!(
        (column(&w.lines("kb gc --older-than 0 --dry-run"), "task"), files()),
        (json!([1]), before)
    );
    assert_eq!(column(&w.lines("kb gc --older-than 0; kb gc --older-than 0"), "task"), json!([1]));
    assert_eq!(
        files(),
        "attachments/2 attachments/3 attachments/4 runs/2 runs/3 runs/4 workspaces/2 workspaces/3 workspaces/4\n"
    );
    assert_eq!(w.outcomes(1), ["completed"]);
    w.attempt("kb log 1").fails(2, "not here any more");
}

#[test]
fn gc_follows_no_link_and_never_touches_a_users_directory() {
    let w = World::with_profile("", "ln -s $W/project link; mkdir inner");
    w.write("project/precious", "keep");
    w.sh("for n in 1 2 3; do kb add t --assignee p; done; kb add t --assignee p --workspace dir:project; kb run --until-idle
          rm -r board/workspaces/2; ln -s $W/project board/workspaces/2
          kb add t --workspace dir:board/workspaces/3/inner; kb cancel 5");
    let project = w.sh("find project | sort");
    let lines = w.lines("kb gc --older-than 0");
    assert_eq!(column(&lines, "kind"), json!(["collected", "kept", "kept", "collected"]));
    assert_has(lines[1]["reason"].clone(), "symbolic link");
    assert_eq!(
        (w.sh("find project | sort"), w.sh("ls board/workspaces | xargs")),
        (project, "2 3\n".into())
    );

    w.sh("kb add t --assignee p; kb run --until-idle; mv board/workspaces elsewhere; ln -s ../elsewhere board/workspaces; kb gc --older-than 0");
    assert!(w.path("elsewhere/6/inner").exists());
}

#[test]
fn gc_saves_a_dirty_clone_first_and_keeps_its_branch() {
    let w = World::with_clone("", "echo two >file; git commit -qam two");
    w.sh("kb add a --assignee p; kb add b --assignee p; kb run --until-idle
          echo 'edited by hand' >board/worktrees/1/late
          git clone -q repo board/worktrees/2/nested");
    let lines = w.lines("kb gc --older-than 0");
    assert_eq!(
        w.git(&format!("show {}:late", lines[0]["commit"].as_str().unwrap())),
        "edited by hand"
    );
    assert_has(lines[1]["reason"].clone(), "another repository, nested");
    assert_eq!(
        (w.sh("ls board/worktrees | xargs"), w.git("show kb/1-a:file")),
        ("2 2.json\n".into(), "two".into())
    );
    assert_has(w.sh("kb diff 1"), "+two");
}

#[test]
fn gc_saves_an_edit_that_the_index_hides() {
    for hide in [
        "git config core.ignoreStat true; git update-index --really-refresh",
        "git update-index --assume-unchanged file",
        "git update-index --skip-worktree file",
    ] {
        let w = World::with_clone("require_change = false", "true");
        w.sh(&format!("kb add a --assignee p; kb run --until-idle; cd board/worktrees/1; {hide}; echo two >file"));
        let line = &w.lines("kb gc --older-than 0")[0];
        assert_eq!(
            w.git(&format!("show {}:file", line["commit"].as_str().unwrap())),
            "two",
            "{hide}"
        );
    }
}

#[test]
fn gc_keeps_files_in_a_submodule_that_is_not_checked_out() {
    let w = World::with_clone("", "echo fix >vendor/fix.c");
    w.sh("cd repo; printf '[submodule \"v\"]\\npath = vendor\\nurl = ../none\\n' >.gitmodules; git add .gitmodules
          git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendor; git commit -qm sub
          kb add a --assignee p; kb run --until-idle");
    assert_eq!(w.status(1), "review");
    assert_has(
        w.lines("kb cancel 1 >&2; kb gc --older-than 0")[0]["reason"].clone(),
        "\"vendor\" (it has files",
    );
    assert_eq!(w.read("board/worktrees/1/vendor/fix.c"), "fix\n");
}
