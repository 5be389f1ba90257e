//! What a task leaves once it has landed and `kb gc --landed` has run, and what can still be done with it.

use super::*;

impl World {
    /// Collects, and then has git drop every object that no ref holds.
    fn collect_and_prune(&self) {
        self.sh(
            "kb gc --landed; cd repo; git reflog expire --expire=now --all; git gc -q --prune=now",
        );
    }

    /// The refs that bear a task's id.
    fn refs_of_tasks(&self) -> String {
        self.sh("git -C repo for-each-ref --format='%(refname)' | grep -E '/kb/([a-z]+/)?[0-9]+[-/]' || true")
    }
}

#[test]
fn a_landed_task_leaves_only_its_commit_and_can_still_be_shown_and_reopened() {
    for method in ["squash", "merge", "rebase"] {
        let w = landing(&format!("land_method = '{method}'"));
        w.does("1.1", "echo draft >first; exit 1");
        w.does("1.2", "echo final >first; git add first; git commit -qm own; echo loose >second");
        w.add_tasks(3);
        w.drain();
        let shown = "kb diff 1; kb-salvage --run 1 --patch";
        let before = w.sh(shown);
        assert_has(before.clone(), "+draft");

        w.collect_and_prune();
        assert_eq!(w.refs_of_tasks(), "", "{method}");
        assert_eq!(w.sh("find board/worktrees -mindepth 1"), "", "{method}");
        assert_eq!(w.sh(shown), before, "{method}");
        assert_eq!(w.sh("kb gc --landed") + &w.refs_of_tasks(), "", "{method}: to look left refs");

        w.does("1.3", "cat first second >third");
        w.sh("kb reopen 1 --reason more; kb run --until-idle");
        assert_eq!(w.git("show main:third"), "final\nloose", "{method}");
        assert_eq!(w.show(1)["work"]["files"], json!(["third"]), "{method}");
        w.collect_and_prune();
        assert_eq!(w.refs_of_tasks(), "", "{method}");
        w.sh("kb gc --older-than 0s");
        assert_has(w.sh("kb-salvage --run 1 --patch"), "+draft");
        assert_eq!(w.git("rev-list --all --not main"), "", "{method}");
        w.git("fsck --no-dangling");
    }
}

#[test]
fn show_says_that_the_workspace_and_the_branch_are_gone_until_the_task_runs_again() {
    let w = landing("");
    w.does("1.2", "echo more >second");
    w.add_tasks(1);
    w.drain();
    let gone = || w.sh("script -qec 'kb show 1' /dev/null").matches("(cleaned up)").count();
    assert_eq!(gone(), 0);
    w.collect_and_prune();
    assert_eq!(gone(), 2);
    w.sh("kb reopen 1 --reason more; kb run --until-idle");
    assert_eq!(gone(), 0);
}

#[test]
fn a_collected_task_can_have_a_child_and_lands_again_if_the_target_drops_it() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    w.collect_and_prune();
    w.git("reset -q --hard HEAD^");
    w.sh("kb land 1; kb run --until-idle");
    w.collect_and_prune();
    w.does("2", "cp task-1 copy");
    w.sh("kb add child --assignee p --parent 1; kb run --until-idle");
    assert_eq!((w.landed(), w.git("show main:copy")), (vec![1, 2], "1".into()));
    assert!(!w.refs_of_tasks().contains("/1/"), "{}", w.refs_of_tasks());
}

