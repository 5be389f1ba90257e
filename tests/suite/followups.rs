//! Tasks that workers add.

use crate::harness::*;

#[test]
fn a_worker_that_adds_itself_again_cannot_fill_the_board() {
    let w = World::with_profile(
        "max_followups = 2\nmax_followup_depth = 2",
        "for n in 1 2 3; do kb add again --assignee p; done; true",
    );
    w.add_for_profile();
    w.drain();
    // A task may add its own before its sibling has been added, so ids do not follow depth.
    let mut tasks = w.lines("kb wait");
    tasks.sort_by_key(|task| task["followup_depth"].as_i64());
    assert_eq!(column(&tasks, "followup_depth"), json!([0, 1, 1, 2, 2, 2, 2]));
    assert_eq!(column(&tasks[..3], "added_by"), json!([null, 1, 1]));
    assert_has(w.sh("kb log 1 --stream stderr"), "at most 2 tasks (`max_followups`)");
    assert_has(w.sh("kb log 7 --stream stderr"), "`max_followup_depth`");
}

#[test]
fn a_run_may_hand_over_a_command_only_if_its_profile_allows_it() {
    for (keys, codes) in [("allow_commands = false", "2 2 2"), ("allow_commands = true", "0 0 0")] {
        let tries = ["add -- true", "add t --verify true", "edit 2 -- true"];
        let script =
            format!("echo {}", tries.map(|words| format!("$(kb {words} >&2; echo $?)")).join(" "));
        let w = World::with_profile(keys, &script);
        w.sh("kb add t --assignee p; kb add other; tick");
        assert_eq!(w.await_end(1)["summary"], codes);
    }
}

#[test]
fn a_run_that_drops_its_lease_is_known_by_its_mark() {
    for way in [
        "kb add --lease ''",
        "KB_LEASE= kb add",
        "env -i PATH=$PATH KB_BOARD=$KB_BOARD $(cat $W/database) kb add",
    ] {
        let w = World::with_profile(
            "allow_commands = false",
            &format!("{way} -- touch $W/ran 2>$W/said; true"),
        );
        w.write(
            "database",
            w.url.as_ref().map_or(String::new(), |url| format!("KB_DATABASE={url}")),
        );
        w.add_for_profile();
        w.drain();
        assert_has(w.read("said"), "may not be given from inside a run");
        assert!(!w.path("ran").exists(), "{way}");
    }
}
