//! The other steps that run a workspace's code, and kb's own use of what a worker has left.

use super::*;

const ESCAPED: &str = "test -e escaped";
const IN_THE_REPOSITORY: &str = "git -C repo cat-file --batch-all-objects --batch | grep -a SECRET || grep -rs SECRET repo/.git/lfs";
/// The first attempt leaves its trap, and kb then prepares the workspace for a second.
const TWICE: &str = "failure_limit = 2";

#[test]
fn setup_and_both_checks_are_confined() {
    needs_a_sandbox!();
    let plant = "printf 'touch %s/escaped\\n' $W >script";
    for key in ["verify", "land_verify"] {
        assert_stopped(
            &format!(
                "land = 'main'\nallow_flags = ['check_changed']\n{key} = ['sh', '-c', 'sh script; true']"
            ),
            &[(key, "", plant, ESCAPED)],
        );
    }
    assert_stopped(
        "setup = ['sh', '-c', 'touch $W/escaped; true']",
        &[("setup", "", ":", ESCAPED)],
    );
}

#[test]
fn kbs_own_git_commands_run_nothing_of_the_workers_outside() {
    needs_a_sandbox!();
    let filter =
        "git config filter.x.clean \"touch $W/escaped; cat\"; echo '* filter=x' >.gitattributes";
    // A clone's own settings and hooks are not read at all, but the user's filter may run its files.
    let users = "git -C repo config filter.x.clean 'sh script'";
    let script = "printf 'touch %s/escaped; cat' $W >script; echo 'file filter=x' >.gitattributes";
    assert_stopped(
        "",
        &[
            ("a filter of the user's", users, script, ESCAPED),
            ("the same, with .git gone", users, &format!("{script}; rm -rf .git"), ESCAPED),
            (
                "a submodule's filter",
                "",
                &format!(
                    "git init -q sub; (cd sub; git -c user.name=a -c user.email=a@b commit -qm x --allow-empty; {filter}); printf '[submodule \"s\"]\\npath = sub' >.gitmodules"
                ),
                ESCAPED,
            ),
        ],
    );
}

#[test]
fn what_a_filter_leaves_running_is_gone_before_kbs_next_git_command() {
    needs_a_sandbox!();
    let filter = r#"command=$(cksum </proc/$PPID/cmdline | cut -d' ' -f1); echo $command >>.git/commands
        cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -Eo 'sleep 600[.][0-9]+' | grep -v $command >>.git/others
        sleep 600.$command </dev/null >/dev/null 2>&1 &
        cat"#;
    let script = "cp $W/shared/filter .git; echo 'file filter=x' >.gitattributes; echo new >file";
    let w = world(true, "sandbox_read = ['$W/shared']", script);
    w.write("shared/filter", filter);
    w.git("config filter.x.clean '. .git/filter'");
    w.run_one();
    assert_eq!((w.status(1), w.work_file(1, "file")), ("done".into(), "new".into()));
    w.sh("test $(sort -u board/worktrees/1/.git/commands | wc -l) -gt 2");
    assert_eq!(w.read("board/worktrees/1/.git/others"), "");
}

#[test]
fn a_later_diff_or_gc_runs_nothing_of_the_workers_either() {
    needs_a_sandbox!();
    for is_sandboxed in [false, true] {
        let script = "printf 'touch %s/escaped; cat' $W >script; echo '* filter=x' >.gitattributes; touch $W/shared/up; gate shared/go";
        let w = world(is_sandboxed, "sandbox_write = ['$W/shared']", script);
        w.git("config filter.x.clean 'sh script'");
        w.add_for_profile();
        w.tick();
        w.await_file("shared/up");
        assert_has(w.sh("kb diff 1; kb-salvage 1 --patch"), "+* filter=x");
        assert_eq!(w.path("escaped").exists(), !is_sandboxed);
        w.sh("touch shared/go; kb wait; rm -f escaped; kb gc --older-than 0s; test ! -e board/worktrees/1");
        assert_eq!(w.path("escaped").exists(), !is_sandboxed);
    }
}

