//! Working with agents.

use super::*;

#[test]
fn a_comment_reaches_a_running_agent_after_its_next_tool_call() {
    let [console] = blocks("docs/together.md", "Talking");
    let mut w = World::new("[profile.p]\nagent = 'claude'\nsandbox = false");
    let agent = r#"touch $W/began; gate
        echo '{"hook_event_name": "PostToolUse"}' | kb inbox --hook >$W/heard"#;
    stand_in_for_claude(&mut w, agent);
    skip_to(&w, 7);
    w.launch(w.add_for_profile());
    w.await_file("began");
    type_in(&w, "", &console);
    w.open_gate("go");
    w.await_end(7);
    assert_has(w.read("heard"), "Use version 2 of the API");
}

#[test]
fn a_goal_is_planned_accepted_checked_and_landed() {
    let [goal] = blocks("docs/together.md", "A goal");
    let mut w = World::new(
        "[profile.critic]\ncommand = ['kb', 'add', 'Write the exporter', '--assignee', 'coder']
         [profile.coder]\ncommand = ['sh', '-c', 'echo csv >export']",
    );
    w.make_repo();
    stand_in(&mut w, "make", r#"grep csv export; echo "$*" >$W/checked"#);
    let printed = w.lines(&format!("cd repo; {goal}"));
    let plan = printed.iter().find_map(|line| line["tasks"].as_array()).unwrap();
    assert_eq!(column(plan, "stage"), json!(["draft"]));
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["done", "done"]));
    assert_eq!([w.git("show main:export"), w.read("checked")], ["csv", "test\n"]);
}
