//! An agent's review of checked work.

use crate::harness::*;

const AUTHOR: &str = "echo attempt-$KB_ATTEMPT >file; cp $KB_BRIEF $W/brief-$KB_ATTEMPT; kb complete --summary \"mine $KB_ATTEMPT\"";
const PICKY: &str = "grep -q attempt-2 file && exec kb accept --summary 'now right'; kb reject --reason 'file:1 is wrong'";

/// `p` writes in a clone, and `r` runs `reviewer`.
fn world(keys: &str, reviewer: &str) -> World {
    let script = json!(["sh", "-c", format!("cp $KB_BRIEF $W/review; {reviewer}")]);
    let w = World::with_clone(
        &format!("reviewer = 'r'\n{keys}\n[profile.r]\ncommand = {script}"),
        AUTHOR,
    );
    w.add_for_profile();
    w
}

fn verdicts(w: &World) -> Value {
    column(w.show(1)["reviews"].as_array().unwrap(), "verdict")
}

#[test]
fn a_rejection_goes_back_to_the_author_and_what_is_accepted_lands() {
    let vandal = format!("echo junk >junk; git add .; git commit -qm junk; {PICKY}");
    let w = world("land = 'main'\nverify = ['test', '-e', 'file']", &vandal);
    w.drain();
    assert_eq!((verdicts(&w), w.outcomes(1).len()), (json!(["rejected", "accepted"]), 2));
    assert_has(w.read("brief-2"), "Rejected in review: file:1 is wrong");
    for part in
        ["# Review of task 1", "mine 2", "-one\n+attempt-2", "file:1 is wrong", "check has passed"]
    {
        assert_has(w.read("review"), part);
    }
    assert_eq!(
        (w.git("show main:file"), w.git("ls-tree --name-only main")),
        ("attempt-2".into(), ".gitignore\nfile".into())
    );
    let task = w.show(1);
    assert_eq!(
        json!([task["result"], task["gate"]["reviewed"]["round"], task["consecutive_failures"]]),
        json!(["mine 2", 2, 0])
    );
    assert_eq!(w.sh("ls board/copies; find board/worktrees -name junk"), "");
    assert_eq!(w.lines("kb report")[0]["retried"], json!([]));
}

#[test]
fn what_the_reviewer_cannot_settle_goes_to_a_person() {
    for (reviewer, runs, reason) in [
        ("kb reject --reason never", 2, "rejected it, in round 2 of 2"),
        ("echo looks fine", 1, "the reviewer gave no verdict"),
        ("kb complete", 2, "a review ends with `kb accept` or `kb reject`"),
        ("kill -9 $$", 2, "no verdict: the worker was killed by signal 9"),
        ("kb block --reason 'is this wanted?'", 1, "has left it to you"),
    ] {
        let w = world("max_review_rounds = 2\nland = 'main'", reviewer);
        w.drain();
        assert_eq!(
            (w.status(1), verdicts(&w).as_array().unwrap().len()),
            ("review".into(), runs),
            "{reviewer}"
        );
        assert_has(w.show(1)["reason"].clone(), reason);
        assert_eq!(w.git("show main:file"), "one");
        w.sh("kb accept 1; kb run --until-idle");
        assert_has(w.git("show main:file"), "attempt-");
    }
}

#[test]
fn with_review_too_the_person_comes_last_and_sees_the_findings() {
    let w = world("review = true", PICKY);
    w.drain();
    assert_eq!((w.status(1), w.events("review").len()), ("review".into(), 1));
    assert_eq!(
        w.lines("kb report")[0]["needs_you"][0]["findings"],
        "accepted by r in round 2: now right"
    );
    assert_has(w.sh("kb report --format text"), "now right");
    assert_has(w.sh("script -qec 'kb show 1' /dev/null"), "Review (run 2) by r: rejected");
}

#[test]
fn a_review_waits_in_its_own_profiles_queue_and_a_person_can_pass_it_over() {
    for (act, status) in [
        ("kb accept 1", "done"),
        ("kb edit 1 --reviewer none", "review"),
        ("kb pause p; kb resume r; kb run --until-idle", "done"),
    ] {
        let w = world("", "kb accept");
        w.sh("kb pause r; kb run --until-idle");
        assert_eq!(
            json!([w.status(1), w.show(1)["gate"]["turn"]["review"]]),
            json!(["ready", "r"])
        );
        assert_eq!(w.sh("kb-claim --manual || :"), "");
        w.sh(act);
        assert_eq!((w.status(1), w.outcomes(1).len()), (status.into(), 1), "{act}");
    }
}

