//! Children that start before their parents have been reviewed.

use super::*;

/// Each task adds a line to one file, and waits for the one before.
fn chain(keys: &str, length: i64) -> World {
    let w = landing(&format!("stack = true\nreview = true\n{keys}"));
    for id in 1..=length {
        w.does(&id.to_string(), "echo $KB_TASK >>file");
        let parents = Vec::from_iter((id > 1).then_some(id - 1));
        w.add(json!({"title": format!("Link {id}"), "assignee": "p", "parents": parents}));
    }
    w.drain();
    w
}

#[test]
fn a_chain_of_ten_runs_in_one_night_and_each_diff_is_against_its_parent() {
    let w = chain("", 10);
    assert_eq!(w.lines("kb list --status review").len(), 10);
    for id in 1..=10 {
        let diff = w.sh(&format!("kb diff {id} | grep '^[-+][^-+]'"));
        assert_eq!(diff, format!("+{id}\n"));
    }
    w.accept_all();
    w.drain();
    assert_eq!(w.landed(), Vec::from_iter(1..=10));
    assert_eq!(w.read("repo/file"), "one\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n");
}

#[test]
fn a_child_never_lands_before_its_parent() {
    for method in ["squash", "merge", "rebase"] {
        let w = chain(&format!("land_method = '{method}'"), 3);
        w.sh("kb accept 2 3; kb run --until-idle");
        assert_eq!(w.landed(), [0; 0]);
        assert_eq!(w.show(1)["holds_up"], json!([2, 3]));
        assert_has(w.sh("kb status --format text"), "lands after task 1");
        w.attempt("kb wait 3").fails(1, "waits for task 1, which is review");
        w.sh("kb accept 1; kb run --until-idle");
        assert_eq!(
            (w.landed(), w.read("repo/file")),
            (vec![1, 2, 3], "one\n1\n2\n3\n".into()),
            "{method}"
        );
    }
}

#[test]
fn the_children_of_a_reworked_parent_are_brought_up_to_date_and_checked_again() {
    let w = chain("", 3);
    w.does("1.2", "echo reworked >extra");
    w.sh("kb accept 3; kb reject 1 --reason 'Add extra'; kb run --until-idle");
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["review", "review", "landing"]));
    for id in [2, 3] {
        assert_eq!(w.work_file(id, "extra"), "reworked");
        assert_eq!(
            json!([
                w.last_run(id)["kind"],
                w.show(id)["work"]["verified"],
                w.show(id)["work"]["files"]
            ]),
            json!(["check", true, ["file"]])
        );
    }
    w.sh("kb accept 1 2; kb run --until-idle");
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2, 3], "one\n1\n2\n3\n".into()));
}

#[test]
fn a_child_that_conflicts_with_its_parents_rework_goes_to_its_worker() {
    let w = chain("", 2);
    w.does("1.2", "printf 'one\\nfirst\\n' >file");
    w.does("2", "grep -q '^<<<<<<<' file; printf 'one\\nfirst\\nsecond\\n' >file");
    w.sh("kb reject 1 --reason Words; kb run --until-idle");
    w.accept_all();
    w.drain();
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2], "one\nfirst\nsecond\n".into()));
    assert_eq!(w.show(2)["consecutive_failures"], 0);
}

#[test]
fn a_child_is_not_told_again_of_a_conflict_between_its_parents_that_it_has_settled() {
    let w = landing("stack = true\nreview = true");
    w.does("1", "rm file");
    w.does("2.1", "seq 9 >>file");
    w.does("2.2", "sed -i s/5/five/ file");
    w.does("3.1", "sed -i '/^[<=>]/d' file");
    w.does("3.2", "git ls-files --unmerged >$W/unmerged; touch more");
    w.sh("kb add one --assignee p; kb add two --assignee p");
    w.sh("kb add join --assignee p --parent 1 --parent 2; kb run --until-idle");
    assert_has(w.read("brief-3.1"), "file (modify/delete)");
    w.sh("kb reject 2 --reason Words; kb reject 3 --reason More; kb run --until-idle");
    assert!(!w.read("brief-3.2").contains("merge conflict"), "{}", w.read("brief-3.2"));
    assert_eq!(w.read("unmerged"), "");
    assert_eq!(w.work_file(3, "file"), "one\n1\n2\n3\n4\nfive\n6\n7\n8\n9");
}

#[test]
fn a_child_that_is_running_while_its_parent_is_reworked_catches_up() {
    let w = chain("", 1);
    w.does("1.2", "touch extra");
    w.does("2", "touch $W/began; gate; touch child");
    w.add(json!({"title": "child", "assignee": "p", "parents": [1]}));
    w.tick();
    w.await_file("began");
    w.sh("kb reject 1 --reason More; tick");
    w.await_end(1);
    w.open_gate("go");
    w.drain();
    assert_eq!(
        w.git(&format!("ls-tree --name-only {}", w.work(2))),
        ".gitignore\nchild\nextra\nfile"
    );
}

#[test]
fn once_its_parent_has_landed_a_child_starts_from_the_target() {
    let w = chain("", 1);
    w.sh("kb accept 1; kb run --until-idle; cd repo; touch mine; git add .; git commit -qm mine");
    w.add(json!({"title": "child", "assignee": "p", "parents": [1]}));
    w.drain();
    assert_eq!(w.show(2)["work"]["base"], w.git("rev-parse main"));
}

#[test]
fn a_stacked_child_lands_after_its_parent_was_sent_back() {
    let w = chain("", 2);
    w.does("1.2", "printf 'mine\\none\\n1\\n' >file");
    w.does("2", "printf 'mine\\none\\n1\\n2\\n' >file");
    w.sh("cd repo; echo mine >file; git commit -qam mine");
    for _ in 0..3 {
        w.accept_all();
        w.drain();
    }
    assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2], "mine\none\n1\n2\n".into()));
}

#[test]
fn with_no_stack_a_child_waits_for_the_landing() {
    let w = landing("");
    w.in_review(1);
    w.add(json!({"title": "child", "assignee": "p", "parents": [1]}));
    assert_eq!(w.lines("kb status")[0]["review"][0]["holds_up"], json!([2]));
    w.sh("kb accept 1; kb-promote </dev/null");
    assert_eq!(w.status(2), "todo");
    w.drain();
    assert_eq!(w.landed(), [1, 2]);
}
