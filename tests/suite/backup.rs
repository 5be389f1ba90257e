//! Copies of a whole board.

use crate::harness::*;

/// With some of everything.
fn with_history(w: World) -> World {
    let w = w.initialised("failure_limit = 1\n[notify.n]\nkind = 'exec'\ncommand = ['true']");
    w.sh("kb-notify");
    w.add(json!({"title": "nul \0 and \u{ffff}0", "key": "k", "metadata": {"x": 0.1}, "command": ["sh", "-c", "kb-heartbeat --checkpoint 3; echo out; exit 1"]}));
    w.sh("kb add -- true; kb add child --parent k; kb run --until-idle; kb archive 2; kb comment 1 hello; kb pause
        head -c 2500000 /dev/urandom >big; : >empty; kb attach 1 big; kb attach 1 empty");
    w
}

#[test]
fn an_export_moves_a_board_whole_to_either_database_and_back() {
    let (here, there, back) =
        (with_history(World::empty_local()), World::empty(), World::empty_local());
    let export = here.sh("kb export");
    there.feed("kb import kb -", &export).ok();
    back.feed("kb import kb -", there.sh("kb export").replace('\n', "\r\n")).ok();
    assert!(back.sh("kb export") == export);
    assert_eq!(
        there.sh("kb list --all; kb events; kb-salvage 1"),
        here.sh("kb list --all; kb events; kb-salvage 1")
    );
    there.sh(&format!(
        "cmp {} {}",
        there.show(1)["attachments"][0]["path"],
        here.path("big").display()
    ));
    there.configure("");
    assert_eq!(there.add_script("true"), 4);
    there.sh("kb resume; kb run --until-idle; kb wait 4");
}

#[test]
fn an_export_holds_no_lease_and_its_running_tasks_come_in_blocked() {
    let (here, there) = (World::new(""), World::empty());
    let lease = here.lines("kb add t >/dev/null; kb-claim --manual")[0]["lease"]
        .as_str()
        .unwrap()
        .to_owned();
    let export = here.sh("kb export");
    assert!(!export.contains(&lease[2..]));
    there.feed("kb import kb -", export).ok();
    assert_eq!((there.status(1), there.outcomes(1)), ("blocked".into(), vec!["reclaimed".into()]));
    there.attempt("kb-heartbeat --lease 1-").fails(3, "");
}

#[test]
fn a_cut_or_crooked_export_changes_nothing() {
    let (here, there) = (with_history(World::empty()), World::new(""));
    let export = here.sh("kb export");
    let without = |kind: &str| {
        export
            .split_inclusive('\n')
            .filter(|line| !line.starts_with(&format!("{{\"{kind}\"")))
            .collect::<String>()
    };
    there.feed("kb import kb -", without("end")).fails(2, "cut short");
    there.feed("kb import kb -", without("comment")).fails(2, "lines before this");
    there
        .feed("kb import kb -", export.replace("\"parent\":1", "\"parent\":9"))
        .fails(2, "contradicts itself");
    there
        .feed("kb import kb -", export.replace("attachments/1/", "attachments/1/../../"))
        .fails(2, "`path`");
    assert_eq!(there.sh("kb list --all"), "");
    here.feed("kb import kb -", export).fails(2, "a history of its own");
}

#[test]
fn a_backup_taken_under_load_can_stand_in_for_the_board() {
    let w = World::local("");
    w.add_script("until [ -e go ]; do kb-heartbeat --note $((n += 1)); touch beaten; done");
    w.launch(1);
    w.await_file("beaten");
    w.sh("kb backup copy.db; touch go; kb add -- echo later; kb run --until-idle");
    w.attempt("kb backup copy.db").fails(2, "--force");
    w.attempt("kb backup --force board/board.db").fails(2, "a live board");
    wait_until("the supervisors to go", || w.processes().is_empty());

    w.sh("rm board/board.db*; cp copy.db board/board.db; kb add -- echo anew; kb run --until-idle; kb wait; kb doctor");
    assert_eq!(
        (w.show(2)["result"].clone(), w.sh("cat board/runs/2.kept-*/stdout.log")),
        (json!("anew"), "later\n".into())
    );
}
