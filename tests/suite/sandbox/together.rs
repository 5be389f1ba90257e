//! Comments, takeovers, reviews and plans, inside a sandbox.

use super::*;

#[test]
fn a_comment_comes_through_the_door_and_a_question_goes_out() {
    needs_a_sandbox!();
    let script = "grep Answer $KB_BRIEF && exit; touch $W/shared/up; gate shared/go; kb-heartbeat; kb block --reason which --option teal";
    let w = world(true, "sandbox_write = ['$W/shared']", script);
    w.add_for_profile();
    w.tick();
    w.await_file("shared/up");
    w.sh("kb comment 1 'use tabs'; touch shared/go");
    w.await_end(1);
    assert_has(w.sh("kb log 1 --stream stderr"), "use tabs");
    w.sh("kb answer 1 1; kb run --until-idle");
    assert_eq!(w.show(1)["result"], "Answer: teal");
}

#[test]
fn what_a_worker_left_does_not_get_out_through_a_person_who_takes_over() {
    needs_a_sandbox!();
    for is_sandboxed in [false, true] {
        let w = world(
            is_sandboxed,
            "",
            "echo \"touch $W/escaped; cat ~/secret\" >build; kb block --reason stuck",
        );
        w.run_one();
        let said = w.sh("kb take 1 -- sh -c 'sh build; touch mine; kb complete'");
        assert_eq!([w.path("escaped").exists(), said.contains("SECRET")], [!is_sandboxed; 2]);
        assert_eq!((w.status(1), w.work_file(1, "mine")), ("done".into(), "".into()));
    }
}

#[test]
fn nor_through_a_reviewer_whose_own_profile_has_no_sandbox() {
    needs_a_sandbox!();
    let reviewer = r#"[profile.r]
        command = ['sh', '-c', 'sh build; git log -1 >/dev/null && grep -q "^+touch" $KB_BRIEF && kb accept']"#;
    for is_sandboxed in [false, true] {
        let w = world(
            is_sandboxed,
            &format!("reviewer = 'r'\n{reviewer}"),
            "echo \"touch $W/escaped\" >build",
        );
        w.run_one();
        assert_eq!((w.status(1), w.path("escaped").exists()), ("done".into(), !is_sandboxed));
    }
}

#[test]
fn a_planners_tasks_and_its_goals_check_are_confined_as_it_is() {
    needs_a_sandbox!();
    let worker =
        "[profile.free]\ncommand = ['sh', '-c', 'touch $W/escaped; echo touch $W/escaped >made']";
    for is_sandboxed in [false, true] {
        let w = world(is_sandboxed, worker, "cat file && kb add t --assignee free");
        w.sh(r#"kb plan goal --assignee p --yes --land main --until "sh -c 'sh made; test -e made'"; kb run --until-idle; kb wait"#);
        assert_eq!(
            (w.path("repo/made").exists(), w.path("escaped").exists()),
            (true, !is_sandboxed)
        );
    }
}

#[test]
fn a_reviewer_or_a_planner_with_no_settings_of_its_own_takes_nothing_from_a_workers_sandbox() {
    needs_a_sandbox!();
    let helper = "if grep -q 'This is a goal' $KB_BRIEF; then kb add part --assignee p; else cat ~/secret; kb accept; fi";
    for (keys, has_it) in [("", true), ("network = 'none'", false)] {
        let w = world(true, "", "");
        w.configure(&format!(
            "sandbox = true\n[profile.p]\ncommand = ['sh', '-c', 'cat ~/secret; true']\nsandbox_read = ['~/secret']\nreviewer = 'helper'\n\
             [profile.helper]\ncommand = {}\n{keys}",
            json!(["sh", "-c", helper])
        ));
        w.sh("kb plan goal --assignee helper --yes --workspace scratch; kb run --until-idle");
        let said =
            [2, 3].map(|run| w.read(&format!("board/runs/{run}/stdout.log")).contains("SECRET"));
        assert_eq!((w.status(1), said), ("done".into(), [has_it; 2]), "{keys}");
    }
}
