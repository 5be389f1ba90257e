//! Code changes.

use super::*;

#[test]
fn a_failed_runs_work_is_shown_and_applies_and_the_retry_puts_it_on_the_branch() {
    let [commands] = blocks("docs/worktrees.md", "The work");
    let [work, branch, apply] = commands.lines().collect::<Vec<_>>().try_into().unwrap();
    let w = World::with_clone(
        "failure_limit = 1",
        "[ ! -e first ] || exit 0
         echo committed >first; git add first; git commit -qm first; echo loose >second; exit 1",
    );
    let run = |command| w.sh(&format!("cd repo; {command}"));
    skip_to(&w, 7);
    w.add_for_profile();
    w.drain();
    assert_shows(&run(work), "+committed\n+loose");
    assert!(!run(branch).contains("+loose"));
    run(apply);
    assert_eq!([w.git("status --short"), w.read("repo/second")], ["?? second", "loose\n"]);

    w.sh("kb unblock 7; kb run --until-idle");
    assert_shows(&run(branch), "+committed\n+loose");
}

#[test]
fn a_change_is_made_on_its_own_branch_and_the_checkout_is_untouched() {
    let [commands] = blocks("docs/worktrees.md", "Code changes");
    let w = World::new("");
    w.make_repo();
    let before = w.checkout_fingerprint();
    assert_shows(&w.sh(&format!("cd repo; {commands}")), "+MIT\nAdd a licence\nfirst");
    assert_eq!((w.status(1), w.checkout_fingerprint()), ("done".into(), before));
}
