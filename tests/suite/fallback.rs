//! `fallback`: another profile takes the tasks of one that cools down.

use crate::harness::*;

fn world(first: &str) -> World {
    let w = World::new("");
    w.make_repo();
    w.configure(&format!(
        "cooldown = '1h'\nfailure_limit = 1
[profile.p]\ncommand = ['sh', '-c', '[ -e $W/back ] || {{ echo half >begun; kb-heartbeat --note halfway; exit 75; }}; touch by-p']
workspace = 'clone:{}'\nverify = ['touch', '{}']\n{first}
[profile.q]\ncommand = ['sh', '-c', '[ ! -e $W/q-down ] || exit 75; cp $KB_BRIEF $W/brief; touch by-q']\nfallback = 'r'
[profile.r]\ncommand = ['touch', 'by-r']\nfallback = 'p'",
        w.path("repo").display(),
        w.path("checked").display(),
    ));
    w.add_for_profile();
    w
}

#[test]
fn the_fallback_goes_on_in_the_same_workspace_with_the_brief_and_the_same_check() {
    let w = world("fallback = 'q'");
    w.drain();
    let task = w.show(1);
    let runs = task["runs"].as_array().unwrap();
    assert_eq!(json!([task["status"], task["assignee"]]), json!(["done", "p"]));
    assert_eq!(
        json!([column(runs, "profile"), column(runs, "fallback_for")]),
        json!([["p", "q"], [null, "p"]])
    );
    assert_eq!((w.work_file(1, "begun"), w.work_file(1, "by-q")), ("half".into(), String::new()));
    assert_has(w.read("brief"), "halfway");
    assert!(w.path("checked").exists());
    assert_has(w.sh("script -qec 'kb show 1' /dev/null"), "q, in place of p");

    w.sh("touch back; kb resume p");
    let next = w.add_for_profile();
    w.drain();
    assert_eq!(w.last_run(next)["profile"], "p");
}

#[test]
fn a_chain_is_followed_and_may_be_a_circle() {
    let w = world("fallback = 'q'");
    w.sh("touch q-down; kb run --until-idle");
    assert_eq!(column(w.show(1)["runs"].as_array().unwrap(), "profile"), json!(["p", "q", "r"]));
    w.sh("kb pause r; kb add t --assignee p");
    assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "cooldown");
}

#[test]
fn a_pause_by_hand_is_not_an_outage() {
    let w = world("fallback = 'q'");
    w.sh("kb pause p");
    assert_eq!(w.lines("kb-claim --explain")[0]["reason"], "paused");
}

#[test]
fn a_fallback_must_be_another_profile() {
    let w = World::new("[profile.p]\ncommand = ['true']\nfallback = 'typo'");
    w.attempt("kb-claim").fails(2, "typo");
}
