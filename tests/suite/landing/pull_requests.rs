//! What `land_method = "pr"` does with git. `tests/forge` has all that needs a forge.

use super::*;

fn proposing() -> World {
    landing_on_remote("land_method = 'pr'\nstack = true")
}

#[test]
fn a_pushed_task_stays_landing_and_a_remote_that_is_no_forge_is_one_entry() {
    let w = proposing();
    w.add_tasks(2);
    w.drain();
    assert_eq!(w.sh("git -C origin.git rev-parse kb/1-change-1").trim(), w.work(1));
    assert_eq!((w.status(1), w.landed_in("origin.git")), ("landing".into(), vec![]));
    let needs = w.needs();
    assert_eq!(column(&needs, "holds_up"), json!([[1, 2]]));
    assert_has(needs[0]["title"].clone(), "the remote origin is not a repository on a server");
}

#[test]
fn a_rework_that_rewrites_what_was_pushed_is_one_more_commit() {
    let w = proposing();
    w.does(
        "1.2",
        "echo again >task-1; git commit -qa --amend -m again; kb complete --summary Reworked.",
    );
    w.add_tasks(1);
    w.drain();
    let first = w.work(1);
    w.sh("kb reject 1 --reason again; kb run --until-idle");
    assert_eq!(w.sh("git -C origin.git show kb/1-change-1:task-1"), "again\n");
    let added = w.sh(&format!("git -C origin.git log --format='%P %B' {first}..kb/1-change-1"));
    assert_eq!(added.trim(), format!("{first} Change 1\n\nReworked."));
}

#[test]
fn a_restacked_childs_branch_has_its_parents_latest_work() {
    let w = proposing();
    w.does("1.2", "touch better");
    w.sh("kb add a --assignee p --review; kb add b --assignee p --parent 1 --review; kb run --until-idle
          kb accept 2; kb reject 1 --reason more; kb run --until-idle; kb accept 1; kb run --until-idle");
    assert_eq!(w.sh("git -C origin.git diff --name-only kb/1-a kb/2-b"), "task-2\n");
}

#[test]
fn a_child_is_stacked_on_its_nearest_proposed_ancestor_and_waits_if_it_has_two() {
    let w = proposing();
    w.does("2", "true");
    w.sh("kb add a --assignee p; kb add b --assignee p --parent 1 --require-change=false
          kb add c --assignee p --parent 2; kb add d --assignee p; kb add e --assignee p --parent 1 --parent 4
          kb run --until-idle");
    assert_eq!(w.show(3)["landing"]["request"]["push"]["base"], "kb/1-a");
    assert_eq!(
        w.sh("git -C origin.git for-each-ref --format='%(refname:short)' refs/heads/kb"),
        "kb/1-a\nkb/3-c\nkb/4-d\n"
    );
}

#[test]
fn a_forge_that_is_set_up_wrongly_is_refused_with_the_cause() {
    for (keys, cause) in [
        ("forge = 'gitlab'", "gitea"),
        ("forge = 'gitea'", "needs a `forge_token`"),
        ("forge_token = 'dummy'", "may not hold its `forge_token`"),
        ("forge_url = 'git.example.com'", "the server's address"),
        ("label = 'kb'", "needs both `label` and `assignee`"),
        ("label = 'kb'\nassignee = 'nobody'", "there is no [profile.nobody]"),
    ] {
        let w = World::new(&format!("[repo.shop]\npath = '/srv/shop'\n{keys}"));
        w.attempt("kb-forge").fails(2, cause);
    }
}
