//! A check that cannot run on the target.

use super::*;

const PAID: &str = "echo $KB_TASK >>$W/paid; touch mended by-$KB_TASK";

#[test]
fn it_holds_the_repositorys_tasks_with_one_entry_and_pays_no_worker() {
    for (keys, cause) in [
        ("verify = ['tester']", "needs the program tester"),
        ("verify = ['sh', '-c', 'tester || exit 2']", "needs the program tester"),
        (
            "verify = ['true']\nsetup = ['sh', '-c', 'tester 2>&- || { echo no registry; exit 1; }']",
            "`setup` fails: no registry",
        ),
    ] {
        let w = project(keys, "env = { PATH = '$W/bin:/usr/bin:/bin' }", PAID);
        w.sh("mkdir bin; seq 6 | kb add --lines - --assignee p");
        w.night();
        assert_eq!((w.read("paid"), w.git("branch --list kb/*")), (String::new(), String::new()));
        assert_eq!(column(&w.lines("kb list"), "status"), json!(vec!["ready"; 6]));
        let needs = w.lines("kb report")[0]["needs_you"].take();
        assert_eq!(needs.as_array().unwrap().len(), 1, "{needs}");
        assert_has(needs[0]["title"].clone(), cause);

        w.sh("ln -s /bin/true bin/tester");
        assert!(w.tick().is_empty());
        w.sh("touch -d '11 minutes ago' board/holds/*");
        w.drain();
        (1..=6).for_each(|task| w.assert_done(task));
    }
}

#[test]
fn tests_that_only_fail_hold_nothing() {
    for check in ["['test', '-e', 'mended']", "['sh', '-c', '[ -e mended ] || ./not-written-yet']"]
    {
        let w = project(&format!("verify = {check}"), "", PAID);
        w.add_for_profile();
        w.night();
        w.assert_done(1);
    }
}

#[test]
fn a_task_with_its_own_check_passes_the_hold_and_new_settings_end_it() {
    let w = project("verify = ['tester']", "allow_commands = true", PAID);
    w.add_for_profile();
    w.night();
    w.sh("kb add mend --assignee p --verify true");
    w.tick();
    w.await_end(2);
    assert_eq!(w.read("paid"), "2\n");
    w.configure_project("verify = ['true']", "allow_commands = true", PAID);
    w.drain();
    w.assert_done(1);
}

#[test]
fn the_landing_that_mends_the_target_ends_the_hold() {
    let w = project(
        "verify = ['sh', 'check']",
        "allow_commands = true",
        "echo true >check; touch by-$KB_TASK",
    );
    w.commit("check", "tester");
    w.add_for_profile();
    w.sh("kb add mend --assignee p --verify true");
    w.night();
    w.assert_done(1);
    assert_eq!(w.lines("kb report")[0]["retried"], json!([]));
}
