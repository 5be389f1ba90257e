//! What a sandbox can signal, and what reaches it.

use super::*;

const SHARED: &str = "sandbox_write = ['$W/shared']\n";

#[test]
fn it_sees_and_signals_only_its_own() {
    needs_a_sandbox!();
    for is_sandboxed in [false, true] {
        let w = world(
            is_sandboxed,
            "sandbox_read = ['$W/pid']",
            "test -e /proc/$(cat $W/pid) && echo seen; kill $(cat $W/pid); true",
        );
        let mut other = w.start("exec sleep 600");
        w.write("pid", other.id().to_string());
        assert_eq!(w.run_one().contains("seen"), !is_sandboxed);
        if is_sandboxed {
            assert!(other.try_wait().unwrap().is_none());
        } else {
            assert!(!other.wait().unwrap().success());
        }
    }
}

#[test]
fn its_exit_code_or_its_signal_reaches_the_run() {
    needs_a_sandbox!();
    for (script, code, signal) in [
        ("exit 7", json!(7), json!(null)),
        ("exit 137", json!(137), json!(null)),
        ("kill -SEGV $$", json!(null), json!(11)),
        ("kill -9 $$", json!(null), json!(9)),
        ("sleep 600 & exit 3", json!(3), json!(null)),
    ] {
        let w = world(true, "", script);
        w.run_one();
        let run = w.last_run(1);
        assert_eq!((&run["exit_code"], &run["signal"]), (&code, &signal), "{script}");
        assert_eq!(w.leftovers(), []);
    }
}

#[test]
fn sigterm_comes_once_with_its_grace_and_the_door_stays_open() {
    needs_a_sandbox!();
    let tidy = "trap 'echo term >>$W/shared/terms; stop=1' TERM; touch $W/shared/up
                until [ $stop ]; do sleep 0.05; done; gate shared/go; kb-heartbeat --note tidied";
    for script in [tidy.to_owned(), format!("({tidy}) & wait")] {
        let w = world(true, &format!("{SHARED}kill_grace = '1m'"), &script);
        w.add_for_profile();
        w.tick();
        w.await_file("shared/up");
        w.sh("kb cancel 1");
        w.await_file("shared/terms");
        w.open_gate("shared/go");
        assert_eq!(
            (&w.await_end(1)["note"], w.read("shared/terms")),
            (&json!("tidied"), "term\n".into()),
            "{script}"
        );
    }
}

#[test]
fn what_a_worker_leaves_running_gets_its_grace_too() {
    needs_a_sandbox!();
    let w = world(
        true,
        SHARED,
        "(trap 'touch $W/shared/tidied; exit' TERM; touch up; while :; do sleep 0.05; done) & until [ -e up ]; do sleep 0.02; done",
    );
    w.run_one();
    assert_eq!((w.status(1), w.path("shared/tidied").exists()), ("done".into(), true));
}

#[test]
fn a_signal_to_the_wrapper_is_one_to_the_worker_and_its_death_is_the_sandboxs() {
    needs_a_sandbox!();
    for (signal, code) in [(SIGTERM, json!(9)), (SIGKILL, json!(null))] {
        let w = world(true, SHARED, "trap 'exit 9' TERM; touch $W/shared/up; sleep 600 & wait");
        w.add_for_profile();
        w.tick();
        w.await_file("shared/up");
        wait_until("the worker's pid", || !w.last_run(1)["pid"].is_null());
        let run = w.last_run(1);
        if signal == SIGKILL {
            w.kill(pid(&run["supervisor_pid"]));
            w.kill(pid(&run["pid"]));
            wait_until("the sandbox to go", || w.processes().is_empty());
            w.sh("kb-reap");
        } else {
            w.signal(pid(&run["pid"]), signal);
        }
        assert_eq!(w.await_end(1)["exit_code"], code);
    }
}

#[test]
fn a_supervisors_death_takes_neither_its_network_nor_its_door() {
    needs_a_sandbox!();
    let service = Service::willing();
    let script = format!(
        "touch $W/shared/up; gate shared/go; curl -sfd '{{}}' --noproxy '' {} && kb complete --summary alone; touch $W/shared/done",
        service.url
    );
    let w = world(true, &format!("{SHARED}network = ['localhost']"), &script);
    w.add_for_profile();
    w.tick();
    w.await_file("shared/up");
    w.kill(pid(&w.last_run(1)["supervisor_pid"]));
    w.open_gate("shared/go");
    w.await_file("shared/done");
    w.drain();
    assert_eq!((&w.show(1)["result"], service.received().len()), (&json!("alone"), 1));
}
