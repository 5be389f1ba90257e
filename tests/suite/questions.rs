//! A blocked task's question, and its answer.

use crate::harness::*;

const ASK: &str = "kb block --reason 'Which database?' --option SQLite --option PostgreSQL";

#[test]
fn an_answer_unblocks_the_task_and_resumes_its_conversation() {
    let w = World::with_agent("claude", "");
    w.play(1, recorded("claude-completed").then(ASK));
    assert_eq!(w.show(1)["question"], json!({"options": ["SQLite", "PostgreSQL"]}));
    let task = &w.lines("kb answer 1 2")[0];
    assert_eq!(
        json!([task["status"], task["question"], task["reason"]]),
        json!(["ready", null, null])
    );
    assert_eq!(w.play(2, recorded("claude-completed"))["resumed"], true);
    assert_has(w.read("plays/2/stdin").split("# Task 1").next().unwrap(), "Answer: PostgreSQL");
}

#[test]
fn an_answer_that_comes_before_the_worker_has_gone_counts() {
    let w = World::with_profile(
        "",
        &format!("[ $KB_ATTEMPT = 2 ] || {{ {ASK}; touch $W/up; gate; }}; grep Answer $KB_BRIEF"),
    );
    w.add_for_profile();
    w.launch(1);
    w.await_file("up");
    w.mcp("").call("answer", json!({"task": 1, "text": "Neither"})).unwrap();
    w.open_gate("go");
    w.drain();
    assert_eq!(
        (w.outcomes(1), &w.show(1)["result"]),
        (vec!["blocked".into(), "completed".into()], &json!("Answer: Neither"))
    );
    assert_eq!(w.show(1)["caveats"], json!([]));
}

#[test]
fn the_options_are_wherever_the_question_is() {
    let w = World::new(&format!(
        "[notify.out]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >>$W/notices']\n[profile.p]\ncommand = {}",
        json!(["sh", "-c", ASK])
    ));
    w.sh("kb-notify; kb add t --assignee p; kb run --until-idle; kb-notify");
    let on_a_terminal = |command: &str| {
        w.sh(&format!("COLUMNS=200 script -qec 'stty cols 200; {command}' /dev/null"))
    };
    for (view, text) in [
        ("list", on_a_terminal("kb list")),
        ("show", on_a_terminal("kb show 1")),
        ("status", on_a_terminal("kb status")),
        ("report", w.sh("kb report --format text")),
        ("Markdown", w.sh("kb report --format markdown").replace('\\', "")),
        ("notice", w.read("notices")),
    ] {
        assert!(text.contains("(1) SQLite") && text.contains("(2) PostgreSQL"), "{view}: {text}");
    }
    assert_has(w.lines("cat notices")[0]["next"].clone(), "kb answer 1");
}

#[test]
fn a_task_that_asks_nothing_takes_no_answer() {
    let w = World::new("failure_limit = 1");
    w.sh(
        "kb add -- false; kb run --until-idle; kb add idle; kb add asked; kb block 3 --reason why",
    );
    w.attempt("kb answer 1 yes").fails(2, "task 1 is blocked; it asks nothing, but has failed");
    w.attempt("kb answer 2 yes").fails(2, "task 2 is ready; it asks nothing");
    w.attempt("kb answer 3 ' '").fails(2, "the answer is empty");
    w.attempt("kb block 2 --reason r --option ''").fails(2, "`option` is empty");
    assert_eq!(column(&w.lines("kb show 1 2 3"), "comments"), json!([[], [], []]));
}
