//! What kb makes of the streams that the real agents printed.

use crate::harness::*;

const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "hermes"];

#[test]
fn a_completed_stream_gives_a_summary_usage_and_a_readable_log() {
    for agent in AGENTS {
        let w = World::with_agent(agent, "");
        let run = w.play(1, recorded(&format!("{agent}-completed")));
        assert_eq!(
            json!([run["outcome"], run["summary"]]),
            json!(["completed", "All done."]),
            "{agent}"
        );
        assert!(run["conversation_id"].is_string());
        assert_eq!(run["tokens"], json!((agent != "hermes").then_some(5500)), "{agent}");
        let has_cost = ["claude", "opencode"].contains(&agent);
        assert_eq!((run["cost_usd"].is_f64(), run["api_calls"] == 5), (has_cost, has_cost));
        for told in [w.sh("kb log 1"), w.sh("kb-salvage 1 --text")] {
            assert!(told.contains("All done.") && !told.contains(r#""type":"#), "{told}");
            assert_eq!(told.contains("git commit -m change"), agent != "hermes", "{told}");
        }
    }
}

#[test]
fn an_agents_own_error_decides_even_with_exit_0() {
    for agent in AGENTS {
        let w = World::with_agent(agent, "");
        assert_eq!(
            w.play(1, recorded(&format!("{agent}-429")).then("exit 0"))["outcome"],
            "rate_limited",
            "{agent}"
        );
        assert_eq!(w.show(1)["consecutive_failures"], 0);

        let w = World::with_agent(agent, "");
        let run = w.play(1, recorded(&format!("{agent}-400")).then("exit 0"));
        assert_eq!(w.outcomes(1), ["crashed:agent_error"], "{agent}");
        assert_has(run["error"].clone(), "a bad request");
    }
}

#[test]
fn talk_of_a_rate_limit_in_a_tools_output_is_not_one() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let mut play = recorded(&format!("{agent}-killed")).then("exit 1");
        assert!(play.stdout.contains("before-the-kill"));
        play.stdout =
            play.stdout.replace("before-the-kill", "Error 429: rate limit, quota exceeded");
        assert_eq!(World::with_agent(agent, "").play(1, play)["outcome"], "crashed", "{agent}");
    }
}

#[test]
fn a_stated_reset_time_outlasts_the_cooldown() {
    let w = World::with_agent("gemini", "cooldown = '1ms'");
    let soonest = w.sh("date -u -d '+59 minutes' +%FT%T");
    w.play(1, recorded("gemini-429"));
    assert!(w.events("paused")[0]["payload"]["until"].as_str().unwrap() > soonest.trim());
    assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "cooldown");
}

#[test]
fn unknown_huge_and_half_written_lines_do_no_harm() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let mut play = recorded(&format!("{agent}-completed"));
        let huge = json!({"type": "assistant", "text": "x".repeat(9 << 20)});
        let odd = r#"{"type": "new"}
{"type": "assistant", "message": 7, "item": [], "part": "x"}
[1, 2]
{"type": "res"#;
        play.stdout = format!("{odd}\n{huge}\n\0\n{}{{\"type\": \"result\", \"is_err", play.stdout);
        let run = World::with_agent(agent, "").play(1, play);
        assert_eq!(
            json!([run["outcome"], run["summary"]]),
            json!(["completed", "All done."]),
            "{agent}"
        );
    }
}

#[test]
fn an_agent_that_hangs_after_its_result_is_finished_after_the_grace() {
    for agent in AGENTS {
        let w = World::with_agent(agent, "exit_grace = '100ms'");
        w.play(1, recorded(&format!("{agent}-completed")).then("gate never"));
        assert_eq!(w.outcomes(1), ["completed:exit_grace"], "{agent}");
        assert_eq!(w.leftovers(), []);
    }
}

#[test]
fn exit_0_with_no_result_completes_nothing() {
    let w = World::with_agent("claude", "");
    assert_eq!(
        w.play(1, recorded("claude-killed").then("exit 0"))["outcome"],
        "protocol_violation"
    );
}

#[test]
fn a_live_run_shows_its_activity_and_a_new_supervisor_counts_nothing_twice() {
    let w = World::with_agent("opencode", "");
    w.cue(1, recorded("opencode-killed").then("gate; kb complete"));
    let (_, supervisor) = w.launch(1);
    wait_until("its activity", || w.last_run(1)["api_calls"] == 2);
    let before = w.last_run(1);
    assert_has(before["activity"].clone(), "kb-heartbeat --progress 1/2");
    w.kill(supervisor);
    w.tick();
    w.open_gate("go");
    let run = w.await_end(1);
    assert_eq!(
        json!([run["tokens"], run["cost_usd"]]),
        json!([before["tokens"], before["cost_usd"]])
    );
}

#[test]
fn a_retry_resumes_and_a_lost_conversation_costs_no_failure() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let w = World::with_agent(agent, "");
        let first = w.play(1, recorded(&format!("{agent}-killed")));
        let id = first["conversation_id"].as_str().unwrap();
        w.play(2, recorded(&format!("{agent}-lost")));
        w.play(3, recorded(&format!("{agent}-completed")));
        assert_eq!(w.outcomes(1), ["crashed", "reclaimed:resume_failed", "completed"], "{agent}");

        let args =
            |run: i32| w.read(&format!("plays/{run}/args")).replace(&format!("runs/{run}/"), "");
        assert!(args(2).contains(id) && !args(3).contains(id));
        let is_kept = |arg: &str| arg.contains("KB_") || args(2).lines().any(|again| again == arg);
        assert!(args(1).lines().all(is_kept), "{agent} keeps its flags");
        assert_has(w.read("plays/2/stdin"), "was cut off");
        assert_has(w.read("plays/2/stdin"), "killed by signal 9");
        assert!(w.read("plays/3/stdin").starts_with("# Task 1"));
    }
}

#[test]
fn kb_counts_the_turns_of_an_agent_that_cannot() {
    for agent in ["codex", "gemini"] {
        let w = World::with_agent(agent, "max_iterations = 1");
        w.play(1, recorded(&format!("{agent}-killed")).then("gate never"));
        assert_eq!(w.outcomes(1), ["timed_out:max_iterations"], "{agent}");
    }
}
