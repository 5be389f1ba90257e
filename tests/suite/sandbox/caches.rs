//! What one command leaves in a package cache, and who finds it there.

use super::*;

/// It stands for a package manager, and says whether it had to download.
const FETCH: &str = "[ -e ~/.cache/package ] || { echo good >~/.cache/package; echo fetched >>$W/shared/downloads; }";
const SHOW: &str =
    "echo found: $(cat ~/.cache/package ~/.npm/planted ~/.cargo/config.toml 2>/dev/null)";
const SPOIL: &str = "mkdir -p ~/.npm ~/.cargo; echo bad | tee ~/.cache/package ~/.npm/planted >~/.cargo/config.toml";

fn with_fetching_setup(is_sandboxed: bool, workspace: &str, worker: &str) -> World {
    let w = world(false, "", "");
    // The check runs the worker's code, which spoils what it can too.
    let keys = format!(
        "sandbox_write = ['$W/shared']\nsetup = {}\nverify = {}",
        json!(["sh", "-c", format!("mkdir -p ~/.cache; {FETCH}")])
            .to_string()
            .replace("$W", "${W}"),
        json!(["sh", "-c", format!("{SHOW}; [ ! -e spoil ] || sh spoil")]),
    );
    w.confine(is_sandboxed, &keys, &format!("{SHOW}; echo '{SPOIL}' >spoil; sh spoil; {worker}"));
    w.write("board/config.toml", w.read("board/config.toml").replace("'clone:", workspace));
    w
}

fn found(w: &World, run: i64, log: &str) -> String {
    w.read(&format!("board/runs/{run}/{log}.log")).trim().into()
}

#[test]
fn a_workers_packages_reach_no_check_and_no_other_task_and_the_targets_are_fetched_once() {
    needs_a_sandbox!();
    for (is_sandboxed, workspace) in
        [(false, "'clone:"), (true, "'clone:"), (true, "'scratch' #"), (true, "'dir:")]
    {
        let w = with_fetching_setup(is_sandboxed, workspace, "");
        w.run_one();
        w.run_one();
        let expected = if is_sandboxed { "found: good" } else { "found: bad bad bad" };
        for (run, log) in [(1, "verify"), (2, "stdout"), (2, "verify")] {
            assert_eq!(found(&w, run, log), expected, "{log} of run {run}, in {workspace}");
        }
        assert_eq!(w.read("shared/downloads"), "fetched\n", "{workspace}");
        assert_eq!(w.path("home/.cache").exists(), !is_sandboxed);
    }
}

#[test]
fn a_retry_has_its_own_packages_but_not_the_rest_of_its_home() {
    needs_a_sandbox!();
    let w = with_fetching_setup(true, "'clone:", "[ $KB_ATTEMPT = 2 ]");
    w.run_one();
    w.sh("kb unblock 1; kb run --until-idle");
    assert_eq!([found(&w, 2, "stdout"), found(&w, 2, "verify")], ["found: bad bad", "found: good"]);
    assert_eq!(w.sh("find board -type d ! -perm -700"), "");
    w.sh("kb cancel 1; kb gc 1; test ! -e board/sandbox/task-1");
    assert_eq!(w.sh("kb gc --older-than 1h >/dev/null; ls board/sandbox | wc -l"), "1\n");
    assert_eq!(w.sh("kb gc --older-than 0s >/dev/null; ls board/sandbox"), "");
}

/// An overlay cannot be the writable part of another, and a container's own disk is one.
#[test]
fn on_a_disk_that_can_hold_no_layer_a_task_gets_a_copy() {
    needs_a_sandbox!();
    let w = with_fetching_setup(true, "'clone:", "");
    w.add_for_profile();
    w.write("story", "mkdir -p lower upper work board/sandbox
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay board/sandbox
        kb run --until-idle; kb add second --assignee p; kb run --until-idle
        ls board/sandbox/task-1/caches/upper >copied");
    w.sh("unshare --map-root-user --mount bash -e story");
    assert_eq!([found(&w, 1, "stdout"), found(&w, 2, "stdout")], ["found: good"; 2]);
    assert_eq!(w.read("shared/downloads"), "fetched\n");
    assert_has(w.read("copied"), "gradle-caches");
}
