//! What a worker is given, and how its ending is read.

use crate::harness::*;

#[test]
fn a_worker_gets_the_runs_environment_and_none_of_an_outer_runs() {
    let w = World::with_profile("env = { LOG = 'debug', KB_TASK = 'forged' }", r#"env >"$W/env""#);
    w.add(json!({"title": "t", "assignee": "p", "model": "m", "tenant": "acme"}));
    w.sh("KB_CHECKPOINT=stale KB_SKILLS=stale GIT_DIR=stale kb run --until-idle");
    let (env, board) = (w.read("env"), w.path("board").display().to_string());
    for line in [
        "KB_TASK=1",
        "KB_RUN=1",
        "KB_ATTEMPT=1",
        "KB_PROFILE=p",
        "KB_MODEL=m",
        "KB_TENANT=acme",
        "LOG=debug",
    ] {
        assert!(env.lines().any(|have| have == line), "{line} in {env}");
    }
    for line in [
        format!("KB_BOARD={board}\n"),
        format!("KB_WORKSPACE={board}/workspaces/1\n"),
        format!("KB_BRIEF={board}/runs/1/brief.md\n"),
    ] {
        assert_has(&*env, &line);
    }
    assert!(!env.contains("stale"));
}

#[test]
fn the_tools_are_on_a_workers_path_even_if_not_on_the_ticks() {
    let w = World::new("");
    let task = w.add_script("kb-heartbeat --note found");
    w.sh(r#"kb=$(command -v kb); PATH=/usr/bin:/bin "$kb" run --until-idle"#);
    assert_eq!(w.last_run(task)["note"], "found");
}

#[test]
fn a_worker_starts_clean_whatever_the_tick_had() {
    let w = World::new("");
    let task = w.add(json!({"command": ["sleep", "300"]}));
    w.sh("trap '' INT TERM PIPE CHLD; exec 7>held; kb-claim >claim; exec kb-spawn <claim");
    wait_until("the pid", || w.last_run(task)["pid"].is_i64());
    let worker = procfs::process::Process::new(pid(&w.last_run(task)["pid"])).unwrap();
    let status = worker.status().unwrap();
    assert_eq!((status.sigign, status.sigblk), (0, 0));
    assert_eq!(worker.stat().unwrap().session, worker.pid);
    let logs = w.path("board/runs/1").display().to_string();
    let expected = format!("/dev/null\n{logs}/stdout.pipe\n{logs}/stderr.pipe\n");
    wait_until("only three descriptors", || {
        w.attempt(&format!("readlink /proc/{}/fd/*", worker.pid)).out == expected
    });
}

#[test]
fn a_workers_program_is_found_as_a_shell_would_find_it() {
    let w = World::new("");
    w.sh("mkdir -p place/first place/second; cd place; touch first/job first/locked
          echo 'echo ran $1' >second/job; chmod +x second/job");
    w.configure(&format!(
        "failure_limit = 1\nworkspace = 'dir:{}'\nenv = {{ PATH = 'first:second:/usr/bin:/bin' }}
         [profile.script]\ncommand = ['job', 'well']
         [profile.locked]\ncommand = ['locked']
         [profile.absent]\ncommand = ['absent']",
        w.path("place").display()
    ));
    for profile in ["script", "locked", "absent"] {
        w.add(json!({"title": "t", "assignee": profile}));
    }
    w.drain();
    assert_eq!(w.show(1)["result"], "ran well", "it has no #! line, and is in a relative folder");
    assert_has(w.show(2)["reason"].clone(), "Permission denied");
    assert_has(w.show(3)["reason"].clone(), "No such file");
}

#[test]
fn placeholders_are_replaced_only_as_whole_arguments_and_text_stays_text() {
    let w = World::new(
        r#"[profile.p]
        command = ["sh", "-c", 'for a; do printf "%s\0" "$a"; done >"$W/args"; cat >"$W/stdin"', "sh", "{brief}", "{prompt}", "{model}", "x{model}"]
        stdin = "brief""#,
    );
    w.add(json!({"title": "$(touch $W/owned)", "body": "`touch $W/owned`; {model}\u{0}", "assignee": "p", "model": "m; x"}));
    w.drain();
    let brief = w.read("board/runs/1/brief.md");
    let path = w.path("board/runs/1/brief.md");
    assert_eq!(
        w.read("args").split('\0').collect::<Vec<_>>(),
        [path.to_str().unwrap(), &brief, "m; x", "x{model}", ""]
    );
    assert_eq!(w.read("stdin"), brief);
    assert!(!w.path("owned").exists());

    let no_model = w.add_for_profile();
    w.drain();
    assert_has(w.show(no_model)["reason"].clone(), "set `model`");
}

#[test]
fn under_finish_call_only_a_verdict_finishes_the_task() {
    let w = World::new("finish = 'call'");
    let silent = w.add_script("true");
    let completed =
        w.add_script("echo the answer; kb complete; kb complete --summary again; exit 9");
    let blocked = w.add_script("kb block --reason 'which version?'; kb complete; echo $? >second");
    w.drain();
    assert_eq!(w.outcomes(silent), ["protocol_violation"; 2]);
    assert_eq!(
        (w.status(completed), &w.show(completed)["result"]),
        ("done".into(), &json!("the answer"))
    );
    assert_eq!(
        (w.status(blocked), &w.show(blocked)["reason"]),
        ("blocked".into(), &json!("which version?"))
    );
    assert_eq!((w.read("second"), w.events("verdict").len()), ("2\n".into(), 2));
}

#[test]
fn two_failures_block_a_task_until_it_is_unblocked() {
    let w = World::new("");
    let task = w.add_script("echo disk on fire >&2; [ $KB_ATTEMPT = 1 ] && kill -SEGV $$; [ $KB_ATTEMPT = 4 ] || exit 7");
    w.drain();
    let shown = w.show(task);
    assert_eq!(
        (&shown["runs"][0]["signal"], &shown["runs"][1]["exit_code"]),
        (&json!(11), &json!(7))
    );
    assert_eq!(shown["reason"], "the worker exited with code 7: disk on fire");
    assert_eq!((&shown["consecutive_failures"], w.events("gave_up").len()), (&json!(2), 1));
    assert_eq!(w.sh("tick"), "");

    w.sh("kb list --status blocked | kb unblock -");
    w.drain();
    assert_eq!(w.outcomes(task), ["crashed", "crashed", "crashed", "completed"]);
}

#[test]
fn a_retry_finds_its_scratch_directory_as_it_was_and_nothing_is_deleted() {
    let w = World::with_profile("", "echo $KB_ATTEMPT >>work; [ $KB_ATTEMPT = 2 ]");
    w.add_for_profile();
    w.add_for_profile();
    w.drain();
    assert_eq!(
        [w.read("board/workspaces/1/work"), w.read("board/workspaces/2/work")],
        ["1\n2\n"; 2]
    );
}

#[test]
fn a_run_keeps_its_limits_when_the_config_breaks() {
    let w = World::new("max_runtime = '1h'");
    let task = w.add_script("gate; kb-heartbeat --note fine && kb complete");
    w.launch(task);
    w.configure("max_runtime = '1ms'\n\nmax_runing = 1");
    w.attempt("tick").fails(
        2,
        &format!("config.toml: line {}: unknown key `max_runing`; the nearest known one is `max_running`", w.line(3)),
    );
    w.open_gate("go");
    let run = w.await_end(task);
    assert_eq!((&run["outcome"], &run["note"]), (&json!("completed"), &json!("fine")));
}

#[test]
fn two_profile_tasks_never_share_a_directory_but_commands_may() {
    let w = World::with_profile("", "gate");
    w.sh("mkdir shared; ln -s shared alias
          kb add a --assignee p --workspace dir:shared; kb add b --assignee p --workspace dir:alias/.
          cd shared; kb add -- gate; kb add -- gate");
    assert_eq!(column(&w.tick(), "task"), json!([1, 3, 4]));
    assert_eq!(column(&w.lines("kb-claim --explain"), "reason"), json!(["dir_busy"]));
    w.open_gate("go");
    w.sh("kb run --until-idle; kb wait");
}
