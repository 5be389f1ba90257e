//! Work as people have it: checklists, plain lists, and issues with their comments.

use crate::harness::*;

const PLAN: &str = "# Plan

- [x] Ticked
  - [ ] Open below a ticked one
- [ ] Fix the café
    It crashes.

    ```
    - [ ] only an example
    ```
    - [ ] A step of it

<!--
- [ ] Commented out
-->
## Later
1. [ ] Second
";

#[test]
fn a_checklist_gives_the_same_tasks_however_it_is_saved() {
    let w = World::new("");
    w.write("plan.md", PLAN);
    let tasks = w.lines("kb import markdown plan.md");
    assert_eq!(
        column(&tasks, "title"),
        json!(["Open below a ticked one", "Fix the café", "Second"])
    );
    assert_eq!(
        tasks[1]["body"],
        "It crashes.\n\n```\n- [ ] only an example\n```\n- [ ] A step of it"
    );
    assert_eq!(tasks[2]["metadata"]["section"], "Later");

    let wide =
        PLAN.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (prefix, bytes) in [
        ("cr", PLAN.replace('\n', "\r").into_bytes()),
        ("coloured", PLAN.replace("1. [ ] Second", "\x1b[1m1. [ ] Second\x1b[0m").into_bytes()),
        ("utf16", [vec![0xff, 0xfe], wide].concat()),
        (
            "loose",
            format!(
                "\u{feff}{}",
                PLAN.replace("    ", "\t").replace("[ ] F", "[\u{a0}] F").replace('\n', " \n")
            )
            .into_bytes(),
        ),
    ] {
        w.write("saved.md", bytes);
        assert_eq!(w.sh("kb import markdown saved.md"), "", "{prefix}");
        let again = w.lines(&format!("kb import markdown saved.md --key-prefix {prefix}"));
        assert_eq!(
            ["title", "body"].map(|key| column(&again, key)),
            ["title", "body"].map(|key| column(&tasks, key))
        );
    }
    w.feed("kb import markdown -", "Just words\n").fails(2, "there is no checklist");
}

#[test]
fn lines_end_in_any_way_and_markdown_is_pointed_elsewhere() {
    let w = World::new("");
    w.write("plan.md", PLAN);
    w.attempt("kb add --lines plan.md").fails(2, "kb import markdown");
    w.feed("kb add --lines -", "One\n- [x] Done\n").fails(2, "kb import markdown");
    let tasks = w.feed("kb add --lines -", "a\rb\r\nc\r").ok().lines();
    assert_eq!(column(&tasks, "title"), json!(["a", "b", "c"]));
}

#[test]
fn issues_come_from_the_rest_api_too_and_bring_their_comments() {
    let w = World::new("");
    let comments = json!([
        {"author": {"login": "ann"}, "authorAssociation": "OWNER", "body": "Only\r\non Linux"},
        {"author": {"login": "bot"}, "body": "Spam", "isMinimized": true},
        {"author": {"login": "sam"}, "authorAssociation": "NONE", "body": "Me too"},
    ]);
    let listing = json!({"items": [
        {"title": "a", "url": "https://api.github.com/repos/o/r/issues/1", "html_url": "https://github.com/o/r/issues/1", "comments": 2},
        {"title": "b", "url": "https://github.com/o/r/issues/2", "body": "It fails.", "comments": comments},
    ]});
    let ran = w.feed("kb import github -", listing.to_string()).ok();
    assert_eq!(column(&ran.lines(), "key"), json!(["github:o/r#1", "github:o/r#2"]));
    assert_has(&*ran.err, "lacks the 2 comment(s)");
    let told = "It fails.\n\nA comment by ann:\n\n> Only\n> on Linux\n\nA comment by sam, who is not of this project:\n\n> Me too";
    assert_eq!(ran.lines()[1]["body"], format!("https://github.com/o/r/issues/2\n\n{told}"));
}

#[test]
fn a_batch_in_another_shape_is_refused_in_a_users_words() {
    let w = World::new("");
    for (batch, cause) in [
        ("title,body\nFix it,now\n", "looks like CSV"),
        ("\"title\";\"body\"\n", "looks like CSV"),
        (r#"{"title": "a", "description": "b"}"#, "the nearest known one is `body`"),
        (r#"{"title": "a", "priority": "2"}"#, "expected a whole number, with no quotes"),
    ] {
        w.feed("kb add -", batch).fails(2, cause);
    }
}
