//! Bringing work in.

use super::*;

/// With the page's profiles, a repository, and stand-ins for `gh`, `make` and an agent.
/// The tracker has three issues and three pull requests.
fn workshop() -> World {
    let [profiles] = blocks("docs/recipes.md", "Bringing work in");
    let mut w = World::new(&profiles);
    w.make_repo();
    let gh = r#"[ "$1" = pr ] && kind=pull || kind=issues
        seq 3 | sed "s|.*|{\"title\": \"Item &\", \"body\": \"\", \"url\": \"https://github.com/acme/shop/$kind/&\"}|" | paste -sd, | sed 's/.*/[&]/'"#;
    stand_in(&mut w, "gh", gh);
    stand_in(&mut w, "my-agent", r#"head -n 1 "$2" | tee done"#);
    stand_in(&mut w, "make", "test -s done");
    w
}

#[test]
fn the_issues_get_a_checked_branch_each_and_the_next_night_adds_none() {
    let [night] = blocks("docs/recipes.md", "50 issues overnight");
    let (w, night) = (workshop(), format!("cd repo; {night}"));
    assert_has(w.sh(&night), "3 need you");
    w.sh(&night);
    let work = column(&w.lines("kb list"), "work");
    assert_eq!(column(work.as_array().unwrap(), "verified"), json!(vec![true; 3]));
    assert_eq!(w.git("branch --list 'kb/*'").lines().count(), 3);
    assert_eq!(w.git("show kb/3-item-3:done"), "# Task 3: Item 3");
}

#[test]
fn mondays_reviews_end_up_in_one_report() {
    let [monday] = blocks("docs/recipes.md", "100 pull-request reviews every Monday");
    let w = workshop();
    w.sh(&monday);
    assert_has(w.read("reviews.md"), "3 done");
    assert_has(w.read("reviews.md"), "# Task 3: Review: Item 3");
}

#[test]
fn alice_adds_and_bobs_worker_claims() {
    let [add, work, wait] = blocks("docs/recipes.md", "Alice adds, Bob's worker claims");
    let bob = workshop();
    // With no server, she shares his board.
    let mut apart = World::empty_local();
    apart.url.clone_from(&bob.url);
    let apart = apart.initialised("");
    let alice = if bob.url.is_some() { &apart } else { &bob };
    alice.sh(&add);
    bob.sh(&work);
    assert_has(alice.lines(&wait)[0]["result"].clone(), "Review the billing change");
}
