//! A task never has two live workers: a run ends only when its last process has.

use crate::harness::*;
use nix::libc;
use std::os::unix::process::CommandExt;

/// Starts a child of each awkward kind. All hold the lock `tree`, which a second worker would find taken.
pub const AWKWARD_CHILDREN: &str = r#"
    exec 9>tree; flock -n 9 || { touch overlap; exit 1; }
    [ $KB_ATTEMPT -gt 1 ] && exit 0
    stay='trap "" TERM; touch up-$0; exec sleep 300'
    sh -c "$stay" plain &
    setsid sh -c "$stay" session &
    (setsid sh -c "$stay" forked &)
    (env -i /usr/bin/setsid /bin/sh -c "$stay" bare </dev/null >/dev/null 2>&1 &)
    for child in plain session forked bare; do gate up-$child; done
    touch ready
"#;

#[test]
fn no_child_is_left_however_the_run_ends() {
    for (config, ending, person, outcome) in [
        ("", "true", "", "completed"),
        ("", "exit 1", "", "crashed"),
        ("max_runtime = '3s'", "sleep 300", "", "timed_out:max_runtime"),
        ("", "sleep 300", "kb cancel 1", "cancelled"),
        ("", "sleep 300", "kb release 1", "reclaimed:released"),
    ] {
        let w = World::new(&format!("kill_grace = '200ms'\n{config}"));
        let task = w.add_script(&format!("{AWKWARD_CHILDREN}{ending}"));
        w.launch(task);
        w.await_file("ready");
        w.sh(person);
        w.drain();
        assert_eq!((w.leftovers(), &*w.outcomes(task)[0]), (vec![], outcome));
        assert_eq!(w.status(task), if outcome == "cancelled" { "cancelled" } else { "done" });
        assert!(!w.path("overlap").exists(), "{outcome}");
    }
}

#[test]
fn a_child_that_keeps_changing_its_pid_is_caught() {
    let w = World::new("kill_grace = '50ms'");
    // Each generation starts the next and exits, 20,000 times at most.
    w.write("hop", "trap '' TERM; [ $1 = 20 ] && : >hopping; [ $1 -lt 20000 ] && [ -e hop ] && { sh hop $(($1 + 1)) & exit; }; : >outlasted");
    let task = w.add_script("exec 9>tree; flock 9; setsid sh hop 0; gate hopping");
    w.drain();
    assert_eq!(w.outcomes(task), ["completed"]);
    w.sh("flock -n tree true");
    assert!(!w.path("outlasted").exists());
}

#[test]
fn a_blocked_worker_that_lingers_holds_off_the_next_even_when_unblocked() {
    let w = World::new("");
    let task =
        w.add_script("[ $KB_ATTEMPT = 2 ] && exit; kb block --reason help; touch said; gate");
    w.launch(task);
    w.await_file("said");
    w.sh("kb unblock 1");
    assert_eq!((w.sh("tick"), w.status(task)), (String::new(), "running".into()));
    w.open_gate("go");
    w.drain();
    assert_eq!(w.outcomes(task), ["blocked", "completed"]);
}

/// Makes each signal from the command's descendants fail, as it does when a worker has become another user.
fn forbid_signals(command: &mut std::process::Command) {
    let op = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let filter = [
        op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        op(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_pidfd_send_signal as u32, 2, 0),
        op(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_kill as u32, 1, 0),
        op(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
        op(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0),
    ];
    // SAFETY: only system calls, on a filter that outlives them.
    unsafe {
        command.pre_exec(move || {
            let program =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            nix::sys::prctl::set_no_new_privs()?;
            nix::Error::result(libc::prctl(
                libc::PR_SET_SECCOMP,
                libc::SECCOMP_MODE_FILTER,
                &program,
            ))?;
            Ok(())
        });
    }
}

#[test]
fn a_process_that_will_not_die_keeps_its_task_and_slot_and_is_reported_once() {
    let w = World::new("max_running = 1\nkill_grace = 0\nttl = '200ms'");
    let task = w.add_script("sleep 300 & echo $! >stubborn");
    let waiting = w.add_script("true");
    let mut tick = w.command("tick");
    forbid_signals(&mut tick);
    Ran::of(&mut tick).ok();
    wait_until("the event", || {
        w.tick();
        !w.events("unkillable").is_empty()
    });
    let mut leases = std::collections::HashSet::new();
    wait_until("many more leases", || {
        w.tick();
        leases.insert(w.last_run(task)["expires_at"].to_string());
        leases.len() > 8
    });

    let stubborn: i32 = w.read("stubborn").trim().parse().unwrap();
    assert_eq!(column(&w.events("unkillable"), "payload"), json!([{"pids": [stubborn]}]));
    assert_eq!([w.status(task), w.status(waiting)], ["running", "ready"]);
    w.kill(stubborn);
    w.sh("kb run --until-idle; kb wait");
}
