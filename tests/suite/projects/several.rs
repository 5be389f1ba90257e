//! One board with several repositories, and a target that is on a remote.

use super::*;

fn two() -> World {
    let keys = "verify = ['grep', 'one', 'file']\n[repo.blog]\npath = '$W/other'\nland = 'trunk'\nverify = ['grep', 'two', 'file']";
    let w = project(
        keys,
        "[profile.writer]\ncommand = ['true']\nworkspace = 'scratch'",
        "touch by-$KB_TASK",
    );
    w.sh("git init -qb trunk other; cd other; mkdir sub; echo two >file; git add .; git commit -qm first; git worktree add -q ../linked");
    w
}

#[test]
fn a_task_is_for_the_repository_that_it_is_added_in() {
    let w = two();
    w.sh("cd other/sub; kb add a --assignee p; kb add b --assignee p --repo shop; kb add c --assignee writer; kb add -- true
          cd ../../linked; kb add e --assignee p");
    assert_has(w.attempt("kb add f --assignee p").ok().err, "--repo NAME");
    w.attempt("kb add g --repo blgo").fails(2, "it has blog, shop");
    assert_eq!(column(&w.lines("kb list --repo blog"), "id"), json!([1, 5]));
    assert_eq!(w.show(4)["workspace"], format!("dir:{}", w.path("other/sub").display()));
    w.sh("kb cancel 4");
    w.night();
    assert_eq!(w.sh("git -C other ls-tree --name-only trunk | xargs"), "by-1 by-5 file\n");
    assert_eq!(w.sh("git -C repo ls-tree --name-only main | xargs"), ".gitignore by-2 by-6 file\n");
    assert_eq!(w.show(3)["workspace"], "scratch");

    let table = w.sh("NO_COLOR=1 script -qec 'kb list' /dev/null");
    assert!(table.contains("REPO") && table.contains("blog"), "{table}");
    assert_has(w.sh("kb report --format text"), "blog · kb/1-a");
}

#[test]
fn a_profiles_own_check_is_for_its_own_repository() {
    let w = two();
    w.configure_project("[repo.blog]\npath = '$W/other'", "verify = ['make']", "");
    let check = |place: &str| w.lines(&format!("cd {place}; kb profile p"))[0]["verify"].take();
    assert_eq!([check("repo"), check("other")], [json!(["make"]), Value::Null]);
}

#[test]
fn with_a_remote_a_task_starts_from_its_tip() {
    let w = project("land_remote = 'origin'", "", "ls >seen-$KB_TASK");
    w.sh("git clone -q --bare repo remote; git -C repo remote add origin ../remote; git -C repo fetch -q origin");
    w.add_for_profile();
    w.night();
    w.sh("git clone -q remote colleague; cd colleague; touch theirs; git add .; git commit -qm theirs; git push -q");
    w.add_for_profile();
    w.night();
    w.assert_done(2);
    assert_eq!(w.sh("git -C remote show main:seen-2 | xargs"), "file seen-1 seen-2 theirs\n");
}

#[test]
fn no_task_goes_round_its_repositorys_settings() {
    let w = two();
    w.sh("kb add a --assignee p; kb edit 1 --workspace clone:linked");
    assert_eq!(w.show(1)["workspace"], format!("clone:{}", w.path("other").display()));
    w.sh("printf '\\ntypo = 1' >>board/config.toml; kb add -- true");
    w.attempt("cd other; kb add b --assignee p").fails(2, "unknown key `typo`");
}
