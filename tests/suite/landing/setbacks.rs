//! Work that cannot land as it is, and its way back.

use super::*;

fn with_conflict(w: &World) {
    w.does("1", "echo first >file");
    w.does("2.1", "echo second >file; echo kept >other; kb complete --summary 'Made it second.'");
    w.does("2.2", "grep -q '^<<<<<<<' file; echo both >file; kb complete --summary 'Kept both.'");
}

#[test]
fn a_conflict_goes_back_to_its_worker_and_the_reviewer_sees_only_what_is_new() {
    let w = World::with_clone(CHECKED, "exec land-worker");
    with_conflict(&w);
    w.in_queue(3);
    w.drain();
    assert_eq!((w.landed(), w.status(2)), (vec![1, 3], "review".into()));
    assert_eq!(w.outcomes(2), ["completed", "completed"]);
    assert_has(w.read("brief-2.2"), "it conflicts with main in file");
    assert_eq!(w.show(2)["work"]["files"], json!(["file", "other"]));

    let new = w.attempt("kb diff 2").ok();
    assert_has(&*new.err, "only what has changed since the task was accepted");
    assert!(
        new.out.contains("+both") && !new.out.contains("other") && !new.out.contains("task-3"),
        "{}",
        new.out
    );
    assert_has(w.sh("kb diff 2 --whole"), "+kept");

    w.sh("kb accept 2; kb run --until-idle");
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 3, 2], "both\n".into()));
    assert_has(w.git("log -1 --format=%b main"), "Made it second.\n\nKept both.");
    assert_eq!(w.git("rev-list --merges main"), "");
}

#[test]
fn every_method_lands_a_mended_conflict() {
    for method in ["merge", "rebase"] {
        let w = landing(&format!("land_method = '{method}'"));
        with_conflict(&w);
        w.in_queue(2);
        w.sh("kb run --until-idle; kb accept 2; kb run --until-idle");
        assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2], "both\n".into()), "{method}");
    }
}

#[test]
fn a_worker_that_claims_success_and_leaves_the_markers_lands_nothing() {
    let w = World::with_clone("land = 'main'", "exec land-worker");
    with_conflict(&w);
    w.does("2.2", "git commit -qam 'All resolved'");
    w.does("2", "true");
    w.in_queue(2);
    w.drain();
    assert_eq!((w.status(2), w.read("repo/file")), ("blocked".into(), "first\n".into()));
    w.attempt("kb land 2").fails(2, "still has conflicts in file");
}

fn with_six_in_one_file(w: &World) {
    for id in 1..=6 {
        w.does(&id.to_string(), "touch log; sed -i '/^[<=>]\\{7\\}/d' log; echo $KB_TASK >>log");
    }
    w.in_queue(6);
}

#[test]
fn tasks_that_conflict_in_one_file_go_back_in_turn_and_once_each() {
    let w = landing("max_running = 6");
    with_six_in_one_file(&w);
    w.sh("kb list | kb edit - --review=false; kb run --until-idle");
    assert_eq!(w.landed(), [1, 2, 3, 4, 5, 6]);
    assert_eq!(w.sh("sort -u repo/log | xargs"), "1 2 3 4 5 6\n");
    assert_eq!(column(&w.events("sent_back"), "task"), json!([2, 3, 4, 5, 6]));
}

#[test]
fn a_turn_ends_when_the_task_ahead_is_given_up() {
    let w = landing("");
    w.does("2.2", "touch $W/started; gate go; kb block --reason no");
    with_six_in_one_file(&w);
    w.start("exec kb run >/dev/null");
    w.sh("gate started");
    wait_until("the others to wait", || w.show(6)["reason"].is_string());
    assert_has(w.show(3)["reason"].clone(), "in log, and waits for task 2");

    w.sh("touch go");
    wait_until("the other repairs", || w.status(6) == "review");
    w.sh("kb accept 3 4 5 6; kb wait 6");
    assert_eq!(w.landed(), [1, 3, 4, 5, 6]);
    assert_eq!(w.sh("sort -u repo/log | xargs"), "1 3 4 5 6\n");
}

#[test]
fn after_three_rounds_it_is_blocked() {
    let w = landing("land_verify = ['sh', '-c', 'test ! -e task-1']\nfailure_limit = 1");
    w.add_tasks(1);
    w.drain();
    assert_eq!(w.outcomes(1), ["completed"; 4]);
    assert_eq!((w.status(1), w.landed()), ("blocked".into(), vec![]));
    assert_has(w.show(1)["reason"].clone(), "after 3 rounds of rework");
    w.does("1", "mv task-1 mended");
    w.sh("kb unblock 1; kb run --until-idle");
    assert_eq!(w.landed(), [1]);
}

#[test]
fn a_task_with_no_agent_is_blocked_with_the_files_and_lands_once_a_person_has_mended_it() {
    let w = landing("");
    w.sh("kb add --workspace clone:repo --land main --review --branch fix -- sh -c 'echo task >file'");
    w.drain();
    w.sh("cd repo; echo mine >file; git commit -qam mine; kb accept 1; kb run --until-idle");
    assert_eq!(w.status(1), "blocked");
    assert_has(w.show(1)["reason"].clone(), "it conflicts with main in file");
    w.sh("cd repo; git switch -q fix; git merge -q main || :; echo both >file; git commit -qam merge; git switch -q main");
    w.sh("kb land 1; kb run --until-idle");
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1], "both\n".into()));
}

#[test]
fn an_agent_is_resumed_in_its_conversation() {
    let w = World::with_clone("", "");
    w.configure(&format!(
"[profile.p]\nagent = 'claude'\nprogram = 'replay'\nsandbox = false\nland = 'main'\nreview = true\nworkspace = 'clone:{}'",
w.path("repo").display()
));
    w.add_for_profile();
    let edits =
        |text: &str| recorded("claude-completed").then(&format!("echo {text} >$KB_WORKSPACE/file"));
    w.cue(1, edits("task"));
    w.drain();
    w.cue(3, edits("both"));
    w.sh("cd repo; echo mine >file; git commit -qam mine; kb accept 1; kb run --until-idle");
    assert_has(w.read("plays/3/args"), "--resume");
    assert_has(w.read("plays/3/stdin"), "it conflicts with main in file");
    assert_eq!(w.work_file(1, "file"), "both");
}
