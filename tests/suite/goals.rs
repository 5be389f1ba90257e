//! Goals: a planner's draft, the wait for its tasks, and the check of their combined work.

use crate::harness::*;

/// It makes the file that its task's title names, with its id.
const WORKER: &str = r#"echo $KB_TASK >"$(sed -n 's/^# Task [0-9]*: //p' $KB_BRIEF)""#;
const TWO: &str = "kb add a --key a --assignee p; kb add b --parent a --assignee p";

/// The profile `planner` has no workspace, so a goal has the repository in which it is set.
fn world(planner: &str) -> World {
    let w = World::with_clone("", "");
    let planner =
        json!(["sh", "-ec", format!("cp $KB_BRIEF $W/brief; ls >$W/seen; touch junk; {planner}")]);
    let worker = json!(["sh", "-ec", WORKER]);
    w.configure(&format!("[profile.planner]\ncommand = {planner}\n[profile.p]\ndescription = 'makes files'\ncommand = {worker}"));
    w
}

fn plan(w: &World, flags: &str) {
    w.sh(&format!(
        "cd repo; kb plan 'Have the files' --assignee planner {flags}; kb run --until-idle"
    ));
}

fn statuses(w: &World) -> Value {
    column(&w.lines("kb list"), "status")
}

#[test]
fn a_plan_is_a_draft_until_it_is_accepted_and_the_goal_is_done_when_its_tasks_are() {
    let w = world(&format!(
        "{TWO}; kb add struck --assignee p; kb link 4 3; kb complete --summary 'in two steps'"
    ));
    plan(&w, "--land main --tenant shop");
    assert_eq!(
        (statuses(&w), w.read("seen")),
        (json!(["review", "todo", "todo", "todo"]), "file\n".into())
    );
    assert_has(w.read("brief"), "`p`: makes files");
    assert_eq!(
        column(w.show(1)["tasks"].as_array().unwrap(), "stage"),
        json!(["draft", "draft", "draft"])
    );
    w.attempt("kb wait 2").fails(1, "waits for task 1, which is review");
    w.attempt("kb-claim --manual 2").fails(2, "only a ready task");

    w.sh("kb edit 3 --title c; kb cancel 4; kb accept 1");
    w.attempt("kb complete 1").fails(2, "finish or cancel tasks 2, 3");
    assert_eq!(w.lines("kb report")[0]["goals"][0]["goal"], "goal, 0 of 2 done");
    w.sh("kb run --until-idle; kb wait");
    assert_eq!(w.git("ls-tree --name-only main"), ".gitignore\na\nc\nfile");
    let tasks = w.lines("kb list --goal 1");
    assert_eq!(
        (column(&tasks, "tenant"), column(&tasks, "goal")),
        (json!(["shop", "shop"]), json!([1, 1]))
    );
    assert_eq!(w.show(1)["standing"], json!({"done": 2, "tasks": 2, "drafts": 0, "cost_usd": 0.0}));
    assert_eq!(w.sh("ls board/copies; git -C repo status --short"), "");

    w.sh("kb reopen 3");
    assert_eq!(w.status(1), "todo");
}

#[test]
fn a_plan_that_fails_or_is_rejected_leaves_no_task_and_a_retry_doubles_none() {
    for (first_end, next) in [
        ("kill -9 $$", ":"),
        ("true", "kb reject 1 --reason smaller"),
        ("kb block --reason which", "kb answer 1 smaller"),
    ] {
        let w = world(&format!("{TWO}; [ $KB_ATTEMPT = 2 ] || {first_end}"));
        plan(&w, "");
        w.sh(&format!("{next}; kb run --until-idle"));
        assert_eq!(column(&w.lines("kb list"), "id"), json!([1, 4, 5]), "{first_end}");
        assert_has(w.read("brief"), "All others were dropped");
        assert_eq!(w.read("brief").contains("smaller"), next != ":");
        w.sh("kb cancel 1");
        assert_eq!(statuses(&w), json!(["cancelled"]));
    }
}

#[test]
fn a_failed_check_of_the_combined_work_brings_the_planner_back() {
    for flags in ["--land main", ""] {
        let w = world(
            "if [ $KB_ATTEMPT = 1 ]; then kb add a --assignee p; kb add b --assignee p; else kb add c --assignee p; fi",
        );
        plan(&w, &format!("--yes --until 'cat a b c' {flags}"));
        assert_eq!(
            w.outcomes(1),
            ["completed", "verify_failed", "completed", "completed"],
            "{flags}"
        );
        assert_eq!(
            (statuses(&w), w.read("seen")),
            (json!(["done", "done", "done", "done"]), "a\nb\nfile\n".into())
        );
        assert_has(w.read("brief"), "cat: c: No such file");
        assert_eq!(
            w.git(&format!("ls-tree --name-only {}", w.work(4))),
            ".gitignore\na\nb\nc\nfile"
        );
    }
}

#[test]
fn work_that_does_not_merge_is_a_failed_check() {
    let w = world("kb add same --assignee p; [ $KB_ATTEMPT != 1 ] || kb add same --assignee p");
    plan(&w, "--yes --until 'grep -x 4 same'");
    assert_eq!(w.outcomes(1), ["completed", "blocked:merge_conflict", "completed", "completed"]);
    assert_has(w.read("brief"), "does not merge");
}

