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
    let told = init(&w, "--repo . --no-rehearse --verify 'make \"a b\"'").ok().lines().remove(0);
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
fn it_keeps_all_that_the_user_has_written() {
    let w = newcomer();
    init(&w, "").ok();
    w.sh("echo '# A note of mine' >>board/config.toml");
    init(&w, "--repo .").ok();
    assert_has(w.read("board/config.toml"), "# A note of mine");
    let profile = w.lines("cd repo; kb profile claude").remove(0);
    assert_eq!(json!([profile["land"], profile["review"]]), json!(["main", true]));
    w.sh(r#"sed -i 's/^# verify = .*/verify = ["false"] # mine/' board/config.toml; echo 'copy = ["a"] # also mine' >>board/config.toml"#);
    let edited = w.read("board/config.toml");
    init(&w, "--repo .").ok();
    assert_eq!(w.read("board/config.toml"), edited);
    init(&w, "--repo . --verify true --no-rehearse").ok();
    let changed = edited.replace(r#"["false"]"#, r#"["true"]"#);
    assert_eq!(w.read("board/config.toml"), changed);

    w.sh("git clone -q repo other/repo");
    assert_eq!(init(&w, "--repo ../other/repo").ok().lines()[0]["repo"], "repo-2");
    assert!(w.read("board/config.toml").starts_with(&changed));
}

#[test]
fn it_proposes_the_commands_of_each_kind_of_project() {
    let test = r#"{"scripts": {"test": "node t.js"}}"#;
    let node = |lock: &'static str, text: &'static str| vec![("package.json", test), (lock, text)];
    for (files, setup, check) in [
        (
            vec![("Cargo.toml", ""), ("Cargo.lock", ""), ("Makefile", "test:")],
            "",
            "cargo test --workspace --locked",
        ),
        (vec![("go.mod", "")], "", "go test ./..."),
        (vec![("pom.xml", ""), ("mvnw", "")], "", "./mvnw -B test"),
        (vec![("build.gradle.kts", "")], "", "gradle --no-daemon test"),
        (vec![("uv.lock", ""), ("test_a.py", "")], "uv sync --frozen", "python -m pytest"),
        (
            vec![("pyproject.toml", "[tool.poetry]\npytest = '*'")],
            "poetry install",
            ".venv/bin/python -m pytest",
        ),
        (
            vec![("requirements-dev.txt", ""), ("tests/test_a.py", "")],
            "install -r requirements-dev.txt",
            "-m pytest",
        ),
        (
            node("pnpm-lock.yaml", "lockfileVersion: 9"),
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        (node("yarn.lock", "__metadata:"), "yarn install --immutable", "yarn test"),
        (node("package-lock.json", "{}"), "npm ci", "npm test"),
        (node("requirements.txt", "sphinx"), "npm install --no-package-lock", "npm test"),
        (
            vec![("package.json", "\u{feff}{}"), ("Makefile", "all:\r\ncheck: all\r\n")],
            "",
            "make check",
        ),
    ] {
        let w = newcomer();
        files.iter().for_each(|(name, text)| w.write(&format!("repo/{name}"), text));
        w.sh("cd repo; git add .; git commit -qm project");
        init(&w, "--repo . --no-rehearse").ok();
        let profile = w.lines("kb profile claude").remove(0);
        let line = |key: &str| {
            serde_json::from_value::<Vec<String>>(profile[key].clone())
                .unwrap_or_default()
                .join(" ")
        };
        assert_eq!(line("setup").is_empty(), setup.is_empty(), "{files:?}");
        assert_has(line("setup"), setup);
        assert_has(line("verify"), check);
    }
}

#[test]
fn it_asks_for_a_check_that_it_cannot_work_out() {
    let w = newcomer();
    assert_has(init(&w, "--repo .").ok().err, "--verify COMMAND");
    w.sh("cd repo; printf 'a && b\ngrep one file\n' | script -qec 'kb init --repo . --no-rehearse' /dev/null");
    assert_eq!(w.lines("kb profile claude")[0]["verify"], json!(["grep", "one", "file"]));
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
