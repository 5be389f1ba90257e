//! Whose fault a failed landing check is.

use super::*;

#[test]
fn a_red_batch_is_split_and_only_the_culprit_goes_back() {
    let w = landing("");
    w.does("2", "git mv file renamed");
    w.does("6.1", "echo file >six.needs");
    w.does("6.2", "test -e renamed; echo renamed >six.needs");
    w.in_queue(8);
    w.drain();
    assert_eq!(w.landed(), [1, 2, 3, 4, 5, 7, 8]);
    assert_eq!(
        w.checks(),
        ["[1,2,3,4,5,6,7,8]", "[]", "[1,2,3,4]", "[5,6]", "[5]", "[6]", "[7,8]"]
    );
    assert_has(w.read("brief-6.2"), "six.needs: no file");
    assert_eq!(w.show(6)["consecutive_failures"], 0);
    w.sh("kb accept 6; kb run --until-idle");
    assert_eq!((w.landed().len(), w.read("repo/six.needs")), (8, "renamed\n".into()));
    w.assert_always_green("repo");
}

#[test]
fn a_check_that_fails_once_blames_nobody_and_is_reported_as_flaky() {
    for count in [1, 3] {
        let w = landing("");
        w.in_queue(count);
        w.write("on-check.1", "echo the stars were wrong; exit 1");
        w.drain();
        assert_eq!((w.landed().len(), w.events("sent_back").len()), (count, 0));
        assert_eq!(w.events("flaky").len(), 1);
        let report = w.lines("kb report").remove(0);
        let command = report["flaky"][0]["command"].as_str().unwrap();
        assert_has(w.sh(&format!("{command} 2>&1")), "the stars were wrong");
        assert_has(w.sh("kb report --format text"), "Flaky checks");
    }
}

#[test]
fn a_target_that_is_red_by_itself_is_waited_for_until_it_moves() {
    let w = landing("");
    w.in_queue(2);
    w.sh("cd repo; echo missing >main.needs; git add .; git commit -qm break");
    w.drain();
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["landing", "landing"]));
    assert_eq!(w.checks(), ["[1,2]", "[]", "[]"]);
    let needs = &w.lines("kb report")[0]["needs_you"];
    assert_has(needs[0]["reason"].clone(), "main fails the check by itself");
    assert_eq!((needs.as_array().unwrap().len(), &needs[0]["holds_up"]), (1, &json!([2])));
    assert_has(w.attempt("kb doctor").out, "tasks 1, 2 cannot land");
    w.attempt("kb wait 1").fails(1, "main fails the check by itself");
    assert_eq!(w.tick(), [] as [Value; 0]);

    w.sh("cd repo; git rm -q main.needs; git commit -qm mend");
    w.drain();
    assert_eq!((w.landed(), w.events("sent_back").len()), (vec![1, 2], 0));
}

#[test]
fn a_task_that_mends_a_red_target_lands_and_frees_the_rest() {
    let w = landing("");
    w.in_queue(1);
    w.sh("cd repo; echo task-2 >main.needs; git add .; git commit -qm break");
    w.drain();
    w.add_for_profile();
    w.drain();
    assert_eq!(w.landed(), [2, 1]);
}

#[test]
fn a_check_that_hangs_or_edits_its_files_lands_nothing_of_its_own() {
    let w = landing("");
    w.in_queue(1);
    w.write("on-check.1", "echo edited >file; git commit -qam edited");
    w.drain();
    assert_eq!((w.landed(), w.git("show main:file")), (vec![1], "one".into()));

    let w = landing("land_verify = ['sh', '-c', 'test ! -e task-1 || gate']\nmax_runtime = '12s'");
    w.does("1.2", "rm task-1; touch mended");
    w.add_tasks(1);
    w.drain();
    assert_has(w.events("sent_back")[0]["payload"]["reason"].clone(), "it fails the check");
    assert_eq!(w.sh("ls repo"), "file\nmended\n");
}
