//! Recurring tasks.

use crate::harness::*;

/// As if the machine had been off since 1970.
fn make_due(w: &World) {
    w.sql("UPDATE schedules SET next_at = 1 WHERE next_at IS NOT NULL").unwrap();
}

#[test]
fn an_occurrence_is_made_once_however_many_were_missed_and_however_many_tick() {
    let w = World::new("");
    let added = w.lines("TZ=Asia/Tokyo kb add --every '0 6 1 1 *' --key audit --env A=b --shell 'echo $A >>ran'").remove(0);
    assert_has(added["next_at"].clone(), "-12-31T21:00:00");
    assert_eq!(w.sh("kb-promote; kb list"), "");
    make_due(&w);
    assert_eq!(w.lines("for n in 1 2 3 4 5 6; do kb-promote & done; wait").len(), 1);
    assert_eq!(w.lines("kb schedules")[0]["next_at"], added["next_at"]);

    make_due(&w);
    w.drain();
    assert_has(w.events("skipped")[0]["payload"]["reason"].clone(), "task 1 is still ready");
    make_due(&w);
    w.drain();
    assert_eq!((w.read("ran"), w.lines("kb list").len()), ("b\nb\n".into(), 2));
}

#[test]
fn it_can_be_paused_replaced_exported_and_removed() {
    let w = World::new("");
    w.sh("kb add --every @yearly --key a -- true; kb schedules pause a; kb add New --every '5 4 1 1 *' --key a");
    make_due(&w);
    assert_eq!(w.sh("kb-promote; kb list"), "");
    w.sh("kb schedules resume a");
    let copy = World::new("");
    copy.feed("kb import kb -", w.sh("kb export")).ok();
    make_due(&copy);
    assert_eq!(column(&copy.lines("kb-promote >&2; kb list"), "title"), json!(["New"]));
    assert_eq!(w.sh("kb schedules remove a >&2; kb schedules"), "");
    w.attempt("kb schedules pause a").fails(2, "no schedule");
    for (flags, why) in [
        ("'* * *' --key b", "gives no time"),
        ("'0 0 30 2 *' --key b", "gives no time"),
        ("@daily", "needs a --key"),
        ("@daily --key b --after 1", "takes no"),
    ] {
        w.attempt(&format!("kb add x --every {flags}")).fails(2, why);
    }
}
