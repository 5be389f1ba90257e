//! A whole board directory of format 2 or 3, with its repository, when today's tools take it over.
//!
//! `tests/fixtures/make-directory` says what is in it.

use crate::formats::{FIXTURES, database_name};
use crate::harness::*;

/// No tool has opened it yet.
fn unpacked() -> World {
    unpacked_of(2)
}

fn unpacked_of(format: u32) -> World {
    let w = World::empty();
    w.write("home/.gitconfig", "[user]\nname = Test\nemail = test@localhost\n");
    w.sh(&format!(
        r#"tar --no-same-owner -xf '{FIXTURES}/format-{format}.{}.tar.gz'
        grep -rlI -D skip /tmp/kb-fixture . | xargs sed -i "s,/tmp/kb-fixture,$W,g""#,
        database_name()
    ));
    w.load(&w.read("board.sql"));
    w
}

fn task(w: &World, key: &str) -> Value {
    w.lines(&format!("kb show {key}")).remove(0)
}

/// Starts a script as a process of the run that was cut off, as if its worker still lived.
fn start_in_old_run(w: &World, script: &str) {
    let plan: Value = serde_json::from_str(&w.read("board/runs/7/plan.json")).unwrap();
    let lease = plan["lease"].as_str().unwrap();
    w.start(&format!(
        "exec >>board/runs/7/stdout.log; flock --shared 1; export KB_LEASE={lease}; touch begun; {script}"
    ));
    w.await_file("begun");
}

#[test]
fn it_opens_whole_and_a_finished_agents_log_can_be_read() {
    let w = unpacked();
    w.assert_whole(&w.path("export.jsonl").display().to_string());
    let log = w.sh("kb log agent");
    assert_has(&*log, task(&w, "agent")["result"].as_str().unwrap());
    assert!(!log.contains("\"type\""), "it is not a transcript: {log}");
    assert_has(w.sh("kb-salvage agent --text"), "What it said and did");
}

#[test]
fn a_clone_in_review_a_goal_and_a_schedule_carry_on() {
    let w = unpacked();
    assert_has(w.sh("kb diff clone"), "+++ b/file-2");
    w.sh(
        "kb accept clone goal; kb schedules resume audit; kb run --until-idle; kb wait clone goal",
    );
    assert_eq!(
        w.sh("git -C shop show main:file-2 main:file-7; git -C shop status --short"),
        "2\n7\n"
    );
    assert!(w.lines("kb schedules")[0]["next_at"].is_string());
}

#[test]
fn a_worktree_becomes_a_clone_at_its_next_attempt_with_all_that_it_had() {
    for moves in [false, true] {
        let w = unpacked();
        w.sh("cd board/worktrees/3; git switch -q --detach; git commit -q --allow-empty --only -m Detached");
        let board = if moves { "moved" } else { "board" };
        w.sh(&format!(
            "[ -e {board} ] || mv board {board}; export KB_BOARD=$W/{board}
            kb unblock failed; kb run --until-idle; kb wait failed; test -d {board}/worktrees/3/.git"
        ));
        assert_eq!(w.read("seen-3"), "A  staged-3\n?? loose-3\n!! ignored\n", "in {board}");
        assert_eq!(
            w.sh("git -C shop log --format=%s kb/3-fails-in-a-worktree; ls shop/.git/worktrees"),
            "Fails in a worktree\nDetached\nCommit a part\nfirst\n4\n5\n"
        );
    }
}

