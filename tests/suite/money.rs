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
    w.configure("daily_cost = 0.1\n[profile.q]\nagent = 'claude'");
    assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "daily_cost");
    w.configure("daily_cost = 0.11\n[profile.q]\nagent = 'claude'");
    assert_eq!(w.lines("kb-claim --explain")[0]["kind"], "claimed");
    w.configure("daily_cost = -1");
    w.attempt("kb-claim").fails(2, "`daily_cost`: \"-1\" is not an amount");
}