#[test]
fn a_reviewer_can_only_judge_its_task_and_an_author_cannot_dodge_it() {
    let tries = "for try in 'add t' 'cancel 2' 'accept 2' 'edit 1 --review=false'; do kb $try 2>>$W/said; done; kb accept";
    let w = world("", tries);
    w.sh("kb add other; kb run --until-idle");
    assert_eq!(w.read("said").matches("a reviewer can only judge").count(), 4);
    assert_eq!((w.status(1), w.status(2)), ("done".into(), "ready".into()));

    let lease = w.lines("kb edit 2 --reviewer r >&2; kb-claim --manual 2")[0]["lease"].clone();
    w.attempt(&format!("kb edit 2 --reviewer none --lease {lease}")).fails(2, "`reviewer`");
}

#[test]
fn a_scratch_folder_is_reviewed_in_a_copy_and_a_stacked_child_does_not_wait() {
    let reviewer = json!(["sh", "-c", "cat made >$W/seen; rm made; gate; kb accept"]);
    let w = World::with_profile(&format!("[profile.r]\ncommand = {reviewer}"), "echo it >made");
    w.sh("kb add t --assignee p --reviewer r --stack; kb add child --assignee p --parent 1");
    wait_until("the child", || {
        w.tick();
        w.status(2) == "done"
    });
    assert_eq!(w.status(1), "running");
    w.sh("touch go; kb wait 1");
    assert_eq!([w.read("seen"), w.read("board/workspaces/1/made")], ["it\n", "it\n"]);
}

#[test]
fn an_agents_rounds_show_their_cost_and_its_instructions_can_be_replaced() {
    let w = World::with_clone(
        "reviewer = 'r'\n[profile.r]\nagent = 'claude'\nprogram = 'replay'\nsandbox = false",
        AUTHOR,
    );
    w.write(
        "board/skills/kb-reviewer/SKILL.md",
        "\u{feff}---\r\nname: kb-reviewer\r\n---\r\nCount the commas.\r\n",
    );
    w.cue(2, recorded("claude-completed").then("kb reject --reason commas"));
    w.cue(4, recorded("claude-completed").then("kb accept"));
    w.add_for_profile();
    w.drain();
    let task = w.show(1);
    let each = task["reviews"][0]["cost_usd"].as_f64().unwrap();
    assert!(
        each > 0.0
            && task["review_cost_usd"] == 2.0 * each
            && task["reviews"][1]["resumed"] == false
    );
    assert_has(w.read("plays/2/stdin"), "## What to do\n\nCount the commas.\n");
    assert_has(w.read("plays/2/args"), "Bash(kb accept *)");
}

#[test]
fn a_reviewer_with_no_profile_is_named() {
    let w = World::local("");
    w.attempt("kb add t --assignee p --reviewer nobody")
        .fails(2, "the reviewer has no profile: config.toml has no [profile.nobody]");
    w.configure("reviewer = 'nobody'");
    w.attempt("kb-claim").fails(2, "there is no [profile.nobody]");
}

#[test]
fn a_review_that_never_started_does_not_remove_the_copy_of_the_next() {
    let keys = "reviewer = 'r'\n[profile.r]\npickup = '1s'
        command = ['sh', '-ec', 'touch $W/reading; gate; kb accept --summary $(cat new)']";
    let w = World::with_clone(keys, "echo work >new");
    w.add_for_profile();
    w.tick();
    w.await_end(1);
    // The first review's supervisor comes too late for its claim. Here it is lost before it starts.
    w.sh("mkdir late; cp $(command -v kb-spawn) late; kb-claim | late/kb-spawn || true");
    wait_until("the claim to lapse", || !w.lines("kb-reclaim").is_empty());
    w.tick();
    w.await_file("reading");
    w.sh("mkfifo board/live/2; kb-reap");
    wait_until("that run to be seen out", || !w.path("board/live/2").exists());
    w.open_gate("go");
    w.drain();
    assert_eq!(
        column(w.show(1)["reviews"].as_array().unwrap(), "outcome"),
        json!(["reclaimed", "completed"])
    );
}
