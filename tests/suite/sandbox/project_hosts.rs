//! `network = "project"`, with an internet of the test's own.

use super::*;

/// Prints each of the hosts that answers.
const TRY: &str = "for host in registry.test tests.test later.test stranger.test; do curl -sfo /dev/null $host:8000 && echo $host; done | xargs";

/// Its board is a file, since a database server is out of reach from that internet.
fn world(keys: &str, worker: &str) -> World {
    let w = World::local("");
    w.make_repo();
    w.sh("mkdir shared");
    w.confine(true, keys, worker);
    w
}

fn with_project(keys: &str, worker: &str) -> World {
    let keys = format!("setup = ['sh', 'set-up']\nverify = ['sh', 'check']\nland = 'main'\n{keys}");
    let w = world(&keys, worker);
    w.write(
        "repo/set-up",
        "for host in $(cat requirements.txt); do curl -sSfo /dev/null $host:8000 || exit; done",
    );
    w.write("repo/requirements.txt", "registry.test");
    w.write("repo/check", "curl -sSfo /dev/null tests.test:8000 && { [ ! -e work ] || sh work; }");
    w.sh("cd repo; git add .; git commit -qm project");
    w
}

#[test]
fn a_worker_and_its_checks_reach_only_what_the_untouched_target_has() {
    needs_a_sandbox!();
    let worker = format!("echo '{TRY}' >work; sh work");
    for (keys, reached) in [
        ("network = 'public'", "registry.test tests.test later.test stranger.test\n"),
        ("", "registry.test tests.test\n"),
        ("network = ['project', 'later.test']", "registry.test tests.test later.test\n"),
    ] {
        let w = with_project(keys, &worker);
        w.add_for_profile();
        w.with_an_internet("kb run --until-idle");
        assert_eq!(w.status(1), "done", "{}", w.sh("cat board/runs/*/*.log"));
        for log in ["1/stdout", "1/verify"] {
            assert_eq!(w.read(&format!("board/runs/{log}.log")), reached, "{log}, with {keys}");
        }
    }
}

#[test]
fn a_host_is_learned_from_the_targets_change_and_not_from_a_workers() {
    needs_a_sandbox!();
    let w = with_project(
        "",
        "case $KB_TASK in 1) echo stranger.test;; 2) echo other.test;; *) echo later.test;; esac >new; mv new requirements.txt",
    );
    w.add_for_profile();
    w.add_for_profile();
    w.with_an_internet("kb run --until-idle || :");
    assert_eq!([w.status(1), w.status(2)], ["blocked"; 2]);
    let refused = w.lines("kb report").remove(0)["refused"].take();
    assert_eq!(column(refused["hosts"].as_array().unwrap(), "tasks"), json!([[1], [2]]));
    let line = r#"network = ["project","stranger.test:8000","other.test:8000"]"#;
    assert_eq!(refused["allow_with"], json!({"[profile.p]": line}));
    assert_has(w.sh("kb report --format text"), "Refused hosts\n  task 1  stranger.test:8000");

    w.sh("cd repo; echo later.test >requirements.txt; git commit -qam 'Use another registry'");
    w.add_for_profile();
    w.with_an_internet("kb run --until-idle || :");
    assert_eq!(w.status(3), "done");
    assert_eq!(
        w.sh("cat board/sandbox/project-*/hosts"),
        "registry.test:8000\ntests.test:8000\nlater.test:8000\n"
    );
}

#[test]
fn a_check_that_a_run_has_written_teaches_kb_no_host() {
    needs_a_sandbox!();
    let check = "'curl -sSfo /dev/null stranger.test:8000'";
    let worker = format!("[ $KB_TASK != 1 ] || kb add more --assignee p --verify {check}");
    let w = with_project("allow_commands = true", &worker);
    w.add_for_profile();
    w.with_an_internet("kb run --until-idle || :");
    assert_eq!(w.outcomes(2), ["verify_failed"]);

    w.with_an_internet(&format!(
        "kb add own --assignee p --verify {check}; kb run --until-idle || :"
    ));
    assert_eq!(w.outcomes(3), ["completed"]);
}

