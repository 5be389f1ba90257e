//! Many tasks whose workers do random things in git, judged by their files alone.
//!
//! The oracle asks the board only which commit is a task's work. It has `sha1sum`
//! hash what each worker started with, what each check saw, and what that commit
//! and the task's branch hold.

use crate::harness::*;
use std::collections::BTreeSet;

type Listing = BTreeSet<String>;

fn seen(w: &World, task: i64, when: &str) -> Listing {
    w.read(&format!("seen/{task}.{when}")).lines().map(Into::into).collect()
}

fn files_of(w: &World, commit: &str) -> Listing {
    let listing = w.sh(&format!(
        "rm -rf out; mkdir out; git -C repo archive {commit} | tar -x -C out; cd out; find . -type f -exec sha1sum {{}} +"
    ));
    listing.lines().map(Into::into).collect()
}

#[test]
fn what_was_checked_is_the_work_the_branch_and_each_childs_start() {
    let seed = std::env::var("KB_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut rng, count) = (fastrand::Rng::with_seed(seed), sized(30, 200));
    let w = World::new(&format!(
        "max_running = 4\n[profile.p]\ncommand = ['git-worker']\nverify = ['git-worker', 'check']\n\
         failure_limit = 3\nenv = {{ SEED = '{seed}' }}"
    ));
    w.make_repo();
    w.sh("mkdir seen; cd repo; git branch keep; git tag v1; echo stashed >file; git stash -q; echo mine >>file; touch untracked");
    let users = || {
        w.checkout_fingerprint()
            + &w.sh("cd repo; git stash list; ls .git/hooks; git show-ref | grep -v 'kb/\\|side-'")
    };
    let before = users();

    let task = |id: i64| {
        let parents: BTreeSet<_> =
            (0..rng.usize(0..3).min(id as usize - 1)).map(|_| rng.i64(1..id)).collect();
        json!({"title": "t", "assignee": "p", "parents": parents, "workspace": "clone:repo"})
    };
    w.feed("kb add -", (1..=count).map(task).collect::<Value>().to_string()).ok();
    assert!(w.start("kb run --until-idle").wait().unwrap().success());

    let tasks = w.lines("kb list");
    for (id, task) in (1..).zip(&tasks) {
        let place = format!("seed {seed}, task {id}");
        assert_eq!(task["status"], "done", "{place} is not done: {}", task["reason"]);
        let checked = seen(&w, id, "checked");
        assert!(checked.iter().any(|line| line.contains(&format!("./task-{id}/"))));
        let commit = task["work"]["commit"].as_str().unwrap();
        assert_eq!(files_of(&w, commit), checked, "{place}: the work is not what was checked");
        if task["workspace"].as_str().unwrap().starts_with("clone:") {
            assert_eq!(
                w.git(&format!("rev-parse kb/{id}-t")),
                commit,
                "{place}: the branch is not the work"
            );
        }

        let start = seen(&w, id, "start");
        let parents: Vec<_> =
            task["parents"].as_array().unwrap().iter().flat_map(Value::as_i64).collect();
        let theirs: Vec<_> = parents.iter().map(|&parent| seen(&w, parent, "checked")).collect();
        match &theirs[..] {
            [] => assert_eq!(start, files_of(&w, "main"), "{place}"),
            [only] => assert_eq!(&start, only, "{place} did not start from its parent"),
            // Each task writes only files of its own, so a merge has nothing that no parent has.
            several => {
                assert!(
                    start.iter().all(|line| several.iter().any(|files| files.contains(line))),
                    "{place}"
                );
                for (parent, files) in parents.iter().zip(several) {
                    let mut own =
                        files.iter().filter(|line| line.contains(&format!("./task-{parent}/")));
                    assert!(
                        own.all(|line| start.contains(line)),
                        "{place} lacks the work of {parent}"
                    );
                }
            }
        }
    }
    assert_eq!(users(), before);
    assert_eq!(w.git("for-each-ref 'refs/heads/onto-*'"), "");
    w.git("fsck --no-dangling");
    let left = tasks.iter().filter(|task| task["work"]["uncommitted"] == true).count();
    println!(
        "{count} tasks done; {} workers killed; kb committed for {left}",
        w.events("crashed").len()
    );
}
