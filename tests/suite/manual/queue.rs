//! Everyday jobs.

use super::*;

#[test]
fn the_audit_is_set_for_monday_at_six_and_runs_when_it_is_due() {
    let [schedule] = blocks("docs/queue.md", "Recurring tasks");
    let mut w = World::new("");
    stand_in(&mut w, "cargo", r#"echo "cargo $*""#);
    let listed = w.lines(&schedule).pop().unwrap();
    assert_eq!(w.sh(&format!("date -d {} '+%u %R'", listed["next_at"])), "1 06:00\n");
    w.sql("UPDATE schedules SET next_at = 1").unwrap();
    w.drain();
    assert_has(w.show(1)["key"].clone(), "audit@");
    assert_eq!(w.show(1)["result"], "cargo audit");
}

#[test]
fn each_log_is_compressed() {
    let [commands] = blocks("docs/queue.md", "Everyday jobs");
    let w = World::new("");
    w.sh(&format!("touch a.log 'b c.log'; {commands}"));
    assert_eq!(w.sh("ls *.log*"), "a.log.gz\nb c.log.gz\n");
}
