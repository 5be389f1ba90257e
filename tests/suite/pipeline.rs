//! The five stages, as a pipe and as `kb run`.

use crate::harness::*;

#[test]
fn a_newcomer_needs_no_config() {
    let w = World::empty_local();
    w.write("Makefile.sh", "echo tested in $PWD");
    w.sh("unset KB_BOARD; kb add -- sh Makefile.sh; kb run --until-idle");
    let task = &w.lines("unset KB_BOARD; kb list")[0];
    assert_eq!((&task["status"], &task["title"]), (&json!("done"), &json!("sh Makefile.sh")));
    assert_eq!(task["result"], format!("tested in {}", w.sh("pwd").trim()));
    assert_eq!(w.sh("stat -c %a home/.local/share/kb/default"), "700\n");
}

#[test]
fn sixteen_racing_pipelines_run_each_task_once_within_the_caps() {
    // Each worker counts the others from the inside, by the files that they hold.
    let worker = r#"touch "$W/in/$KB_PROFILE-$KB_TASK"; echo "$KB_TASK $(ls "$W/in" | tr '\n' ' ')" >>"$W/log"
                    sleep 0.05; rm "$W/in/$KB_PROFILE-$KB_TASK""#;
    let command = json!(["sh", "-c", worker]);
    let w = World::new(&format!(
        "max_running = 5\n[profile.a]\ncommand = {command}\nmax_running = 2\n[profile.b]\ncommand = {command}"
    ));
    let tasks: Vec<_> = (0..200)
        .map(|n| json!({"title": "t", "assignee": if n % 4 == 0 { "a" } else { "b" }}))
        .collect();
    w.feed("mkdir in; kb add -", json!(tasks).to_string()).ok();

    let ticks: Vec<_> = (0..16)
        .map(|n| w.start(&format!("until [ -e stop ]; do tick >>ticks-{n}; done")))
        .collect();
    w.sh("kb wait; touch stop");
    ticks.into_iter().for_each(|mut tick| assert!(tick.wait().unwrap().success()));

    let log = w.read("log");
    let mut started: Vec<i64> =
        log.lines().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect();
    started.sort();
    assert_eq!(started, (1..=200).collect::<Vec<_>>());
    assert!(
        log.lines().all(|line| line.matches('-').count() <= 5 && line.matches("a-").count() <= 2),
        "{log}"
    );
    assert!(log.lines().any(|line| line.matches('-').count() > 1), "nothing ran side by side");
    assert_eq!(w.events("claimed").len(), 200);
    assert_eq!(w.sh("cat ticks-* | grep -c '\"spawned\"'"), "200\n");
}

#[test]
fn workers_outlive_the_shell_and_hold_none_of_its_pipes() {
    let w = World::new("");
    let task = w.add_script("gate; echo lived");
    // The substitution returns while the gate is shut, and the shell then hangs up on its own session.
    let ran = w.attempt(
        r#"setsid -w bash -c 'echo "$(kb-claim | kb-spawn)" 3>&1; kill -HUP -- -$$' || true"#,
    );
    assert_eq!(column(&ran.lines(), "kind"), json!(["spawned"]));
    assert_eq!(w.status(task), "running");
    w.open_gate("go");
    assert_eq!(w.await_end(task)["summary"], "lived");
}

