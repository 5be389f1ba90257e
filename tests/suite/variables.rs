//! A task's own variables, and the `PATH` of the shell that added it.

use crate::harness::*;

#[test]
fn variables_reach_the_worker_and_nothing_that_is_shown() {
    let w = World::new("max_running = 1");
    let show = r#"--shell 'echo "$ONE,$TWO,$KB_TASK" >>$W/seen'"#;
    w.sh(&format!("export ONE=s3cret TWO=t0ken KB_TASK=9; kb add --env ONE {show}; kb add --keep-env --env ONE=a=b {show}; kb add {show}"));
    w.drain();
    assert_eq!(w.read("seen"), "s3cret,,1\na=b,t0ken,2\n,,3\n");
    let shown =
        w.sh("kb list; kb show 1 2; kb events; kb export; kb report; cat board/runs/*/brief.md");
    assert!(!shown.contains("s3cret") && !shown.contains("t0ken"));
    assert_eq!(
        w.sh("stat -c %a board/variables board/variables/* board/runs | sort -u"),
        "600\n700\n"
    );
    w.attempt("kb add --env ABSENT -- true").fails(2, "ABSENT");
    w.attempt("kb add --env KB_LEASE=1 -- true").fails(2, "KB_LEASE");
}

#[test]
fn gc_removes_them_once_no_task_needs_them_and_a_run_cannot_give_any() {
    let w = World::new("failure_limit = 1");
    w.sh("kb add --env A=1 --shell 'kb add x --env B=2 2>$W/refused; true'; kb add open --env A=kept; kb run --until-idle");
    assert_has(w.read("refused"), "cannot give a task variables");
    w.sh("touch -d yesterday board/variables/*; kb gc --older-than 0s");
    assert_eq!(
        w.lines("for file in board/variables/*; do cat $file; echo; done")
            .iter()
            .map(|file| &file["given"]["A"])
            .collect::<Vec<_>>(),
        ["kept"]
    );
    w.sh("kb reopen 1; kb run --until-idle");
    assert_has(w.show(1)["reason"].clone(), "add the task again");
}

#[test]
fn a_command_runs_the_program_that_its_shell_would() {
    let w = World::new("max_running = 1");
    w.sh(r"mkdir venv ticks; printf '#!/bin/sh\necho $0 >>$W/ran' | tee venv/python3 >ticks/other; chmod +x venv/* ticks/*
        PATH=$W/venv:$PATH kb add -- python3 x.py; PATH=$W/venv:$PATH kb add --shell 'python3; other'
        PATH=$W/ticks:$PATH kb run --until-idle");
    assert_eq!(
        w.read("ran").replace(w.path("").to_str().unwrap(), ""),
        "venv/python3\nvenv/python3\nticks/other\n"
    );
}

#[test]
fn on_a_shared_board_only_the_host_that_has_them_runs_the_task() {
    let Some(cluster) = Cluster::start() else { return };
    let [here, there] = [(); 2].map(|()| cluster.host("allow_commands = true"));
    here.sh("kb add --workspace scratch --env A=1 --shell 'echo $A'; kb add --workspace scratch -- true");
    there.drain();
    assert_eq!([here.status(1), here.status(2)], ["ready", "done"]);
    assert_has(there.sh("kb-claim --explain"), "no_variables");
    here.drain();
    assert_eq!(here.show(1)["result"], "1");
}

#[test]
fn a_kept_path_wins_over_the_profiles_which_wins_over_the_adders() {
    let w = World::new("[profile.p]\nenv = { PATH = '/of/the/profile' }");
    let add = "PATH=/of/the/shell:$PATH kb add --assignee p";
    w.sh(&format!("{add} --keep-env -- /bin/sh -c 'echo $PATH'; {add} -- /bin/sh -c 'echo $PATH'"));
    w.drain();
    let has = |task, folder| w.show(task)["result"].as_str().unwrap().contains(folder);
    assert_eq!([has(1, "/of/the/shell"), has(1, "/of/the/profile")], [true, false]);
    assert_eq!([has(2, "/of/the/shell"), has(2, "/of/the/profile")], [false, true]);
}
