//! Making boards, keeping them apart, and refusing the ones that cannot be used.

use crate::harness::*;

#[test]
fn only_init_and_add_make_a_board() {
    let w = World::empty_local();
    for tool in [
        "kb list",
        "kb run",
        "kb-reap",
        "kb-reclaim",
        "kb-promote",
        "kb-claim",
        "kb-spawn",
        "kb-salvage 1",
    ] {
        w.attempt(tool).fails(2, "there is no board at");
    }
    assert!(!w.path("board").exists());
    w.sh("seq 1 8 | xargs -P 8 -n 1 kb add");
    assert_eq!(w.lines("kb list").len(), 8);
    w.configure("# mine");
    assert_eq!(w.lines("kb init")[0]["created"], false);
    assert_has(w.read("board/config.toml"), "# mine");
}

#[test]
fn the_first_configs_examples_are_valid() {
    let w = World::empty_local();
    w.sh(r"kb init; sed -i -E 's/^# ([a-z_]+ = |\[)/\1/' board/config.toml; kb add t --assignee coder");
    assert_eq!(column(&w.lines("kb-claim --explain"), "kind"), json!(["claimed"]));
}

#[test]
fn boards_are_apart_and_a_run_cannot_reach_another() {
    let w = World::local("");
    w.sh("kb add theirs --board other");
    w.add_script("kb list --board other; a=$?; KB_BOARD=other kb add x; b=$?; kb list --board ./board/. >/dev/null; echo $a $b $?");
    w.drain();
    assert_eq!(w.show(1)["result"], "2 2 0");
    assert_eq!(column(&w.lines("kb list --board other"), "title"), json!(["theirs"]));
    assert_eq!(column(&w.lines("kb boards"), "name"), json!(["other", null]));
}

#[test]
fn a_newer_or_damaged_board_gets_one_message_and_is_left_as_it_is() {
    for (harm, message) in [
        (r"printf '\0\0\0\143' | dd of=board.db bs=1 seek=60 conv=notrunc", "upgrade kb"),
        ("yes | head -c 100 | dd of=board.db conv=notrunc", "damaged"),
        ("truncate -s 9000 board.db", "damaged"),
        (": >board.db", "damaged"),
    ] {
        let w = World::local("");
        w.sh(&format!("kb add -- true; cd board; set +o pipefail; {harm}"));
        let before = w.sh("sha256sum board/board.db");
        for tool in [
            "kb init",
            "kb add t",
            "kb list",
            "kb run",
            "kb-reap",
            "kb-claim",
            "kb-heartbeat --lease 1-0",
        ] {
            assert_eq!(w.attempt(tool).fails(1, message).err.lines().count(), 1);
        }
        assert_eq!(w.sh("sha256sum board/board.db"), before);
        assert_eq!(
            w.sh("ls -A board | grep -v -e -wal -e -shm"),
            "board.db\nchanged\nconfig.toml\nformat\nhost\n"
        );
    }
}

#[test]
fn a_lost_database_is_not_silently_made_anew() {
    let w = World::local("");
    w.sh("kb add -- true; kb run --until-idle");
    wait_until("the supervisor to go", || w.processes().is_empty());
    w.attempt("rm board/board.db; kb add t").fails(1, "no board.db");
}

#[test]
fn the_schema_cannot_hold_an_impossible_state() {
    let w = World::new("");
    w.sh("kb add running; kb add ready; kb-claim --manual 1");
    let same = "secret, kind, needs_verify, depth, role, host, boot, claimed_at, expires_at, expires_awake, extensions, resumed, usage, limits";
    let second_run = |task| {
        format!("INSERT INTO runs (task, attempt, {same}) SELECT {task}, 9, {same} FROM runs")
    };
    for sql in [
        &*second_run(1),
        &second_run(2),
        "UPDATE tasks SET status = 'running' WHERE id = 2",
        "UPDATE tasks SET status = 'running', run = 1 WHERE id = 2",
        "UPDATE tasks SET status = 'done', run = NULL WHERE id = 1",
        "UPDATE runs SET outcome = 'crashed', ended_at = 1",
    ] {
        let refusal = w.sql(sql).unwrap_err().to_lowercase();
        assert!(
            refusal.contains("constraint") && !refusal.contains("null constraint"),
            "{refusal}"
        );
    }
}
