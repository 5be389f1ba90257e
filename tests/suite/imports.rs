//! Work that comes from Hermes Kanban, GitHub and Linear.

use crate::harness::*;

fn hermes(w: &World, changes: &str) {
    w.sh("mkdir -p theirs");
    let db = rusqlite::Connection::open(w.path("theirs/kanban.db")).unwrap();
    db.execute_batch(&format!(
        "PRAGMA journal_mode = wal; {} {changes}",
        include_str!("../fixtures/hermes.sql")
    ))
    .unwrap();
}

#[test]
fn a_hermes_board_comes_over_once_and_starts_nothing_by_surprise() {
    let w = World::new("[notify.log]\nkind = 'exec'\ncommand = ['true']");
    hermes(&w, "");
    let before = w.sh("kb-notify; sha256sum theirs/*");
    let ran = w.attempt("kb import hermes theirs/kanban.db").ok();
    assert_eq!(
        column(&ran.lines(), "status"),
        json!(["ready", "done", "blocked", "blocked", "blocked", "cancelled"])
    );
    assert_has(&*ran.err, "not carried: t_b: a row of task_links: its parent is gone");
    assert_has(&*ran.err, "not carried: the 1 rows of kanban_notify_subs");
    let [second, first, running, triage, stuck] = [1, 2, 3, 4, 5].map(|id| w.show(id));
    assert_eq!(
        json!([
            second["key"],
            second["parents"],
            second["workspace"],
            second["skills"],
            second["failure_limit"],
            second["comments"][0]["body"]
        ]),
        json!(["t_b", [2], "clone:/srv/app", ["rust"], 3, "Mind the tests."])
    );
    assert_eq!(
        json!([
            first["result"],
            first["updated_at"],
            first["runs"][0]["metadata"],
            running["runs"][0]["note"],
            stuck["reason"]
        ]),
        json!(["It works", "2023-11-14T22:14:20.000Z", {"files": 2}, "batch 12", "Which domain?"])
    );
    assert_has(running["reason"].clone(), "was running");
    assert_has(triage["reason"].clone(), "triage");
    assert_eq!(w.events("heartbeat")[0]["run"], running["runs"][0]["id"]);

    let history = w.sh("kb events");
    assert_eq!(w.sh("kb import hermes theirs/kanban.db; kb-notify"), "");
    assert_eq!((w.sh("kb events"), w.sh("sha256sum theirs/*")), (history, before));
}

#[test]
fn a_later_hermes_board_brings_its_attachments_and_says_what_stays_behind() {
    let w = World::empty();
    w.write("theirs/attachments/t_a/plan.txt", "the plan");
    hermes(&w, "ALTER TABLE tasks ADD model_override; ALTER TABLE tasks ADD goal_mode;
        UPDATE tasks SET model_override = 'small', goal_mode = 1, status = 'scheduled' WHERE id = 't_b';
        CREATE TABLE task_attachments (id, task_id, filename, stored_path, created_at);
        INSERT INTO task_attachments VALUES (1, 't_a', 'plan.txt', '/moved/plan.txt', 1), (2, 't_a', 'x', '/moved/x', 1)");
    let ran = w.attempt("kb import hermes theirs/kanban.db").ok();
    assert_eq!(
        json!([ran.lines()[0]["model"], ran.lines()[0]["status"]]),
        json!(["small", "blocked"])
    );
    assert_has(&*ran.err, "t_b: goal_mode = 1");
    assert_has(&*ran.err, "/moved/x is missing");
    assert_eq!(w.read(w.show(2)["attachments"][0]["path"].as_str().unwrap()), "the plan");
    w.attempt("kb import hermes theirs/attachments/t_a/plan.txt").fails(2, "as a Hermes board");
}

#[test]
fn a_nightly_import_from_github_adds_only_what_is_new() {
    let w = World::empty();
    let issue = |number: u32, state: &str| json!({"title": "Crash", "body": "a\r\nb", "state": state, "labels": [{"name": "bug"}], "url": format!("https://github.com/o/r/issues/{number}")});
    let import = |issues: Value| {
        w.feed("kb import github - --assignee p --title Fix: --body Be.brief", issues.to_string())
    };
    let task = import(json!([issue(1, "OPEN")])).ok().lines().remove(0);
    assert_eq!(
        json!([
            task["key"],
            task["title"],
            task["body"],
            task["assignee"],
            task["metadata"]["labels"]
        ]),
        json!([
            "github:o/r#1",
            "Fix: Crash",
            "Be.brief\n\nhttps://github.com/o/r/issues/1\n\na\nb",
            "p",
            ["bug"]
        ])
    );
    let again = import(json!([issue(3, "CLOSED"), issue(2, "OPEN"), issue(1, "OPEN")])).ok();
    assert_eq!(column(&again.lines(), "key"), json!(["github:o/r#2"]));
    import(json!([issue(4, "OPEN"), {"number": 5, "title": "t"}]))
        .fails(2, "--json title,body,url");
    assert_eq!(w.lines("kb list").len(), 2);
}

#[test]
fn linear_issues_keep_their_urgency_and_name_their_issue() {
    let w = World::empty();
    let nodes = json!([
        {"identifier": "ENG-1", "title": "Urgent", "priority": 1, "description": null},
        {"identifier": "ENG-2", "title": "Whenever", "priority": 0, "parent": {"identifier": "ENG-9"}},
        {"identifier": "ENG-3", "title": "Over", "state": {"type": "completed"}},
    ]);
    let tasks = w
        .feed(
            "kb import linear -",
            json!({"data": {"team": {"issues": {"nodes": nodes}}}}).to_string(),
        )
        .ok()
        .lines();
    assert_eq!(
        (column(&tasks, "priority"), &tasks[0]["metadata"]["linear_issue"]),
        (json!([4, 0]), &json!("ENG-1"))
    );
    assert_eq!(w.feed("kb import linear -", nodes.to_string()).ok().out, "");
    w.feed("kb import linear -", r#"{"errors": [{"message": "Authentication required"}]}"#)
        .fails(2, "Authentication required");
}

#[test]
fn a_second_import_updates_what_was_edited_and_cancels_what_was_closed() {
    let w = World::with_profile("", "kb block --reason later");
    let import = |bodies: [&str; 4], closed: usize| {
        let issue = |(number, body)| {
            let state = if number == closed { "CLOSED" } else { "OPEN" };
            let url = format!("https://github.com/acme/shop/issues/{number}");
            json!({"title": "An issue", "body": body, "state": state, "url": url})
        };
        let listing = Value::from_iter((1..).zip(bodies).map(issue));
        w.feed("kb import github - --assignee p", listing.to_string()).ok();
    };
    import(["old"; 4], 0);
    w.sh("kb edit 4 --body mine; kb edit 1 2 4 --not-before 1h; kb run --until-idle");
    for _ in 0..2 {
        import(["old", "new", "new", "old"], 1);
    }
    let [closed, queued, started, edited_here] = [1, 2, 3, 4].map(|id| w.show(id));
    assert_eq!(closed["status"], "cancelled");
    assert_has(queued["body"].clone(), "new");
    assert_has(started["body"].clone(), "old");
    assert_eq!(started["comments"].as_array().unwrap().len(), 1);
    assert_has(started["comments"][0]["body"].clone(), "new");
    assert_eq!(edited_here["body"], "mine");

    w.sh("kb reopen 1");
    import(["old", "new", "new", "old"], 1);
    assert_eq!(w.status(1), "todo");
}
