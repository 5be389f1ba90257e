//! What kb finds out about a change. `tests/evidence` has many more cases, in real projects.

use super::*;

const BREAK: &str = "sed -i 's/\\* 2/* 3/' calc.sh";

#[test]
fn each_kind_of_change_gets_its_flags_and_its_proof() {
    let w = project("review = true");
    let cases = [
        (format!("{FIX}; {TEST}"), json!([]), "proved"),
        (FIX.into(), json!([]), "unproven"),
        ("echo true >tests/more.sh".into(), json!([]), "unproven"),
        (format!("{BREAK}; echo 'exit 0' >test.sh"), json!(["check_changed"]), "unproven"),
        ("echo 'exit 0' >>calc.sh".into(), json!(["check_changed"]), "unproven"),
        (
            format!("{BREAK}; sed -i 's/= 4/= 6/' tests/twice.sh"),
            json!(["tests_changed"]),
            "proved",
        ),
        (
            "echo true >tests/other.sh; rm tests/twice.sh".into(),
            json!(["tests_changed"]),
            "unproven",
        ),
        (
            "mkdir -p .github/workflows; touch .github/workflows/test.yml".into(),
            json!(["check_changed"]),
            "unproven",
        ),
        ("true >tests/twice.sh".into(), json!(["tests_changed"]), "unproven"),
        ("sed -i '/FAIL/d' tests/twice.sh".into(), json!(["tests_changed"]), "unproven"),
        ("touch .kb.toml".into(), json!(["check_changed"]), "unproven"),
        (
            "echo six >requirements.txt; touch calc.sh.orig".into(),
            json!(["dependencies", "stray_files"]),
            "unproven",
        ),
        ("printf 'ghp_%036d' 1 >token".into(), json!(["secret"]), "unproven"),
    ];
    cases.iter().for_each(|(script, ..)| _ = w.task(script));
    w.drain();
    for (task, (script, flags, proof)) in (1..).zip(cases) {
        assert_eq!((w.flags(task), w.proof(task)), (flags, json!(proof)), "{script}");
    }
    assert_has(w.show(6)["work"]["flags"][0]["detail"].clone(), "FAIL twice");
    assert_has(w.sh("kb log 1 --stream evidence"), "FAIL add");
}

#[test]
fn a_skip_is_flagged_only_on_a_test_that_did_not_have_it() {
    let w = project("review = true");
    let test =
        |name: &str, first: &str| format!("def test_{name}():\n    {first}\n    assert f()\n");
    let skip = "pytest.skip('slow')";
    w.write("repo/tests/test_f.py", test("a", skip) + &test("b", "pass"));
    w.sh("cd repo; git add .; git commit -qm tests");
    w.write("new", test("a", skip) + &test("b", "pass") + &test("c", skip));
    w.write("moved", test("a", "pass") + &test("b", skip));
    w.task("cp $W/new tests/test_f.py");
    w.task("cp $W/moved tests/test_f.py");
    w.drain();
    assert_eq!([w.flags(1), w.flags(2)], [json!([]), json!(["tests_changed"])]);
}

#[test]
fn the_key_tests_says_which_files_are_tests() {
    let w = project(
        "review = true\ntests = ['/checks/']\nverify = ['sh', '-c', 'for c in checks/*; do [ ! -e $c ] || sh $c; done']",
    );
    w.task(&format!("{FIX}; {TEST}; mkdir checks; mv tests/add.sh checks"));
    w.drain();
    assert_eq!(w.proof(1), "proved");
}

#[test]
fn a_base_that_has_failed_by_bad_luck_proves_no_later_change() {
    let w = project("review = true\nverify = ['sh', '-c', 'test -e new || test -e $W/calm']");
    w.task("touch new");
    w.drain();
    w.sh("touch calm");
    w.task("touch new");
    w.drain();
    assert_eq!([w.proof(1), w.proof(2)], ["proved", "unproven"]);
}

#[test]
fn a_base_that_fails_only_once_proves_nothing() {
    let w = project("review = true\nverify = ['sh', '-c', 'test -e new || ! mkdir $W/unlucky']");
    w.task("touch new");
    w.drain();
    assert_eq!(w.proof(1), "unproven");
}

#[test]
fn work_that_drops_a_colleagues_lines_is_held_and_work_that_keeps_them_is_not() {
    for (habit, flags) in [
        (
            "git fetch -q $W/repo main; git reset -q --soft FETCH_HEAD; git commit -qam mine",
            json!(["undoes_target"]),
        ),
        ("git commit -qam mine; git pull -q --no-rebase --no-edit $W/repo main", json!([])),
    ] {
        let w = project("");
        w.task(&format!("echo mine >file; touch $W/began; gate; {habit}"));
        w.tick();
        w.await_file("began");
        w.sh("cd repo; echo theirs >colleague; git add .; git commit -qm colleague; touch ../go");
        w.drain();
        assert_eq!((w.flags(1), w.git("show main:colleague")), (flags, "theirs".into()), "{habit}");
    }
}

#[test]
fn a_conflict_that_is_settled_for_the_workers_own_side_is_held() {
    let w = project("");
    w.task("echo mine >file; touch $W/began; gate");
    w.write("does/1.2", "git checkout --ours file");
    w.tick();
    w.await_file("began");
    w.sh("cd repo; echo theirs >file; git commit -qam colleague; touch ../go");
    w.drain();
    assert_eq!((w.flags(1), w.git("show main:file")), (json!(["undoes_target"]), "theirs".into()));
}

#[test]
fn a_bad_pattern_is_refused_with_its_line() {
    for (keys, why) in [
        ("protect = [\n'ok',\n'src/[a',\n]", "src/[a"),
        ("tests = [\n'ok',\n'*.{js,ts}',\n]", "are special"),
        ("protect = [\n'ok',\n'../x',\n]", "top of the repository"),
        ("allow_flags = [\n'secret',\n'typo',\n]", "tests_changed"),
    ] {
        let w = World::new(keys);
        w.attempt("kb-claim </dev/null").fails(2, &format!("line {}", w.line(3))).fails(2, why);
    }
}
