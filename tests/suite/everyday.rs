//! Plain jobs: shell lines, lists, `--after`, local times, search and likely mistakes.

use crate::harness::*;

#[test]
fn each_line_is_a_task_and_never_part_of_a_script() {
    let w = World::new("max_running = 1");
    w.write("names", "\u{feff}one two\r\n\r\n$(touch bad); x\r\nlast");
    w.write("jobs", "echo a | tr a b >>out\n");
    w.sh(r#"kb add --lines names -- touch; kb add --lines names --shell 'echo "$1" >>said'
        kb add --lines jobs --shell; kb add --shell 'echo c | tr c d >>out'; kb run --until-idle"#);
    assert!(
        w.path("one two").exists() && w.path("$(touch bad); x").exists() && !w.path("bad").exists()
    );
    assert_eq!([w.read("said"), w.read("out")], ["one two\n$(touch bad); x\nlast\n", "b\nd\n"]);
    assert_eq!(
        column(&w.lines("kb add --lines - <names"), "title"),
        json!(["one two", "$(touch bad); x", "last"])
    );
    w.feed("kb add --lines -", b"fine\n\xff\n").fails(2, "line 2");
    w.attempt("kb add --shell").fails(2, "needs a line");
    assert_eq!(w.lines("kb list").len(), 11);
}

#[test]
fn a_task_starts_after_another_however_that_ends() {
    let w = World::new("failure_limit = 1");
    w.sh("kb add -- true; kb add -- false; kb add nobodys; kb add --after 1 --after 2 --after '#3' -- true; kb run --until-idle");
    assert_eq!([w.status(2), w.status(4)], ["blocked", "todo"]);
    w.attempt("kb link 4 3").fails(2, "cycle");
    w.feed("kb add -", r#"{"key": "a", "title": "a", "after": ["b"]} {"key": "b", "title": "b", "parents": ["a"]}"#).fails(2, "cycle");
    w.attempt("kb add x --after 99").fails(2, "`after`: there is no task 99");

    let copy = World::new("");
    copy.feed("kb import kb -", w.sh("kb export")).ok();
    for w in [&w, &copy] {
        w.sh("kb unblock 2; kb cancel 3; kb-promote");
        assert_eq!((w.status(4), &w.show(4)["after"]), ("ready".into(), &json!([1, 2, 3])));
    }
    assert_eq!(w.lines("kb add --after 1 -- true")[0]["status"], "ready");
}

#[test]
fn times_are_local_and_a_hash_names_an_id() {
    let w = World::new("");
    let at = |time: &str| {
        w.lines(&format!("TZ=JST-9 kb add x --not-before '{time}'"))[0]["not_before"].clone()
    };
    assert_eq!(at("2037-01-05 06:00"), "2037-01-04T21:00:00.000Z");
    for (time, utc) in [("22:00", "T13:00:00"), ("6:30", "T21:30:00")] {
        assert_has(at(time), utc);
    }
    assert_eq!(
        column(&w.lines("kb-promote >&2; kb list"), "status"),
        json!(["todo", "todo", "todo"])
    );
    w.attempt("kb add x --not-before 25:00").fails(2, "local time");
    assert_eq!(w.lines("kb show '#2'")[0]["id"], 2);
    assert_eq!(w.lines("kb add y --key '#2' >&2; kb show '#2'")[0]["id"], 4);
}

#[test]
fn a_search_ignores_case_in_any_script() {
    let w = World::new("");
    w.sh("kb add 'Überprüfe die Straße' --assignee Bob; kb add ΟΔΌΣ --body 'Исправить ошибку'; kb add other");
    for (words, ids) in [
        ("überprüfe STRASSE", vec![1]),
        ("U\u{308}berpr", vec![1]),
        ("bob", vec![1]),
        ("οδός ИСПРАВИТЬ", vec![2]),
        ("#3", vec![3]),
        ("%", vec![]),
    ] {
        assert_eq!(
            column(&w.lines(&format!("kb list --search '{words}'")), "id"),
            json!(ids),
            "{words}"
        );
    }
    assert_eq!(w.sh("kb list --search bob --status done"), "");
}

#[test]
fn jobs_takes_the_place_of_max_running() {
    let w = World::new("max_running = 1");
    w.sh("seq 4 | kb add --lines - --workspace scratch --shell gate");
    w.start("exec kb run --jobs 3 >/dev/null");
    wait_until("three at once", || w.lines("kb list --status running").len() == 3);
    assert_eq!(w.status(4), "ready");
}

#[test]
fn a_likely_mistake_is_warned_of() {
    let w = World::with_profile("", "gate");
    let warning = |command: &str| w.attempt(command).ok().err;
    assert_eq!(warning("kb add x --assignee p"), "");
    assert_has(warning("kb add x --assignee codr"), "no [profile.codr] (it has p)");
    assert_has(warning("kb edit 2 --assignee q"), "no [profile.q]");
    w.launch(1);
    assert_has(warning("kb edit 1 --body new"), "running as it was before this edit");
    assert_eq!(warning("kb edit 1 --priority 2"), "");
    for command in ["'cat a/b | wc'", "cat a '|' wc"] {
        assert_has(warning(&format!("kb add -- {command}")), "use --shell");
    }
}

#[test]
fn an_imported_issue_waits_for_those_that_it_names() {
    let w = World::new("");
    let issue = |number: u32, body: &str| json!({"title": "t", "body": body, "url": format!("https://github.com/A/b/issues/{number}")});
    w.feed("kb import github -", issue(100, "").to_string()).ok();
    let issues = json!([
        issue(103, "**Blocked by:** #101, a/b#102 and #100. See #104"),
        issue(101, "This no longer depends on #102."),
        issue(102, "depends on\r\n- https://github.com/A/b/issues/101\r\n- #7"),
        issue(104, ""),
    ]);
    let ran = w.feed("kb import github - --link", issues.to_string()).ok();
    assert_eq!(column(&ran.lines(), "parents"), json!([[1, 3, 4], [], [3], []]));
    assert_has(ran.err, "depends on github:a/b#7, which is neither");
    let unlinked = w.feed("kb import github - --key-prefix again-", issues.to_string()).lines();
    assert_eq!(unlinked[0]["parents"], json!([]));
}
