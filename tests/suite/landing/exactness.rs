//! What lands is the change that was accepted, whatever was done to git meanwhile.

use super::*;

const METHODS: [&str; 3] = ["squash", "merge", "rebase"];

impl World {
    /// Each path that any commit of `main` has ever had.
    fn paths_in_history(&self, repo: &str) -> String {
        let log = format!("git -C {repo} log -m --format= --name-only main");
        self.sh(&format!("{log} | sort -u | xargs")).trim().into()
    }
}

#[test]
fn a_landing_that_cannot_read_its_input_moves_nothing_on_any_git() {
    for git in ["/usr/bin", "/usr/local/bin"] {
        let w = landing("");
        w.in_review(1);
        let tip = w.commit_to("main", "other", "text");
        w.sh(&format!(
            "kb accept 1; cd repo; tree=$(git rev-parse {}^{{tree}}); mv .git/objects/pack ../packs
             for pack in ../packs/*.pack; do git unpack-objects -q <$pack; done
             rm -f .git/objects/${{tree:0:2}}/${{tree:2}}",
            w.work(1)
        ));
        wait_until("a refusal", || {
            w.sh(&format!("PATH={git}:$PATH tick"));
            w.show(1)["reason"].is_string()
        });
        assert_has(w.show(1)["reason"].clone(), "lacks a part of the change");
        assert_eq!(w.git("rev-parse main"), tip);
    }
}

#[test]
fn git_gc_takes_nothing_between_any_two_of_kbs_git_commands() {
    let w = landing("stack = true\nfailure_limit = 1\nland_method = 'merge'");
    w.write(
        "bin/git",
        "#!/bin/sh\nPATH=${PATH#*bin:}; git \"$@\"; code=$?
         case $* in *hash-object*|*commit-tree*|*merge-tree*|*unpack-objects*|*index-pack*)
             env -i PATH=$PATH flock $W/bin git -C $W/repo gc -q --prune=now ;;
         esac; exit $code",
    );
    w.sh("chmod +x bin/git; kb add a --assignee p; kb add b --assignee p; kb add c --assignee p --parent 1 --parent 2");
    w.sh("PATH=$W/bin:$PATH kb run --until-idle");
    assert_eq!(w.sh("ls repo | xargs"), "file task-1 task-2 task-3\n");
    assert_eq!([1, 2, 3].map(|id| w.outcomes(id)), [["completed"]; 3]);
    w.git("fsck --no-dangling");
}

#[test]
fn a_deletion_that_a_worker_makes_by_rewriting_history_lands() {
    for habit in
        ["git reset -q --hard HEAD~1", "git rm -q bad; git commit -q --amend --allow-empty -m gone"]
    {
        for method in METHODS {
            let w = landing(&format!("land_method = '{method}'"));
            w.sh("cd repo; touch bad; git add bad; git commit -qm bad");
            w.does("1", habit);
            w.in_queue(1);
            w.drain();
            assert_eq!(w.sh("ls repo"), "file\n", "{habit}, by {method}");
        }
    }
}

#[test]
fn nothing_lands_from_the_branch_that_a_task_was_added_on() {
    for method in METHODS {
        let w = landing(&format!("land_method = '{method}'"));
        w.sh(
            "cd repo; seq 20 >file; git commit -qam lines
              git switch -qc wip; touch wip; sed -i 1s/.*/wip/ file; git add .; git commit -qm wip",
        );
        w.does("1", "echo task >>file; git commit -qam task");
        w.in_queue(1);
        w.drain();
        assert_eq!(w.landed(), [1], "{}", w.show(1)["reason"]);
        assert_eq!(w.paths_in_history("repo"), ".gitignore file");
        assert_eq!(w.sh("git -C repo show main:file | sed -n '1p;$p'"), "1\ntask\n");
    }
}

#[test]
fn the_work_of_a_parent_that_was_dropped_or_redone_does_not_land() {
    for method in METHODS {
        for (fate, files) in [
            ("kb cancel 1; kb unlink 1 2", ".gitignore file task-2"),
            ("kb reject 1 --reason no; kb run --until-idle", ".gitignore better file task-2"),
        ] {
            let w = landing(&format!("land_method = '{method}'\nstack = true\nreview = true"));
            w.does("1.2", "git reset -q --hard main; touch better");
            w.sh("kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle");
            w.sh(fate);
            w.accept_all();
            w.drain();
            assert_eq!(w.paths_in_history("repo"), files, "{fate}, by {method}");
        }
    }
}

#[test]
fn a_workers_commits_are_published_only_if_they_are_the_change() {
    let tidy = "echo a >new; git add new; git commit -qm one; echo b >>new; git commit -qam two";
    for method in ["merge", "rebase"] {
        for (habit, are_kept) in [
            (tidy, true),
            (
                "touch key; git add key; git commit -qm one; git rm -q key; echo a >new; git add new; git commit -qm two",
                false,
            ),
            (
                "echo key >new; git add new; git commit -qm one; echo a >new; git commit -qam two",
                false,
            ),
        ] {
            let w = landing_on_remote(&format!("land_method = '{method}'"));
            w.sh("cd repo; touch unpushed; git add .; git commit -qm unpushed");
            w.does("1", habit);
            w.in_queue(1);
            w.drain();
            let log = w.sh("git -C origin.git log -p --format=%s main");
            assert!(
                log.contains("+a") && !log.contains("key") && !log.contains("unpushed"),
                "{log}"
            );
            assert_eq!(log.lines().any(|line| line == "two"), are_kept, "{log}");
        }
    }
}

#[test]
fn nothing_in_a_workspaces_git_directory_has_a_say() {
    let w = landing("");
    w.does(
        "1",
        "echo real >new; echo hidden >excluded; echo excluded >>.git/info/exclude
         git config filter.swap.clean 'echo swapped'; echo 'new filter=swap' >.git/info/attributes
         touch early; git add early; git commit -qm early
         git update-ref refs/heads/main HEAD; git update-ref refs/remotes/origin/main HEAD",
    );
    w.sh("cd repo; git remote add origin .; git fetch -q; git branch -qu origin/main");
    w.in_queue(1);
    w.drain();
    assert_eq!(w.sh("cd repo; cat early new excluded"), "real\nhidden\n");
}

#[test]
fn a_trailer_alone_does_not_pass_for_a_landing() {
    let w = landing("");
    w.in_queue(1);
    w.git(&format!("commit -q --allow-empty -m Other -m 'Kb-Work: {}'", w.work(1)));
    w.drain();
    assert_eq!(w.read("repo/task-1"), "1\n");
}

#[test]
fn a_task_that_the_target_has_dropped_lands_again_and_its_child_waits() {
    let w = landing("");
    w.sh("kb add a --assignee p; kb run --until-idle; kb add b --assignee p --parent 1 --review");
    w.drain();
    assert_has(w.attempt("kb land 1").ok().err, "has already landed");
    w.sh("git -C repo reset -q --hard HEAD~1; kb accept 2; kb run --until-idle");
    assert_has(w.show(2)["reason"].clone(), "`kb land 1` first");
    assert_eq!(w.sh("ls repo"), "file\n");
    w.sh("kb land 1; kb run --until-idle");
    assert_eq!(w.landed(), [1, 2]);
}

#[test]
fn the_targets_attributes_steer_a_merge_and_not_those_of_a_checkout() {
    let union = "echo 'file merge=union' >.gitattributes; git add .; git commit -qm union";
    for (arrange, lands) in [
        (format!("git switch -qc other; {union}"), false),
        (format!("{union}; git switch -qc other HEAD~1"), true),
        (format!("{union}; cd ..; git clone -q --bare repo bare; rm -rf repo; mv bare repo"), true),
    ] {
        let w = landing("");
        w.sh(&format!("cd repo; {arrange}"));
        w.sh("kb add --assignee p --base main --review -- sh -c 'echo task >>file'; kb run --until-idle");
        w.commit_to("main", "file", "one\nperson");
        w.sh("kb accept 1; kb run --until-idle");
        assert_eq!(w.landed() == [1], lands, "{arrange}");
    }
}

#[test]
fn the_files_follow_where_the_git_directory_lies_apart() {
    for arrange in [
        "git -C repo init -q --separate-git-dir $W/store",
        "git init -q .; git submodule add -q $W/repo repo; git submodule absorbgitdirs",
    ] {
        let w = landing("");
        w.sh(arrange);
        w.sh("kb add a --assignee p; kb run --until-idle");
        assert_eq!((w.read("repo/task-1"), w.git("status --short")), ("1\n".into(), "".into()));
    }
}

#[test]
fn a_submodules_commit_that_nobody_could_fetch_is_not_pushed() {
    let w = landing_on_remote("");
    w.sh("git init -q lib; git -C lib commit -q --allow-empty -m library
          cd repo; git -c protocol.file.allow=always submodule add -q $W/lib; git commit -qm lib; git push -q origin main");
    w.does("1", "git -C lib commit -q --allow-empty -m mine");
    w.sh("kb add a --assignee p; kb run --until-idle");
    assert_has(w.show(1)["reason"].clone(), "no remote of the submodule lib has its commit");
    assert_eq!(w.landed_in("origin.git"), [0; 0]);
    let commit = w.git(&format!("rev-parse {}:lib", w.work(1)));
    w.sh(&format!(
        "git -C repo/lib push -q origin {commit}:refs/heads/new; kb land 1; kb run --until-idle"
    ));
    assert_eq!(w.landed_in("origin.git"), [1]);
}

#[test]
fn every_commit_that_is_published_is_signed() {
    let w = landing("land_method = 'merge'");
    w.does("1", "touch a; git add a; git commit -qm a; touch b");
    w.in_queue(1);
    w.write(
        "signer",
        "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signed",
    );
    w.sh("chmod +x signer; cd repo; git config commit.gpgSign true; git config gpg.program $W/signer");
    w.drain();
    let signatures = "cd repo; for id in $(git rev-list main~1..main); do git cat-file commit $id | grep -c ^gpgsig; done";
    assert_eq!(w.sh(signatures), "1\n1\n1\n");
}

#[test]
fn a_pre_push_hook_sees_what_is_pushed_and_what_it_says_is_shown() {
    let w = landing_on_remote("");
    w.write(
        "repo/.git/hooks/pre-push",
        "#!/bin/sh -e\ngit diff --quiet HEAD; test -e task-1; read -r _ new ref _; test $new = $(git rev-parse HEAD)
         [ -e $W/allowed ] || { echo \"not to $ref\"; exit 1; }",
    );
    w.sh("chmod +x repo/.git/hooks/pre-push; echo edit >>repo/file");
    w.in_queue(1);
    wait_until("a refusal", || w.tick().is_empty() && w.show(1)["reason"].is_string());
    assert_has(w.show(1)["reason"].clone(), "not to refs/heads/main");
    w.sh("touch allowed; kb run --until-idle");
    assert_eq!(w.landed_in("origin.git"), [1]);
}

#[test]
fn an_edit_follows_a_file_that_the_other_side_has_renamed() {
    let (rename, edit) = ("git mv file moved", "echo more >>file");
    for (worker, person) in [(rename, edit), (edit, rename)] {
        let w = landing("");
        w.sh("cd repo; seq 20 >file; git commit -qam lines");
        w.does("1", worker);
        w.in_queue(1);
        w.sh(&format!("cd repo; {person}; git commit -qam person; kb run --until-idle"));
        assert_eq!(w.sh("ls repo; tail -n 1 repo/moved"), "moved\nmore\n", "{worker}");
    }
}

#[test]
fn a_reopened_task_waits_if_the_target_has_dropped_its_first_landing() {
    let w = landing("");
    w.does("1.2", "touch more");
    w.sh("kb add a --assignee p; kb run --until-idle; kb reopen 1; kb run --until-idle");
    let first = w.git("rev-parse main~1");
    w.sh("cd repo; git reset -q --hard HEAD~2; git commit -q --allow-empty -m other; kb land 1; kb run --until-idle");
    assert_has(w.show(1)["reason"].clone(), &format!("cherry-pick {first}"));
    w.sh(&format!("git -C repo cherry-pick {first}; kb land 1; kb run --until-idle"));
    assert_eq!(w.sh("ls repo | xargs"), "file more task-1\n");
}

#[test]
fn a_pre_push_hook_holds_back_only_the_task_that_it_refuses() {
    let w = landing_on_remote("");
    w.write("repo/.git/hooks/pre-push", "#!/bin/sh\ntest ! -e task-2");
    w.sh("chmod +x repo/.git/hooks/pre-push");
    w.in_queue(3);
    wait_until("the others", || {
        w.tick();
        w.landed_in("origin.git").len() == 2
    });
    assert_eq!(w.status(2), "landing");
}
