//! A host that cannot reach the server.

use crate::harness::*;
use std::sync::atomic::Ordering::SeqCst;

#[test]
fn a_cut_off_host_stops_its_worker_before_another_takes_the_task() {
    let Some(cluster) = Cluster::start() else { return };
    let (wire, config) = (cluster.wire(), "ttl = '2s'\nkill_grace = '200ms'");
    let (a, b) = (cluster.host_through(wire.port, config), cluster.host(config));
    a.add_script("flock -n -E 99 lock sh -c '[ $KB_ATTEMPT = 1 ] || exit 0; echo early; gate cut; echo late; kb-heartbeat --note unheard; gate never'");
    let (worker, supervisor) = a.launch(1);
    wait_until("a draft of the salvage", || b.sh("kb-salvage 1").contains("early"));
    wire.is_cut.store(true, SeqCst);
    a.open_gate("cut");
    b.sh("kb run --until-idle; kb wait");
    assert!(!is_alive(worker));
    assert_eq!(b.outcomes(1), ["reclaimed:lease_expired", "completed"]);
    assert_has(b.read("board/runs/2/brief.md"), "early");

    let before = b.sh("kb list");
    wire.is_cut.store(false, SeqCst);
    wait_until("the first host to report", || !is_alive(supervisor));
    assert_has(b.show(1)["runs"][0]["salvage"]["stdout_tail"].clone(), "early\nlate");
    assert_eq!((b.sh("kb list"), b.events("salvaged").len()), (before, 1));
}

#[test]
fn a_host_that_is_back_in_time_requeues_its_own_task() {
    let Some(cluster) = Cluster::start() else { return };
    let w = cluster.host("ttl = '1s'");
    w.add_script("gate never");
    let (worker, _) = w.launch(1);
    cluster.halt();
    wait_until("the worker to be stopped", || !is_alive(worker));
    cluster.serve("", "-h 127.0.0.1");
    w.await_end(1);
    assert_eq!(
        (w.outcomes(1), w.status(1)),
        (vec!["reclaimed:partitioned".into()], "ready".into())
    );
}

#[test]
fn an_outage_that_spans_a_renewal_harms_nobody() {
    let Some(cluster) = Cluster::start() else { return };
    let wire = cluster.wire();
    let w = cluster.host_through(wire.port, "ttl = '15s'");
    w.add_script("gate");
    w.launch(1);
    let passed = |millis: u32| {
        cluster.sql(&format!(
            "SELECT extract(epoch FROM now()) * 1000 > started_at + {millis} FROM kb.runs"
        )) == "t"
    };
    wait_until("the eve of the renewal", || passed(4500));
    wire.is_cut.store(true, SeqCst);
    wait_until("a third of ttl", || passed(9500));
    wire.is_cut.store(false, SeqCst);
    wait_until("the end of the first lease", || passed(15_500));
    w.open_gate("go");
    assert_eq!(w.await_end(1)["outcome"], "completed");
}

#[test]
fn a_commit_whose_answer_is_lost_is_acknowledged_and_made_once() {
    let Some(cluster) = Cluster::start() else { return };
    let wire = cluster.wire();
    let w = cluster.host_through(wire.port, "");
    for command in ["kb add -- true", "kb comment 1 hello", "kb-claim | kb-spawn"] {
        wire.loses_answer.store(true, SeqCst);
        w.sh(command);
        assert!(!wire.loses_answer.load(SeqCst));
    }
    w.await_end(1);
    assert_eq!(
        column(&w.lines("kb events"), "kind"),
        json!(["added", "commented", "claimed", "spawned", "completed"])
    );
}
