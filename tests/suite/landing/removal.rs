//! A workspace is whole or gone.

use super::*;

#[test]
fn a_gc_that_is_killed_leaves_no_half_of_a_workspace_to_pass_for_work() {
    let w = landing("");
    w.sh("cd repo; mkdir many; cd many; seq 4000 | xargs touch; git add .; git commit -qm many");
    w.sh("kb add a --assignee p; kb run --until-idle");
    let mut gc = w.start("exec kb gc 1");
    let count = || std::fs::read_dir(w.path("board/worktrees/1/many")).map_or(0, Iterator::count);
    while count() == 4000 && gc.try_wait().unwrap().is_none() {}
    gc.kill().unwrap();
    gc.wait().unwrap();

    w.does("1.2", "touch more");
    w.sh("kb reopen 1; kb run --until-idle; kb gc 1");
    assert_eq!(
        w.sh("ls repo/many | wc -l; ls repo/more; ls -A board/worktrees"),
        "4000\nrepo/more\n"
    );
}

#[test]
fn a_read_only_folder_stops_neither_a_landing_nor_gc() {
    let mut w = landing(
        "land_verify = ['sh', '-c', 'mkdir -p out/in; touch out/in/a; chmod 500 out/in out']",
    );
    if w.sh("id -u") == "0\n" {
        w.prefix = ["unshare", "--map-user=1000", "--map-group=1000"].map(Into::into).into();
        if w.attempt("true").code != 0 {
            return left_out_for_want_of("user namespaces");
        }
    }
    w.does("2", "mkdir ignored; touch ignored/a b; chmod 500 ignored");
    w.sh("kb add a --assignee p; kb add b --assignee p --parent 1; kb run --until-idle");
    assert_eq!(w.landed(), [1, 2]);
    w.sh("kb gc --older-than 0s");
    assert_eq!(w.sh("find board/worktrees board/landing -mindepth 1 -type d"), "");
}