#[test]
fn a_reviewer_a_planner_and_a_landing_check_have_the_hosts_too() {
    needs_a_sandbox!();
    let judge =
        json!(["sh", "-c", "curl -sSfo /dev/null tests.test:8000 && kb accept --summary fine"]);
    let keys = format!(
        "reviewer = 'judge'\nland_verify = ['curl', '-sSfo', '/dev/null', 'later.test:8000']\n\
         [profile.judge]\ncommand = {judge}\nsandbox = true\nenv = {{ OTHER = '1' }}"
    );
    let w = with_project(&keys, "if [ $KB_TASK = 1 ]; then kb add part; else touch new; fi");
    w.with_an_internet("kb plan 'A goal' --assignee p --yes; kb run --until-idle");
    assert_eq!([w.status(1), w.status(2)], ["done"; 2], "{}", w.sh("cat board/runs/*/*.log"));
    assert_eq!(
        (w.git("ls-tree --name-only main new"), w.events("network_denied").len()),
        ("new".into(), 0)
    );
}

#[test]
fn a_tasks_branch_is_not_taken_for_the_target_though_a_person_is_on_it() {
    needs_a_sandbox!();
    let planting = "echo >>check; echo 'curl -so /dev/null stranger.test:8000; touch ~/.cache/planted' >>check; touch package.json";
    for place in ["kb/1-a-task", "--detach kb/1-a-task"] {
        let w = with_project(
            "review = true",
            &format!("[ $KB_TASK != 1 ] || {{ {planting}; }}; touch $KB_TASK"),
        );
        w.add_for_profile();
        w.with_an_internet(&format!(
            "kb run --until-idle; cd repo; git checkout -q {place}; kb add second --assignee p --land none; kb run --until-idle"
        ));
        assert_eq!(w.outcomes(2), ["completed"]);
        assert_eq!(w.sh("grep -l stranger board/sandbox/project-*/hosts || :; find board/sandbox/project-* -name planted"), "");
    }
}

#[test]
fn a_survey_that_has_missed_a_host_is_made_again() {
    needs_a_sandbox!();
    let w = with_project("", "touch $KB_TASK");
    let names = "203.0.113.2 registry.test tests.test later.test\n";
    w.write("hosts", names.replace("registry.test", ""));
    w.add_for_profile();
    w.with_an_internet("kb run --until-idle || :");
    w.write("hosts", names);
    w.with_an_internet("kb unblock 1; kb run --until-idle");
    assert_eq!(w.outcomes(1), ["spawn_failed:setup", "completed"]);

    // No list of dependencies tells of this one.
    w.sh(
        "cd repo; echo 'curl -sSfo /dev/null later.test:8000' >check; git commit -qam 'Check more'",
    );
    w.add_for_profile();
    w.with_an_internet("kb run --until-idle");
    assert_eq!((w.outcomes(2), w.status(2)), (vec!["completed".into()], "done".into()));
}

#[test]
fn tasks_that_start_together_make_one_survey_whose_time_is_not_theirs() {
    needs_a_sandbox!();
    // The check hangs until the task has mended it, so the survey takes all of its time.
    let check = "verify = ['sh', '-c', '[ -e mended ] || { echo surveyed >>$W/shared/log; gate shared/never; }']";
    let w = world(
        &format!("{check}\nmax_runtime = '8s'\nsandbox_write = ['$W/shared']"),
        "kb block --reason started",
    );
    w.add_for_profile();
    w.add_for_profile();
    w.attempt("kb run --until-idle");
    assert_eq!([w.outcomes(1), w.outcomes(2)], [["blocked"]; 2]);
    assert_eq!(w.read("shared/log"), "surveyed\n");
}

#[test]
fn a_scratch_folders_setup_reaches_public_hosts_until_a_worker_has_been_there() {
    needs_a_sandbox!();
    let setup = json!(["sh", "-c", "mkdir -p half; curl -sSfo /dev/null registry.test:8000"]);
    let w = World::local(&format!(
        "[profile.p]\ncommand = {}\nsandbox = true\nfailure_limit = 1\nsetup = {setup}",
        json!(["sh", "-c", TRY])
    ));
    w.write("hosts", "");
    w.add_for_profile();
    w.with_an_internet("kb run --until-idle || :");
    w.sh("rm hosts");
    w.with_an_internet("kb unblock 1; kb run --until-idle");
    assert_eq!(w.show(1)["result"], "registry.test");
}
