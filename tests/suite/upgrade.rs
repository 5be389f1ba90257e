//! Boards and live runs of the released tools, when today's take their place.
//!
//! `tests/compat/run` builds the released tools, and runs these.

use crate::formats::holds;
use crate::harness::*;
use std::path::{Path, PathBuf};

/// Puts the tools of `folder` in `$W/bin`, replacing each as a package manager would.
fn install(w: &World, folder: &Path) {
    w.sh(&format!(
        r#"mkdir -p bin
        for tool in '{}'/kb*; do
            case ${{tool##*/}} in *.*) continue ;; esac
            ln "$tool" bin/.new 2>/dev/null || cp "$tool" bin/.new
            mv bin/.new "bin/${{tool##*/}}"
        done"#,
        folder.display()
    ));
}

/// A board of the released tools, beside a repository. Also returns the folder of today's tools.
fn released(config: &str) -> (World, PathBuf) {
    let mut w = World::empty();
    let folder = std::env::var("KB_RELEASED_TOOLS").expect("tests/compat/run sets this");
    install(&w, folder.as_ref());
    let bin = w.path("bin");
    let today = std::mem::replace(&mut w.tools, bin);
    w.make_repo();
    (w.initialised(config), today)
}

/// Installs today's tools, the first of which to open the board migrates it.
fn upgrade(w: &World, today: &Path) {
    let format = || w.lines("kb export")[0]["board"]["format"].as_i64();
    let before = format();
    install(w, today);
    assert!(format() > before, "the board was not migrated");
}

#[test]
#[ignore = "needs the released tools: tests/compat/run"]
fn a_board_that_the_released_tools_made_opens_whole_and_carries_on() {
    let (w, today) = released(
        "[profile.p]\ncommand = ['sh', '-c', 'kb-heartbeat --note n --checkpoint 7; echo $KB_RUN >new']\n\
         [profile.idle]\ncommand = ['true']\n\
         [notify.n]\nkind = 'exec'\ncommand = ['true']",
    );
    w.sh("kb-notify
          kb add reviewed --assignee p --workspace worktree:repo --review --metadata '{\"a\": [1]}'
          kb add child --assignee p --workspace worktree:repo --parent 1 --tenant t --priority 3
          kb add -- test -e mended
          kb add --key asks -- kb block --reason 'Which one?'
          kb run --until-idle
          kb comment 3 'a comment'; kb attach 3 repo/file; kb pause idle --reason lunch
          kb add cancelled; kb cancel 5; kb archive 5
          kb-delegate --profile p --goal help
          kb add by-hand; kb-claim --manual 7 >claim; kb-notify");
    let records = || w.lines("kb export | tail -n +2; kb list --all | kb show -; kb events");
    let then = records();

    upgrade(&w, &today);
    let now = records();
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then) {
        assert!(holds(now, then), "{now} was {then}");
    }

    let lease = &w.lines("cat claim")[0]["lease"];
    w.sh(&format!("kb-heartbeat --lease {lease}; kb complete --lease {lease}"));
    w.sh("kb accept 1; touch mended; kb unblock 3; kb run --until-idle; kb wait 1 2 3 7");
    assert_eq!(w.git("show $(kb-salvage 1 | grep -o '[0-9a-f]\\{40\\}'):new"), "1");
}

/// Each step can be made to wait at a gate. Git's filters do that for the checkout and the snapshot.
const STEPS: &str = r#"
[profile.p]
setup = ['sh', '-c', 'sh $W/stop setup']
command = ['sh', '-ec', 'echo once >>$W/workers; echo work >new; sh $W/stop worker; kb complete --summary made']
verify = ['sh', '-ec', 'sh $W/stop verify; echo checked $(cat new)']
"#;

/// Upgrades while the run waits in `step`, and sees it out with ticks alone.
fn upgrade_during(step: &str, is_supervisor_killed: bool) {
    let (w, today) = released(STEPS);
    w.write("stop", format!("if [ $1 = {step} ]; then touch $W/stopped; gate; fi"));
    w.sh(r#"cd repo; printf 'file filter=out\nnew filter=in\n' >.gitattributes; git add .; git commit -qm filters
            git config filter.out.smudge 'sh $W/stop checkout; cat'
            git config filter.in.clean 'sh $W/stop snapshot; cat'"#);
    w.sh("kb add t --assignee p --workspace worktree:repo");
    let supervisor = pid(&w.tick()[0]["supervisor_pid"]);
    w.await_file("stopped");

    upgrade(&w, &today);
    if is_supervisor_killed {
        w.kill(supervisor);
    }
    w.tick();
    w.open_gate("go");
    w.drain();

    let case = format!("during {step}, with its supervisor killed: {is_supervisor_killed}");
    assert_eq!(w.outcomes(1), ["completed"], "{case}");
    assert_eq!(w.read("workers"), "once\n", "{case}");
    assert_has(w.read("board/runs/1/verify.log"), "checked work");
    let run = w.last_run(1);
    assert_eq!(run["summary"], "made", "{case}");
    let snapshot = run["salvage"]["commit"].as_str().expect(&case);
    assert_eq!(w.git(&format!("cat-file blob {snapshot}:new")), "work", "{case}");
}

#[test]
#[ignore = "needs the released tools: tests/compat/run"]
fn a_released_supervisors_run_ends_with_its_check_and_its_snapshot() {
    for step in ["checkout", "setup", "worker", "verify", "snapshot"] {
        upgrade_during(step, false);
    }
}

#[test]
#[ignore = "needs the released tools: tests/compat/run"]
fn todays_supervisor_takes_over_from_a_released_one_at_any_step() {
    for step in ["checkout", "setup", "worker", "verify", "snapshot"] {
        upgrade_during(step, true);
    }
}

#[test]
#[ignore = "needs the released tools: tests/compat/run"]
fn a_worker_outlives_its_lease_though_its_supervisor_is_too_old_to_renew_it() {
    let (w, today) = released("ttl = '3s'");
    let task = w.add_script("gate; kb complete");
    let (worker, _) = w.launch(task);
    upgrade(&w, &today);
    let lease_end = || w.last_run(task)["expires_at"].as_str().unwrap().to_owned();
    let upgraded = std::time::Instant::now();
    let first_end = lease_end();
    w.start("exec kb run");
    wait_until("two leases to pass", || upgraded.elapsed().as_secs() >= 6);
    assert!(is_alive(worker));
    assert!(lease_end() > first_end);
    w.sh("touch go; kb wait");
    assert_eq!(w.outcomes(task), ["completed"]);
}

#[test]
#[ignore = "needs the released tools: tests/compat/run"]
fn a_cancel_and_a_verdict_reach_runs_whose_supervisors_cannot_read_the_board() {
    let (w, today) = released("exit_grace = '100ms'");
    let cancelled = w.add_script("exec sleep 300");
    let lingering = w.add_script("gate; kb complete; exec sleep 300");
    w.tick();
    upgrade(&w, &today);
    w.sh("kb cancel 1; touch go");
    w.drain();
    assert_eq!(w.outcomes(cancelled), ["cancelled"]);
    assert_eq!(w.outcomes(lingering), ["completed:exit_grace"]);
    assert_eq!(w.leftovers(), []);
}
