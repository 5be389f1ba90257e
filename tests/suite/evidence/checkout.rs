//! The check sees the commit, and nothing else of the worker's.

use super::*;

#[test]
fn an_ignored_file_of_the_workers_is_not_there() {
    let w = project("failure_limit = 1");
    w.task(
        "mkdir ignored; echo : >ignored/util.sh; echo '. ./ignored/util.sh' >>calc.sh; sh test.sh",
    );
    w.drain();
    assert_eq!((w.outcomes(1), w.commits_on_main()), (vec!["verify_failed".into()], 2));
    assert_has(w.show(1)["reason"].clone(), "ignored/util.sh");
}

#[test]
fn a_check_starts_from_what_the_target_built_and_from_nothing_that_other_work_did() {
    // It notes which work it has, and what earlier checks have left.
    let check = "mkdir -p ignored; echo $(ls task-* 2>/dev/null): $(ls ignored) >>$W/seen; \
        touch ignored/by-$(ls task-* 2>/dev/null || echo target)";
    let w = World::with_clone(
        &format!("review = true\nverify = {}", json!(["sh", "-c", check])),
        "touch task-$KB_TASK",
    );
    for _ in 1..=3 {
        w.add_for_profile();
        w.drain();
    }
    assert_eq!(w.read("seen"), "task-1:\n:\ntask-2: by-target\ntask-3: by-target\n");
}

