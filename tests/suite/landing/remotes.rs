//! A target that is a remote's, from one host and from two.

use super::*;

fn push_as_a_person(w: &World, name: &str) -> String {
    let script = format!(
        "cd $W; rm -rf person; git clone -q origin.git person; cd person; touch {name}; git add .; git commit -qm {name}; git push -q"
    );
    w.write("push", &script);
    script
}

#[test]
fn it_builds_on_the_remotes_tip_and_again_if_someone_pushes_first() {
    let w = landing_on_remote("");
    w.in_queue(1);
    w.sh(&push_as_a_person(&w, "before"));
    w.write("on-check.1", push_as_a_person(&w, "during"));
    let before = w.checkout_fingerprint();
    w.drain();
    assert_eq!(w.sh("git -C origin.git log --format=%s main"), "Change 1\nduring\nbefore\nfirst\n");
    assert_eq!((w.checks().len(), w.checkout_fingerprint()), (2, before));
    assert_eq!(w.show(1)["landed"]["remote"], "origin");
}

#[test]
fn a_refused_push_is_reported_and_never_forced_nor_checked_twice() {
    let w = landing_on_remote("backoff = '10ms'");
    w.write("origin.git/hooks/pre-receive", "#!/bin/sh\necho 'main is protected'; exit 1");
    w.sh("chmod +x origin.git/hooks/pre-receive");
    w.in_queue(1);
    w.drain();
    assert_eq!((w.status(1), w.landed_in("origin.git")), ("landing".into(), vec![]));
    assert_has(w.lines("kb report")[0]["needs_you"][0]["reason"].clone(), "main is protected");
    assert_eq!(w.events("landing_waits").len(), 1);
    w.sh("rm origin.git/hooks/pre-receive; kb run --until-idle");
    assert_eq!((w.landed_in("origin.git"), w.checks().len()), (vec![1], 1));
}

#[test]
fn a_lost_network_is_waited_out() {
    let w = landing_on_remote("");
    w.in_queue(1);
    w.sh("mv origin.git away");
    let mut run = w.start("kb run --until-idle");
    wait_until("a failed try", || {
        w.show(1)["reason"].as_str().is_some_and(|why| why.contains("cannot reach origin"))
    });
    w.sh("mv away origin.git");
    assert!(run.wait().unwrap().success());
    assert_eq!((w.landed_in("origin.git"), w.outcomes(1)), (vec![1], vec!["completed".into()]));
}

#[test]
fn a_child_starts_from_the_remotes_branch_once_its_parent_is_there() {
    let w = landing_on_remote("");
    w.in_queue(1);
    w.sh(&push_as_a_person(&w, "theirs"));
    w.does("2", "test -e theirs; echo child >>task-1");
    w.add(json!({"title": "child", "assignee": "p", "parents": [1]}));
    w.drain();
    assert_eq!(w.sh("git -C origin.git show main:task-1"), "1\nchild\n");
}

#[test]
fn one_host_lands_what_another_made_and_never_both_at_once() {
    let Some(cluster) = Cluster::start() else { return };
    let origin = landing_on_remote("");
    let repo = origin.path("repo");
    let config = format!(
        "[profile.p]\ncommand = ['land-worker']\nworkspace = 'clone:{}'\n{CHECKED}land_remote = 'origin'\nland_batch = 1",
        repo.display()
    );
    let [a, b] = [(); 2].map(|()| cluster.host(&config));
    a.in_queue(2);
    // The second host's copy has none of the first one's commits.
    origin.sh("mv repo first-copy; git clone -q --no-local origin.git repo");
    b.write("on-check.1", "gate");
    b.tick();
    b.await_file("checks");
    assert_eq!(a.tick(), [] as [Value; 0]);
    b.open_gate("go");
    b.drain();
    assert_eq!(origin.landed_in("origin.git"), [1, 2]);
}
