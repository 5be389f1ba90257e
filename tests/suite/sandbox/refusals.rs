//! Where there can be no sandbox, a task that should have one waits.

use super::*;

fn assert_waits(under: &str, cure: &str) {
    let w = world(false, "", "");
    w.write("bin/claude", "#!/bin/sh\ntouch $W/ran\n");
    w.sh("chmod +x bin/claude; mkdir only; ln -s $(command -v git bash env touch true) $W/bin/claude only");
    // The limit is that of a user namespace of the test's own.
    w.write("forbid", "echo 0 >/proc/sys/user/max_mnt_namespaces; exec \"$@\"");
    let profile =
        format!("[profile.p]\nagent = 'claude'\nprogram = {}", json!(w.path("bin/claude")));
    w.configure(&profile);
    w.add_for_profile();
    let plain = w.add(json!({"command": ["true"]}));
    w.attempt(&format!("{under} kb run --until-idle"));
    assert_eq!((&*w.status(1), w.outcomes(1).len(), w.path("ran").exists()), ("ready", 0, false));
    assert_eq!(w.status(plain), "done");

    let init = format!("env -u KB_DATABASE {under} kb init");
    for command in [
        format!("{under} kb doctor"),
        format!("{under} kb report --format text"),
        format!("cd shared; {under} kb-sandbox -- true"),
        format!("{init} --repo repo --board ./other"),
        format!("{under} kb init"),
    ] {
        let ran = w.attempt(&command);
        let said =
            Vec::from_iter((ran.out + &ran.err).split_whitespace().map(String::from)).join(" ");
        assert!(said.contains(cure) && said.contains("`sandbox = false`"), "{command}: {said}");
    }
    assert!(!w.read("other/config.toml").contains("sandbox = false"));

    w.configure(&format!("sandbox = false\n{profile}"));
    w.attempt(&format!("{under} kb run --until-idle"));
    assert!(w.path("ran").exists());
}

#[test]
fn with_no_bubblewrap_an_agents_task_waits_and_the_cure_is_given() {
    assert_waits("env PATH=$W/only:$(dirname $(command -v kb))", "install it: `sudo");
}

#[test]
fn where_the_system_forbids_it_an_agents_task_waits_and_the_cure_is_given() {
    needs_a_sandbox!();
    assert_waits("unshare --map-root-user sh -e $W/forbid", "sysctl user.max_mnt_namespaces=");
}

#[test]
fn a_bubblewrap_that_fails_and_leaves_a_child_behind_holds_nothing_up() {
    let w = world(true, "", "");
    // The child has bubblewrap's stderr, and lives until this file is gone.
    w.write("hold", "");
    let child = format!("while [ -e {} ]; do sleep 0.1; done", json!(w.path("hold")));
    w.write("bin/bwrap", format!("#!/bin/sh\n{child} &\necho 'out of luck' >&2; exit 1\n"));
    let doctor = w.attempt("chmod +x bin/bwrap; PATH=$W/bin:$PATH kb doctor");
    w.sh("rm hold");
    assert_has(doctor.out, "bubblewrap cannot make a sandbox (out of luck)");
}

#[test]
fn a_landing_waits_for_its_sandbox_too() {
    needs_a_sandbox!();
    let w = world(true, "review = true\nland = 'main'\nverify = ['true']", "echo new >new");
    w.run_one();
    w.sh("kb accept 1; mkdir only; ln -s $(command -v git) only");
    let without = "PATH=$W/only:$(dirname $(command -v kb))";
    w.attempt(&format!("{without} kb run --until-idle"));
    assert_eq!(w.status(1), "landing");
    assert_has(w.sh(&format!("{without} kb report")), "bwrap is not on PATH");
    w.drain();
    assert_eq!(w.git("show main:new").trim(), "new");
}

#[test]
fn a_bad_key_is_named_and_init_turns_the_sandbox_on() {
    for (keys, why) in [
        ("network = 'some'", "expected \"project\""),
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
