//! Under `kb run`, a supervisor that has closed its run may take another.

use crate::harness::*;
use std::collections::HashSet;

#[test]
fn a_run_gets_nothing_from_the_one_that_its_supervisor_had_before() {
    let w = World::new("max_running = 1");
    for _ in 0..15 {
        w.sh("kb add --env SECRET=kept --shell 'head -c 60M /dev/zero | tail >/dev/null'");
        w.sh("kb add --shell 'echo $KB_TASK ${SECRET-none}'");
    }
    w.drain();
    let tasks = w.lines("kb list | kb show -");
    let mut supervisors = HashSet::new();
    for pair in tasks.chunks(2) {
        let (big, small) = (&pair[0]["runs"][0], &pair[1]["runs"][0]);
        assert_eq!(small["summary"], format!("{} none", pair[1]["id"]));
        assert!(big["peak_memory"].as_u64() > Some(60 << 20), "{big}");
        assert!(small["peak_memory"].as_u64() < Some(40 << 20), "{small}");
        assert!(big["pid"].is_i64() && small["pid"].is_i64(), "{big} {small}");
        supervisors.extend([big, small].map(|run| pid(&run["supervisor_pid"])));
    }
    assert!(supervisors.len() < tasks.len(), "none took a second run");
    wait_until("the free supervisors to go", || w.processes().is_empty());
}

#[test]
fn a_free_supervisor_goes_though_kb_run_stays() {
    let w = World::new("");
    w.add_script("true");
    w.start("exec kb run --interval 1h");
    w.sh("kb wait");
    let supervisor = pid(&w.last_run(1)["supervisor_pid"]);
    wait_until("the supervisor to go", || !is_alive(supervisor));
    w.sh("kb add -- true | kb wait -");
}
