//! The sandbox.

use super::*;

#[test]
fn an_agent_keeps_its_folder_reads_its_settings_and_renews_its_login() {
    let [needs] = blocks("docs/sandbox.md", "What an agent keeps");
    let agent = r#"cd ~/.my-agent
        [ -e conversation ] || { echo begun >conversation; exit 1; }
        (echo spoilt >settings.json) || echo renewed >login.json
        echo $(cat conversation settings.json) $MY_AGENT_KEY $(ls)"#;
    let command = json!(["sh", "-ec", agent]);
    let w = World::new(&format!("[profile.mine]\ncommand = {command}\nsandbox = true\n{needs}"));
    w.sh("kb profile mine");
    if !can_sandbox() {
        return;
    }
    for file in ["settings.json", "login.json", "other-conversation"] {
        w.write(&format!("home/.my-agent/{file}"), "yours\n");
    }
    w.sh("kb add t --assignee mine; MY_AGENT_KEY=key kb run --until-idle");
    assert_eq!(w.show(1)["result"], "begun yours key conversation login.json settings.json");
    assert_eq!(w.sh("cat ~/.my-agent/{settings,login}.json"), "yours\nrenewed\n");
    assert!(!w.path("home/.my-agent/conversation").exists());
}
