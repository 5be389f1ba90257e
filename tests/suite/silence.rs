//! A task that no tick will move is in the list of what needs a person, and its remedies work.

use crate::harness::*;
use crate::web::Page;

fn needs(w: &World) -> Vec<Value> {
    w.lines("kb status")[0]["needs_you"].as_array().unwrap().clone()
}

#[track_caller]
fn only_need(w: &World) -> Value {
    let mut needs = needs(w);
    assert_eq!(needs.len(), 1, "{needs:?}");
    needs.remove(0)
}

/// Three tasks in review, each stacked on the one before, and each with a file of its own.
fn stack() -> World {
    let w =
        World::with_clone("land = 'main'\nstack = true\nreview = true", "echo x >task-$KB_TASK");
    w.sh(
        "kb add a --assignee p; kb add b --assignee p --parent 1; kb add c --assignee p --parent 2",
    );
    w.drain();
    w
}

#[test]
fn an_accepted_child_of_a_cancelled_task_is_listed_and_each_remedy_ends_its_wait() {
    for (remedy, then, status) in [
        ("reopen", "kb run --until-idle; kb accept 1", "done"),
        ("unlink", ":", "done"),
        ("cancel", ":", "cancelled"),
    ] {
        let w = stack();
        w.sh("kb accept 2; kb cancel 1 3; kb run --until-idle");
        let need = only_need(&w);
        assert_eq!(need["title"], "task 1 is cancelled, and holds up task 2");
        assert_eq!(need["remedies"], json!(["reopen", "unlink", "cancel"]));
        assert_has(w.attempt("kb doctor").fails(1, "").out, "unlink 1 2");

        let decision = json!({"version": need["version"], "remedy": remedy});
        assert_eq!(Page::open(&w, "").post("needs", decision), 200, "{remedy}");
        w.sh(&format!("{then}; kb run --until-idle; kb doctor"));
        assert_eq!((w.status(2), needs(&w)), (status.into(), vec![]), "{remedy}");
    }
}

#[test]
fn a_cancelled_task_is_found_beyond_a_parent_that_is_done() {
    let w = stack();
    w.sh("kb edit 2 --land none; kb accept 2 3; kb cancel 1; kb run --until-idle");
    assert_eq!([w.status(2), w.status(3)], ["done", "landing"]);
    let need = only_need(&w);
    assert_eq!(need["title"], "task 1 is cancelled, and holds up task 3");
    assert_has(need["commands"][0].clone(), "unlink 1 2");

    let decision = json!({"version": need["version"], "remedy": "unlink"});
    assert_eq!(Page::open(&w, "").post("needs", decision), 200);
    w.sh("kb land 2 --onto main; kb run --until-idle");
    assert_eq!((w.status(3), needs(&w)), ("done".into(), vec![]));
}

#[test]
fn a_landing_is_listed_while_the_only_host_drains() {
    let w = stack();
    w.sh("kb cancel 2 3; kb accept 1; kb drain");
    assert_eq!(only_need(&w)["title"], "task 1 cannot be landed here: this host is draining");
    w.sh("kb drain --undo; kb run --until-idle");
    assert_eq!((w.status(1), needs(&w)), ("done".into(), vec![]));
}

#[test]
fn a_pause_of_one_profile_does_not_hide_that_another_may_run_nothing() {
    let w = World::new(
        "[profile.p]\ncommand = ['true']\n[profile.q]\ncommand = ['true']\nmax_running = 0",
    );
    w.sh("kb add a --assignee p; kb add b --assignee q; kb pause p");
    let needs = needs(&w);
    assert_eq!(column(&needs, "kind"), json!(["paused", "unclaimable"]));
    assert_eq!(needs[1]["holds_up"], json!([2]));
}

#[test]
fn what_no_host_of_a_shared_board_takes_is_listed_once_the_others_have_had_time() {
    let Some(cluster) = Cluster::start() else { return };
    let place = World::with_clone("", "");
    let config = format!(
        "[profile.p]\ncommand = ['touch', 'new']\nworkspace = {}\nenv = {{ HOME = {:?} }}\nland = 'main'\nreview = true",
        place.workspace(),
        place.path("home")
    );
    let [a, b] = [cluster.host(&config), cluster.host("")];
    a.sh("kb add a --assignee p; kb run --until-idle; kb accept 1");
    place.sh("mv repo moved");
    assert_has(only_need(&a)["title"].clone(), "task 1 cannot be landed here: this host has no /");
    place.sh("mv moved repo");

    a.sh("kb add b --assignee p");
    a.configure("");
    b.tick();
    assert_eq!(needs(&a), [Value::Null; 0], "the other host has had no time");
    cluster.sql("UPDATE kb.tasks SET updated_at = 0; UPDATE kb.runs SET ended_at = 0");
    assert_eq!(
        column(&needs(&a), "title"),
        json!([
            "task 2 cannot be claimed here: config.toml has no [profile.p]",
            "task 1 cannot be landed here: config.toml has no [profile.p]"
        ])
    );
    a.attempt("kb doctor").fails(1, "");

    a.configure(&config);
    a.sh("kb cancel 2; kb run --until-idle");
    assert_eq!((a.status(1), needs(&a)), ("done".into(), vec![]));
}

/// With a profile `planner` that runs `script`, and a profile `p` for the tasks.
fn with_planner(script: &str) -> World {
    let planner = json!(["sh", "-ec", script]);
    World::new(&format!("[profile.planner]\ncommand = {planner}\n[profile.p]\ncommand = ['true']"))
}

#[test]
fn a_link_that_makes_a_cycle_through_a_goal_is_refused() {
    let w = with_planner("kb add part --assignee p");
    w.sh("kb plan goal --assignee planner; kb run --until-idle; kb add other --assignee p; kb link 3 2");
    w.attempt("kb link 1 3").fails(2, "that would make a cycle");
    w.sh("kb accept 1; kb run --until-idle");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "done", "done"]));
}

#[test]
fn a_planner_cannot_add_a_task_that_waits_for_its_goal_by_way_of_another_goal() {
    let w = with_planner(
        "if [ $KB_TASK = 1 ]; then kb add part --assignee p; exit; fi
         kb link $KB_TASK 2
         for flag in parent after; do kb add part --assignee p --$flag 1 2>$W/$flag || :; done",
    );
    w.sh(
        "for goal in first second; do kb plan $goal --assignee planner; kb run --until-idle; done",
    );
    for flag in ["parent", "after"] {
        assert_has(w.read(flag), "cannot wait for its own goal, task 3");
    }
    assert_eq!(w.lines("kb list").len(), 3);
}
