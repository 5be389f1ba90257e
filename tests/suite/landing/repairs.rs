//! Which repairs need a second review, and how many passes those take.

use super::*;

const KEEP_BOTH: &str = "sed -i '/^[<=>]\\{7\\}/d' file";

/// Tasks 1 and 2 each put a line above the rest of `file`, and are accepted. Task 2 then does `repair`.
fn repaired_by(repair: &str) -> World {
    let w = landing("");
    w.sh("cd repo; printf 'old\\nrest\\n' >file; git commit -qam lines");
    w.does("1", "sed -i '1i one' file");
    w.does("2.1", "sed -i '1i two' file; echo kept >other; kb complete --summary 'Added two.'");
    w.does("2.2", &format!("{repair}; kb complete --summary 'Resolved the conflict.'"));
    w.in_queue(2);
    w.drain();
    w
}

#[test]
fn a_repair_that_keeps_both_sides_is_checked_and_lands_with_no_second_review() {
    let w = repaired_by(KEEP_BOTH);
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2], "two\none\nold\nrest\n".into()));
    assert_eq!(w.show(2)["work"]["verified"], true);
    assert_has(w.show(2)["landing_note"].clone(), "still accepted after a mechanical repair");
    assert_eq!(column(&w.events("still_accepted"), "task"), json!([2]));
}

#[test]
fn a_repair_that_does_anything_else_is_reviewed() {
    for more in [
        "sed -i /one/d file",
        "echo more >>file",
        "sed -i 's/two/two /' file",
        "echo more >>other",
        "touch new",
        "chmod +x file",
        "git rm -qf other",
    ] {
        let w = repaired_by(&format!("{KEEP_BOTH}; {more}"));
        assert_eq!((w.landed(), w.status(2)), (vec![1], "review".into()), "{more}");
    }
}

#[test]
fn keeping_both_sides_is_reviewed_if_it_brings_back_a_removed_line() {
    let w = landing("");
    w.sh("cd repo; printf 'old\\nrest\\n' >file; git commit -qam lines");
    w.does("1", "sed -i s/old/new/ file");
    w.does("2.1", "sed -i '1i two' file");
    w.does("2.2", KEEP_BOTH);
    w.in_queue(2);
    w.drain();
    assert_eq!(w.work_file(2, "file"), "two\nold\nnew\nrest");
    assert_eq!((w.landed(), w.status(2)), (vec![1], "review".into()));
}

#[test]
fn a_rejection_ends_an_acceptance_for_good() {
    let w = repaired_by(&format!("{KEEP_BOTH}; touch new"));
    w.does("2.3", "rm new");
    w.sh("kb reject 2 --reason 'Not this at all'; kb run --until-idle");
    assert_eq!((w.landed(), w.status(2)), (vec![1], "review".into()));
}

#[test]
fn a_second_review_has_the_tasks_own_summary_and_what_a_merge_driver_settled() {
    let w = landing("");
    w.sh("cd repo; echo 'log merge=union' >.gitattributes; echo old >log; git add .; git commit -qm union");
    w.does("1", "echo first >file; sed -i '1i one' log");
    w.does(
        "2.1",
        "echo two >file; sed -i '1i two' log; touch other; kb complete --summary 'Made it two.'",
    );
    w.does("2.2", "echo both >file; kb complete --summary 'Resolved the conflict.'");
    w.in_queue(2);
    w.drain();
    assert_eq!(w.sh("kb diff 2 | sed -n 's|^+++ b/||p'"), "file\nlog\n");
    assert_eq!(
        w.lines("kb report")[0]["needs_you"][0]["reason"],
        "Made it two.\n\nOn its repair: Resolved the conflict."
    );
}

/// Four tasks set the same line, and are accepted. Each repair joins the numbers that it finds.
fn with_three_real_conflicts() -> World {
    let w = landing("");
    for id in 1..=4 {
        w.does(&format!("{id}.1"), "echo $KB_TASK >file; touch task-$KB_TASK");
        w.does(&id.to_string(), "echo $(grep -o '[1-4]' file | sort -u) >file");
    }
    w.in_queue(4);
    w.drain();
    w
}

#[test]
fn real_conflicts_are_repaired_on_each_other_and_land_in_whatever_order_they_are_accepted() {
    let w = with_three_real_conflicts();
    assert_eq!([2, 3, 4].map(|id| w.status(id)), ["review"; 3]);
    assert_eq!(w.sh("kb diff 4 | grep '^[-+][0-9]'"), "-4\n-1 2 3\n+1 2 3 4\n");
    w.sh("for id in 4 3 2; do kb accept $id; kb run --until-idle; done");
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2, 3, 4], "1 2 3 4\n".into()));
    assert_eq!(column(&w.events("sent_back"), "task"), json!([2, 3, 4]));
}

#[test]
fn nothing_of_a_cancelled_repair_lands_with_one_that_was_built_on_it() {
    let w = with_three_real_conflicts();
    w.sh("kb accept 3; kb cancel 2 4; kb run --until-idle");
    assert_eq!((w.landed(), w.status(3)), (vec![1], "review".into()));
    assert_eq!(w.show(3)["work"]["files"], json!(["file", "task-3"]));
    w.sh("kb accept 3; kb run --until-idle");
    assert_eq!(w.read("repo/file"), "1 3\n");
    assert_eq!(w.git("ls-tree --name-only main"), ".gitignore\nfile\ntask-1\ntask-3");
}

