//! Projects.

use super::*;

/// A project that make builds, in `~/shop`.
fn shop() -> World {
    let w = World::empty();
    w.make_repo();
    w.write("repo/Makefile", "test:\n\tsh test.sh\n");
    w.write("repo/test.sh", ". ./price.sh\n");
    w.write("repo/price.sh", "price=3\n");
    w.sh("cd repo; git add .; git commit -qm shop; mv $W/repo ~/shop");
    w
}

#[test]
fn one_command_sets_a_project_up_and_a_second_adds_another() {
    let [session] = blocks("docs/projects.md", "Your project");
    let [commands] = blocks("docs/projects.md", "Several repositories");
    if !can_sandbox() {
        return;
    }
    let mut w = shop();
    stand_in_for_claude(&mut w, "echo price=4 >price.sh");
    type_in(&w, "cd ~/shop\n", &session);
    w.sh("git clone -q ~/shop ~/blog");
    w.sh(&commands);
    assert_eq!(column(&w.lines("kb list --repo blog"), "title"), json!(["Fix the feed"]));
    assert_eq!(column(&w.lines("kb list --repo shop"), "title"), json!(["Fix the cart"]));
}

#[test]
fn a_committed_file_is_all_that_a_teammate_needs() {
    let [file] = blocks("docs/projects.md", "Settings that live with the project");
    let w = shop();
    w.write("home/shop/.kb.toml", file);
    w.sh("cd ~/shop; git add .; git commit -qm settings; kb init --repo . --no-rehearse");
    let profile = w.lines("kb profile").remove(0);
    assert_eq!(json!([profile["setup"], profile["copy"]]), json!([["npm", "ci"], [".env"]]));
}

#[test]
fn an_agent_with_no_preset_reaches_its_local_model_and_lands_a_change() {
    let [profile] = blocks("docs/projects.md", "An agent with no preset, and a local model");
    if !can_sandbox() {
        return;
    }
    let model = Service::start(|_| (200, String::new(), "price=4"));
    let port = model.url.rsplit(':').next().unwrap().trim_end_matches("/hook");
    let mut w = shop();
    let agent = r#"grep -q Raise "$2"; grep mine ~/.config/my-agent/settings.json; curl -sSf -d "{}" "$OPENAI_BASE_URL/chat/completions" >price.sh"#;
    stand_in(&mut w, "my-agent", agent);
    w.write("home/.config/my-agent/settings.json", "mine");
    w.sh("cd ~/shop; kb init --repo .");
    w.write("board/config.toml", w.read("board/config.toml") + &profile.replace("11434", port));
    w.sh("cd ~/shop; kb add 'Raise the price' --assignee local; kb run --until-idle; kb accept 1; kb run --until-idle");
    assert_eq!(w.sh("git -C ~/shop show main:price.sh"), "price=4");
    assert_eq!(model.received().len(), 1);
}
