//! The board is locked, read-only or full for longer than the lease.
//! For a server that is out of reach, see `partitions`.

use crate::harness::*;

/// Heartbeats and blocks its task while the board is down, and then exits 0.
const WORKER: &str = "touch $W/started; gate down
    kb-heartbeat --note unheard --checkpoint 7; echo $? >$W/codes
    kb block --reason 'needs a key'; echo $? >>$W/codes; touch $W/ended";

fn outage(begin: impl FnOnce(&World), end: impl FnOnce(&World)) {
    let w = World::local("ttl = '100ms'");
    let task = w.add_script(WORKER);
    let (worker, _) = w.launch(task);
    begin(&w);
    w.open_gate("down");
    wait_until("the worker to end", || !is_alive(worker));
    assert_eq!(w.read("codes"), "4\n4\n");
    end(&w);
    let run = w.await_end(task);
    assert_eq!(
        json!([run["outcome"], run["note"], run["checkpoint"], run["exit_code"]]),
        json!(["blocked", "unheard", 7, 0])
    );
    assert_eq!(w.show(task)["reason"], "needs a key");
}

#[test]
fn a_locked_board_loses_no_worker_and_no_word() {
    let held = std::cell::RefCell::new(None);
    outage(
        |w| held.borrow_mut().insert(w.database()).execute_batch("BEGIN IMMEDIATE").unwrap(),
        |_| drop(held.take()),
    );
}

#[test]
fn a_read_only_board_loses_no_worker_and_no_word() {
    outage(|w| _ = w.sh("chmod 400 board/board.db"), |w| _ = w.sh("chmod 600 board/board.db*"));
}

#[test]
fn a_full_disk_loses_no_worker_and_no_ending() {
    let w = World::empty_local();
    if w.attempt("mkdir disk; unshare --map-root-user --mount mount -t tmpfs none disk").code != 0 {
        return left_out_for_want_of("user namespaces");
    }
    w.write("story", r#"
        mount -t tmpfs -o size=2m none disk; export KB_BOARD=$W/disk/board
        kb init; echo "ttl = '100ms'" >disk/board/config.toml
        kb add -- sh -c 'echo kept; touch started; gate full; kb-heartbeat; echo $? >code; sleep 0.5'
        tick; gate started
        until [ "$(kb-heartbeat --lease "$(grep -o '"1-[0-9a-f]*' disk/board/runs/1/plan.json | sed -n 1p | tr -d '"')" >&2; echo $?)" = 4 ]; do cat /dev/zero >>disk/filler || true; done
        touch full
        until grep -q '"phase":"closing"' disk/board/runs/1/ledger.json; do cat /dev/zero >>disk/filler 2>&- || sleep 0.02; done
        kill -KILL "$(grep -o '"supervisor":{[^}]*' disk/board/runs/1/ledger.json | grep -o '[0-9]*$')"
        rm disk/filler; kb run --until-idle; kb show 1 >shown"#);
    w.sh("unshare --map-root-user --mount bash -e story");
    let task = &w.lines("cat shown")[0];
    assert_eq!(
        json!([task["status"], task["result"], task["runs"][0]["exit_code"], task["runs"][1]]),
        json!(["done", "kept", 0, null])
    );
    assert_eq!(w.read("code"), "4\n");
}

#[test]
fn heartbeats_that_the_board_cannot_take_still_show_life() {
    let w = World::local("ttl = '1500ms'\nmax_extensions = 0\nstall_after = '1500ms'");
    let task = w.add_script(
        "until [ -e down ]; do kb-heartbeat; done
        for n in $(seq 1 35); do kb-heartbeat --checkpoint $n 2>/dev/null; sleep 0.1; done
        touch lasted; until kb-heartbeat --note back 2>/dev/null; do sleep 0.1; done",
    );
    w.launch(task);
    w.sh("chmod 400 board/board.db; touch down");
    w.await_file("lasted");
    w.sh("chmod 600 board/board.db*");
    let run = w.await_end(task);
    assert_eq!(
        json!([run["outcome"], run["note"], run["checkpoint"]]),
        json!(["completed", "back", 35])
    );
}

#[test]
fn a_lost_supervisor_is_replaced_and_limits_hold_while_the_board_is_locked() {
    let w = World::local("max_runtime = '1s'");
    let task = w.add(json!({"command": ["sleep", "300"]}));
    let (worker, supervisor) = w.launch(task);
    w.kill(supervisor);
    let db = w.database();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    w.sh("kb-reap");
    wait_until("the limit", || !is_alive(worker));
    drop(db);
    assert_eq!(w.await_end(task)["cause"], "max_runtime");
}
