//! What lands by itself, what waits for a review, and what goes back to its worker.

use super::*;

const SWITCH_OFF: &str = "echo 'exit 0' >test.sh";
const LEAK: &str = "printf 'ghp_%036d' 1 >token";

#[test]
fn a_holding_flag_stops_work_unless_its_kind_is_allowed() {
    for (keys, script, status) in [
        ("", SWITCH_OFF, "review"),
        ("allow_flags = ['check_changed']", SWITCH_OFF, "done"),
        ("", "touch debug.log requirements.txt", "done"),
    ] {
        let w = project(keys);
        w.task(script);
        w.drain();
        assert_eq!(
            (w.status(1), w.commits_on_main() == 3),
            (status.into(), status == "done"),
            "{keys} {script}"
        );
    }
}

#[test]
fn a_reviewer_is_shown_the_flags_and_can_pass_all_but_a_secret() {
    let w = project(
        "reviewer = 'r'\n[profile.r]\ncommand = ['sh', '-c', 'cp $KB_BRIEF $W/review-$KB_TASK; kb accept']",
    );
    w.task(SWITCH_OFF);
    w.task(LEAK);
    w.drain();
    assert_has(w.read("review-1"), "check_changed  test.sh");
    assert_eq!([w.status(1), w.status(2)], ["done", "review"]);

    w.sh("kb add -- kb accept 2; kb run --until-idle");
    assert_has(w.show(3)["reason"].clone(), "only a person");
    assert_eq!(w.git("ls-tree --name-only main token"), "");
    w.sh("kb accept 2; kb run --until-idle");
    assert_eq!(w.git("ls-tree --name-only main token"), "token");
}

#[test]
fn unproven_work_goes_back_once_for_a_test_and_then_waits() {
    let w = project("require_proof = true");
    w.task(&format!("{FIX}; kb complete --summary 'Mend add.'"));
    w.write("does/1.2", format!("{TEST}; kb complete --summary 'Test add.'"));
    w.task("echo words >README");
    w.drain();
    assert_has(w.read("brief-1.2"), "Fix this first: your work is unproven");
    assert_has(w.git("log -1 --format=%B main"), "Mend add.\n\nTest add.");
    assert_eq!(
        (w.status(2), w.outcomes(2), w.commits_on_main()),
        ("review".into(), vec!["completed".into(); 2], 3)
    );
}

#[test]
fn work_that_touches_a_protected_path_is_a_failed_attempt() {
    let w = project("protect = ['tests/', '/file']");
    w.task("git mv file moved; touch new");
    w.write("does/1.2", "git mv moved file");
    w.task("touch tests/more.sh");
    w.drain();
    assert_has(w.read("brief-1.1"), "fails the attempt:\n\n```\ntests/\n/file");
    assert_has(w.read("brief-1.1"), "is a good ending");
    assert_has(w.read("brief-1.2"), "put back file");
    assert_eq!(w.outcomes(1), ["crashed:protected", "completed"]);
    assert_eq!(
        (w.status(2), w.git("diff --name-only main~ main")),
        ("blocked".into(), "new".into())
    );
}

#[test]
fn a_follow_up_for_a_looser_profile_keeps_its_adders_rules() {
    let w = project("");
    let shared = format!("command = ['land-worker']\nworkspace = {}\nland = 'main'", w.workspace());
    w.configure(&format!(
        "[profile.p]\n{shared}\nprotect = ['file']\n[profile.loose]\n{shared}\nallow_flags = ['check_changed']"
    ));
    w.task("kb add a --assignee loose; kb add b --assignee loose; touch new");
    w.write("does/2", "echo two >file");
    w.write("does/3", "touch .kb.toml");
    w.drain();
    assert_eq!([w.status(1), w.status(2), w.status(3)], ["done", "blocked", "review"]);
}

#[test]
fn what_a_pre_commit_hook_refuses_is_saved_and_is_a_failed_attempt() {
    let w = project("failure_limit = 3");
    w.write(
        "repo/.git/hooks/pre-commit",
        "#!/bin/sh\n! git diff --cached --name-only | grep env || { echo no env files; exit 1; }\n",
    );
    w.sh("chmod +x repo/.git/hooks/pre-commit");
    w.task("touch new .env.local; git add .; git commit -m all || true");
    w.write("does/1.2", "true");
    w.write("does/1.3", "rm .env.local");
    w.drain();
    assert_eq!(w.outcomes(1), ["crashed:hook", "crashed:hook", "completed"]);
    assert_has(w.read("brief-1.2"), "no env files");
    assert_has(w.sh("kb-salvage 1 --run 1 --patch"), ".env.local");
    assert_eq!(w.git("diff --name-only main~ main"), "new");
}

#[test]
fn an_agents_own_ignore_rule_is_no_change() {
    let w = project("");
    w.task("echo '.aider*' >>.gitignore");
    w.drain();
    assert_has(w.show(1)["reason"].clone(), "changed nothing");
    let report = w.sh("kb report --format text");
    assert!(!report.contains("check passed") && !report.contains("kb accept"), "{report}");
}
