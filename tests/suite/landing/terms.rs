//! `kb accept --without` and `--message`.

use super::*;

const MESSY: &str =
    "mkdir notes; echo private >notes/a; echo new >'my file'; echo code >lib; echo edit >file
git add -A; git commit -qm 'All of it'";

#[test]
fn what_is_left_out_is_in_no_commit_that_lands() {
    for method in ["squash", "merge", "rebase"] {
        let w = landing(&format!("land_method = '{method}'"));
        w.does("1", MESSY);
        w.in_review(1);
        w.sh("kb accept 1 --without notes/ './my file' file; kb run --until-idle");
        assert_eq!(w.git("log --format= --name-only main --not main~"), "lib", "{method}");
        assert_eq!(w.show(1)["work"]["verified"], true);
        assert_eq!(w.show(1)["work"]["commit"], w.git("rev-parse kb/1-change-1"));
    }
}

#[test]
fn a_rest_that_fails_its_check_goes_to_its_worker_and_is_reviewed_again() {
    let w = landing("");
    w.does("1.1", "touch lib; echo lib >app.needs");
    w.does("1", "test ! -e lib; touch lib");
    w.in_review(1);
    w.sh("kb accept 1 --without lib; kb run --until-idle");
    assert_eq!((w.landed(), w.status(1)), (vec![], "review".into()));
    assert_has(w.read("brief-1.3"), "without its changes to lib");
}

#[test]
fn a_child_loses_what_was_left_out_of_its_parent() {
    let w = landing("review = true");
    w.does("1", MESSY);
    w.sh("kb add a --assignee p --stack; kb add b --assignee p --parent 1; kb run --until-idle");
    w.sh("kb accept 2; kb accept 1 --without notes; kb run --until-idle");
    assert_eq!(w.git("ls-tree --name-only main"), ".gitignore\nfile\nlib\nmy file\ntask-2");
}

#[test]
fn a_path_that_it_does_not_change_is_refused_and_so_is_all_of_it() {
    let w = landing("");
    w.in_review(1);
    w.attempt("kb accept 1 --without task").fails(2, "does not change \"task\"");
    w.attempt("kb accept 1 --without task-1").fails(2, "would leave nothing");
    w.attempt("kb accept 1 --message ' '").fails(2, "a commit message must be text");
    assert_eq!(w.status(1), "review");
}

#[test]
fn the_message_is_the_persons_own_under_every_method() {
    for method in ["squash", "merge", "rebase"] {
        let w = landing(&format!("land_method = '{method}'"));
        w.does("1", MESSY);
        w.in_review(1);
        w.sh("printf 'Fix #12\\r\\n\\r\\nIt was @ann who saw it.\\r\\n' | kb accept 1 --message -; kb run --until-idle");
        let message = w.git("log -1 --format=%B main");
        assert!(
            message.starts_with("Fix #12\n\nIt was @ann who saw it.\n\nKb-Work"),
            "{method}: {message}"
        );
    }
}

#[test]
fn a_person_can_change_their_mind_until_it_lands() {
    let w = landing("");
    w.does("1", "touch a b c; echo $KB_ATTEMPT >d");
    w.in_review(1);
    w.sh("kb accept 1 --without a --message Old; kb reject 1 --reason again; kb run --until-idle");
    w.sh("kb accept 1; kb accept 1 --without b; kb run --until-idle");
    assert_eq!(w.git("show --format=%s --name-only main"), "Change 1\n\na\nc\nd");
}
