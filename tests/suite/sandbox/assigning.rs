//! Which profiles a sandboxed run may give work to.

use super::*;

/// The profile `rich` has a secret, which its worker prints.
const RICH: &str =
    "[profile.rich]\ncommand = ['sh', '-c', 'echo $TREASURE']\nenv = { TREASURE = 'SECRET' }";

fn has_reached_rich(w: &World) -> bool {
    w.sh("cat board/runs/*/stdout.log").contains("SECRET")
}

#[test]
fn another_profiles_rights_are_reached_only_through_may_assign() {
    needs_a_sandbox!();
    for attempt in [
        "kb add more --assignee rich",
        "kb add more --assignee p --reviewer rich",
        "kb-delegate --goal more --profile rich",
    ] {
        let script = format!("touch new; [ $KB_TASK != 1 ] || {attempt}; true");
        for (is_sandboxed, keys, is_reached) in
            [(false, "", true), (true, "", false), (true, "may_assign = ['rich']", true)]
        {
            let w = world(is_sandboxed, &format!("{keys}\n{RICH}"), &script);
            w.add_for_profile();
            w.attempt("kb run --until-idle");
            assert_eq!(has_reached_rich(&w), is_reached, "{attempt}, {is_sandboxed}, {keys}");
            assert_eq!(
                w.read("board/runs/1/stderr.log").contains(r#"may_assign = ["rich"]"#),
                !is_reached
            );
        }
    }
}

#[test]
fn the_right_is_not_gained_by_way_of_a_third_profile() {
    needs_a_sandbox!();
    let middle = "[profile.middle]\ncommand = ['kb', 'add', 'more', '--assignee', 'rich']\nsandbox = true\nmay_assign = ['rich']";
    for (listed, is_reached) in [("['middle']", false), ("['middle', 'rich']", true)] {
        let keys = format!("may_assign = {listed}\n{middle}\n{RICH}");
        let w = world(true, &keys, "kb add more --assignee middle");
        w.add_for_profile();
        w.attempt("kb run --until-idle");
        assert_eq!(has_reached_rich(&w), is_reached, "{listed}");
    }
}

#[test]
fn a_planner_assigns_the_profiles_that_it_was_told_of() {
    needs_a_sandbox!();
    let others = format!("[profile.poor]\ncommand = ['true']\n{RICH}");
    for (keys, is_told) in [("", true), ("may_assign = ['poor']", false)] {
        let script = "kb add one --assignee poor; kb add two --assignee rich; true";
        let w = world(true, &format!("{keys}\n{others}"), script);
        w.sh("kb plan 'A goal' --assignee p --yes; kb run --until-idle || :");
        assert_eq!(w.read("board/runs/1/brief.md").contains("`rich`"), is_told, "{keys}");
        assert_eq!((w.show(2)["assignee"].clone(), has_reached_rich(&w)), (json!("poor"), is_told));
    }
}

#[test]
fn a_goals_max_cost_is_refused_while_one_of_its_profiles_reports_no_cost() {
    let blind = "[profile.blind]\nagent = 'codex'";
    let plan = "kb plan 'A goal' --assignee p --max-cost 5";
    world(true, blind, "").attempt(plan).fails(2, "cannot bound [profile.blind]");
    world(true, &format!("may_assign = ['p']\n{blind}"), "").sh(plan);
    world(true, &format!("{blind}\nprices = {{ input = 1, output = 1 }}"), "").sh(plan);
}
