//! A known agent's claim of success is examined, and feedback goes to the same conversation.

use crate::harness::*;

const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "hermes"];

#[test]
fn what_was_refused_is_on_the_run_and_in_the_report_with_its_remedy() {
    for (agent, tool, remedy) in [
        ("claude", "Bash", r#"allow = ["npm test"]"#),
        ("gemini", "run_shell_command", r#"allow = ["npm test"]"#),
        ("opencode", "read", "unrestricted = true"),
    ] {
        let w = World::with_agent(agent, "failure_limit = 1");
        assert_eq!(w.play(1, recorded(&format!("{agent}-denied")))["denials"][0]["tool"], tool);
        assert_has(w.sh("kb report --format markdown"), remedy);
    }
}

#[test]
fn each_way_of_giving_up_with_a_success_is_a_failure() {
    let mut truncated = recorded("hermes-completed");
    truncated.stdout = "Response truncated due to output length limit\n".into();
    let mut overflow = recorded("gemini-completed");
    overflow.stdout = overflow
        .stdout
        .split_inclusive('\n')
        .filter(|line| !line.contains("All done.") || line.contains(r#""user""#))
        .collect();
    for (agent, keys, play, why) in [
        ("gemini", "", recorded("gemini-loop"), "Loop detected"),
        ("gemini", "", overflow, "its context is full"),
        ("hermes", "", truncated, "Response truncated"),
        ("opencode", "max_iterations = 2", recorded("opencode-max-iterations"), "max_iterations"),
        ("claude", "", recorded("claude-background"), "in the background"),
    ] {
        let w = World::with_agent(agent, keys);
        let run = w.play(1, play.then("exit 0"));
        assert_eq!(w.outcomes(1), ["crashed:agent_error"], "{why}");
        assert_has(run["error"].clone(), why);
    }
}

/// What the agent was told in a run: Hermes has it in a file.
fn prompt(w: &World, run: i64) -> String {
    w.read(&format!("plays/{run}/stdin")) + &w.read(&format!("board/runs/{run}/brief.adapted"))
}

#[test]
fn an_agent_that_gives_no_verdict_is_asked_for_one_once_and_for_free() {
    for agent in AGENTS {
        let w = World::with_agent(agent, "finish = 'call'\nfailure_limit = 1");
        w.play(1, recorded(&format!("{agent}-completed")));
        assert_eq!(w.play(2, recorded(&format!("{agent}-completed")))["resumed"], true);
        assert_has(prompt(&w, 2), "You ended your turn without a verdict");
        assert_eq!(w.outcomes(1), ["reclaimed:no_verdict", "protocol_violation"], "{agent}");
    }
}

#[test]
fn a_failed_check_and_a_rejection_are_told_to_the_same_conversation() {
    for agent in AGENTS {
        let w = World::with_agent(
            agent,
            "review = true\nverify = ['sh', '-c', 'echo expected 2; [ $KB_RUN != 1 ]']",
        );
        let play = |run| w.play(run, recorded(&format!("{agent}-completed")).then("kb complete"));
        let id = play(1)["conversation_id"].clone();
        play(2);
        w.sh("kb reject 1 --reason 'Add a test'");
        play(3);
        for (run, feedback) in [(2, "expected 2"), (3, "Add a test")] {
            assert_has(w.read(&format!("plays/{run}/args")), id.as_str().unwrap());
            assert_has(prompt(&w, run).split("# Task 1").next().unwrap(), feedback);
        }
    }
}

#[test]
fn a_conversation_that_has_grown_too_long_starts_afresh() {
    for (agent, runs) in
        [("claude", 1), ("codex", 1), ("gemini", 1), ("opencode", 1), ("hermes", 6)]
    {
        let w = World::with_agent(
            agent,
            "verify = ['false']\nfailure_limit = 9\nmax_resume_tokens = 900",
        );
        let resumed: Vec<_> = (1..=runs + 1)
            .map(|run| w.play(run, recorded(&format!("{agent}-completed")))["resumed"] == true)
            .collect();
        assert_eq!(resumed, Vec::from_iter((0..=runs).map(|at| at != 0 && at != runs)), "{agent}");
    }
}
