//! A clone is as good as the user's checkout to work in, and cannot hurt it.

use crate::harness::*;

#[test]
fn a_workers_stash_branches_config_and_hooks_are_its_own() {
    let w = World::with_clone(
        "",
        "git stash pop || true; git branch -D keep; git tag -d v1; git config core.hooksPath /dev/null; rm .git/hooks/pre-push
         echo aside >file; git stash -q; git switch -qc side; git commit -q --allow-empty -m side; git switch -q -; touch new",
    );
    w.sh("cd repo; git branch keep; git tag -am v1 v1; echo mine >file; git stash -q; touch .git/hooks/pre-push");
    let state = || {
        w.checkout_fingerprint()
            + &w.sh("cd repo; git stash list; ls .git/hooks; git show-ref | grep -v kb/")
    };
    let before = state();
    w.sh("kb add a --assignee p; kb run --until-idle; kb wait; kb gc --older-than 0; test ! -e board/worktrees/1");
    assert_eq!(state(), before);
    // What it left on the side outlasts its clone.
    let kept = w.git("for-each-ref --format='%(subject)' refs/kb/salvage refs/kb/borrowed");
    assert!(
        kept.contains("side") && kept.contains("WIP on") && !kept.contains("borrows"),
        "{kept}"
    );
    w.git("switch -q kb/1-a");
}