#[test]
fn before_the_first_review_each_entry_names_those_that_it_conflicts_with() {
    let w = landing("");
    w.sh("cd repo; seq 20 >file; git commit -qam lines");
    for (id, line) in [(1, 1), (2, 1), (3, 20)] {
        w.does(&id.to_string(), &format!("sed -i '{line}s/$/ by {id}/' file"));
    }
    w.in_review(3);
    w.sh("kb accept 1");
    let needs = w.needs();
    assert_eq!(column(&needs, "conflicts"), json!([[{"task": 1, "files": ["file"]}], []]));
    assert_has(w.sh("kb report --format markdown"), "conflicts with task 1 in file");
    w.drain();
    assert_has(w.sh("kb report --format markdown"), "conflicts with what has landed in file");
}

#[test]
fn an_edit_that_comes_after_a_thousand_other_files_is_shown_and_so_is_its_conflict() {
    let w = landing("");
    w.does("1", "mkdir a; (cd a; seq 1100 | xargs touch); echo ours >file");
    w.does("2", "echo theirs >file");
    w.in_review(2);
    let needs = w.needs();
    assert_eq!(
        column(&needs, "conflicts"),
        json!([[{"task": 2, "files": ["file"]}], [{"task": 1, "files": ["file"]}]])
    );
    let files = needs[0]["files"].as_str().unwrap();
    assert!(files.starts_with("file +1") && files.contains("(1101 files changed"), "{files}");
    assert_has(w.sh("kb diff 1 --stat"), "\n file ");
}

#[test]
fn a_large_change_is_not_blamed_for_its_parents_conflict() {
    let w = landing("stack = true");
    w.does("1", "echo ours >file");
    w.does("2", "echo theirs >file");
    w.does("3", "mkdir a; cd a; seq 1100 | xargs touch");
    w.in_review(2);
    w.sh("kb add large --assignee p --parent 1 --review; kb run --until-idle");
    let needs = w.needs();
    assert_eq!(
        column(&needs, "conflicts"),
        json!([[{"task": 2, "files": ["file"]}], [{"task": 1, "files": ["file"]}], []])
    );
}

/// Tasks 2 and 3 conflict with task 1 at either end of `file`, and both add `helper` and a line to `log`.
/// The repair of task 2 adds a line of its own, so it stops in review, and that of task 3 is mechanical.
fn with_a_mechanical_repair_on_one_in_review() -> World {
    let w = landing("");
    w.sh("cd repo; seq 20 >file; echo old >log; echo 'log merge=union' >.gitattributes; git add .; git commit -qm lines");
    w.does("1", "sed -i -e '1i one' -e '$a one' file");
    w.does("2.1", "sed -i '1i two' file; sed -i '1i two' log; echo same >helper");
    w.does("3.1", "sed -i '$a three' file; sed -i '1i three' log; echo same >helper");
    w.does("2", &format!("{KEEP_BOTH}; sed -i '1i unseen' log"));
    w.does("3", KEEP_BOTH);
    w.in_queue(3);
    w.drain();
    w
}

#[test]
fn a_repair_waits_for_the_one_below_it_and_is_made_again_without_it() {
    let w = with_a_mechanical_repair_on_one_in_review();
    assert_eq!(
        (w.landed(), w.status(2), w.status(3)),
        (vec![1], "review".into(), "landing".into())
    );
    w.attempt("kb wait 3").fails(1, "waits for task 2");

    w.sh("kb cancel 2; kb run --until-idle");
    assert_eq!(w.landed(), [1, 3]);
    assert_eq!([w.read("repo/log"), w.read("repo/helper")], ["three\nold\n", "same\n"]);
    assert!(!w.read("repo/file").contains("two"));
}

#[test]
fn a_repair_keeps_its_own_copy_of_a_file_that_is_left_out_of_the_one_below() {
    let w = with_a_mechanical_repair_on_one_in_review();
    w.sh("kb accept 2 --without helper log; kb run --until-idle");
    assert_eq!(w.landed(), [1, 2, 3]);
    assert_eq!([w.read("repo/log"), w.read("repo/helper")], ["three\nold\n", "same\n"]);
}

#[test]
fn a_child_cannot_bring_back_its_parents_dropped_lines_unseen_even_by_a_merge_driver() {
    for attributes in ["", "file merge=union"] {
        let w = landing("review = true");
        w.sh(&format!(
            "cd repo; echo '{attributes}' >.gitattributes; git add .; git commit -qm attributes"
        ));
        w.does("1", "seq -f 'dropped %g' 12 >>file; touch kept");
        w.does("2.1", "echo child >>file");
        w.does("2", KEEP_BOTH);
        w.sh(
            "kb add a --assignee p --stack; kb add b --assignee p --parent 1; kb run --until-idle",
        );
        w.sh("kb accept 2; kb accept 1 --without file; kb run --until-idle");
        assert_eq!((w.landed(), w.status(2)), (vec![1], "review".into()), "{attributes}");
        assert_has(w.sh("kb diff 2"), "+dropped 6");
    }
}
