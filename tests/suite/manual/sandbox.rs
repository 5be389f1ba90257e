//! The sandbox.

use super::*;

#[test]
fn an_agent_keeps_its_folder_reads_its_settings_and_writes_its_state() {
    let [needs] = blocks("docs/sandbox.md", "What an agent keeps");
    let agent = r#"cd ~/.my-agent
        [ -e conversation ] || { echo begun >conversation; exit 1; }
        (echo spoilt >settings.json) || echo renewed >state.json
        echo $(cat conversation settings.json) $MY_AGENT_MODE $MY_AGENT_KEY $(ls)"#;
    let command = json!(["sh", "-ec", agent]);
    let w = World::new(&format!("[profile.mine]\ncommand = {command}\nsandbox = true\n{needs}"));
    w.sh("kb profile mine");
    if !can_sandbox() {
        return;
    }
    for file in ["settings.json", "state.json", "other-conversation"] {
        w.write(&format!("home/.my-agent/{file}"), "yours\n");
    }
    w.sh(
        "kb add t --assignee mine; MY_AGENT_MODE=quick MY_AGENT_KEY=dummy-key kb run --until-idle",
    );
    assert_eq!(w.show(1)["result"], "begun yours quick conversation settings.json state.json");
    assert_eq!(w.sh("cat ~/.my-agent/{settings,state}.json"), "yours\nrenewed\n");
    assert!(!w.path("home/.my-agent/conversation").exists());
}

#[test]
fn a_list_adds_to_the_projects_hosts() {
    let [profile] = blocks("docs/sandbox.md", "The network");
    let shown = World::new(&profile).lines("kb profile coder").remove(0);
    assert_eq!(
        json!([shown["sandbox"], shown["network"]]),
        json!([true, ["project", "docs.rs", "localhost:5432"]])
    );
}

#[test]
fn a_command_by_hand_can_write_only_where_it_stands() {
    let [console] = blocks("docs/sandbox.md", "The sandbox");
    let w = World::new("[profile.coder]\nagent = 'claude'");
    if can_sandbox() {
        type_in(&w, "mkdir place; cd place\n", &console);
        assert!(w.path("place/notes").exists());
    }
}
