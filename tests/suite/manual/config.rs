//! Configuration.

use super::*;

#[test]
fn the_keys_that_most_people_need_take_a_task_through_review_to_main() {
    let [config] = blocks("docs/config.md", "Configuration");
    let mut w = World::new(&config);
    w.make_repo();
    stand_in_for_claude(&mut w, "echo fixed >parser");
    stand_in(&mut w, "make", "grep fixed parser");
    w.sh("mv repo ~/shop; kb profile claude");
    if !can_sandbox() {
        return;
    }
    w.sh("kb add 'Fix the parser' --assignee claude; kb run --until-idle");
    assert_eq!(json!([w.status(1), w.show(1)["work"]["verified"]]), json!(["review", true]));
    w.sh("kb accept 1; kb run --until-idle");
    assert_eq!(w.sh("git -C ~/shop show main:parser"), "fixed\n");
}
