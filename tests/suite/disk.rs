//! A disk that is short of room: `min_free_disk`, what uses the space, and giving it back.

use crate::harness::*;

const MORE_THAN_ANY_DISK: &str = "min_free_disk = '900000GiB'";
const BUILDS: &str = "echo work >new; mkdir -p ignored; head -c 3000000 /dev/urandom >ignored/blob";

fn set(w: &World, keys: &str) {
    let config = w.read("board/config.toml");
    let kept: Vec<_> = config.lines().filter(|line| !line.starts_with("min_free_disk")).collect();
    w.write("board/config.toml", format!("{}\n{keys}\n", kept.join("\n")));
}

#[test]
fn below_min_free_disk_no_workspace_is_made_and_the_user_is_told_once() {
    let w = World::with_clone(
        "",
        "touch $W/began-$KB_TASK; gate; [ $KB_ATTEMPT$KB_TASK != 11 ]; touch new",
    );
    let running = w.add_for_profile();
    w.tick();
    w.await_file("began-1");
    set(
        &w,
        &format!(
            "{MORE_THAN_ANY_DISK}\n[notify.log]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >>$W/heard']"
        ),
    );
    w.sh("kb-notify");
    let waiting = w.add_for_profile();
    let skip = &w.lines("kb-claim --explain")[0];
    assert_eq!(skip["reason"], "low_disk");
    assert_has(skip["detail"].clone(), "min_free_disk");

    w.sh("tick; tick; touch go; kb run --until-idle; kb-notify");
    assert_eq!(w.outcomes(running), ["crashed", "completed"], "its workspace was there already");
    assert!(w.status(waiting) == "ready" && !w.path("board/worktrees/2").exists());
    assert_eq!(column(&w.lines("cat heard"), "kind"), json!(["low_disk"]));
    assert!(w.lines("kb status")[0]["disk"]["usage"].is_object());
    assert_has(w.sh("kb status --format text"), "below min_free_disk");
    assert_has(w.attempt("kb doctor").out, "min_free_disk");

    w.write(
        "board/config.toml",
        w.read("board/config.toml").replace(MORE_THAN_ANY_DISK, "min_free_disk = 'none'"),
    );
    w.drain();
    assert_eq!((w.status(waiting), w.events("low_disk").len()), ("done".into(), 1));
}

#[test]
fn status_and_a_dry_run_show_what_the_space_is_used_for() {
    let w = World::with_clone("failure_limit = 1", &format!("{BUILDS}; [ $KB_TASK = 1 ]"));
    w.sh("kb add a --assignee p; kb add b --assignee p; kb run --until-idle");
    assert_eq!(w.lines("kb status")[0]["disk"]["usage"], Value::Null);
    let usage = w.lines("kb status --disk")[0]["disk"]["usage"].take();
    let is_a_build = |bytes: &Value| (3_000_000..4_000_000).contains(&bytes.as_u64().unwrap());
    assert!(is_a_build(&usage["by_purpose"]["open_workspaces"]), "{usage}");
    assert!(is_a_build(&usage["by_purpose"]["finished_workspaces"]), "{usage}");
    assert_eq!(usage["largest_workspaces"].as_array().unwrap().len(), 2);
    for command in ["kb gc --dry-run", "kb gc --ignored --dry-run"] {
        let lines = w.lines(command);
        assert!(
            column(&lines, "task") == json!([1]) && is_a_build(&lines[0]["bytes"]),
            "{lines:?}"
        );
    }
    assert!(w.path("board/worktrees/1/ignored/blob").exists());
}

#[test]
fn gc_ignored_takes_only_what_git_ignores_in_finished_tasks() {
    let keys = "failure_limit = 1\nsetup = ['sh', '-c', 'echo $KB_TASK >>$W/set-up']";
    let w = World::with_clone(
        keys,
        &format!("{BUILDS}; ln -sfn $W/mine ignored/link; [ $KB_TASK = 1 ]"),
    );
    w.write("mine/file", "the user's");
    w.sh("kb add a --assignee p; kb run --until-idle; kb add b --assignee p; kb run --until-idle");
    w.write("board/worktrees/1/later", "by a person");
    assert_eq!(column(&w.lines("kb gc --ignored"), "task"), json!([1]));
    assert_eq!(
        w.sh("ls board/worktrees/1 | xargs; ls board/worktrees/2 | xargs"),
        "file later new\nfile ignored new\n"
    );
    assert_eq!(
        (w.sh("kb gc --ignored"), w.read("mine/file")),
        (String::new(), "the user's".into())
    );
    w.sh("kb reopen 1 --reason again; kb run --until-idle");
    assert_eq!(w.read("set-up"), "1\n2\n1\n");
}

#[test]
fn gc_takes_the_tasks_that_are_named_and_no_open_or_needed_one() {
    let w = World::with_clone("", BUILDS);
    w.sh("for key in a b c; do kb add t --key $key --assignee p; done; kb run --until-idle; kb add open --parent c");
    w.attempt("kb gc a 4").fails(2, "task 4 is ready");
    w.attempt("kb gc 99").fails(2, "99");
    w.attempt("kb gc").fails(2, "--older-than");
    assert_eq!(column(&w.lines("kb gc b c"), "kind"), json!(["collected", "kept"]));
    assert_eq!(w.sh("cd board/worktrees; ls -d ? | xargs"), "1 3\n");
    assert_eq!(w.work_file(2, "new"), "work");
}

#[test]
fn many_failures_take_room_in_proportion_and_gc_gives_it_back() {
    let failures = sized(18, 40);
    let w = World::local(&format!("[profile.p]\nfailure_limit = {failures}
command = ['sh', '-c', 'head -c 200000 /dev/urandom | base64; head -c 200000 /dev/urandom | base64 >&2; exit 1']"));
    w.add_for_profile();
    w.drain();
    let size = |files: &str| -> u64 {
        w.sh(&format!("cat board/{files} | wc -c")).trim().parse().unwrap()
    };
    assert!(size("runs/*/brief*") < size("runs/*/std*.log") * 3 / 2);
    assert!(size(&format!("runs/{failures}/brief*")) < size("runs/15/brief*") * 11 / 10);
    let before = size("board.db*");
    w.sh("kb cancel 1; kb gc 1");
    assert!(size("board.db*") < before / 10, "{before}");
    assert!(w.last_run(1)["salvage"]["stdout_tail"].as_str().unwrap().len() > 1000);
}

#[test]
fn a_worker_that_fails_on_a_full_disk_has_not_failed() {
    let w = World::empty_local();
    if w.attempt("mkdir disk; unshare --map-root-user --mount mount -t tmpfs none disk").code != 0 {
        return left_out_for_want_of("user namespaces");
    }
    w.write("story", r#"
        mount -t tmpfs -o size=8m none disk; export KB_BOARD=$W/disk/board
        kb init; printf 'failure_limit = 1\nbackoff = 0' >disk/board/config.toml
        kb add --workspace scratch -- sh -c '[ $KB_ATTEMPT = 2 ] || { cat /dev/zero >big 2>$W/said; rm big; cat $W/said >&2; exit 1; }'
        kb run --until-idle; kb show 1 >shown"#);
    w.sh("unshare --map-root-user --mount bash -e story");
    let task = &w.lines("cat shown")[0];
    assert_eq!(json!([task["status"], task["runs"][0]["cause"]]), json!(["done", "disk_full"]));
}
