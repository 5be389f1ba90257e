//! A task's work on a shared board.

use crate::harness::*;

/// Two hosts whose profile works in `place`'s repository.
fn hosts(cluster: &Cluster, place: &World, keys: &str, script: &str) -> [World; 2] {
    let config = format!(
        "[profile.p]\ncommand = {}\nworkspace = 'clone:{}'\nenv = {{ HOME = {:?} }}\n{keys}",
        json!(["sh", "-ec", script]),
        place.path("repo").display(),
        place.path("home")
    );
    [cluster.host(&config), cluster.host(&config)]
}

#[test]
fn a_verdict_whose_work_never_reached_the_board_completes_nothing() {
    let Some(cluster) = Cluster::start() else { return };
    let place = World::with_clone("", "");
    let script =
        "ls; echo x >task-$KB_TASK; if [ $KB_RUN = 1 ]; then kb complete; touch $W/said; gate; fi";
    let [a, b] = hosts(&cluster, &place, "ttl = '1s'\nkill_grace = 0", script);
    a.sh("kb add a --assignee p; kb add b --assignee p --parent 1; tick");
    a.await_file("said");
    let run = a.last_run(1);
    a.kill(pid(&run["supervisor_pid"]));
    a.sh("touch go; kb drain");
    wait_until("the other host to take it back", || {
        b.sh("kb-reclaim; kb list --status ready").contains("\"id\":1")
    });
    assert_eq!(
        (b.outcomes(1), b.status(2)),
        (vec!["reclaimed:lease_expired".into()], "todo".into())
    );

    // The host comes back before anyone has tried again, so its work stands.
    a.sh("kb-reap");
    wait_until("its work", || b.show(1)["work"].is_object());
    b.sh("kb run --until-idle; kb wait");
    assert_eq!(
        (b.read("board/runs/2/stdout.log"), b.show(2)["result"].clone()),
        (String::new(), json!("file\ntask-1"))
    );
}

#[test]
fn a_failed_checkout_does_not_take_a_task_back_to_older_work() {
    let Some(cluster) = Cluster::start() else { return };
    let place = World::with_clone("", "");
    let script =
        "echo $KB_ATTEMPT >>log; git add log; git commit -qm more; cat log; [ $KB_ATTEMPT = 4 ]";
    let [a, b] = hosts(&cluster, &place, "failure_limit = 9\npickup = '2s'", script);
    let attempt = |host: &World| {
        wait_until("its turn", || !host.sh("kb-claim | kb-spawn").is_empty());
        host.await_end(1);
    };
    place.sh("git clone -q repo other; git -C other remote remove origin");
    a.add_for_profile();
    attempt(&a);
    place.sh("mv repo first; mv other repo");
    attempt(&b);
    place.sh("mv repo other; mv first repo; git -C repo pack-refs --all; rm -r repo/.git/refs/kb; touch repo/.git/refs/kb");
    attempt(&a);
    place.sh("rm repo/.git/refs/kb");
    attempt(&a);
    assert_eq!(a.outcomes(1), ["crashed", "crashed", "spawn_failed:workspace", "completed"]);
    assert_eq!(a.show(1)["result"], "1\n2\n4");
}

#[test]
fn leftovers_reach_a_child_and_a_reviewer_on_another_host() {
    let Some(cluster) = Cluster::start() else { return };
    let place = World::with_clone("", "");
    let [a, b] = hosts(&cluster, &place, "review = true", "ls; touch task-$KB_TASK");
    place.sh("git clone -q repo other");
    a.sh("kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle");
    place.sh("mv repo first; mv other repo");
    assert_has(b.sh("kb diff 1"), "task-1");
    b.sh("kb accept 1; kb run --until-idle");
    assert_eq!(
        (place.git("rev-parse kb/1-a"), b.show(2)["result"].clone()),
        (b.work(1), json!("file\ntask-1"))
    );
}
