//! `kb init --repo`.

use crate::harness::*;

/// With stand-ins for two agents, which are never run.
fn newcomer() -> World {
    let w = World::empty();
    w.make_repo();
    w.sh("mkdir bin; for name in claude codex; do printf '#!/bin/sh\\ntouch $W/ran' >bin/$name; done; chmod +x bin/*");
    w
}

const PATH: &str = "PATH=$W/bin:$(dirname $(command -v kb)):$W/only";

fn init(w: &World, flags: &str) -> Ran {
    w.attempt(&format!(
        "mkdir -p only; ln -sf $(command -v git) only; {PATH}; cd repo; kb init {flags}"
    ))
}

#[test]
fn each_agent_on_the_path_gets_the_recommended_profile() {
    let w = newcomer();
    w.git("switch -qc trunk");
    let told = init(&w, "--repo . --verify 'make \"a b\"'").ok().lines().remove(0);
    assert_eq!(
        json!([told["profiles"], told["chosen"]["land"]]),
        json!([["claude", "codex"], "trunk"])
    );
    let profile = w.lines("kb profile codex").remove(0);
    let keys = ["workspace", "verify", "review", "stack", "land"].map(|key| profile[key].clone());
    let workspace = format!("clone:{}", w.path("repo").display());
    assert_eq!(json!(keys), json!([workspace, ["make", "a b"], true, true, "trunk"]));
    assert!(!w.path("ran").exists());
    // On a shared board, a task's own command runs only where the config allows it.
    if w.url.is_none() {
        w.sh("kb add -- true; kb run --until-idle; kb wait");
    }
}

#[test]
fn it_replaces_a_config_that_nobody_has_edited_and_no_other() {
    let w = newcomer();
    init(&w, "").ok();
    init(&w, "--repo .").ok();
    assert_eq!(w.lines("kb profile claude")[0]["land"], "main");
    w.sh("echo 'max_runtime = \"1h\"' >>board/config.toml");
    let edited = w.read("board/config.toml");
    init(&w, "--repo . --verify true").fails(2, "has settings of its own, such as `max_runtime`");
    assert_eq!(w.read("board/config.toml"), edited);
}

#[test]
fn with_no_known_agent_it_leaves_a_profile_to_fill_in() {
    let w = newcomer();
    w.sh("rm bin/*");
    assert_eq!(init(&w, "--repo .").ok().lines()[0]["profiles"], json!(["coder"]));
}

#[test]
fn a_place_that_nothing_can_land_in_makes_no_board() {
    let w = newcomer();
    w.sh("git init -q empty; git clone -q repo detached; git -C detached switch -q --detach");
    for (flags, cause) in [
        ("--repo ../bin", "git repository"),
        ("--repo ../empty", "commit"),
        ("--repo ../detached", "is on no branch"),
        ("--repo . --verify 'a && b'", "no shell reads this"),
        ("--verify true", "--repo"),
    ] {
        init(&w, flags).fails(2, cause);
    }
    assert!(!w.path("board").exists());
}
