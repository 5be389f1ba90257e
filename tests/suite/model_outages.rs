//! The model service is down, the quota is spent or the login has expired, as the real agents tell it.

use crate::harness::*;

const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "hermes"];

/// An agent that was stopped when it was recorded is one that would have slept on.
fn meeting(agent: &str, case: &str) -> (World, Value) {
    let w = World::with_agent(agent, "failure_limit = 1\ncooldown = '1h'");
    w.sh("kb edit 1 --title 'Change the file'");
    let play = recorded(&format!("{agent}-{case}"));
    let was_stopped = ["exit 130", "exit 143", "kill -9 $$"].contains(&play.end.as_str());
    // Codex exits with 1 on SIGTERM too.
    let sleeps = was_stopped || (agent == "codex" && ["refused", "long-wait"].contains(&case));
    let run = w.play(1, if sleeps { asleep(&w, play) } else { play });
    let task = w.show(1);
    assert_eq!(
        json!([task["status"], task["consecutive_failures"]]),
        json!(["ready", 0]),
        "{agent} {case}: {run}"
    );
    (w, run)
}

/// It prints what it did in answer to SIGTERM only when it is sent that.
fn asleep(w: &World, play: Play) -> Play {
    let (last_words, before): (Vec<_>, Vec<_>) =
        play.stdout.split_inclusive('\n').partition(|line| line.contains("Operation cancelled"));
    w.write("last-words", last_words.concat());
    let end = format!("trap 'cat $W/last-words; {}' TERM; gate never & wait", play.end);
    Play { stdout: before.concat(), end, ..play }
}

fn reason(w: &World) -> Value {
    w.lines("kb-claim --explain")[0]["reason"].take()
}

#[test]
fn an_overloaded_or_unreachable_service_cools_the_profile_down() {
    for (agent, case) in
        AGENTS.into_iter().flat_map(|agent| [(agent, "overloaded"), (agent, "refused")])
    {
        let (w, _) = meeting(agent, case);
        assert_eq!(w.outcomes(1), ["rate_limited:outage"], "{agent} {case}");
        assert_eq!(reason(&w), "cooldown");
    }
}

#[test]
fn an_agent_that_would_sleep_through_a_rate_limit_gives_up_its_slot() {
    for agent in AGENTS {
        let (w, _) = meeting(agent, "long-wait");
        assert_eq!(w.outcomes(1), ["rate_limited"], "{agent}");
    }
}

#[test]
fn an_expired_login_pauses_the_profile_at_once_and_says_how_to_log_in() {
    for agent in AGENTS {
        let (w, _) = meeting(agent, "401");
        assert_eq!(
            (w.outcomes(1), reason(&w)),
            (vec!["reclaimed:logged_out".into()], json!("paused"))
        );
        let told = &w.events("paused")[0]["payload"]["reason"];
        assert_has(told.clone(), &format!("to log in, run `{agent}"));
        w.sh("kb resume p");
        assert_eq!(w.play(2, recorded(&format!("{agent}-completed")))["outcome"], "completed");
    }
}

#[test]
fn spent_credit_takes_the_path_of_a_rate_limit() {
    let w = World::with_agent("codex", "failure_limit = 1");
    let mut play = recorded("codex-400");
    let failed =
        json!({"type": "turn.failed", "error": {"message": "Your workspace is out of credits."}});
    play.stdout = format!("{failed}\n");
    w.play(1, play);
    assert_eq!(
        (w.outcomes(1), reason(&w)),
        (vec!["rate_limited:no_credit".into()], json!("cooldown"))
    );
}

#[test]
fn an_outage_of_any_length_blocks_no_task_and_keeps_the_conversation() {
    let w = World::with_agent("claude", "cooldown = 0\nfailure_limit = 1\npause_after = 2");
    let (mut begun, down) = (recorded("claude-killed"), recorded("claude-overloaded"));
    begun.stdout += down.stdout.lines().last().unwrap();
    let conversation = w.play(1, begun.then("exit 1"))["conversation_id"].take();
    (2..=45).for_each(|run| w.cue(run, recorded("claude-overloaded")));
    w.cue(46, recorded("claude-completed"));
    w.drain();
    assert_eq!(w.outcomes(1), [&["rate_limited:outage"; 45][..], &["completed"]].concat());
    assert_has(w.read("plays/2/args"), &format!("--resume\n{}\n", conversation.as_str().unwrap()));
    assert_has(w.read("plays/46/args"), "--resume\n");
}

#[test]
fn eight_tasks_that_meet_one_outage_are_all_done_after_it() {
    let w = World::with_agent("claude", "cooldown = '50ms'\nfailure_limit = 1");
    (0..7).for_each(|_| _ = w.add_for_profile());
    for run in 1..=14 {
        w.cue(run, recorded(if run <= 6 { "claude-overloaded" } else { "claude-completed" }));
    }
    w.sh("kb run --until-idle; kb wait");
    assert_eq!(column(&w.lines("kb list"), "consecutive_failures"), json!(vec![0; 8]));
    assert_eq!(w.lines("kb status")[0]["paused"], json!([]));
}

#[test]
fn a_reset_time_is_found_in_the_middle_of_a_message() {
    let w = World::with_agent("codex", "cooldown = '1h'");
    let message =
        "Rate limit reached. Please try again in 20s. Visit https://example.com/limits for more.";
    let mut play = recorded("codex-429");
    play.stdout = format!("{}\n", json!({"type": "turn.failed", "error": {"message": message}}));
    w.play(1, play);
    let paused = &w.events("paused")[0];
    let wait = w.sh(&format!(
        "echo $(( $(date -d {} +%s) - $(date -d {} +%s) ))",
        paused["payload"]["until"], paused["at"]
    ));
    assert!((0..=21).contains(&wait.trim().parse::<i64>().unwrap()), "{wait}");
}
