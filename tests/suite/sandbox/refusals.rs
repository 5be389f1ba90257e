//! Where there can be no sandbox, nothing runs.

use super::*;

fn assert_refused(w: &World, under: &str, fix: &str) {
    w.add_for_profile();
    w.sh(&format!("{under} kb run --until-idle"));
    assert_eq!((w.outcomes(1), w.path("ran").exists()), (vec!["spawn_failed".into()], false));
    assert_has(w.show(1)["reason"].clone(), fix);
    assert_has(w.attempt(&format!("{under} kb doctor")).out, fix);
    w.attempt(&format!("cd shared; {under} kb-sandbox -- true")).fails(2, fix);
    let told =
        w.lines(&format!("KB_DATABASE= {under} kb init --repo repo --board ./other")).remove(0);
    assert_eq!(told["chosen"]["sandbox"], false);
    assert_has(told["chosen"]["no_sandbox"].clone(), fix);
}

#[test]
fn with_no_bubblewrap_the_run_is_refused_with_the_fix() {
    let w = world(true, "", "touch $W/ran");
    w.sh("mkdir only; ln -s $(command -v git bash env) only");
    assert_refused(&w, "PATH=$W/only:$(dirname $(command -v kb))", "apt install bubblewrap");
}

#[test]
fn where_the_system_forbids_it_the_run_is_refused_with_the_fix() {
    needs_a_sandbox!();
    let w = world(true, "", "touch $W/ran");
    // The limit is that of a user namespace of the test's own.
    w.write("forbid", "echo 0 >/proc/sys/user/max_mnt_namespaces; exec \"$@\"");
    assert_refused(&w, "unshare --map-root-user sh -e $W/forbid", "allow user namespaces");
}

#[test]
fn a_bad_key_is_named_and_init_turns_the_sandbox_on() {
    for (keys, why) in [
        ("network = 'some'", "expected \"public\""),
        ("network = ['http://a.test/']", "is not a host"),
        ("sandbox_read = ['here']", "must start with /"),
    ] {
        world(true, keys, "").attempt("kb profile p").fails(2, why);
    }
    needs_a_sandbox!();
    let w = World::empty();
    w.make_repo();
    w.sh("kb init --repo repo");
    assert!(w.lines("kb profile").iter().all(|profile| profile["sandbox"] == true));
}