#[test]
fn a_worktrees_submodule_keeps_its_commits() {
    let w = unpacked();
    w.sh("git init -q lib; git -C lib commit -q --allow-empty -m library; cd board/worktrees/3
          git -c protocol.file.allow=always submodule add -q $W/lib; git -C lib commit -q --allow-empty -m mine
          kb unblock failed; kb run --until-idle");
    assert_eq!(w.sh("git -C board/worktrees/3/lib log --format=%s"), "mine\nlibrary\n");
}

#[test]
fn a_worktree_keeps_what_git_has_put_out_of_sight() {
    let w = unpacked();
    w.sh("git init -q lib; git -C lib commit -q --allow-empty -m library; cd board/worktrees/3
          git -c protocol.file.allow=always submodule add -q $W/lib; git -C lib commit -q --allow-empty -m mine
          git add lib; git commit -qm bump; git submodule deinit -q -f lib
          echo stashed >price; git stash -q
          echo aside >price; GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi --autostash HEAD~
          echo staged >price; git add price; echo later >price; touch $(git rev-parse --git-path index.lock)
          kb cancel failed; kb gc --ignored failed");
    let kept = "cd board/worktrees/3; git show stash@{1}:price stash@{0}:price :price
                git --git-dir .git/modules/lib log -1 --format=%s; cat price";
    assert_eq!(w.sh(kept), "stashed\naside\nstaged\nmine\nlater\n");
}

#[test]
fn a_worktree_in_review_lands_with_its_uncommitted_files() {
    let w = unpacked();
    w.sh("kb land reviewed --onto main; kb run --until-idle; kb wait reviewed");
    assert_eq!(w.sh("ls shop | xargs"), "committed-4 loose-4 price staged-4\n");
}

#[test]
fn gc_saves_an_old_worktree_and_removes_it() {
    let w = unpacked();
    w.sh("echo late >board/worktrees/5/late; kb gc done --dry-run; test -f board/worktrees/5/.git");
    let commit = &w.lines("kb gc done")[0]["commit"];
    assert_eq!(w.sh(&format!("git -C shop show {commit}:late {commit}:loose-5")), "late\nloose\n");
    assert_eq!(
        w.sh("ls shop/.git/worktrees | xargs; ls board/worktrees | grep -c ^5 || true"),
        "3 4\n0\n"
    );
}

#[test]
fn a_run_whose_processes_are_gone_is_queued_again_with_its_files() {
    let w = unpacked();
    w.sh(r#"echo '{"note": "unheard", "progress": null, "checkpoint": 7}' >board/runs/7/unsent-heartbeat.json"#);
    w.drain();
    assert_eq!(w.outcomes(8), ["reclaimed:upgraded", "completed"]);
    assert_eq!(w.sh("git -C shop show kb/8-cut-off:half"), "half\n");
    assert_eq!(task(&w, "cut")["runs"][0]["note"], "unheard");
}

#[test]
fn the_migration_waits_for_a_live_run_and_keeps_what_its_worker_says() {
    let w = unpacked();
    let says = "kb-heartbeat --note late || echo $? >>codes; kb block --reason 'Which one?' || echo $? >>codes";
    start_in_old_run(&w, &format!("gate; {says}; touch said; gate end"));
    for tool in ["kb list", "kb add more", "kb-reap", "kb run --until-idle"] {
        w.attempt(tool).fails(4, "run 7 of task 8");
    }
    w.open_gate("go");
    w.await_file("said");
    assert_eq!((w.format(), w.read("codes")), (2, "4\n4\n".into()));

    w.open_gate("end");
    wait_until("the migration", || w.attempt("kb list").code == 0);
    w.drain();
    let cut = task(&w, "cut");
    assert_eq!(
        json!([cut["status"], cut["reason"], cut["runs"][0]["note"]]),
        json!(["blocked", "Which one?", "late"])
    );
}

#[test]
fn a_shared_board_waits_for_another_hosts_run_until_its_lease_is_over() {
    if shared_server().is_none() {
        return left_out_for_want_of("PostgreSQL, which tests/postgres/run starts");
    }
    let w = unpacked();
    w.sh("rm -r board/{runs,live,host}");
    w.sql("UPDATE runs SET expires_at = 4e12 WHERE id = 7").unwrap();
    w.attempt("kb list").fails(4, "run 7 of task 8 (on the host");
    w.sql("UPDATE runs SET expires_at = 0 WHERE id = 7").unwrap();
    w.sh("kb-reclaim");
    assert_eq!(w.outcomes(8), ["reclaimed:lease_expired"]);
}

#[test]
fn a_directory_of_format_3_opens_whole_and_each_of_its_tasks_carries_on() {
    let w = unpacked_of(3);
    // A run stays with the server that it started on, and the fixture's is gone.
    if let Some(url) = &w.url {
        w.sh("rm board/runs/*/database.json");
        let config = w.read("board/config.toml");
        w.write("board/config.toml", format!("database = {}\n{config}", json!(url)));
    }
    w.assert_whole(&w.path("export.jsonl").display().to_string());
    assert_has(w.sh("kb diff collected"), "+++ b/file-");
    // On the boot that made the fixture, the run that was cut off counts as a crash.
    w.sh("kb accept clone goal; kb run --until-idle; kb list --status blocked | kb unblock -
          kb run --until-idle; kb wait clone goal failed cut");
    assert_eq!(w.sh("git -C shop show main:file-2 kb/9-cut-off:half"), "2\nhalf\n");
    assert_has(w.read("seen-3"), "loose-3");
}
