//! Good work, and how it reaches the target.

use super::*;

#[test]
fn a_checked_task_lands_as_one_commit_through_the_five_stage_tick() {
    let w = World::with_clone(CHECKED, "exec land-worker");
    w.does("1", "echo x >junk; git add .; git commit -qm junk; rm junk; echo two >file; kb complete --summary 'Made it two.'");
    w.add_tasks(1);
    w.tick();
    w.await_end(1);
    assert_eq!((w.status(1), w.landed()), ("landing".into(), vec![]));
    w.tick();
    wait_until("the landing", || w.status(1) == "done");

    let message = format!("Change 1\n\nMade it two.\n\nKb-Work: {}\nKb-Task: 1", w.work(1));
    assert_eq!(w.git("log -1 --format=%B main"), message);
    assert_eq!(w.git("log --format='%an %cn' main"), "Test Test\nTest Test");
    assert_eq!(w.git("log --format=%s main -- junk"), "");
    assert_eq!((w.read("repo/file"), w.git("status --short")), ("two\n".into(), "".into()));
    let landed = &w.show(1)["landed"];
    assert_eq!(
        json!([landed["branch"], landed["commit"]]),
        json!(["main", w.git("rev-parse main")])
    );
    assert_eq!(w.outcomes(1), ["completed"]);
}

#[test]
fn a_batch_lands_parents_first_and_then_by_priority_with_one_check() {
    let w = landing("stack = true\nland_batch = 3");
    w.add_tasks(4);
    w.sh(
        "kb list | kb edit - --review; kb link 2 1; kb edit 1 --priority 9; kb edit 4 --priority 5",
    );
    w.drain();
    w.accept_all();
    w.drain();
    assert_eq!(w.landed(), [4, 2, 1, 3]);
    assert_eq!(w.checks(), ["[4,2,1]", "[3]"]);
    assert_eq!(w.git("reflog main").lines().count(), 3);
}

#[test]
fn a_target_that_moves_during_the_check_is_built_on_again() {
    let w = landing("");
    w.in_queue(1);
    w.write("on-check.1", "cd $W/repo; echo mine >mine; git add mine; git commit -qm mine");
    w.drain();
    assert_eq!(w.git("log --format=%s main"), "Change 1\nmine\nfirst");
    assert_eq!(w.checks(), ["[1]", "[1]"]);
}

#[test]
fn a_branch_has_one_landing_at_a_time_and_two_branches_have_two() {
    let w = landing("land_batch = 1");
    w.git("branch next");
    w.in_review(3);
    w.sh("kb edit 3 --land next");
    w.accept_all();
    ["1", "2"].iter().for_each(|number| w.write(&format!("on-check.{number}"), "gate"));
    w.sh("tick & tick & tick; wait");
    wait_until("two checks", || w.checks().len() == 2);
    assert_eq!(w.tick(), [] as [Value; 0]);
    w.open_gate("go");
    w.drain();
    assert_eq!(w.landed(), [1, 2]);
    assert_eq!(w.git("log --format=%s next"), "Change 3\nfirst");
}

#[test]
fn the_workspace_stays_warm_with_its_setup_and_its_copies() {
    let w = landing(
        r#"copy = ['ignored']
           setup = ['sh', '-c', 'mkdir -p cache; echo "*" >cache/.gitignore; echo "${KB_LANDING:-}" >>$W/setups']
           land_verify = ['sh', '-ec', 'test ! -e stray; touch stray; cat ignored >>cache/seen; cp cache/seen $W/seen']
           land_batch = 1"#,
    );
    w.write("repo/ignored", "secret\n");
    w.in_queue(2);
    w.drain();
    assert_eq!(w.landed(), [1, 2]);
    assert_eq!((w.read("setups").trim(), &*w.read("seen")), ("1", "secret\nsecret\n"));
    assert_eq!(w.git("ls-tree --name-only main"), ".gitignore\nfile\ntask-1\ntask-2");
}

