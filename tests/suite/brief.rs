//! The brief is bounded, and names the whole of whatever it cuts.

use crate::harness::*;

#[test]
fn a_huge_task_still_fits_in_one_argument_and_nothing_is_lost() {
    let w = World::new(
        r#"pickup = "5m"
        [profile.p]
        command = ["sh", "-c", 'head -c 300000 /dev/zero; echo last line; head -c 300000 /dev/zero >&2; kb-heartbeat --note the-note --checkpoint - <"$W/big"; exit 1', "{prompt}"]"#,
    );
    let big = |mark: &str| format!("{mark}-start{}{mark}-end", "`é\u{1}".repeat(50_000));
    w.write("big", json!(big("checkpoint")).to_string());
    w.write("text", big("text"));
    w.feed(
        "kb add -; kb list | kb complete - --summary \"$(head -c 9000 text)\"",
        "{\"title\": \"parent\"}".repeat(120),
    )
    .ok();
    let task = w.add(json!({"title": "t", "assignee": "p", "body": big("body"), "metadata": big("metadata"), "parents": (1..=120).collect::<Vec<_>>()}));
    w.sh(&format!("for n in 1 2 3; do kb comment {task} - <text; done; kb comment {task} newest"));
    w.drain();

    assert_eq!(w.outcomes(task), ["crashed"; 2]);
    let brief = w.read("board/runs/122/brief.md");
    assert!(brief.len() < 96 * 1024, "{}", brief.len());
    for part in [
        "body-start",
        "newest",
        "the-note",
        "checkpoint-start",
        "last line",
        "### Task 1: parent",
        "kb complete",
    ] {
        assert_has(&*brief, part);
    }
    for (section, part) in [
        ("body", "body-end"),
        ("details", "metadata-end"),
        ("parents", "### Task 120"),
        ("comments", "text-end"),
        ("attempts", "checkpoint-end"),
    ] {
        let file = format!("board/runs/122/brief-{section}.md");
        assert_has(&*brief, w.path(&file).to_str().unwrap());
        assert_has(w.read(&file), part);
    }
}

#[test]
fn a_comment_and_an_attachment_reach_the_tasks_after() {
    let w = World::with_profile(
        "",
        r#"echo findings >report.txt; kb attach $KB_TASK report.txt; rm report.txt"#,
    );
    w.sh("kb add first --assignee p; kb add second --assignee p --parent 1; kb comment 2 'use version 2' --author maintainer");
    w.drain();
    let kept = w.show(1)["attachments"][0]["path"].as_str().unwrap().to_owned();
    assert_eq!(std::fs::read_to_string(&kept).unwrap(), "findings\n");
    for part in [&*kept, "use version 2", "maintainer"] {
        assert_has(w.read("board/runs/2/brief.md"), part);
    }
    w.attempt("kb attach 1 /dev/zero").fails(2, "not a plain file");
    w.attempt("truncate -s 65M large; kb attach 1 large").fails(2, "limit of 64 MiB");
}