#[test]
fn it_has_the_users_refs_identity_hooks_and_ignore_rules_afresh_at_each_attempt() {
    let w = World::with_clone(
        "review = true",
        "git for-each-ref --format='%(refname:short)' | xargs; git remote get-url origin; git describe main
         echo $KB_ATTEMPT >private; echo $KB_ATTEMPT >new; git add .; git commit -qm work; git count-objects -v | grep -c alternate",
    );
    w.write("identity", "[user]\nname = \"At \\\"my\\\" work\"\n");
    w.write("repo/.git/hooks/commit-msg", "#!/bin/sh\necho hooked >>$1");
    w.sh("git clone -q --bare repo origin; git config --global includeIf.gitdir:$W/repo/.path $W/identity; cd repo; chmod +x .git/hooks/commit-msg
          git remote add origin ../origin; git fetch -q; git remote set-head origin main; git tag -am v v1; git branch old; echo private >>.git/info/exclude
          kb add a --assignee p; kb run --until-idle");
    let origin = w.path("repo/../origin");
    assert_eq!(
        w.show(1)["result"],
        format!("kb/1-a main old origin origin/main v1\n{}\nv1\n1", origin.display())
    );
    assert_eq!(
        w.git("show --name-only --format='%an: %s' kb/1-a"),
        "At \"my\" work: work hooked\n\nnew"
    );

    w.sh("cd repo; git branch -m old old/er; git commit -q --allow-empty -m on; git tag -am v v2; kb reject 1 --reason again; kb run --until-idle");
    assert_has(w.show(1)["result"].clone(), "kb/1-a main old/er origin origin/main v1 v2\n");
    assert_has(w.show(1)["result"].clone(), "\nv2\n");
}

#[test]
fn pruning_the_repository_harms_no_task() {
    let w = World::with_clone(
        "",
        "touch $W/started; gate; git merge -q --no-edit wip; git fsck --no-dangling; git show -s v1",
    );
    w.git("branch wip");
    w.commit_to("wip", "new", "x");
    w.sh("git -C repo tag -am v1 v1 wip; kb add a --assignee p; tick");
    w.await_file("started");
    let prune = "git -C repo reflog expire --expire=now --all; git -C repo gc -q --prune=now";
    w.sh(&format!("git -C repo branch -D wip; git -C repo tag -d v1; {prune}; touch go; kb wait; git -C repo branch -D kb/1-a; {prune}"));
    assert_eq!(w.work_file(1, "new"), "x");
}

#[test]
fn it_starts_from_the_branch_that_it_was_queued_on() {
    let w = World::with_clone("review = true", "ls; touch $KB_TASK");
    w.sh("kb add a --assignee p; kb add -- true; kb add b --assignee p --parent 2; kb add c --assignee p
          cd repo; git switch -qc wip; touch wip; git add wip; git commit -qm wip; kb edit 4 --base wip; kb run --until-idle");
    assert_eq!(
        column(&w.lines("kb list --assignee p"), "result"),
        json!(["file", "file", "file\nwip"])
    );
    assert_eq!(w.show(1)["base"], "main");
    w.attempt("kb edit 1 --base wip").fails(2, "has started from its old `base`");
    w.sh("kb reject 1 --reason no; kb edit 1 --base wip --branch again; kb run --until-idle");
    assert_eq!(w.show(1)["result"], "file\nwip");
}

#[test]
fn copies_come_in_and_never_enter_a_commit() {
    let script = "cat .env deps/lib/x; echo changed >.env; git add -A; git add -f .env; git commit -qm all; touch new";
    let w = World::with_clone("copy = ['.env', './deps/', 'absent', 'file']", script);
    w.sh("cd repo; echo secret >.env; mkdir -p deps/lib; echo warm >deps/lib/x; echo edited >file; kb add a --assignee p; kb run --until-idle");
    assert_eq!(
        json!([w.show(1)["result"], w.show(1)["work"]["files"]]),
        json!(["secret\nwarm", ["new"]])
    );
    assert_eq!(w.read("repo/.env"), "secret\n");
    assert_eq!(w.git(&format!("log {} -- .env deps", w.work(1))), "");
    World::new("copy = ['../up']").attempt("kb-claim").fails(2, "inside the repository");
}

#[test]
fn live_runs_have_ports_of_their_own() {
    let w = World::with_clone("require_change = false", "echo $KB_PORT $KB_REPO; gate go$KB_TASK");
    w.sh("kb add a --assignee p; kb add b --assignee p; tick; touch go1; kb wait 1; kb add c --assignee p; kb add d --assignee p; tick; touch go2 go3 go4; kb wait");
    let told = |port: u32| format!("{port} {}", w.path("repo").display());
    assert_eq!(
        column(&w.lines("kb list"), "result"),
        json!([20000, 20010, 20000, 20020].map(told))
    );
}

const CONFLICTING: &str = "kb add a --assignee p; kb add b --assignee p; kb add c --assignee p";

fn with_conflicts(child: &str) -> World {
    World::with_clone(
        "",
        &format!(
            "if [ $KB_TASK -le 3 ]; then echo $KB_TASK >file; touch task-$KB_TASK; else {child}; fi"
        ),
    )
}

#[test]
fn a_conflict_between_parents_is_the_childs_first_job() {
    for (parents, ending) in [
        ("", "git commit -qam resolved"),
        ("", "true"),
        ("", "rm -rf .git"),
        ("--parent 3", "true"),
    ] {
        let w = with_conflicts(&format!(
            "head -n 12 $KB_BRIEF; git status --short file; echo all >file; {ending}"
        ));
        w.sh(&format!("{CONFLICTING}; kb add join --assignee p --parent 1 --parent 2 {parents}; kb run --until-idle; kb wait"));
        let told = w.sh("kb log 4");
        assert!(
            told.starts_with("## Do this first")
                && told.contains("\nfile (contents)\n")
                && told.contains("UU file"),
            "{told}"
        );
        assert_eq!(
            (w.work_file(4, "file"), w.show(4)["work"]["files"].clone()),
            ("all".into(), json!(["file"]))
        );
        for parent in w.show(4)["parents"].as_array().unwrap() {
            w.git(&format!(
                "merge-base --is-ancestor {} kb/4-join",
                w.work(parent.as_i64().unwrap())
            ));
        }
    }
}

#[test]
fn a_conflict_that_is_left_or_dodged_is_a_failure() {
    for dodge in ["true", "git merge --abort", "git commit -qam markers"] {
        let w = with_conflicts(&format!(
            "grep -c 'Do this first' $KB_BRIEF; if [ $KB_ATTEMPT = 1 ]; then {dodge}; else echo all >file; fi"
        ));
        w.sh(&format!(
            "{CONFLICTING}; kb add join --assignee p --parent 1 --parent 2; kb run --until-idle"
        ));
        assert_eq!(w.outcomes(4), ["crashed:merge_conflict", "completed"], "{dodge}");
        assert_eq!(w.git("ls-tree --name-only kb/4-join | xargs"), ".gitignore file task-1 task-2");
    }
}

#[test]
fn submodules_are_checked_out_and_work_in_one_reaches_children_and_the_user() {
    let w = World::with_clone("", "cat vendor/lib.c; echo fix $KB_TASK >>vendor/lib.c");
    w.sh("git init -q lib; cd lib; echo code >lib.c; git add .; git commit -qm lib; cd ../repo
          git -c protocol.file.allow=always submodule -q add ../lib vendor; git commit -qm vendor; mv ../lib ../offline
          kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle; kb wait");
    assert_eq!(w.show(2)["result"], "code\nfix 1");
    assert_eq!(column(&w.lines("kb gc --older-than 0"), "kind"), json!(["collected", "collected"]));
    assert_eq!(w.sh("cd repo; git status --short; git switch -q kb/2-b; git submodule -q update; cat vendor/lib.c"), "code\nfix 1\nfix 2\n");
}

#[test]
fn large_files_are_read_from_the_repository_and_returned_to_it() {
    let w = World::with_clone(
        "",
        "cat *.bin; echo a$KB_TASK >a$KB_TASK.bin; git add .; git commit -qm a; echo b$KB_TASK >b$KB_TASK.bin",
    );
    if w.attempt("git lfs version").code != 0 {
        return left_out_for_want_of("git-lfs");
    }
    w.sh("cd repo; git lfs install --local; git lfs track '*.bin'; echo old >old.bin; git add .; git commit -qm lfs
          kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle; kb wait");
    assert_eq!(w.show(2)["result"], "a1\nb1\nold");
    assert_has(w.work_file(2, "b2.bin"), "oid sha256:");
    assert_eq!(
        w.sh("kb gc --older-than 0 >&2; cd repo; git switch -q kb/2-b; cat a2.bin b2.bin"),
        "a2\nb2\n"
    );
}

#[test]
fn a_bare_a_shallow_and_a_linked_repository_can_each_be_cloned() {
    let w = World::with_clone("", "git log --oneline; echo $KB_TASK >new");
    w.sh("git -C repo commit -q --allow-empty -m second; git clone -q --bare repo bare; git clone -q --depth 1 file://$W/repo shallow
          git -C repo worktree add -q ../linked; git init -q --object-format=sha256 long; git -C long commit -q --allow-empty -m first");
    for (task, repo) in (1..).zip(["bare", "shallow", "linked", "long"]) {
        w.sh(&format!(
            "kb add t --assignee p --workspace clone:{repo}; kb run --until-idle; kb wait"
        ));
        assert_eq!(w.sh(&format!("git -C {repo} show kb/{task}-t:new")), format!("{task}\n"));
    }
}

#[test]
fn a_git_that_is_killed_is_not_taken_to_have_said_no() {
    let w = World::with_clone("", "touch new; git add new; git commit -qm 'by the worker'");
    // Every second question dies unanswered.
    w.write(
        "bin/git",
        r#"#!/bin/sh
        case "$*" in *" rev-parse "* | *" merge-base "*) rm $W/died 2>/dev/null || { touch $W/died; kill -9 $$; } ;; esac
        PATH=${PATH#*"$W/bin:"} exec git "$@""#,
    );
    w.sh("chmod +x bin/git; kb add a --assignee p; PATH=$W/bin:$PATH kb run --until-idle");
    assert_eq!(w.outcomes(1), ["completed"]);
    assert_eq!(w.git("log --format=%s kb/1-a"), "by the worker\nfirst");
}
