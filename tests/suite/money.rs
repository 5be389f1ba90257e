//! `max_cost` and `daily_cost`.

use crate::harness::*;

#[test]
fn max_cost_stops_a_run_that_reports_as_it_goes_and_blocks_its_task() {
    let w = World::with_agent("opencode", "max_cost = 0.03");
    let run = w.play(1, recorded("opencode-killed").then("gate never"));
    assert_eq!((w.outcomes(1), w.status(1)), (vec!["timed_out:max_cost".into()], "blocked".into()));
    assert_eq!(run["cost_usd"], 0.04);
}

#[test]
fn claude_is_given_the_smaller_budget_and_its_own_stop_is_understood() {
    let w = World::with_agent("claude", "max_cost = 0.03\ndaily_cost = 5");
    w.play(1, recorded("claude-max-cost"));
    assert_has(w.read("plays/1/args"), "--max-budget-usd\n0.03\n");
    assert_eq!(w.outcomes(1), ["timed_out:max_cost"]);
}

#[test]
fn a_profiles_daily_cost_stops_its_run_as_no_failure_and_its_claims() {
    let w = World::with_agent("opencode", "daily_cost = '$0.03'");
    w.play(1, recorded("opencode-killed").then("gate never"));
    assert_eq!(w.outcomes(1), ["reclaimed:daily_cost"]);
    w.add_script("true");
    assert_eq!(column(&w.lines("kb-claim --explain"), "reason"), json!(["daily_cost", null]));
    w.drain();
    w.sql("UPDATE spending SET day = day - 1").unwrap();
    assert_eq!(w.play(3, recorded("opencode-completed"))["outcome"], "completed");
}

#[test]
fn the_boards_daily_cost_is_shared_by_its_profiles() {
    let w = World::with_agent("opencode", "");
    w.play(1, recorded("opencode-completed"));
    w.sh("kb add other --assignee q");
    w.configure("daily_cost = 0.1\n[profile.q]\nagent = 'claude'\nsandbox = false");
    assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "daily_cost");
    w.configure("daily_cost = 0.11\n[profile.q]\nagent = 'claude'\nsandbox = false");
    assert_eq!(w.lines("kb-claim --explain")[0]["kind"], "claimed");
    w.configure("daily_cost = -1");
    w.attempt("kb-claim").fails(2, "`daily_cost`: \"-1\" is not an amount");
}

const PRICES: &str = "prices = { input = 10, output = 100 }";

#[test]
fn prices_give_an_agent_that_reports_only_tokens_an_estimated_cost() {
    for agent in ["codex", "gemini"] {
        let w = World::with_agent(agent, &format!("{PRICES}\ndaily_cost = 0.1"));
        let run = w.play(1, recorded(&format!("{agent}-completed")));
        assert_eq!(json!([run["cost_usd"], run["cost_estimated"]]), json!([0.1, true]), "{agent}");
        assert_has(w.sh("script -qec 'kb show 1' /dev/null"), "$0.10 (estimated)");
        w.add_for_profile();
        assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "daily_cost");
    }
}

#[test]
fn an_agents_own_figure_takes_the_place_of_the_estimate() {
    let own =
        World::with_agent("claude", "").play(1, recorded("claude-completed"))["cost_usd"].take();
    let w = World::with_agent("claude", "prices = { input = 1000, output = 1000 }");
    let run = w.play(1, recorded("claude-completed"));
    assert_eq!(json!([run["cost_usd"], run["cost_estimated"]]), json!([own, false]));
}

#[test]
fn max_tokens_stops_a_run_and_blocks_its_task() {
    let w = World::with_agent("claude", "max_tokens = 1500");
    w.play(1, recorded("claude-killed").then("gate never"));
    assert_eq!(
        (w.outcomes(1), w.status(1)),
        (vec!["timed_out:max_tokens".into()], "blocked".into())
    );
}

#[test]
fn a_killed_runs_spending_counts() {
    let w = World::with_agent("claude", &format!("{PRICES}\ndaily_cost = 0.02"));
    let run = w.play(1, recorded("claude-killed"));
    assert_eq!(json!([run["cost_usd"], run["cost_estimated"]]), json!([0.0202, true]));
    assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "daily_cost");

    // With no prices, at the rate of the profile's last run.
    let w = World::with_agent("claude", "");
    let rate = w.play(1, recorded("claude-completed"))["cost_usd"].as_f64().unwrap() / 5500.0;
    w.cue(2, recorded("claude-killed"));
    w.launch(w.add_for_profile());
    let run = w.await_end(2);
    assert!((run["cost_usd"].as_f64().unwrap() - rate * 2002.0).abs() < 1e-5, "{run}");
}

#[test]
fn runs_side_by_side_share_what_is_left_of_the_day() {
    let w = World::with_agent("claude", "daily_cost = 12\nmax_running = 3");
    for run in 1..=3 {
        w.add_for_profile();
        w.cue(run, Play { stdout: String::new(), ..recorded("claude-killed") }.then("gate"));
    }
    assert_eq!(w.tick().len(), 3);
    for run in 1..=3 {
        w.await_file(&format!("plays/{run}/env"));
        assert_has(w.read(&format!("plays/{run}/args")), "--max-budget-usd\n4\n");
    }
}
