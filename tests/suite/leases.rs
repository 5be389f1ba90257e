//! Leases: by hand, wrong, old, and outlasted.

use crate::harness::*;

fn claim(w: &World, flags: &str) -> String {
    w.lines(&format!("kb-claim --manual {flags}"))[0]["lease"].as_str().unwrap().into()
}

#[test]
fn a_person_claims_a_task_with_no_profile_and_no_slot() {
    let w = World::new("max_running = 0");
    w.sh("kb add hers --assignee alice --priority 9; kb add his --assignee bob; kb add next --assignee bob");
    let lease = claim(&w, "--assignee bob");
    w.attempt("kb-claim --manual 2").fails(3, "already claimed");
    w.attempt("kb-claim --manual --assignee bob 1").fails(2, "assigned to alice");
    w.attempt("kb complete 2").fails(3, "only its lease can finish it");
    w.sh(&format!("kb-heartbeat --lease {lease} --progress 12/50; export KB_LEASE={lease}; kb complete --summary ok; kb complete"));
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["ready", "done", "ready"]));
    assert_eq!(w.last_run(2)["progress"], json!({"done": 12, "total": 50}));
    assert_eq!(w.sh("kb-claim --manual --assignee carol"), "");
}

#[test]
fn a_manual_claim_lapses_without_heartbeats_and_its_note_is_kept() {
    let w = World::new("");
    w.sh("kb add t");
    let lease = claim(&w, "--ttl 100ms");
    w.sh(&format!("kb-heartbeat --lease {lease} --note 'got this far'"));
    wait_until("the lease to lapse", || column(&w.tick(), "kind") == json!(["reclaimed"]));
    assert_eq!(
        (w.outcomes(1), &w.show(1)["consecutive_failures"]),
        (vec!["reclaimed:lease_expired".into()], &json!(0))
    );
    assert_eq!(w.lines("kb-salvage 1")[0]["note"], "got this far");
}

#[test]
fn a_wrong_or_old_lease_gets_exit_3_and_changes_nothing() {
    let w = World::new("");
    w.sh("kb add t; kb add other");
    let old = claim(&w, "1");
    w.sh("kb release 1");
    let current = claim(&w, "1");
    let before = w.sh("kb show 1 2; kb events; ls -R board");
    for lease in [&*old, "2-00000000000000000000000000000000", "99-0", "nonsense"] {
        let spawn = format!(
            "echo '{}' | kb-spawn",
            json!({"kind": "claimed", "task": 1, "run": 2, "lease": lease})
        );
        let mut commands = vec![
            "kb-heartbeat --note x",
            "kb complete",
            "kb block --reason x",
            "kb add x",
            "kb comment 1 x",
            "kb cancel 2",
        ];
        commands.extend((lease != old).then_some(&*spawn));
        for command in commands {
            w.attempt(&format!("export KB_LEASE={lease}; {command}")).fails(3, "stop working");
        }
    }
    w.attempt(&format!("kb complete 2 --lease {current}")).fails(3, "this lease is for task 1");
    assert_eq!(w.sh("kb show 1 2; kb events; ls -R board"), before);
}

#[test]
fn a_worker_that_outlasts_its_ttl_many_times_is_left_alone() {
    let w = World::new("ttl = '200ms'");
    let task = w.add_script("gate");
    w.launch(task);
    wait_until("five renewals", || {
        w.tick();
        w.last_run(task)["extensions"].as_i64() >= Some(5)
    });
    w.open_gate("go");
    w.await_end(task);
    assert_eq!(w.outcomes(task), ["completed"]);
}

#[test]
fn a_claim_that_nobody_spawns_comes_back_as_no_failure() {
    let w = World::new("pickup = '100ms'");
    let task = w.add_script("echo ran >>log");
    w.sh("kb-claim >claim");
    w.configure("");
    w.drain();
    w.attempt("kb-spawn <claim").fails(3, "has ended as reclaimed");
    assert_eq!(
        (w.outcomes(task), w.read("log")),
        (vec!["reclaimed:never_picked_up".into(), "completed".into()], "ran\n".into())
    );
    assert_eq!(w.events("reclaimed")[0]["payload"]["retry_at"], json!(null));
}

#[test]
fn an_overlong_or_binary_note_is_cut_but_a_bad_checkpoint_is_refused() {
    let w = World::new("");
    w.sh("kb add t");
    let beat = format!("kb-heartbeat --lease {}", claim(&w, ""));
    w.sh(&format!("{beat} --note $'\\xff'{}", "é".repeat(5000)));
    assert_eq!(w.last_run(1)["note"].as_str().unwrap().len(), 4095);
    w.attempt(&format!("{beat} --checkpoint '{{oops'")).fails(2, "`checkpoint` is not JSON");
    w.attempt(&format!("{beat} --progress half")).fails(2, "like 12/50");
    w.attempt("kb-heartbeat").fails(2, "no lease");
}