#[test]
fn stages_pass_their_input_on_and_no_lease_gets_out() {
    let w = World::new("");
    w.add_script("gate");
    let ran = w
        .feed(
            "kb-reclaim | kb-promote | kb-claim | tee claims | kb-spawn",
            "not json\n{\"kind\": \"other\"}",
        )
        .ok();
    let lines: Vec<_> = ran.out.lines().collect();
    assert_eq!(lines[..2], ["not json", "{\"kind\": \"other\"}"]);
    assert_has(lines[2], r#""kind":"spawned","task":1,"run":1"#);

    let claim: Value = serde_json::from_str(w.read("claims").lines().last().unwrap()).unwrap();
    let secret = claim["lease"].as_str().unwrap().split_once('-').unwrap().1;
    let visible =
        ran.out + &w.sh("kb list; kb show 1; kb events; kb-salvage 1; cat board/runs/1/brief.md");
    assert!(secret.len() == 32 && !visible.contains(secret));
}

#[test]
fn an_idle_tick_and_a_dry_run_write_nothing() {
    let w = World::new("");
    let state = || w.sh("find board -type f -printf '%p %T@\\n' -exec sha256sum {} +");
    w.add(json!({"title": "nobody's"}));
    let before = state();
    assert_eq!((w.sh("tick"), state()), (String::new(), before));

    w.add_script("touch ran");
    let before = state();
    let lines = w.lines("kb-reap --dry-run | kb-reclaim --dry-run | kb-promote --dry-run | kb-claim --dry-run | kb-spawn --dry-run");
    assert_eq!(lines, [json!({"kind": "spawned", "task": 2, "run": null, "dry_run": true})]);
    assert_eq!(state(), before);
}

#[test]
fn claims_go_by_priority_then_age_up_to_the_free_slots() {
    let w = World::new("max_running = 3\n[profile.p]\ncommand = ['gate']");
    for (priority, assignee) in [(0, None), (5, Some("p")), (-1, None), (5, None), (0, Some("p"))] {
        w.add(json!({"command": ["gate"], "priority": priority, "assignee": assignee}));
    }
    assert_eq!(column(&w.tick(), "task"), json!([2, 4, 1]));
    assert_eq!(w.tick(), [] as [Value; 0], "the cap counts live workers, not starts");
}

#[test]
fn explain_says_why_each_ready_task_waits() {
    let w = World::new("max_running = 1\nbackoff = '1h'\n[profile.bare]");
    let failed = w.add_script("exit 1");
    w.launch(failed);
    w.await_end(failed);
    w.sh("kb add a; kb add b --assignee ghost; kb add c --assignee bare; kb add -- true; kb add -- true");
    let lines = w.lines("kb-claim --explain");
    assert_eq!(
        column(&lines, "reason"),
        json!(["backoff", "unassigned", "no_profile", "no_command", null, "cap"])
    );
    assert_eq!((&lines[4]["kind"], w.status(5)), (&json!("claimed"), "ready".into()));
}

#[test]
fn the_same_claim_starts_one_worker() {
    let w = World::new("");
    let task = w.add_script("echo started >>starts");
    let lines = w.lines("kb-claim >claim; cat claim claim | kb-spawn & kb-spawn <claim; wait $!");
    w.await_end(task);
    assert_eq!(lines.iter().filter(|line| line["kind"] == "spawned").count(), 1);
    assert_eq!(column(&w.lines("kb-spawn <claim"), "kind"), json!(["spawn_failed"]));
    assert_eq!(
        (w.read("starts"), w.outcomes(task)),
        ("started\n".into(), vec!["completed".into()])
    );
}

#[test]
fn one_bad_task_does_not_stop_a_tick() {
    // On a shared board, a path that is missing here is left to other hosts.
    let w = World::local("failure_limit = 1");
    w.sh("kb add -- no-such-program; kb add --workspace dir:missing -- true; kb add -- true");
    assert_eq!(column(&w.tick(), "kind"), json!(["spawn_failed", "spawn_failed", "spawned"]));
    assert_has(w.show(1)["reason"].clone(), r#"cannot run "no-such-program": No such file"#);
    assert_has(w.show(2)["reason"].clone(), "missing is not a directory");
    assert_eq!([w.outcomes(1), w.outcomes(2)], [["spawn_failed"]; 2]);
}

#[test]
fn run_wakes_on_a_change_and_leaves_its_workers_when_stopped() {
    let w = World::new("");
    let mut run = w.start("exec kb run --interval 1h");
    let first = w.add_script("true");
    wait_until("the first task", || w.status(first) == "done");
    let second = w.add_script("touch started; gate");
    w.await_file("started");
    assert!(w.signal(run.id() as i32, SIGINT));
    run.wait().unwrap();
    w.open_gate("go");
    assert_eq!(w.await_end(second)["outcome"], "completed");
}

#[test]
fn until_idle_waits_for_a_retry_but_not_for_a_person_or_a_date() {
    let w = World::new("backoff = '300ms'");
    let retried = w.add_script("[ $KB_ATTEMPT = 2 ]");
    w.sh("kb add unassigned; kb add --not-before 1h -- true");
    w.drain();
    assert_eq!(w.outcomes(retried), ["crashed", "completed"]);
    assert!(
        w.last_run(retried)["claimed_at"].as_str()
            >= w.events("crashed")[0]["payload"]["retry_at"].as_str()
    );
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "ready", "todo"]));
}

#[test]
fn a_tenant_filters_list_events_claim_and_run() {
    let w = World::new("");
    w.sh("kb add --tenant a -- true; kb add --tenant b -- true; kb add -- true");
    assert_eq!(column(&w.lines("kb-claim --dry-run --tenant b"), "task"), json!([2]));
    w.sh("kb run --until-idle --tenant a");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "ready", "ready"]));
    assert_eq!(column(&w.lines("kb list --tenant b"), "id"), json!([2]));
    assert_eq!(column(&w.lines("kb events --tenant b"), "task"), json!([2]));
}

#[test]
fn the_example_batch_shows_a_note_a_resumed_retry_and_a_task_that_gives_up() {
    let w = World::empty();
    let out = w.sh(&format!(
        "KB_TOOLS='{}' '{}/examples/checks/run'",
        w.tools.display(),
        env!("CARGO_MANIFEST_DIR")
    ));
    for part in ["counted", "carried on from file", "gave_up", "unreviewed draft", "3 checks"] {
        assert_has(&*out, part);
    }
}

#[test]
fn the_example_batch_passes_with_only_the_files_that_a_package_ships() {
    let w = World::empty();
    let out = w.sh(&format!(
        "mkdir doc && doc=$PWD/doc && (cd '{}' && xargs cp -rt \"$doc\" <packaging/manual.txt) \
         && doc/examples/checks/run",
        env!("CARGO_MANIFEST_DIR")
    ));
    assert_has(&*out, "links lead to a file");
}