#[test]
fn what_did_not_land_stays_in_the_repository() {
    let w = landing("");
    w.does("1", "echo aside >file; git stash -q; touch new");
    w.add_tasks(4);
    w.drain();
    // A person looks around in three workspaces. The first keeps the file's size and its time.
    w.sh("cd board/worktrees; cp -p 2/file old; echo two >2/file; touch -r old 2/file; rm old
          cd 3; git commit -q --allow-empty -m note; git branch mine; git reset -q HEAD^
          git -C ../4 status");
    w.collect_and_prune();
    let kept = |task: u32, what: &str| {
        w.git(&format!("show -s --format=%s $(git -C repo for-each-ref --format='%(objectname){what}' refs/kb/salvage/{task})"))
    };
    assert_eq!([kept(1, ":file"), kept(2, ":file"), kept(3, "")], ["aside", "two", "note"]);
    assert_eq!(w.refs_of_tasks().lines().count(), 3, "{}", w.refs_of_tasks());
    assert_eq!(w.sh("kb gc --landed"), "");
}

#[test]
fn the_task_of_another_board_with_the_same_id_keeps_its_refs() {
    let w = landing("");
    w.sh("(export KB_BOARD=$W/other; unset KB_DATABASE; kb init
           kb add --workspace clone:repo --branch theirs --shell 'echo theirs >unfinished; exit 1'
           tick; until [ -z \"$(kb list --status running)\" ]; do sleep 0.05; done)");
    w.add_tasks(1);
    w.drain();
    w.collect_and_prune();
    assert_has(w.sh("unset KB_DATABASE; kb-salvage 1 --patch --board $W/other"), "+theirs");
}

#[test]
fn refs_that_cannot_be_removed_are_named_and_go_the_next_time() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    w.write("repo/.git/packed-refs.lock", "");
    assert_has(w.sh("kb gc --landed"), "packed-refs.lock");
    w.sh("rm repo/.git/packed-refs.lock; kb gc --landed");
    assert_eq!(w.refs_of_tasks() + &w.sh("ls -A board/worktrees"), "");
}

#[test]
fn the_tick_collects_each_task_once_its_profiles_gc_after_has_passed() {
    let keys = format!("command = ['land-worker']\n{CHECKED}");
    let w = landing(&format!(
        "gc_after = '1s'\n[profile.later]\n{keys}gc_after = '1h'\n[profile.never]\n{keys}"
    ));
    w.sh("for name in later never p; do kb add t --assignee $name --workspace clone:repo; kb run --until-idle; done");
    wait_until("the clean-up", || {
        w.tick();
        !w.events("collected").is_empty()
    });
    assert_eq!(w.sh("cd board/worktrees; ls -d */"), "1/\n2/\n");
    assert_eq!(w.git("branch --list 'kb/*'"), "  kb/1-t\n  kb/2-t");
    assert_eq!(w.sh("kb log 3"), w.sh("kb log 2").replace('2', "3"));
}

#[test]
fn the_locks_of_a_deletion_that_was_killed_do_not_stop_the_next() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    w.write(
        "repo/.git/hooks/reference-transaction",
        "#!/bin/sh\n[ $1 != prepared ] || ! grep -q refs/heads || kill -9 $PPID",
    );
    w.sh("chmod +x repo/.git/hooks/*; kb gc --landed; rm repo/.git/hooks/reference-transaction");
    let locks = "find repo/.git -name '*.lock'";
    assert_has(w.sh(locks), "refs/heads/kb/1-change-1.lock");
    w.sh("kb gc --landed");
    assert_eq!(w.refs_of_tasks() + &w.sh(locks), "");
}

impl World {
    /// Puts a colleague's commit below all that kb has landed, as `git pull --rebase` does.
    fn rebase_main(&self, name: &str) {
        self.sh(&format!(
            "cd repo; git switch -qc {name} $(git rev-list --max-parents=0 main); touch {name}; git add .
             git commit -qm {name}; git rebase -q {name} main; git branch -qD {name}"
        ));
    }
}

#[test]
fn a_rebase_of_the_target_before_or_after_the_clean_up_loses_nothing() {
    let w = landing("");
    w.sh("for n in 1 2 3; do kb add t --assignee p; kb run --until-idle; done");
    w.rebase_main("before");
    w.sh("kb revert 3; kb run --until-idle");
    assert!(!w.path("repo/task-3").exists());
    w.collect_and_prune();
    assert_eq!(w.refs_of_tasks(), "");
    assert_eq!(w.git(&format!("branch --contains {}", w.show(2)["landed"]["commit"])), "* main");

    w.rebase_main("after");
    w.sh("kb add t --assignee p; kb run --until-idle");
    w.collect_and_prune();
    assert_has(w.sh("kb diff 2"), "+++ b/task-2");
    w.does("2.2", "touch more");
    w.sh("kb reopen 2; kb revert 1; kb run --until-idle");
    assert_eq!(w.sh("cd repo; echo *"), "after before file more task-2 task-5\n");
}

#[test]
fn a_board_that_was_moved_finds_the_commits_and_the_files_that_were_left_out() {
    let w = landing("");
    w.does("1", "touch wanted; echo mine >notes");
    w.in_review(1);
    w.sh("kb accept 1 --without notes; kb run --until-idle; rm board/host");
    w.collect_and_prune();
    assert_has(w.sh("kb diff --run 1"), "+mine");
    assert_eq!(w.sh("kb diff 1 --run 1"), w.sh("kb diff --run 1"));
    w.attempt("kb diff 1 --run 99").fails(2, "task 1 has no run 99");
    let copy = "unset KB_DATABASE; export KB_BOARD=$W/copy; kb import kb export >&2";
    assert_has(w.sh(&format!("kb export >export; {copy}; kb diff --run 1")), "+mine");
}

