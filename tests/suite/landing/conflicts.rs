//! Every kind of conflict stays open until a worker has settled it.

use super::*;

/// The kind, what lands first, and what then conflicts with it.
const KINDS: [(&str, &str, &str); 9] = [
    ("contents", "echo first >file", "echo second >file"),
    ("binary", r"printf 'first\0' >file", r"printf 'second\0' >file"),
    ("modify/delete", "rm file", "echo second >>file"),
    ("modify/delete", "echo first >>file", "rm file"),
    ("modify/delete", "mv file moved", "mv file moved; echo second >file"),
    ("modify/delete", "mv file moved; echo first >file", "mv file moved"),
    ("rename/rename", "mv file first", "mv file second"),
    ("file/directory", "mkdir new; touch new/first", "echo second >new"),
    ("contents", "ln -s first new", "ln -s second new"),
];

#[test]
fn a_worker_that_only_commits_has_settled_nothing() {
    for (kind, first, second) in KINDS {
        let w = landing("failure_limit = 1");
        w.does("1", first);
        w.does("2.1", second);
        w.does("2.2", "git add --all; git commit -qm 'It is resolved'");
        w.in_queue(2);
        w.drain();
        assert_eq!(w.outcomes(2), ["completed", "crashed:merge_conflict"], "{second}");
        assert_eq!(w.show(2)["work"]["conflicts"][0]["kind"], kind, "{second}");
        assert_has(w.read("brief-2.2"), &format!("({kind})"));
        w.attempt("kb complete 2").fails(2, "still has conflicts");

        w.does("2.3", "git grep -lz kb-ours | xargs -0 rm; touch settled");
        w.sh("kb unblock 2; kb run --until-idle; kb accept 2; kb run --until-idle");
        assert_eq!(w.landed(), [1, 2], "{second}");
    }
}

#[test]
fn a_worker_can_take_either_side_of_a_binary_file() {
    for (side, content) in [("--ours", "second\0"), ("--theirs", "first\0")] {
        let w = landing("");
        let (_, first, second) = KINDS[1];
        w.does("1", first);
        w.does("2.1", &format!("{second}; touch more"));
        w.does("2.2", &format!("git checkout {side} file; git commit -qa --no-edit"));
        w.in_queue(2);
        w.sh("kb run --until-idle; kb accept 2; kb run --until-idle");
        assert_eq!((w.landed(), w.read("repo/file")), (vec![1, 2], content.into()));
    }
}

#[test]
fn a_child_of_a_task_and_of_its_child_is_restacked_on_each_once() {
    let w = landing("stack = true\nreview = true");
    w.sh("cd repo; seq 30 >file; git commit -qam lines");
    w.does("1.2", "git reset -q --hard main; sed -i 1s/.*/better/ file");
    for (id, line) in [(1, 1), (2, 15), (3, 30)] {
        w.does(&id.to_string(), &format!("sed -i {line}s/.*/task-{id}/ file"));
        w.add(json!({"title": "t", "assignee": "p", "parents": Vec::from_iter(1..id)}));
    }
    w.sh("kb run --until-idle; kb reject 1 --reason no; kb run --until-idle");
    assert_eq!(w.sh("kb diff 3 | grep '^[-+][^-+]'"), "-30\n+task-3\n");
    w.accept_all();
    w.drain();
    assert_eq!(w.sh("grep '[a-z]' repo/file"), "better\ntask-2\ntask-3\n");
}

#[test]
fn a_restack_keeps_ignored_files_and_minds_no_marker_of_the_targets() {
    let w = landing("");
    w.does("1.1", "echo task >file; echo mine >ignored");
    w.does("1.2", "echo both >file");
    w.sh("sed -i /^verify/d board/config.toml");
    w.in_queue(1);
    w.sh("cd repo; echo person | tee file >ignored; echo '<<<<<<< kb-ours' >manual; git add -f .; git commit -qm person");
    w.drain();
    assert_eq!(w.outcomes(1), ["completed"; 2]);
    assert_eq!(w.sh("cat board/worktrees/1{,.kept-run-*}/ignored"), "person\nmine\n");
    assert_has(w.read("brief-1.2"), "1.kept-run-");
}
