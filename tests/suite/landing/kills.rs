//! `kill -9` at each call that a landing makes to git.

use super::*;

const TICK: &str = "PATH=$W/bin:$PATH tick";

fn prepared(is_remote: bool, stop_at: &str) -> World {
    let w = if is_remote { landing_on_remote("") } else { landing("") };
    w.does("1", "echo task >>file");
    w.in_queue(2);
    w.sh(&format!("mkdir bin; ln -s $(command -v killing-git) bin/git; echo {stop_at} >stop-at; echo mine >repo/notes"));
    w
}

fn kill_at_each_call(is_remote: bool) {
    let w = prepared(is_remote, "0");
    w.sh(&format!("{TICK}; kb wait"));
    let calls: Vec<_> = w.read("calls").lines().map(String::from).collect();
    let writes = ["update-ref", "read-tree", "update-index", "push", "init", "commit-tree"];
    let numbers =
        (1..).zip(&calls).filter(|(_, call)| writes.iter().any(|word| call.contains(word)));
    let numbers: Vec<_> = numbers.map(|(number, _)| number).chain([calls.len()]).collect();
    assert!(numbers.len() > 5, "{calls:#?}");

    // The moment after one call differs little from the moment before the next.
    let moments = sized(&["after"][..], &["before", "after"]);
    for (number, when) in
        numbers.into_iter().flat_map(|number| moments.iter().map(move |when| (number, when)))
    {
        let case = format!("{when} git {}", calls[number - 1]);
        let w = prepared(is_remote, &format!("{number} {when}"));
        w.sh(TICK);
        w.await_file("stopped");
        w.kill_all();
        w.drain();
        let repo = if is_remote { "origin.git" } else { "repo" };
        assert_eq!(w.landed_in(repo), [1, 2], "{case}");
        assert_eq!(w.sh(&format!("git -C {repo} show main:file")), "one\ntask\n", "{case}");
        assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "done"]), "{case}");
        assert_eq!(w.git("status --short"), "?? notes", "{case}");
        assert_eq!(w.sh("find repo/.git -name '*.lock'"), "", "{case}");
    }
}

#[test]
fn each_task_lands_once_on_a_branch_that_is_checked_out() {
    kill_at_each_call(false);
}

#[test]
fn each_task_lands_once_on_a_remote() {
    kill_at_each_call(true);
}

#[test]
fn a_landing_is_made_again_if_its_supervisor_was_lost_with_no_step_on_record() {
    let unstarted = r#"sed -i 's/"phase":"[a-z]*"/"phase":"registering"/; s/"step":"verify"/"step":"worker"/' ledger.json"#;
    // A power cut may leave the run's own records empty.
    for harm in [unstarted, ": >ledger.json", ": >ledger.json; : >plan.json"] {
        let w = landing("");
        w.in_queue(1);
        w.write("on-check.1", "touch $W/checking; gate");
        w.tick();
        w.await_file("checking");
        w.kill_all();
        w.sh(&format!("cd board/runs/2; {harm}"));
        assert!(!column(&w.tick(), "kind").to_string().contains("error"), "{harm}");
        w.drain();
        assert_eq!((w.landed(), w.events("sent_back")), (vec![1], vec![]), "{harm}");
    }
}

#[test]
fn a_check_outlives_its_supervisor_and_a_killed_check_blames_nobody() {
    let w = landing("");
    w.in_queue(1);
    w.write("on-check.1", "echo $PPID >$W/pid; mv $W/pid $W/check; gate");
    let spawned = w.tick().into_iter().find(|line| line["kind"] == "spawned").unwrap();
    w.await_file("check");
    w.kill(pid(&spawned["supervisor_pid"]));
    w.tick();
    assert_eq!(w.checks().len(), 1);
    w.kill(w.read("check").trim().parse().unwrap());
    w.drain();
    assert_eq!((w.landed(), w.checks()), (vec![1], vec!["[1]".into(); 2]));
    assert_eq!(w.events("flaky").len(), 0);
}

#[test]
fn a_git_that_is_killed_alone_leaves_no_lock_on_the_target() {
    let w = landing("");
    w.in_queue(1);
    // It is called with the locks held.
    w.write(
        "repo/.git/hooks/reference-transaction",
        "#!/bin/sh\n[ $1 = prepared ] && grep -q heads/main && mkdir $W/killed && kill -9 $PPID; exit 0",
    );
    w.sh(
        "chmod +x repo/.git/hooks/reference-transaction; kb run --until-idle; kb run --until-idle",
    );
    assert!(w.path("killed").exists());
    assert_eq!((w.landed(), w.sh("find repo/.git -name '*.lock'")), (vec![1], String::new()));
}

#[test]
fn a_move_that_is_seen_through_twice_keeps_its_empty_files() {
    let w = landing("");
    w.does("1", "touch empty");
    w.in_queue(1);
    // The record of the move, as it is until the checkout has followed.
    let hook = "#!/bin/sh\ngrep -q heads/main && cp -p $(grep -l checkouts $W/board/landing/*.*) $W/saved; exit 0";
    w.write("repo/.git/hooks/reference-transaction", hook);
    w.sh("mkdir saved; chmod +x repo/.git/hooks/reference-transaction; kb run --until-idle");
    w.sh("rm repo/.git/hooks/reference-transaction; cp saved/* board/landing");
    w.sh("kb add more --assignee p; kb run --until-idle");
    assert_eq!((w.landed(), w.git("status --short")), (vec![1, 2], String::new()));
}
