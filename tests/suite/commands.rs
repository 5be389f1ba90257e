//! What people type.

use crate::harness::*;

#[test]
fn every_tool_and_subcommand_has_help_with_an_example() {
    let w = World::empty();
    let help = w.sh("kb --help");
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .take_while(|line| *line != "Options:")
        .filter(|line| line.starts_with(' '));
    let subcommands = listed.map(|line| format!("kb {}", line.split_whitespace().next().unwrap()));
    let tools = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin")).unwrap();
    let tools =
        tools.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned());
    let all: Vec<_> = tools.chain(subcommands).collect();
    assert!(all.len() > 60);
    for command in all {
        assert_has(w.sh(&format!("{command} --help")), "Example");
        assert_has(include_str!("../../docs/tools.md"), &format!("`{command}"));
    }
}

#[test]
fn commands_do_not_read_stdin_unasked_and_end_quietly_on_a_closed_pipe() {
    let w = World::new("");
    w.sh("mkfifo idle; exec 0<>idle; kb add t; kb list; kb-reap; kb-claim --manual; kb-salvage 1");
    w.feed("kb add -", "{\"title\": \"t\"}".repeat(3000)).ok();
    let ran = w.attempt("kb list | head -n 1; kb events --follow | head -n 1").ok();
    assert_eq!((ran.lines().len(), &*ran.err), (2, ""));
}

#[test]
fn a_terminal_gets_a_table_in_which_text_stays_text() {
    let w = World::new("failure_limit = 1");
    w.add(json!({"title": "evil\u{1b}]0;x\u{7}\u{9b}2J", "command": ["sh", "-c", "printf '\\033[2J'; printf '\\033[2J' >&2; exit 1"]}));
    w.drain();
    let screen = w.sh("script -qec 'kb list; kb show 1; kb events; kb log 1; kb list --json; kb-salvage 1 --text' /dev/null");
    assert_has(&*screen, "ID  STATUS");
    assert_has(&*screen, r#"{"id":1"#);
    assert!(!screen.contains(['\x1b', '\x07', '\u{9b}']), "{screen:?}");
}

#[test]
fn events_can_be_followed_from_an_id() {
    let w = World::new("");
    w.sh("kb add a; kb add b");
    let _follower = w.start("kb events --follow --after 1 >seen");
    w.sh("kb comment 1 hello");
    wait_until("the new event", || w.read("seen").lines().count() == 2);
    let seen = w.lines("cat seen");
    assert_eq!(
        (column(&seen, "id"), column(&seen, "kind")),
        (json!([2, 3]), json!(["added", "commented"]))
    );
    assert_eq!(column(&w.lines("kb events 1"), "id"), json!([1, 3]));
}

#[test]
fn a_log_is_followed_from_before_the_start_through_a_retry() {
    let w = World::new("");
    let task =
        w.add_script("echo out $KB_ATTEMPT; echo err $KB_ATTEMPT >&2; gate; [ $KB_ATTEMPT = 2 ]");
    let mut follower = w.start("kb log 1 --follow >out 2>err");
    w.launch(task);
    wait_until("live output", || w.read("out") == "out 1\n");
    w.open_gate("go");
    w.drain();
    assert!(follower.wait().unwrap().success());
    assert_eq!([w.read("out"), w.read("err")], ["out 1\nout 2\n", "err 1\nerr 2\n"]);
    assert_eq!(w.sh("kb log 1; kb log 1 --run 1"), "out 2\nout 1\n");
}

#[test]
fn edit_changes_and_empties_fields() {
    let w = World::new("");
    w.sh("kb add t --tenant a --key k; kb add other");
    let task = &w.lines("kb edit k --title=-new --priority -3 --not-before 1h --unset tenant")[0];
    assert_eq!(
        json!([task["title"], task["priority"], task["tenant"], task["status"]]),
        json!(["-new", -3, null, "todo"])
    );
    assert_eq!(
        w.events("edited")[0]["payload"]["fields"],
        json!(["title", "status", "priority", "tenant", "not_before"])
    );
    w.attempt("kb edit 2 --key k").fails(2, "already names task 1");
    w.attempt("kb edit 2").fails(2, "nothing to change");
    w.attempt("kb edit 2 --verify 'a && b'").fails(2, "sh -c");
}

#[test]
fn a_person_settles_tasks_that_are_not_running_all_or_none() {
    let w = World::new("");
    w.sh("kb add a --assignee x; kb add b; kb add c; kb complete 1 --summary 'by hand'; kb block 2 --reason later; kb cancel 3; kb cancel 3");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "blocked", "cancelled"]));
    assert_eq!(column(&w.lines("kb list --assignee x"), "result"), json!(["by hand"]));
    w.attempt("kb unblock 2 3").fails(2, "task 3 is cancelled");
    w.attempt("kb cancel 2 9").fails(2, "there is no task 9");
    w.attempt("kb release 2").fails(2, "only a running task");
    assert_eq!(
        column(&w.lines("kb list --status blocked,cancelled"), "status"),
        json!(["blocked", "cancelled"])
    );
}

#[test]
fn the_table_of_config_keys_has_every_key() {
    let source = include_str!("../../lib/config/src/section.rs")
        .split("impl Section")
        .next()
        .unwrap()
        .to_owned()
        + include_str!("../../lib/board/src/limits.rs")
            .split("macro_rules! define_limits")
            .next()
            .unwrap();
    let field = regex_lite::Regex::new(r"(?m)^ {12}(?:pub )?([a-z_]+): ").unwrap();
    let keys: Vec<_> = field.captures_iter(&source).map(|found| found[1].to_owned()).collect();
    assert!(keys.len() > 70, "{keys:?}");
    let rows = include_str!("../../docs/config.md").split("## Every key").nth(1).unwrap();
    let rows = rows.split("\n## ").next().unwrap().lines().filter_map(|row| row.split('|').nth(1));
    let named: String = rows.collect();
    for key in keys {
        assert!(
            named.contains(&format!("`{key}`")) || named.contains(&format!("`[{key}")),
            "{key}"
        );
    }
}
