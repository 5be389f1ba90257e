//! A writer is stopped in the middle of a transaction.

use crate::harness::*;
use std::time::Instant;

#[test]
fn a_supervisor_does_not_grow_while_it_waits_and_doctor_names_the_holder() {
    let w = World::local("ttl = '300ms'");
    let task = w.add_script("gate");
    let (_, supervisor) = w.launch(task);
    w.write("tasks", "{\"title\": \"t\"}\n".repeat(50_000));
    let adder = w.start("exec kb add --file tasks").id() as i32;
    w.await_file("board/board.busy");
    w.stop(adder);

    let finding =
        w.attempt("kb doctor").lines().into_iter().find(|line| line["check"] == "locked").unwrap();
    assert_has(finding["fix"].clone(), &format!("kill -CONT {adder}"));
    let count = |what| std::fs::read_dir(format!("/proc/{supervisor}/{what}")).unwrap().count();
    let (began, before) = (Instant::now(), [count("task"), count("fd")]);
    wait_until("many tries at the lock", || began.elapsed().as_secs() > 12);
    assert!(count("task") <= before[0] + 1 && count("fd") <= before[1] + 5, "{before:?}");

    w.kill(adder);
    w.open_gate("go");
    assert_eq!(w.await_end(task)["outcome"], "completed");
}
