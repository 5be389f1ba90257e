//! Agents.

use super::*;

#[test]
fn one_line_makes_a_profile_for_a_known_agent() {
    let [profile] = blocks("docs/agents.md", "Agents");
    let mut w = World::new(&profile);
    stand_in_for_claude(&mut w, "cat >brief");
    if !can_sandbox() {
        return;
    }
    w.sh("kb add 'Fix the parser' --assignee coder; kb run --until-idle");
    assert_has(w.read("board/workspaces/1/brief"), "Fix the parser");
    assert_eq!(json!([w.status(1), w.last_run(1)["agent"]]), json!(["done", "claude"]));
}

#[test]
fn any_other_agent_is_spoken_to_through_the_protocol() {
    let [profile] = blocks("docs/agents.md", "Any agent");
    // The stand-in needs the test's files.
    let mut w = World::new(&format!("sandbox = false\n{profile}"));
    let opencode = r#"[ "$*" = acp ]; echo "$OPENCODE_PERMISSION" >$W/asks; exec acp-agent"#;
    stand_in(&mut w, "opencode", opencode);
    w.write("turn-1", "say Fixed.; end");
    w.sh("kb add 'Fix the parser' --assignee other; kb run --until-idle");
    assert_has(w.read("heard"), "Fix the parser");
    assert_eq!(json!([w.status(1), w.show(1)["result"]]), json!(["done", "Fixed."]));
    assert_eq!(w.lines("cat asks")[0]["bash"], "ask");
}

#[test]
fn the_server_that_an_interactive_agent_is_given_adds_to_the_named_board() {
    let [register] = blocks("docs/agents.md", "MCP");
    let mut w = World::local("");
    stand_in(&mut w, "claude", r#"echo "$*" >$W/registered"#);
    w.sh(&format!("kb init --board nightly; {register}"));
    let registered = w.read("registered");
    let mut mcp = w.mcp(registered.strip_prefix("mcp add kb -- kb-mcp").unwrap());
    mcp.call("add", json!({"tasks": [{"title": "Planned"}]})).unwrap();
    assert_eq!(column(&w.lines("kb list --board nightly"), "title"), json!(["Planned"]));
    assert_eq!(w.sh("kb list"), "");
}
