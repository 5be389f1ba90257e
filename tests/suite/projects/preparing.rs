//! When `setup` runs, what `copy` brings, and whose code Python imports.

use super::*;

#[test]
fn setup_runs_again_when_a_task_is_merged_with_a_new_dependency() {
    let keys = "setup = ['cp', 'requirements.txt', 'ignored']\nverify = ['cmp', 'requirements.txt', 'ignored']\nreview = true";
    let w = project(keys, "", "cat ignored >>$W/installed; echo mine >file");
    w.commit("requirements.txt", "old\n");
    w.add_for_profile();
    w.night();
    w.commit("requirements.txt", "new\n");
    w.commit("file", "theirs");
    w.sh("kb accept 1");
    w.night();
    assert_eq!(w.read("installed"), "old\nnew\n");
}

#[test]
fn a_setup_that_the_work_has_broken_leaves_the_worker_to_mend_it() {
    let worker = "if [ $KB_ATTEMPT = 1 ]; then echo broken >file; kb block --reason half; else echo one more >file; fi";
    let w = project("setup = ['grep', 'one', 'file']", "", worker);
    w.add_for_profile();
    w.night();
    w.configure_project("setup = ['grep', '-q', 'one', 'file']", "", worker);
    w.sh("kb unblock 1");
    w.night();
    w.assert_done(1);
}

#[test]
fn a_goals_check_is_prepared_as_its_tasks_were() {
    let w = World::with_clone(
        "copy = ['ignored']\n[profile.planner]\nallow_commands = true\ncommand = ['kb', 'add', 'part', '--assignee', 'p']",
        "touch new",
    );
    w.write("repo/ignored", "");
    w.sh("cd repo; kb plan goal --assignee planner --yes --until 'cat new ignored'");
    w.night();
    w.assert_done(1);
    assert_eq!(w.lines("kb list").len(), 2);
}

#[test]
fn an_editable_install_of_the_users_checkout_is_not_what_is_tested() {
    let active = "env = { PATH = '$W/repo/.venv/bin:/usr/bin:/bin' }";
    let ways = [
        ("verify = ['python', 'test_shop.py']", active),
        ("verify = ['.venv/bin/runner']\ncopy = ['.venv']", ""),
    ];
    for ((keys, path), is_sandboxed) in ways.into_iter().flat_map(|way| [(way, false), (way, true)])
    {
        let w = project(
            keys,
            &format!("{path}\nsandbox = {is_sandboxed}"),
            "echo \"price = $((KB_TASK + 1))  # new\" >src/shop.py",
        );
        if !w.has("python3") || (is_sandboxed && !can_sandbox()) {
            return;
        }
        w.write("repo/.gitignore", ".venv\n__pycache__\n");
        w.write("repo/src/shop.py", "price = 3\n");
        w.commit("test_shop.py", "import shop\nassert shop.price == 3\n");
        w.sh(r#"cd repo; python3 -m venv --without-pip .venv
            echo $PWD/src >$(echo .venv/lib/python*/site-packages)/__editable__.shop.pth
            printf '#!%s\nexec(open("test_shop.py").read())' $PWD/.venv/bin/python >.venv/bin/runner; chmod +x .venv/bin/runner"#);
        w.add_for_profile();
        w.add_for_profile();
        w.night();
        assert_eq!(w.outcomes(1), ["verify_failed"], "{keys}, {is_sandboxed}");
        w.assert_done(2);
    }
}

#[test]
fn a_lock_file_that_setup_makes_of_the_workers_change_is_part_of_the_work() {
    let worker = "echo new >file; [ $KB_ATTEMPT = 2 ] || kb block --reason half";
    let w = project("setup = ['cp', 'file', 'lock']", "", worker);
    w.commit("lock", "one\n");
    w.add_for_profile();
    w.night();
    w.configure_project("setup = ['cp', '--', 'file', 'lock']", "", worker);
    w.sh("kb unblock 1");
    w.night();
    assert_eq!(w.git("show main:lock"), "new");
}
