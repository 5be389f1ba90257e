//! What a run leaves is kept, and handed on.

use crate::harness::*;

#[test]
fn a_timed_out_run_hands_its_output_to_the_retry() {
    let w = World::new("");
    let script = r#"if [ $KB_ATTEMPT = 2 ]; then cp "$KB_BRIEF" brief; cp "$KB_CHECKPOINT" checkpoint; exit; fi
        trap 'echo last words; exit 0' TERM
        echo first half; echo a warning >&2
        kb-heartbeat --checkpoint '{"next": 13}'; kb-heartbeat --note 'twelve done'; sleep 300 & wait"#;
    let task = w.add(json!({"title": "t", "command": ["sh", "-c", script], "max_runtime": "3s"}));
    w.drain();
    assert_eq!(w.outcomes(task), ["timed_out:max_runtime", "completed"]);
    for part in [
        "timed_out (max_runtime)",
        "first half\nlast words",
        "a warning",
        "twelve done",
        r#"{"next":13}"#,
        "unreviewed draft",
    ] {
        assert_has(w.read("brief"), part);
    }
    assert_eq!(w.read("checkpoint"), "{\"next\":13}\n");
    assert_eq!(w.last_run(task)["salvage"], json!(null));
}

#[test]
fn a_checkpoint_outlasts_an_attempt_that_wrote_none() {
    let w = World::new("failure_limit = 3");
    w.add_script(r#"[ $KB_ATTEMPT = 1 ] && kb-heartbeat --checkpoint 41; [ $KB_ATTEMPT = 3 ] && cat "$KB_CHECKPOINT""#);
    w.drain();
    assert_eq!(w.show(1)["result"], "41");
}

#[test]
fn salvage_survives_the_worker_and_its_supervisor_being_killed_together() {
    let w = World::new("");
    let task =
        w.add_script("echo precious; kb-heartbeat --note halfway; touch ready; exec sleep 300");
    w.launch(task);
    w.await_file("ready");
    w.await_output(1, "precious\n");
    w.kill_all();
    assert_eq!(column(&w.lines("kb-reap"), "kind"), json!(["reaped"]));
    let salvage = &w.lines("kb-salvage 1")[0];
    assert_eq!(
        [&salvage["stdout_tail"], &salvage["note"], &salvage["source"]],
        ["precious\n", "halfway", "reap"]
    );
    assert_eq!(w.status(task), "ready");
}

#[test]
fn binary_output_and_a_cut_inside_a_character_give_valid_json() {
    let w = World::new("failure_limit = 1");
    w.write("euros", "€".repeat(100_000));
    w.write("binary", (0..=255u8).cycle().take(400_000).collect::<Vec<_>>());
    w.add_script("cat euros; cat binary >&2; exit 1");
    w.drain();
    let salvage = &w.lines("kb-salvage 1")[0];
    assert_eq!(salvage["stdout_tail"], "€".repeat(256 * 1024 / 3));
    assert!(salvage["stderr_tail"].as_str().unwrap().len() <= 256 * 1024);
    assert!(!w.sh("kb-salvage 1 --text").contains(['\0', '\x1b']));
    w.sh("kb log 1 --stream stderr | cmp - binary");
}

#[test]
fn saving_is_harmless_and_each_run_keeps_its_own() {
    let w = World::new("");
    let task = w
        .add_script("echo attempt $KB_ATTEMPT; gate go-$KB_ATTEMPT; echo end; [ $KB_ATTEMPT = 2 ]");
    let tail = |flags: &str| w.lines(&format!("kb-salvage 1 {flags}"))[0]["stdout_tail"].clone();
    w.attempt("kb-salvage 1").fails(2, "has not run yet");
    for attempt in 1..=2 {
        w.launch(task);
        w.await_output(attempt, &format!("attempt {attempt}\n"));
        assert_eq!([tail(""), tail("")], [&*format!("attempt {attempt}\n"); 2]);
        assert_eq!(w.status(task), "running");
        w.open_gate(&format!("go-{attempt}"));
        w.await_end(task);
    }
    assert_eq!([tail("--run 1"), tail("")], ["attempt 1\nend\n", "attempt 2\nend\n"]);
    w.attempt("kb-salvage 1 --run 9").fails(2, "no run 9");
}

#[test]
fn salvage_becomes_a_follow_up_task_once() {
    let w = World::with_profile(
        "failure_limit = 1",
        "[ -e draft ] && exit; echo half done | tee draft; exit 1",
    );
    w.add_for_profile();
    w.drain();
    let added = w.lines("kb-salvage 1 --as-task | kb add -; kb-salvage 1 --as-task | kb add -");
    assert_eq!(column(&added, "id"), json!([2, 2]));
    assert_has(added[0]["body"].clone(), "half done");
    w.drain();
    assert_eq!(w.status(2), "done");
}