#[test]
fn what_a_check_does_to_the_targets_files_or_its_git_is_undone() {
    let check = "[ ! -e spoil ] || { rm ignored/kept; echo x >ignored/changed; chmod 0 ignored; echo junk >.git/config; exit; }
        [ -e ignored ] || { mkdir ignored; echo built | tee ignored/kept >ignored/changed; }
        cat ignored/* >$W/seen-$KB_TASK";
    let w = project(&format!("review = true\nverify = {}", json!(["sh", "-c", check])));
    for script in ["touch one", "touch spoil", "touch three"] {
        w.task(script);
        w.drain();
    }
    assert_eq!((w.status(3), w.read("seen-3")), ("review".into(), "built\nbuilt\n".into()));
}

#[test]
fn what_was_built_from_a_deleted_file_is_gone() {
    let check = "verify = ['sh', '-c', '[ ! -e file ] || cp file ignored; test -e ignored']\nfailure_limit = 1";
    let w = project(check);
    w.task("touch other");
    w.drain();
    w.task("git rm -q file");
    w.drain();
    assert_eq!([w.status(1), w.status(2)], ["done", "blocked"]);
}

#[test]
fn setup_runs_again_when_what_it_has_read_changes() {
    let w = project(
        "review = true\nfailure_limit = 1\nsetup = ['cp', 'file', 'ignored']\nverify = ['cmp', 'file', 'ignored']",
    );
    w.task("touch other");
    w.drain();
    w.task("echo two >file");
    w.drain();
    assert_eq!(w.outcomes(2), ["completed"]);
}

#[test]
fn a_check_that_rewrites_the_work_fails_unless_it_does_that_to_the_base_too() {
    let check = "sed -i s/ugly/nice/ file; date +%N >.gitignore; ! grep ugly file";
    let w = project(&format!("failure_limit = 1\nverify = {}", json!(["sh", "-c", check])));
    w.task("echo ugly >file");
    w.task("echo fine >other");
    w.drain();
    assert_has(w.show(1)["reason"].clone(), "had changed file;");
    assert_eq!(
        [w.status(2), w.git("show main:file"), w.git("show main:.gitignore")],
        ["done", "one", "ignored"]
    );
    assert_eq!(w.read("board/worktrees/1/file"), "ugly\n");
}

#[test]
fn what_setup_writes_is_no_part_of_the_work() {
    let w = project("setup = ['sh', '-c', 'echo locked >file; ln -sfn /usr node_modules']");
    w.task("true");
    w.task("git add --all; git commit -qm all");
    w.task("echo mine >>file; touch new");
    w.drain();
    for task in [1, 2] {
        assert_eq!(
            w.show(task)["reason"],
            "it reported success, but changed nothing",
            "task {task}"
        );
    }
    assert_eq!(w.git("diff --name-only main~ main"), "file\nnew");
}

#[test]
fn a_process_that_one_check_leaves_is_gone_before_the_next() {
    let w = project(
        "verify = ['sh', '-c', 'exec 9>$W/lock; flock -n 9 || touch $W/met; setsid sleep 300 & sh test.sh']",
    );
    w.task(&format!("{FIX}; {TEST}"));
    w.drain();
    assert_eq!(
        (w.proof(1), w.path("met").exists(), w.leftovers()),
        (json!("proved"), false, vec![])
    );
}

#[test]
fn a_base_on_which_the_check_hangs_costs_the_run_nothing() {
    let w = project(
        "review = true\nstall_after = '10s'\nkill_grace = '100ms'\nverify = ['sh', '-c', 'test -e new || sleep 300']",
    );
    w.sh("git -C repo rm -rq tests; git -C repo commit -qm 'no tests'");
    w.task("touch new");
    w.drain();
    assert_eq!((w.outcomes(1), w.proof(1)), (vec!["completed".into()], json!("unproven")));
    assert_has(w.show(1)["work"]["proof_detail"].clone(), "does not end within");
}

#[test]
fn every_run_of_the_check_is_confined() {
    if !can_sandbox() {
        return;
    }
    let check = "verify = ['sh', '-c', 'touch $W/escaped .git/escaped 2>/dev/null; test ! -e .git/escaped && sh test.sh']";
    let w = project("");
    let worker = json!(["sh", "-c", format!("{FIX}; {TEST}")]);
    w.configure(&format!(
        "[profile.p]\ncommand = {worker}\nworkspace = {}\nland = 'main'\nsandbox = true\npass_env = ['W']\n{check}",
        w.workspace()
    ));
    w.add_for_profile();
    w.drain();
    assert_eq!(
        (w.proof(1), w.commits_on_main(), w.path("escaped").exists()),
        (json!("proved"), 3, false)
    );
}

#[test]
fn a_check_that_cannot_run_twice_in_one_folder_proves_nothing_by_that_and_fails_nobody() {
    let w = project(
        "review = true\nfailure_limit = 1\nverify = ['sh', '-c', 'mkdir ignored && touch ignored/a && sh test.sh']",
    );
    for script in ["git rm -q file; echo true >tests/empty.sh".into(), format!("{FIX}; {TEST}")] {
        w.task(&script);
        w.drain();
    }
    assert_eq!(
        [w.proof(1), w.flags(1), w.proof(2), w.flags(2)],
        [json!("unproven"), json!([]), json!("proved"), json!([])]
    );
}

#[test]
fn a_changed_header_or_a_dropped_dependency_is_not_hidden_by_an_earlier_build() {
    for input in ["limits.h", "requirements.txt"] {
        // Like an installer, it only ever adds.
        let w = project(&format!(
            "failure_limit = 1\nsetup = ['sh', '-c', 'cat {input} >>ignored']\nverify = ['grep', 'needed', 'ignored']"
        ));
        w.sh(&format!("cd repo; echo needed >{input}; git add .; git commit -qm input"));
        for script in ["touch other".into(), format!("echo less >{input}")] {
            w.task(&script);
            w.drain();
        }
        assert_eq!([w.status(1), w.status(2)], ["done", "blocked"], "{input}");
    }
}

#[test]
fn only_the_usual_check_of_the_target_warms_the_checkout() {
    let check = "verify = ['sh', '-c', '[ ! -e first ] || touch ignored; [ ! -e last ] || [ ! -e ignored ]']";
    for second in ["--verify 'touch ignored'", "--base kb/1-a-task"] {
        let w = project(&format!("review = true\nfailure_limit = 1\n{check}"));
        w.task("touch first");
        w.drain();
        w.write("does/3", "touch last");
        w.sh(&format!("kb add b --assignee p {second}; kb run --until-idle; kb add c --assignee p; kb run --until-idle"));
        assert_eq!(w.outcomes(3), ["completed"], "{second}");
    }
}

#[test]
fn a_task_that_began_before_others_landed_still_starts_warm() {
    let check = "[ -e ignored ] || echo $KB_TASK >>$W/from-nothing; touch ignored";
    let w = World::with_clone(
        &format!("land = 'main'\nverify = {}", json!(["sh", "-c", check])),
        "touch task-$KB_TASK",
    );
    w.sh("git -C repo tag first");
    for base in ["main", "main", "main", "first"] {
        w.sh(&format!("kb add t --assignee p --base {base}; kb run --until-idle"));
    }
    // The first task's work, its base and its landing.
    assert_eq!((w.read("from-nothing"), w.commits_on_main()), ("1\n1\n1\n".into(), 5));
}
