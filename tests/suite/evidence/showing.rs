//! The views give each change's files, proof and flags, and the riskiest come first.

use super::*;

#[test]
fn the_list_is_ordered_by_risk_and_one_command_accepts_what_is_proved() {
    let w = project("review = true");
    w.task(&format!("{FIX}; {TEST}"));
    w.task("echo words >README");
    w.task("echo 'exit 0' >test.sh");
    w.task(&format!("{FIX}; {TEST}; touch debug.log"));
    w.task(&format!("{FIX}; {TEST}"));
    w.drain();
    let needs = w.lines("kb report").remove(0)["needs_you"].clone();
    assert_eq!(column(needs.as_array().unwrap(), "task"), json!([3, 2, 4, 1, 5]));
    for view in ["report --format text", "report --format markdown"] {
        let text = w.sh(&format!("kb {view}"));
        for part in [
            "Needs you: 1 flagged, 1 unproven, 3 proved",
            "3 flagged",
            "check_changed  test.sh",
            "calc.sh +1 -1, tests/add.sh +1",
            "the check passes without this change too",
            "its tests fail without it: FAIL add",
        ] {
            assert_has(text.clone(), part);
        }
    }

    w.commit_to("kb/5-a-task", "unchecked", "by a person");
    assert_eq!(column(&w.lines("kb accept --proved"), "id"), json!([1]));
    w.drain();
    assert_eq!(w.git("diff --name-only main~ main"), "calc.sh\ntests/add.sh");
    assert_eq!(w.commits_on_main(), 3);
}
