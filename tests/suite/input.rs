//! Bad input changes nothing and says why; untidy input reads like tidy input.

use crate::harness::*;

#[test]
fn a_bad_batch_names_its_line_and_field_and_adds_nothing() {
    let w = World::new("");
    let long = |field: &str, bytes| json!({"title": "t", field: "x".repeat(bytes)}).to_string();
    for (second_line, message) in [
        (r#"{"title": "b",}"#, "line 2: broken JSON"),
        ("{\"title\": \"b\"\n{\"title\": \"c\"}", "line 2: broken JSON"),
        ("{\"title\": \"b}\n{\"title\": \"c\"}", "line 2: broken JSON"),
        (r#"[{"title": "b"}"#, "line 2: broken JSON"),
        (r#"{"title": "b"}}"#, "line 2: broken JSON"),
        ("\"just text\"", "line 2: invalid type: string"),
        (
            r#"{"title": "b", "asignee": "x"}"#,
            "line 2: unknown field `asignee`; the nearest known one is `assignee`",
        ),
        (r#"{"title": "b", "title": "c"}"#, "line 2: duplicate field `title`"),
        ("{\n\"title\": \"b\",\n\"priority\": \"high\"\n}", "line 4: `priority`"),
        (r#"{"body": "b"}"#, "line 2: a task needs a `title` or a `command`"),
        (
            r#"{"title": "b", "parents": ["nope"]}"#,
            "line 2: `parents`: there is no task with the key \"nope\"",
        ),
        (r#"{"title": "b", "parents": [99]}"#, "line 2: `parents`: there is no task 99"),
        (
            r#"{"title": "b", "key": "b", "parents": ["b"]}"#,
            "line 2: `parents`: a task cannot be its own parent",
        ),
        (
            "{\"title\": \"b\", \"key\": \"b\", \"parents\": [\"c\"]}\n{\"title\": \"c\", \"key\": \"c\", \"parents\": [\"a\", \"b\"]}",
            r#"line 2: `parents` make a cycle ("b" -> "c" -> "b")"#,
        ),
        (
            r#"{"title": "b", "max_runtime": "soon"}"#,
            "line 2: `max_runtime`: \"soon\" is not a duration",
        ),
        (r#"{"title": "b", "not_before": "2030-01-01 10:00"}"#, "line 2: `not_before`"),
        (r#"{"title": "b", "failure_limit": 0}"#, "line 2: `failure_limit`"),
        (r#"{"title": "b", "workspace": "/tmp"}"#, "line 2: `workspace`"),
        (r#"{"command": "make test"}"#, "line 2: `command`: expected a list"),
        (r#"{"command": ["a\u0000"]}"#, "line 2: `command`: an argument holds a NUL"),
        (&long("title", 1025), "line 2: `title` is over its limit of 1 KiB"),
        (&long("body", (1 << 20) + 1), "line 2: `body` is over its limit of 1 MiB"),
        (&long("metadata", 1 << 20), "line 2: `metadata` is over its limit of 1 MiB"),
    ] {
        w.feed("kb add -", format!("{{\"title\": \"a\", \"key\": \"a\"}}\n{second_line}\n"))
            .fails(2, message);
    }
    w.feed("kb add -", b"{\"title\": \"caf\xe9\"}").fails(2, "line 1: this is not UTF-8");
    w.attempt("kb add --file nowhere").fails(2, "cannot read nowhere");
    assert_eq!(w.sh("kb list; kb events"), "");
}

#[test]
fn endless_input_is_refused_at_its_limit() {
    let w = World::empty();
    w.attempt("kb add - </dev/zero").fails(2, "limited to 8 MiB");
    w.attempt("kb add t --body - </dev/zero").fails(2, "`body` is over its limit of 1 MiB");
    w.attempt("set +o pipefail; yes 1 | kb cancel -").fails(2, "limited to 1,000,000 tasks");
    assert!(!w.path("board").exists());
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let tasks = [
        json!({"title": "naïve \"[{,\\", "key": "a", "body": "x\ny", "max_runtime": "1h30m"}),
        json!({"title": "b", "parents": ["a"], "metadata": {"z": [1], "a": 0.1}}),
    ];
    let clean = format!("{}\n{}\n", tasks[0], tasks[1]);
    let pretty = format!("{:#}\n{:#}", tasks[0], tasks[1]);
    let read = |file: &[u8]| {
        let w = World::empty();
        w.write("tasks", file);
        let tasks = w.lines("kb add --file tasks");
        ["title", "body", "parents", "metadata", "max_runtime", "status", "priority"]
            .map(|field| column(&tasks, field))
    };
    let expected = read(clean.as_bytes());
    assert_eq!((&expected[0][0], &expected[4][0]), (&tasks[0]["title"], &json!(5400)));
    for variant in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into(),
        format!("\n\n{}  \t", clean.replace('\n', " \n\n")).into(),
        clean.trim_end().into(),
        pretty.replace('\n', "\r\n").into(),
        json!(tasks).to_string().into(),
        format!("{:#}", json!(tasks)).into(),
        clean
            .replace(
                "{\"title\"",
                "{\"assignee\": null, \"priority\": null, \"skills\": null, \"title\"",
            )
            .into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(read(&variant), expected, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn a_config_saved_on_windows_reads_like_a_clean_one() {
    let w = World::new("");
    w.write(
        "board/config.toml",
        "\u{feff}max_running = 1\r\n\r\n[profile.p]\r\ncommand = ['gate']\r\n",
    );
    w.add_for_profile();
    w.add_for_profile();
    assert_eq!(column(&w.tick(), "task"), json!([1]));
}

#[test]
fn a_key_is_added_once_and_names_its_task() {
    let w = World::new("");
    w.sh("kb add first --key 2; kb add second --key b");
    assert_eq!(w.lines("kb add other --key 2")[0]["title"], "first");
    let batch = r#"{"title": "c", "key": "c", "parents": ["2"]} {"title": "again", "key": "c"} {"title": "d", "parents": [2]}"#;
    let added = w.feed("kb add -", batch).ok().lines();
    assert_eq!(
        (column(&added, "id"), column(&added, "parents")),
        (json!([3, 3, 4]), json!([[1], [1], [2]]))
    );
    assert_eq!(
        column(&w.lines("kb show 2 key:2 b"), "title"),
        json!(["second", "first", "second"])
    );
}

#[test]
fn a_long_chain_is_added_without_recursion() {
    let w = World::new("");
    let link = |n| {
        format!("{{\"title\": \"t\", \"key\": \"{n}\", \"parents\": [\"{}\"]}}\n", (n + 1) % 5000)
    };
    w.feed("kb add -", (0..5000).map(link).collect::<String>()).fails(2, "make a cycle");
    let chain = (0..4999).map(link).collect::<String>() + r#"{"title": "t", "key": "4999"}"#;
    assert_eq!(
        w.feed("kb add - | wc -l; kb list --status ready | wc -l", chain).ok().out,
        "5000\n1\n"
    );
}