#[test]
fn each_method_leaves_its_own_history() {
    for (method, subjects) in [
        ("squash", "Change 1, mine, first"),
        ("rebase", "b, a, mine, first"),
        ("merge", "Change 1, b, a, mine, first"),
    ] {
        let w = landing(&format!("land_method = '{method}'"));
        w.does("1", "for name in a b; do touch $name; git add .; git commit -qm $name --author 'Bot <bot@localhost>'; done");
        w.in_queue(1);
        w.sh("cd repo; touch mine; git add .; git commit -qm mine");
        w.drain();
        assert_eq!(w.git("log --topo-order --format=%s main").replace('\n', ", "), subjects);
        assert_eq!(
            (w.landed(), w.sh("ls repo")),
            (vec![1], "a\nb\nfile\nmine\n".into()),
            "{method}"
        );
        assert_eq!(w.git("log -1 --format=%an main") == "Bot", method == "rebase");
    }
}

#[test]
fn the_users_signing_settings_apply() {
    let w = landing("");
    w.write("signer", "#!/bin/sh\ncat >/dev/null; test -e $W/key || exit 2\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf 'signed by the user\\n'");
    w.in_queue(1);
    w.sh("chmod +x signer; cd repo; git config commit.gpgSign true; git config gpg.program $W/signer");
    w.tick();
    wait_until("a refusal", || !w.show(1)["reason"].is_null());
    assert_has(w.show(1)["reason"].clone(), "cannot make a signed commit");
    assert_eq!(w.landed(), [0; 0]);
    w.open_gate("key");
    w.drain();
    assert_has(w.git("cat-file commit main"), "gpgsig signed by the user");
}

#[test]
fn an_imported_issue_is_closed_and_a_workers_words_stay_words() {
    let w = landing("");
    w.does("1", r"touch new; printf 'Done \033[31mnow\033[0m $(touch $W/run)\nKb-Task: 9\n' | kb complete --summary -");
    let issue = json!([{"title": "--amend `id`", "body": "", "url": "https://github.com/acme/shop/issues/12"}]);
    w.feed("kb import github - --assignee p", issue.to_string()).ok();
    w.drain();
    assert_eq!(w.landed(), [1]);
    assert_has(
        w.git("log -1 --format=%B main"),
        "--amend `id`\n\nDone now $(touch $W/run)\n> Kb-Task: 9\n\nCloses #12\n",
    );
}

#[test]
fn work_that_a_person_has_merged_already_adds_no_commit() {
    let w = landing("");
    w.in_queue(2);
    w.sh(&format!(
        "cd repo; git merge -q {}; git merge -q --squash {}; git commit -qm mine",
        w.work(1),
        w.work(2)
    ));
    let tip = w.git("rev-parse main");
    w.drain();
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "done"]));
    assert_eq!((w.git("rev-parse main"), w.checks().len()), (tip, 0));
}

#[test]
fn a_task_that_is_cancelled_in_a_batch_stays_out_and_the_rest_land() {
    let w = landing("");
    w.in_queue(3);
    w.write("on-check.1", "gate");
    w.tick();
    w.await_file("checks");
    w.attempt("kb reject 2 --reason no").fails(2, "is landing task 2 now");
    w.sh("kb cancel 2");
    w.drain();
    assert_eq!((w.landed(), w.status(2)), (vec![1, 3], "cancelled".into()));
}

#[test]
fn a_reopened_task_starts_from_the_target_and_lands_its_second_change() {
    let w = landing("");
    w.does("1.2", "test -e task-2; echo again >>task-1");
    w.in_queue(2);
    w.drain();
    w.sh("kb reopen 1; kb edit 1 --review=false");
    w.drain();
    assert_eq!((w.landed(), w.read("repo/task-1")), (vec![1, 2, 1], "1\nagain\n".into()));
}

#[test]
fn a_paused_board_lands_nothing() {
    let w = landing("");
    w.in_queue(1);
    w.sh("kb pause; kb run --until-idle");
    assert_eq!(w.landed(), [0; 0]);
    w.sh("kb resume; kb run --until-idle");
    assert_eq!(w.landed(), [1]);
}
