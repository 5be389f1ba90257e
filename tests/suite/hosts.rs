//! Several hosts on one board.

use crate::harness::*;
use std::thread;

fn profile(keys: &str, script: &str) -> String {
    format!("[profile.p]\ncommand = {}\n{keys}", json!(["sh", "-ec", script]))
}

fn reasons(w: &World) -> Value {
    column(&w.lines("kb-claim --explain"), "reason")
}

#[test]
fn racing_claims_share_a_profiles_cap_and_never_a_task() {
    let Some(cluster) = Cluster::start() else { return };
    let config = format!(
        "max_running = 1000\n{}\n[profile.free]\ncommand = ['true']",
        profile("max_running = 5", "true")
    );
    let hosts: Vec<_> = (0..4).map(|_| cluster.host(&config)).collect();
    hosts[0]
        .feed("kb add --file - --title t", r#"{"assignee": "p"}{"assignee": "free"}"#.repeat(100))
        .ok();
    let claims: Vec<Value> = thread::scope(|scope| {
        let race = "for n in 1 2 3; do (for n in $(seq 8); do kb-claim --max 2; done) & done; wait";
        let races: Vec<_> = hosts.iter().map(|host| scope.spawn(|| host.lines(race))).collect();
        races.into_iter().flat_map(|race| race.join().unwrap()).collect()
    });
    let tasks: std::collections::HashSet<_> =
        claims.iter().map(|claim| claim["task"].as_i64()).collect();
    assert_eq!(
        (claims.iter().filter(|claim| claim["profile"] == "p").count(), claims.len(), tasks.len()),
        (5, 105, 105)
    );
}

#[test]
fn racing_writers_release_a_child_make_no_cycle_and_skip_no_event() {
    let Some(cluster) = Cluster::start() else { return };
    let w = cluster.host("");
    w.start("exec kb events --follow >followed");
    w.sh(r#"for n in $(seq 15); do
        kb add a --key a$n; kb add b --key b$n; kb add c --parent a$n --parent b$n; kb add x --key x$n; kb add y --key y$n
        for parent in a$n b$n; do
            lease=$(kb-claim --manual $parent | grep -o '"lease":"[^"]*' | cut -d'"' -f4)
            (kb-heartbeat --lease $lease --note n; kb complete --lease $lease) &
        done
        kb link x$n y$n 2>/dev/null & kb link y$n x$n 2>/dev/null &
    done; wait"#);
    assert_eq!((w.lines("kb-promote").len(), w.events("linked").len()), (15, 15));
    let all = w.sh("kb events");
    wait_until("every event", || w.read("followed") == all);
}

#[test]
fn a_host_claims_only_what_it_can_run_and_nothing_while_it_drains() {
    let Some(cluster) = Cluster::start() else { return };
    let (a, b) = (
        cluster.host(&format!("allow_commands = false\n{}", profile("", "gate"))),
        cluster.host(""),
    );
    a.sh("kb add -- true; kb add t --assignee p --verify true; kb add t --assignee p --workspace dir:absent; kb add t --assignee p");
    assert_eq!(reasons(&a), json!(["not_allowed", "not_allowed", "no_path", null]));
    assert_eq!(reasons(&b), json!([null, "no_profile", "no_profile", "no_profile"]));
    a.launch(4);
    b.sh(&format!("kb drain {}", &a.read("board/host")[..8]));
    let listed = a.lines("kb hosts").into_iter().find(|host| host["current"] == true).unwrap();
    assert_eq!(
        json!([listed["running"], listed["draining"], listed["ticked_at"].is_string()]),
        json!([1, true, true])
    );
    a.sh("kb add t --assignee p; touch go; kb drain --wait; kb run --until-idle");
    assert_eq!((a.status(4), a.status(5)), ("done".into(), "ready".into()));
    a.sh("kb drain --undo; kb run --until-idle; kb wait 5");
}

#[test]
fn a_days_cost_is_shared_by_all_hosts() {
    let Some(cluster) = Cluster::start() else { return };
    let config = "[profile.p]\nagent = 'opencode'\nprogram = 'replay'\nsandbox = false\ndaily_cost = 0.000001";
    let (a, b) = (cluster.host(config), cluster.host(config));
    a.add_for_profile();
    a.play(1, recorded("opencode-completed"));
    b.add_for_profile();
    assert_eq!(reasons(&b).as_array().unwrap().last().unwrap(), "daily_cost");
}

#[test]
fn a_retry_prefers_its_host_and_elsewhere_finds_all_that_was_left() {
    let Some(cluster) = Cluster::start() else { return };
    // One path, a different clone on each host.
    let place = World::with_clone("", "");
    let (a, b) = (cluster.host(""), cluster.host(""));
    let keys = format!(
        "workspace = {}\nfailure_limit = 5\nenv = {{ HOME = {:?} }}",
        place.workspace(),
        place.path("home")
    );
    a.configure(&profile(&keys, "echo $KB_RUN >>kept; git add kept; git commit -qm work; echo draft >draft; rm -f file
        echo note >$W/n.txt; kb attach $KB_TASK $W/n.txt >&2; kb-heartbeat --checkpoint 7; echo last words; exit 1"));
    b.configure(&profile(&keys, "cat kept draft $KB_CHECKPOINT $KB_BOARD/attachments/1/*/n.txt; git status --porcelain; grep -c 'last words' $KB_BRIEF"));
    place.sh("git clone -q repo copy");
    a.add_for_profile();
    a.tick();
    a.await_end(1);
    assert_eq!(reasons(&b), json!(["elsewhere"]));

    place.sh("mv repo gone; mv copy repo");
    assert_has(b.sh("kb-salvage 1 --patch"), "+draft");
    assert_has(b.sh("kb diff 1"), "+++ b/kept");
    assert_has(b.sh("kb log 1"), "last words");
    a.sh("kb drain");
    b.drain();
    assert_eq!(b.show(1)["result"], "1\ndraft\n7\nnote\n D file\n?? draft\n1");

    place.sh("mv repo second; git clone -q --single-branch gone repo");
    let c = cluster.host(&profile(&keys, "cat kept"));
    c.sh("kb add child --assignee p --parent 1; kb run --until-idle");
    assert_eq!(c.show(2)["result"], "1");
}