#[test]
fn a_workspace_stays_if_its_repository_is_gone() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    assert_eq!(column(&w.lines("mv repo away; kb gc --landed"), "kind"), json!(["kept"]));
    assert_eq!(w.read("board/worktrees/1/task-1"), "1\n");
}

#[test]
fn a_follow_up_keeps_the_commit_that_it_starts_from() {
    let w = landing("");
    w.does("1.1", "echo draft >first; git add first; git commit -qm draft; exit 1");
    w.does("1.2", "git reset -q --hard main; touch final");
    w.add_tasks(1);
    w.drain();
    w.collect_and_prune();
    w.sh("kb-salvage --run 1 --as-task | kb add - --land none");
    w.collect_and_prune();
    w.drain();
    assert_eq!(w.work_file(2, "first"), "draft");
}

#[test]
fn a_branch_that_stays_is_explained_and_goes_once_it_can() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    let said = w.lines("git -C repo worktree add -q ../look kb/1-change-1; kb gc --landed");
    assert_eq!(said[0]["kept"], json!(["its branch, since it is checked out"]));
    w.sh("cd repo; git worktree remove ../look; git reflog expire --expire=now --all; kb gc --landed");
    assert_eq!(w.refs_of_tasks(), "");
}

#[test]
fn the_work_of_a_delegated_child_outlasts_its_callers_clone() {
    for clean_up in ["kb gc --landed", "kb gc 1", "kb gc 2; kb gc 1", "kb gc --older-than 0s"] {
        let w = landing("");
        w.does("1", "kb-delegate --worktree --goal Help; touch own");
        w.does("2", "echo unfinished >draft; exit 1");
        w.add_tasks(1);
        w.drain();
        w.sh(&format!("echo later >board/worktrees/2/note; {clean_up}"));
        w.collect_and_prune();
        assert_eq!(w.sh("ls -A board/worktrees"), "", "{clean_up}");
        let saved = w.git("log --patch --glob=refs/kb/salvage/1");
        assert!(saved.contains("+unfinished") && saved.contains("+later"), "{clean_up}: {saved}");
    }
}

#[test]
fn a_person_is_told_where_their_edit_to_a_workspace_has_gone() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    let collect = || w.sh("script -qec 'kb gc --landed' /dev/null");
    w.write("board/worktrees/1/note", "mine\n");
    let said = collect();
    let commit = said.split_once("as commit ").and_then(|(_, rest)| rest.split_whitespace().next());
    assert_eq!(w.git(&format!("show {}:note", commit.expect(&said))), "mine");
    assert_has(collect(), "found no files to delete");
}

#[test]
fn a_branch_that_the_user_is_rebasing_stays() {
    let w = landing("");
    w.add_tasks(1);
    w.drain();
    w.sh("cd repo; git switch -q kb/1-change-1; ! git rebase -q --exec false HEAD^
          kb gc --landed; touch mine; git add mine; git commit -qm mine; git rebase --continue");
    assert_eq!(w.git("show -s --format=%s kb/1-change-1"), "mine");
}

#[test]
fn a_collected_task_and_its_child_can_go_on_in_another_repository() {
    let w = landing("");
    w.does("1.2", "true");
    w.add_tasks(1);
    w.drain();
    w.collect_and_prune();
    w.sh("git init -qb main other; git -C other commit -q --allow-empty -m other
          kb reopen 1; kb run --until-idle; kb accept 1; kb run --until-idle
          kb add child --assignee p --parent 1 --workspace clone:other; kb run --until-idle
          kb reopen 1; kb edit 1 --workspace clone:other --branch again; kb run --until-idle");
    assert_eq!(w.sh("ls other"), "task-1\ntask-2\n");
    assert_has(w.sh("kb diff 1"), "+++ b/task-1");
}

#[test]
fn an_open_task_keeps_the_branch_that_it_starts_from_however_it_names_it() {
    for base in ["kb/1-change-1", "refs/heads/kb/1-change-1", "kb/1-change-1~0"] {
        let w = landing("");
        w.does("2", "cp task-1 copy");
        w.add_tasks(1);
        w.sh(&format!("kb run --until-idle; kb add next --assignee p --base {base} --land none"));
        w.collect_and_prune();
        w.drain();
        assert_eq!(w.work_file(2, "copy"), "1", "{base}");
    }
}

#[test]
fn a_branch_goes_even_if_the_start_of_its_reflog_has_expired() {
    let w = landing("");
    w.does("1.2", "touch more");
    w.in_review(1);
    w.git("reflog expire --expire=now --all");
    w.sh("kb reject 1 --reason more; kb run --until-idle; kb accept 1; kb run --until-idle");
    w.collect_and_prune();
    assert_eq!((w.landed(), w.refs_of_tasks()), (vec![1], String::new()));
}