#[test]
fn rounds_and_cost_bound_a_goal() {
    let w = world("kb add a$KB_ATTEMPT --assignee p");
    plan(&w, "--yes --until false --max-rounds 2");
    assert_eq!(statuses(&w), json!(["blocked", "done", "done"]));
    assert_has(w.show(1)["reason"].clone(), "max_rounds (2) are spent");

    let w = World::new(
        "[profile.planner]\nagent = 'claude'\nprogram = 'replay'\nsandbox = false\n[profile.p]\ncommand = ['true']",
    );
    w.cue(1, recorded("claude-completed").then("kb add t --assignee p"));
    w.cue(4, recorded("claude-completed").then("kb add t --assignee p"));
    w.sh("kb plan goal --assignee planner --yes --until false --max-cost 0.0001; kb run --until-idle");
    assert_has(w.show(1)["reason"].clone(), "max_cost ($0.0001) is spent");
    assert_eq!(w.show(1)["standing"]["cost_usd"], w.show(1)["runs"][0]["cost_usd"]);
    w.sh("kb unblock 1; kb run --until-idle");
    assert_eq!(w.show(1)["runs"][2]["resumed"], true);
}

#[test]
fn a_cancelled_task_blocks_its_goal_and_a_cancelled_goal_stops_its_tasks() {
    for (act, expected) in
        [("kb unblock 1", ["done", "done", "cancelled"]), ("kb reopen 3", ["done"; 3])]
    {
        let w = world(TWO);
        plan(&w, "");
        w.sh("kb accept 1; kb cancel 3; kb run --until-idle");
        assert_has(w.show(1)["reason"].clone(), "it lacks the cancelled task 3");
        w.sh(&format!("{act}; kb run --until-idle"));
        assert_eq!(statuses(&w), json!(expected));
    }
    let w = world(TWO);
    plan(&w, "");
    w.sh("kb edit 2 -- gate; kb accept 1; tick; kb cancel 1");
    w.await_end(2);
    assert_eq!(statuses(&w), json!(["cancelled", "cancelled", "cancelled"]));
}

#[test]
fn a_follow_up_of_a_clone_has_its_repository_tenant_and_landing() {
    let w = world("");
    let adder = json!(["sh", "-c", "touch first; kb add second --body details --assignee p"]);
    w.configure(&format!(
        "[profile.adder]\ncommand = {adder}\n[profile.p]\ncommand = {}",
        json!(["sh", "-c", WORKER])
    ));
    w.sh("kb add t --assignee adder --workspace clone:repo --land main --tenant shop; kb run --until-idle");
    assert_eq!(
        (w.git("ls-tree --name-only main"), &w.show(2)["tenant"]),
        (".gitignore\nfile\nfirst\nsecond".into(), &json!("shop"))
    );
}

#[test]
fn what_cannot_be_planned_is_named() {
    let tries = "for try in 'add t --parent 1' 'plan g --assignee p' 'accept 1'; do kb $try 2>>$W/said || :; done";
    let w = world(tries);
    plan(&w, "--yes");
    for part in ["cannot wait for its own goal", "a run cannot set a goal", "cannot review its own"]
    {
        assert_has(w.read("said"), part);
    }
    assert_eq!(
        json!([w.status(1), w.show(1)["reason"]]),
        json!(["review", "the planner added no task"])
    );

    let w = World::local("");
    w.attempt("kb plan goal --assignee nobody")
        .fails(2, "the planner has no profile: config.toml has no [profile.nobody]");
    w.attempt("kb plan goal").fails(2, "a goal needs an `assignee`");
    w.attempt("kb plan ' ' --assignee p").fails(2, "the goal is empty");
}

#[test]
fn killing_the_supervisor_of_every_run_changes_nothing() {
    let w = world("");
    let command = |script: &str| {
        json!(["sh", "-ec", format!("! mkdir $W/killed-$KB_RUN || kill-supervisor; {script}")])
    };
    w.configure(&format!(
        "verify = {check}\n[profile.planner]\ncommand = {planner}\n[profile.r]\ncommand = {reviewer}\n[profile.p]\nreviewer = 'r'\ncommand = {worker}",
        check = command("true"),
        planner = command(&format!("{TWO}; kb complete")),
        reviewer = command("! mkdir $W/rejected || exec kb reject --reason again; kb accept"),
        worker = command(&format!("{WORKER}; kb complete")),
    ));
    plan(&w, &format!("--yes --land main --until '{}'", command("cat a b")));
    assert_eq!(
        (statuses(&w), w.git("ls-tree --name-only main")),
        (json!(["done", "done", "done"]), ".gitignore\na\nb\nfile".into())
    );
    assert_eq!(
        column(w.show(2)["reviews"].as_array().unwrap(), "verdict"),
        json!(["rejected", "accepted"])
    );
    assert_eq!(
        [1, 2, 3].map(|task| w.outcomes(task).join(" ")),
        ["completed completed", "completed completed", "completed"]
    );
    assert_eq!(w.sh("ls -d killed-* | wc -l").trim(), w.events("claimed").len().to_string());
    assert_eq!(w.sh("ls board/copies"), "");
}

#[test]
fn a_goal_in_mid_course_survives_an_export() {
    let w = world(TWO);
    plan(&w, "--land main");
    w.sh("kb export >all");
    let other = "env -u KB_DATABASE KB_BOARD=$W/other";
    w.sh(&format!("{other} kb import kb all; cp board/config.toml other; {other} kb accept 1; {other} kb run --until-idle; {other} kb wait"));
    assert_eq!(w.git("ls-tree --name-only main"), ".gitignore\na\nb\nfile");
}

#[test]
fn a_goal_whose_tasks_are_stacked_holds_its_own_children_until_it_is_done() {
    let w = world("kb add a --assignee p");
    plan(&w, "--stack");
    w.sh("kb add --parent 1 -- true; kb run --until-idle");
    assert_eq!(statuses(&w), json!(["review", "todo", "todo"]));
    w.sh("kb accept 1; kb run --until-idle");
    assert_eq!(statuses(&w), json!(["done", "done", "done"]));
}
