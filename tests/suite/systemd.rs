//! What can be tested of systemd with no manager. `tests/systemd/run` has a real one.

use crate::harness::*;

#[test]
fn the_units_pass_systemd_s_own_check_whatever_the_paths_hold() {
    let w = World::empty_local();
    let setting = r#"export KB_BOARD="$W/my \$board 100%" PATH="$PATH:/a \"b\" %h";"#;
    w.sh(&format!("{setting} kb init; kb systemd --dir user; kb systemd --dir user; kb systemd --dir system --system"));
    let unit = w.read("user/kb-my-board-100-tick.service");
    for part in ["KillMode=process", "-o pipefail", r#":/a \"b\" %%h""#, "my $board 100%%/env"] {
        assert_has(&*unit, part);
    }
    w.attempt("export KB_BOARD=other/my-board-100; kb init; kb systemd --dir user")
        .fails(2, "is not this board's");
    if w.attempt("command -v systemd-analyze").code != 0 {
        return left_out_for_want_of("systemd-analyze");
    }
    let ran = w
        .attempt(
            "systemd-analyze verify system/* && XDG_RUNTIME_DIR=$W systemd-analyze verify user/*",
        )
        .ok();
    assert!(!ran.err.contains("kb-my"), "{ran:?}");
}

#[test]
fn limits_that_cannot_be_applied_are_a_spawn_failure() {
    for limit in ["memory_max = '1GiB'", "cpu_quota = '50%'", "tasks_max = 10"] {
        let w = World::with_profile(
            &format!("scope = false\nfailure_limit = 1\n{limit}"),
            "touch $W/ran",
        );
        w.add_for_profile();
        w.drain();
        assert_eq!((w.outcomes(1), w.path("ran").exists()), (vec!["spawn_failed".into()], false));
        assert_has(w.show(1)["reason"].clone(), "cannot be applied");
    }
}

#[test]
fn every_run_records_its_cpu_time_and_peak_memory() {
    let w = World::new("");
    w.add_script("head -c 60M /dev/zero | sort >/dev/null");
    w.drain();
    let run = w.last_run(1);
    assert!(
        run["cpu_seconds"].as_f64() > Some(0.0) && run["peak_memory"].as_u64() > Some(60 << 20),
        "{run}"
    );
}
