//! How a known agent is found, configured and started.

use crate::harness::*;

#[test]
fn init_offers_each_agent_on_path_and_runs_none() {
    let w = World::empty();
    w.write("bin/codex", "#!/bin/sh\n: >ran");
    w.write("bin/gemini", "not executable");
    let made = w.lines("chmod +x bin/codex; kb=$(command -v kb); PATH=$W/bin $kb init");
    assert_eq!(made[0]["profiles"], json!(["codex"]));
    assert!(!w.path("ran").exists());
}

#[test]
fn one_line_gives_a_command_and_limits_and_any_key_can_be_overridden() {
    let w = World::new(
        "sandbox = false\n[profile.a]\nagent = 'claude'\n\
         [profile.b]\nagent = 'claude'\nmax_runtime = '1h'\nmodel = 'm'\nargs = ['--x']\nunrestricted = true",
    );
    let [a, b] = &w.lines("kb profile")[..] else { panic!() };
    assert_eq!(
        json!([a["stall_after"], a["max_runtime"], a["pause_after"]]),
        json!([2700, 14400, 5])
    );
    assert_eq!(json!([b["stall_after"], b["max_runtime"]]), json!([2700, 3600]));
    assert!(!a["command"].to_string().contains("dangerously"));
    assert_has(b["command"].to_string(), r#""--dangerously-skip-permissions""#);
    assert_has(b["command"].to_string(), r#""--model","m""#);
    w.attempt("kb profile c").fails(2, "it has: a, b");
    w.configure("[profile.a]\nagent = 'clod'");
    w.attempt("kb profile a").fails(2, &format!("line {}: `agent`", w.line(2)));
}

#[test]
fn no_preset_lifts_its_agents_checks_unasked() {
    for agent in ["claude", "codex", "gemini", "opencode", "hermes"] {
        let command = World::with_agent(agent, "").lines("kb profile p")[0]["command"].to_string();
        for flag in ["dangerously", "yolo", "bypass", "\"--auto\""] {
            assert!(!command.contains(flag), "{command}");
        }
    }
}

#[test]
fn the_task_reaches_the_agent_and_an_outer_agents_variables_and_the_lease_do_not() {
    let w = World::with_agent("codex", "");
    w.write("board/skills/style/SKILL.md", "");
    w.cue(1, recorded("codex-completed"));
    w.sh("kb edit 1 --model 'm {brief}' --skill style; CODEX_THREAD_ID=outer kb run --until-idle");
    let (args, env) = (w.read("plays/1/args"), w.read("plays/1/env"));
    assert_has(&*args, "--model\nm {brief}\n");
    assert_has(w.read("plays/1/stdin"), "skills/style/SKILL.md");
    assert!(!env.contains("CODEX_THREAD_ID"));
    let lease = env.lines().find_map(|line| line.strip_prefix("KB_LEASE=")).unwrap();
    assert!(!args.contains(lease), "other users can read arguments");
}

#[test]
fn a_missing_skill_is_a_spawn_failure_that_says_where_it_belongs() {
    let w = World::with_agent("claude", "failure_limit = 1");
    w.sh("kb edit 1 --skill style; tick");
    assert_eq!(w.outcomes(1), ["spawn_failed"]);
    assert_has(w.show(1)["reason"].clone(), "board/skills/style/SKILL.md");
}
