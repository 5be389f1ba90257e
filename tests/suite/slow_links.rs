//! A way to the PostgreSQL server that is slow, full, or stops in the middle of a message.

use crate::harness::*;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

#[test]
fn a_large_bundle_goes_over_a_slow_link_and_holds_up_no_other_writer() {
    let Some(cluster) = Cluster::start() else { return };
    let wire = cluster.wire();
    let (slow, other) = (cluster.host_through(wire.port, ""), cluster.host(""));
    slow.make_repo();
    wire.speed.store(1_250_000, SeqCst);
    slow.sh("kb add --workspace clone:repo -- sh -c 'head -c 8000000 /dev/urandom >big'; tick");
    let stored = || {
        cluster.sql("SELECT coalesce(sum(length(data)), 0) FROM kb.blobs").parse::<u64>().unwrap()
    };
    wait_until("the upload to begin", || stored() > 0);
    other.sh("kb add meanwhile");
    assert!(stored() < 8_000_000, "the other writer had to wait for all of it");
    other.sh("kb wait 1");
    assert!(stored() > 8_000_000 && other.outcomes(1) == ["completed"]);
}

#[test]
fn kb_run_waits_for_a_pooler_that_is_full() {
    let Some(cluster) = Cluster::start() else { return };
    let wire = cluster.wire();
    let w = cluster.host_through(wire.port, "");
    w.add_script("touch ran");
    wire.is_full.store(true, SeqCst);
    w.attempt("kb list").fails(4, "Max client connections reached");
    w.attempt("kb run").fails(4, "Max client connections reached");
    w.start("exec kb run --interval 200ms 2>said");
    wait_until("its complaint", || w.read("said").contains("Max client connections"));
    wire.is_full.store(false, SeqCst);
    w.await_file("ran");
}

#[test]
fn a_client_that_stops_in_the_middle_of_a_message_loses_its_lock() {
    let Some(cluster) = Cluster::start() else { return };
    let wire = cluster.wire();
    let (frozen, other) = (cluster.host_through(wire.port, ""), cluster.host(""));
    frozen.write("task", json!({"title": "t", "body": "x".repeat(500_000)}).to_string());
    wire.freezes.store(true, SeqCst);
    let client = frozen.start("exec kb add --file task").id() as i32;
    let is_stuck = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND wait_event = 'ClientRead'";
    wait_until("the freeze", || cluster.sql(is_stuck) == "1");
    frozen.kill(client);
    wait_until("another writer to get in", || other.attempt("kb add other").code == 0);
    assert_eq!(column(&other.lines("kb list"), "title"), json!(["other"]));
}

#[test]
fn a_verdict_given_while_the_login_fails_is_kept() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.sql("CREATE ROLE alice LOGIN PASSWORD 'hush'; CREATE SCHEMA kb AUTHORIZATION alice");
    let mut w = World::empty_local();
    w.url = Some(format!("postgres://alice:hush@127.0.0.1:{}/postgres", cluster.port));
    let w = w.initialised("");
    w.add_script("gate; kb block --reason 'needs a key'; exit 0");
    let (worker, _) = w.launch(1);
    cluster.sql("ALTER ROLE alice NOLOGIN");
    w.open_gate("go");
    wait_until("the worker to end", || !is_alive(worker));
    cluster.sql("ALTER ROLE alice LOGIN");
    w.drain();
    assert_eq!(json!([w.status(1), w.show(1)["reason"]]), json!(["blocked", "needs a key"]));
}

#[test]
fn kb_run_sleeps_though_its_clock_is_ahead_of_the_servers() {
    let Some(cluster) = Cluster::lay_out() else { return };
    let library = cluster.world.attempt("ls /usr/lib/*/faketime/libfaketime.so.1");
    if library.code != 0 {
        return left_out_for_want_of("libfaketime");
    }
    cluster.serve(&format!("env LD_PRELOAD={} FAKETIME=-1h", library.out.trim()), "-h 127.0.0.1");
    let w = cluster.host("");
    w.sh("kb add --not-before 30m -- true");
    let transactions = || {
        cluster
            .sql("SELECT sum(xact_commit + xact_rollback) FROM pg_stat_database")
            .parse::<u64>()
            .unwrap()
    };
    let (before, began) = (transactions(), Instant::now());
    w.start("exec kb run --interval 1h");
    wait_until("time to spin in", || began.elapsed().as_secs() >= 3);
    assert!(transactions() < before + 100 && w.status(1) != "done");
}
