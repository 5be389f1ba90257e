//! Parents and schedules.

use crate::harness::*;

#[test]
fn a_diamond_runs_in_order_and_the_join_sees_its_parents() {
    let w = World::with_profile(
        "",
        r#"echo $KB_TASK >>"$W/order"; cp "$KB_BRIEF" "$W/brief-$KB_TASK"
        kb complete --summary "summary of $KB_TASK" --metadata "{\"from\": $KB_TASK}""#,
    );
    let batch = r#"{"title": "join", "key": "join", "parents": ["left", "right"]}
                   {"title": "left", "key": "left", "parents": ["top"]}
                   {"title": "right", "key": "right", "parents": ["top", "top"]}
                   {"title": "top", "key": "top"}"#;
    let added = w.feed("kb add - --assignee p", batch).ok().lines();
    assert_eq!(column(&added, "status"), json!(["todo", "todo", "todo", "ready"]));
    w.drain();

    assert!(["4\n2\n3\n1\n", "4\n3\n2\n1\n"].contains(&&*w.read("order")));
    for part in ["summary of 2", "summary of 3", r#"{"from":2}"#] {
        assert_has(w.read("brief-1"), part);
    }
    assert!(!w.read("brief-1").contains("summary of 4"));
}

#[test]
fn a_scheduled_task_is_promoted_when_its_time_has_come() {
    let w = World::new("");
    w.sh("kb add soon --not-before 300ms; kb add later --not-before 2100-01-01T01:00:00+01:00");
    wait_until("promotion", || w.lines("kb-promote") == [json!({"kind": "promoted", "task": 1})]);
    assert!(w.events("promoted")[0]["at"].as_str() >= w.show(1)["not_before"].as_str());
    assert_eq!(
        (w.status(2), &w.show(2)["not_before"]),
        ("todo".into(), &json!("2100-01-01T00:00:00.000Z"))
    );
}

#[test]
fn link_holds_a_task_back_and_unlink_lets_it_go() {
    let w = World::new("");
    w.sh("kb add a; kb add b; kb add c; kb link 1 2; kb link 2 3; kb link 2 3");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["ready", "todo", "todo"]));
    w.attempt("kb link 3 1").fails(2, "cycle");
    w.attempt("kb link 1 1").fails(2, "cycle");
    w.attempt("kb unlink 2 1").fails(2, "name the parent first");
    assert_eq!(column(&w.lines("kb unlink 1 2 >/dev/null; kb-promote"), "task"), json!([2]));
    assert_eq!(column(&w.lines("kb complete 2 >/dev/null; kb-promote"), "task"), json!([3]));
}

#[test]
fn wait_succeeds_only_if_all_are_done_and_does_not_hang_behind_a_blocked_parent() {
    let w = World::new("");
    w.sh("kb add -- true; kb add -- false; kb add --parent 2 -- true; kb add --parent 3 -- true");
    w.attempt("kb wait 1 --timeout 50ms").fails(1, "timed out");
    let _run = w.start("kb run");
    assert_eq!(column(&w.lines("kb wait 1"), "status"), json!(["done"]));
    w.attempt("kb wait 1 4").fails(1, "task 4 waits for task 2, which is blocked");
    w.attempt("kb wait").fails(1, "3 not done");
    w.sh("kb edit 2 -- true; kb unblock 2; kb list | kb wait -");
}
