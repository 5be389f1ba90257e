//! What a power cut does to a workspace, staged. `tests/power/run` has real ones.

use crate::harness::*;

/// The machine goes down under task 1, and these files had not reached the disk.
fn cut_power(w: &World, files: &str) {
    w.kill_all();
    w.sh(&format!(
        r#"sed -i 's/"boot":"......../"boot":"00000000/' board/runs/1/ledger.json board/worktrees/1.json
        cd board/worktrees/1; truncate -s 0 {files}; touch -d 2001-01-01 {files}"#
    ));
}

#[test]
fn a_file_that_was_only_checked_out_is_not_taken_for_emptied_by_the_worker() {
    let w = World::with_clone("", "[ $KB_ATTEMPT = 2 ] || { touch $W/ready; gate; }; cp file copy");
    w.add_for_profile();
    w.tick();
    w.await_file("ready");
    cut_power(&w, "file");
    w.drain();
    assert_eq!(w.outcomes(1), ["reclaimed:host_restarted", "completed"]);
    assert_eq!([w.work_file(1, "file"), w.work_file(1, "copy")], ["one", "one"]);
}

#[test]
fn a_success_whose_files_were_emptied_stops_in_review_and_does_not_land() {
    let w = World::with_clone(
        "land = 'main'",
        "echo new | tee new >kept; kb complete; touch $W/ready; gate",
    );
    w.add_for_profile();
    w.tick();
    w.await_file("ready");
    cut_power(&w, "new");
    w.drain();
    assert_eq!(w.status(1), "review");
    assert_has(w.show(1)["reason"].clone(), "a power cut emptied new");
    assert_eq!(
        (w.work_file(1, "kept"), w.git("rev-list --count main")),
        ("new".into(), "1".into())
    );
}

#[test]
fn saved_work_that_is_emptied_later_is_put_back_for_the_next_attempt() {
    let w = World::with_clone("review = true", "[ -e new ] && cp new copy || echo saved >new");
    w.add_for_profile();
    w.drain();
    cut_power(&w, "new");
    w.sh("kb reject 1 --reason again; kb run --until-idle");
    assert_eq!([w.work_file(1, "new"), w.work_file(1, "copy")], ["saved", "saved"]);
}

#[test]
fn with_a_check_still_owed_the_worker_is_run_again_and_not_only_the_check() {
    let script = "echo $KB_ATTEMPT >new; kb complete; touch $W/ready; [ $KB_ATTEMPT = 2 ] || gate";
    let w = World::with_clone("land = 'main'\nverify = ['true']", script);
    w.add_for_profile();
    w.tick();
    w.await_file("ready");
    cut_power(&w, "new");
    // The ledger on the disk is from before the worker.
    w.sh(r#"sed -i 's/"step":"worker"/"step":"checkout"/g' board/runs/1/ledger.json"#);
    w.drain();
    assert_eq!(w.git("show main:new"), "2");
}

#[test]
fn the_directory_of_a_claim_that_was_lost_is_not_in_the_next_claims_way() {
    let w = World::new("pickup = '1h'");
    w.sh("mkdir -p board/runs/1; touch board/runs/1/plan.json; touch -d 2001-01-01 board/runs/1");
    w.add_script("true");
    assert_eq!(column(&w.tick(), "kind"), json!(["spawned"]));
    w.drain();
    assert_eq!(w.outcomes(1), ["completed"]);
}
