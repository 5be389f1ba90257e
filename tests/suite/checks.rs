//! Done means checked: `setup`, `verify` and review.

use crate::harness::*;

#[test]
fn a_failed_check_is_a_failure_and_its_output_leads_the_next_brief() {
    let w = World::with_profile(
        r#"verify = ['sh', '-c', 'grep 2 answer || { echo expected 2 >&2; exit 1; }']"#,
        "echo $KB_ATTEMPT >answer; kb complete --summary sure",
    );
    let task = w.add(json!({"title": "t", "assignee": "p", "body": "the body"}));
    let never = w.add(json!({"title": "t", "assignee": "p", "verify": ["no-such-check"]}));
    w.drain();
    assert_eq!(w.outcomes(task), ["verify_failed", "completed"]);
    let brief = w.read(&format!("board/runs/{}/brief.md", w.last_run(task)["id"]));
    assert!(brief.find("expected 2").unwrap() < brief.find("the body").unwrap());
    assert_eq!(w.outcomes(never), ["verify_failed"; 2]);
    assert_has(w.show(never)["reason"].clone(), "verify could not start");
}

#[test]
fn the_check_runs_only_after_a_success_and_when_the_workers_tree_is_gone() {
    let w = World::new(
        "kill_grace = '100ms'\nexit_grace = '100ms'\nfailure_limit = 1\nverify = ['sh', '-c', 'echo $KB_TASK >>checked; flock -n tree sleep 0.3']",
    );
    let lingering = w.add_script("exec 9>tree; flock 9; trap '' TERM; kb complete; sleep 300");
    w.sh("kb add -- false; kb add -- kb block --reason no");
    w.drain();
    assert_eq!(
        (w.outcomes(lingering), w.read("checked")),
        (vec!["completed".into()], "1\n".into())
    );
}

#[test]
fn a_check_is_supervised_like_a_worker() {
    let w = World::new("failure_limit = 1");
    w.sh("kb add --max-runtime 500ms --verify 'sleep 300' -- true; kb run --until-idle");
    assert_eq!((w.outcomes(1), w.leftovers()), (vec!["timed_out:max_runtime".into()], vec![]));

    // If the check's exit status is lost, only the check is done again.
    w.sh(r#"kb add --verify "sh -c 'echo \$\$ >pid; touch checking; exec gate'" -- sh -c 'echo once >>work'"#);
    let supervisor = pid(&w.tick_below_reaper()[0]["supervisor_pid"]);
    w.await_file("checking");
    let check = w.read("pid").trim().parse().unwrap();
    w.kill(supervisor);
    w.kill(check);
    w.await_reaping(check);
    w.sh("touch go; kb run --until-idle");
    assert_eq!((w.outcomes(2), w.read("work")), (vec!["completed".into()], "once\n".into()));
}

#[test]
fn a_failed_setup_starts_no_worker_and_is_tried_again() {
    let setup =
        r#"setup = ['sh', '-c', 'echo $KB_TASK >>$W/setups; echo no network; [ $KB_RUN != 1 ]']"#;
    let w = World::with_profile(setup, "echo $KB_TASK >>$W/workers");
    w.sh("mkdir shared; kb add a --assignee p --workspace dir:shared; kb add b --assignee p --workspace dir:shared");
    w.drain();
    assert_eq!(w.outcomes(1), ["spawn_failed:setup", "completed"]);
    assert_eq!(w.show(1)["runs"][0]["error"], "setup exited with code 1: no network");
    assert_eq!(
        [w.read("setups"), w.read("workers"), w.sh("ls -A shared")],
        ["1\n1\n", "1\n2\n", ""]
    );
}

#[test]
fn a_task_in_review_holds_its_children_until_a_person_accepts_it() {
    let worker = "kb complete --summary done; kb accept $KB_TASK; a=$?; kb edit $KB_TASK --review=false; echo $a $? >$W/codes";
    let w = World::with_profile("failure_limit = 1", worker);
    w.sh("kb add t --assignee p --review; kb add --parent 1 -- true");
    w.drain();
    assert_eq!([w.status(1), w.status(2), w.read("codes")], ["review", "todo", "2 2\n"]);
    w.attempt("kb wait 2").fails(1, "which is review");

    assert_eq!(w.lines("kb reject 1 --reason 'add a test'")[0]["consecutive_failures"], 0);
    w.drain();
    assert_has(w.read("board/runs/2/brief.md"), "Rejected in review: add a test");
    assert_eq!((w.status(1), w.events("review").len()), ("review".into(), 2));

    w.attempt("kb accept 2").fails(2, "only a task in review");
    w.sh("kb accept 1; kb run --until-idle; kb wait");
}

#[test]
fn a_run_of_the_check_alone_holds_its_slot() {
    let w = World::with_profile("verify = ['gate']\nmax_running = 1", "kb complete");
    w.sh("kb add a --assignee p; tick");
    wait_until("the check", || w.processes().iter().any(|(_, name)| name == "gate"));
    w.sh("kb release 1");
    w.await_end(1);
    w.sh("tick; kb add b --assignee p; tick");
    assert_eq!([w.status(1), w.status(2)], ["running", "ready"]);
}

#[test]
fn a_check_that_is_cut_short_is_run_again_alone() {
    let keys = "verify = ['sh', '-c', 'ls >>$W/seen; touch dropping $W/checking; gate']";
    let script = "echo once >>$W/workers; touch new; [ -e $W/quiet ] && echo said || kb complete --summary said";
    let worlds = [World::with_clone, World::with_clone, World::with_profile];
    for (n, w) in worlds.into_iter().map(|world| world(keys, script)).enumerate() {
        w.sh(if n == 1 { "touch quiet" } else { "true" });
        w.add_for_profile();
        let supervisor = pid(&w.tick()[0]["supervisor_pid"]);
        w.await_file("checking");
        w.signal(supervisor, SIGTERM);
        w.await_end(1);
        w.sh("rm checking; tick");
        w.await_file("checking");
        w.sh("kb release 1");
        w.await_end(1);
        w.sh("touch go; kb run --until-idle; kb wait");
        assert_eq!(w.outcomes(1), ["reclaimed:shutdown", "reclaimed:released", "completed"]);
        assert_eq!(
            (w.read("workers"), w.show(1)["result"].clone()),
            ("once\n".into(), json!("said"))
        );
        if n < 2 {
            // The last check is of the base.
            assert_eq!(
                (w.read("seen"), w.show(1)["work"]["files"].clone()),
                ("file\nnew\n".repeat(3) + "file\n", json!(["new"]))
            );
        }
    }
}

#[test]
fn a_check_with_shell_syntax_is_refused() {
    let w = World::new("");
    for check in
        ["echo lint; false", "a|b", "a >out", "a&", "a\nb", "[ -f x ] && b", "a $(b)", "a `b`"]
    {
        w.attempt(&format!("kb add --verify '{check}' -- true")).fails(2, "no shell reads this");
    }
    let added = w.lines(r#"kb add --verify 'find . -exec grep "a|b;" {} \;' -- true"#);
    assert_eq!(added[0]["verify"], json!(["find", ".", "-exec", "grep", "a|b;", "{}", ";"]));
}
