//! Delegation.

use super::*;

fn with_coder(top: &str, script: &str) -> World {
    World::new(&format!("{top}[profile.coder]\ncommand = {}", json!(["sh", "-ec", script])))
}

#[test]
fn a_call_hands_out_its_goals_and_prints_the_results_in_order() {
    let [calls] = blocks("docs/delegation.md", "Delegation and approval");
    let w = with_coder(
        "",
        r#"cp $KB_BRIEF $W/brief-$KB_TASK; echo "$(sed -n 3p $KB_BRIEF) with $KB_TOOLSETS""#,
    );
    let printed = w.lines(&calls);
    let [one, two] = [0, 1].map(|call| printed[call]["results"].as_array().unwrap());
    assert_eq!(column(one, "status"), json!(["completed"]));
    assert_has(one[0]["summary"].clone(), "Find why test_parse is slow");
    assert_has(w.read("brief-1"), "It began last week");
    assert_eq!(column(two, "status"), json!(["completed", "completed"]));
    assert_has(two[0]["summary"].clone(), "Review a.rs with file");
    assert_has(two[1]["summary"].clone(), "Review b.rs with file");
}

#[test]
fn three_children_run_at_once_and_each_is_a_leaf() {
    let [limits] = blocks("docs/delegation.md", "Children");
    let w = with_coder(&limits, "touch $W/began-$KB_TASK; gate");
    w.write(
        "call",
        json!({"role": "orchestrator", "tasks": vec![json!({"goal": "g"}); 4]}).to_string(),
    );
    let mut call = w.start("kb-delegate - --profile coder <call >results 2>progress");
    wait_until("three children", || w.sh("ls").matches("began-").count() >= 3);
    assert_eq!(w.lines("kb list --status running").len(), 3);
    w.open_gate("go");
    assert!(call.wait().unwrap().success());
    let results = w.results("results");
    assert_eq!(column(&results, "status"), json!(vec!["completed"; 4]));
    assert_eq!(column(&results, "role"), json!(vec!["leaf"; 4]));
}
