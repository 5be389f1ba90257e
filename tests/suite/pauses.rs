//! One cause must not use up every task: rate limits, strings of failures, and pauses by hand.

use crate::harness::*;

fn reasons(w: &World) -> Value {
    column(&w.lines("kb-claim --explain"), "reason")
}

#[test]
fn a_rate_limit_pauses_the_profile_and_one_task_probes_before_the_rest() {
    let w = World::with_profile(
        "cooldown = '300ms'\nfailure_limit = 1",
        r#"[ -e "$W/quota" ] || exit 75; gate"#,
    );
    let tasks = [(); 3].map(|()| w.add_for_profile());
    assert_eq!(w.tick().len(), 3);
    tasks.iter().for_each(|&task| assert_eq!(w.await_end(task)["outcome"], "rate_limited"));
    let pauses = w.events("paused");
    assert_eq!(pauses.len(), 1, "runs that met one limit together are one strike");

    w.open_gate("quota");
    wait_until("the probe", || !w.tick().is_empty());
    assert!(w.last_run(tasks[0])["claimed_at"].as_str() >= pauses[0]["payload"]["until"].as_str());
    assert_eq!(reasons(&w), json!(["probing", "probing"]));
    w.open_gate("go");
    w.await_end(tasks[0]);
    assert_eq!(w.tick().len(), 2);
    w.sh("kb wait");
}

#[test]
fn the_pattern_counts_only_in_a_run_that_did_not_succeed_and_other_profiles_go_on() {
    let w = World::with_profile(
        "rate_limit_pattern = '^Error: 429'\ncooldown = '1h'",
        "echo x; echo 'Error: 429'; [ $KB_TASK = 1 ]",
    );
    let fine = w.add_for_profile();
    w.drain();
    let limited = w.add_for_profile();
    w.launch(limited);
    w.await_end(limited);
    assert_eq!([w.outcomes(fine), w.outcomes(limited)], [["completed"], ["rate_limited"]]);
    w.add_script("true");
    assert_eq!(reasons(&w), json!(["cooldown", null]));
    w.sh("kb resume p");
    assert_eq!(reasons(&w), json!([null, null]));
}

#[test]
fn twenty_free_retries_in_a_row_block_the_task() {
    let w = World::new("cooldown = 0");
    let task = w.add_script("exit 75");
    w.drain();
    assert_eq!(w.outcomes(task), ["rate_limited"; 20]);
    assert_has(w.show(task)["reason"].clone(), "20 free retries in a row");
    assert_eq!(w.lines("kb unblock 1")[0]["free_retries"], 0);
}

#[test]
fn an_expired_login_pauses_the_profile_instead_of_blocking_every_task() {
    let w = World::with_profile(
        "pause_after = 3\nmax_running = 1\nbackoff = '1h'",
        r#"[ -e "$W/login" ] || { echo please log in >&2; exit 1; }"#,
    );
    w.feed("kb add - --assignee p", "{\"title\": \"t\"}".repeat(10)).ok();
    w.drain();
    assert_eq!((w.events("crashed").len(), w.sh("kb list --status blocked")), (3, String::new()));
    let why =
        "3 different tasks failed in a row; the last: the worker exited with code 1: please log in";
    assert_eq!(w.events("paused")[0]["payload"]["reason"], why);
    assert_has(w.lines("kb-claim --explain")[9]["detail"].clone(), "`kb resume p`");
    w.sh("touch login; kb resume p");
    let _run = w.start("kb run");
    w.sh("kb wait 4 5 6 7 8 9 10");
}

#[test]
fn pausing_by_hand_stops_starts_but_not_workers() {
    let w = World::with_profile("", "true");
    let running = w.add_script("gate");
    w.launch(running);
    w.sh("kb pause --reason maintenance; kb add -- true; kb add t --assignee p; touch go");
    assert_eq!(
        (w.await_end(running)["outcome"].clone(), reasons(&w)),
        (json!("completed"), json!(["paused", "paused"]))
    );
    w.sh("kb pause p; kb resume");
    assert_eq!(reasons(&w), json!([null, "paused"]));
    w.attempt("kb pause typo").fails(2, "no [profile.typo]");
}