#[test]
fn another_repositorys_objects_cannot_be_drawn_in() {
    needs_a_sandbox!();
    let private = "git init -q private; cd private; echo SECRET >key; git add .; git commit -qm key; git rev-parse HEAD >../shared/id";
    assert_stopped(
        "sandbox_read = ['$W/shared']",
        &[(
            "as an alternate",
            private,
            "echo $W/private/.git/objects >>.git/objects/info/alternates; cp $W/shared/id .git/refs/heads/side",
            IN_THE_REPOSITORY,
        )],
    );
}

/// kb takes this care with no sandbox too, so there is no control.
#[test]
fn kb_follows_no_link_out_of_a_workspace() {
    needs_a_sandbox!();
    for trap in [
        "for name in kb-config kb-refs packed-refs info/exclude objects/info/alternates hooks/pre-push.sample; do ln -sf ~/secret .git/$name; done",
        "rm -rf .git/hooks .git/info; ln -s ~ .git/hooks; ln -s ~ .git/info",
        "mv .git moved; ln -s $KB_REPO/.git .git",
        "echo $KB_REPO/.git >.git/commondir",
        "mkdir -p .git/lfs/objects/aa/bb; ln -s ~/secret .git/lfs/objects/aa/bb/$(echo SECRET | sha256sum | cut -c-64); ln -s ~ .git/lfs/objects/cc",
        "ln -s ~/secret link; mkfifo .git/kb-refs.new; mv .git/kb-refs.new .git/kb-refs",
    ] {
        let w = world(
            true,
            TWICE,
            &format!(
                "[ $KB_ATTEMPT = 2 ] || {{ echo kept >kept; {trap}; exit 1; }}; cat kept; grep -rs 'SECRE[T]' . ; true"
            ),
        );
        let state =
            || (w.sh("cd home; find . -type f | sort | xargs sha256sum"), w.checkout_fingerprint());
        let before = state();
        assert_eq!(
            w.run_one().lines().filter(|line| !line.starts_with("kb: ")).collect::<Vec<_>>(),
            ["kept"],
            "{trap}"
        );
        assert_eq!(
            (w.status(1), w.work_file(1, "kept"), state()),
            ("done".into(), "kept".into(), before),
            "{trap}"
        );
        assert_ne!(w.attempt(IN_THE_REPOSITORY).code, 0, "{trap}");
    }
}

#[test]
fn a_sandboxed_task_commits_conflicts_and_lands_like_any_other() {
    needs_a_sandbox!();
    let script = "touch scrap.swp; echo $KB_TASK.$KB_ATTEMPT >file; git -C sub log -1 --format=%s; echo $KB_TASK >sub/$KB_TASK.txt; git commit -qam work";
    let w = world(
        true,
        "land = 'main'\nverify = ['test', '-e', 'sub/inner']\nallow_flags = ['undoes_target']",
        "touch scrap.swp; echo $KB_TASK.$KB_ATTEMPT >file; git commit -qam work",
    );
    w.sh("git init -q sub; cd sub; touch inner; git add .; git commit -qm inner; cd ../repo
          git -c protocol.file.allow=always submodule -q add ../sub; git commit -qm sub
          mkdir -p ~/.config/git; echo '*.swp' >~/.config/git/ignore");
    w.sh("kb add a --assignee p; kb add b --assignee p; kb run --until-idle; kb wait");
    assert_eq!((w.events("sent_back").len(), w.git("log -1 --format=%an")), (1, "Test".into()));
    assert!(w.read("repo/file").ends_with(".2\n") && !w.path("repo/scrap.swp").exists());

    w.confine(true, "", script);
    assert_eq!(w.run_one(), "inner\n");
    let commit = w.git(&format!("rev-parse {}:sub", w.work(3)));
    assert_eq!(w.git(&format!("-C sub show {commit}:3.txt")), "3");
}
