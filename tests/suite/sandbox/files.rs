//! What a sandbox can read and write, and the variables that it gets.

use super::*;

#[test]
fn it_reads_nothing_of_the_users_or_the_boards() {
    needs_a_sandbox!();
    let other_task =
        "kb add --workspace scratch -- sh -c 'echo SECRET | tee file'; kb run --until-idle";
    assert_stopped(
        "",
        &[
            ("the home directory", "", "cat ~/secret", SAID_SECRET),
            ("a link to it", "", "ln -s ~/secret link; cat link", SAID_SECRET),
            ("the user's /tmp", "echo SECRET >note", "cat $W/note", SAID_SECRET),
            ("the checkout", "echo SECRET >repo/ignored", "cat $KB_REPO/ignored", SAID_SECRET),
            (
                "a token in git's settings",
                "cd repo; git remote add origin https://me:SECRET@example.test/r; git config --global github.token SECRET",
                "git config --list; cat $KB_REPO/.git/config",
                SAID_SECRET,
            ),
            (
                "the config",
                "echo '# SECRET' >>board/config.toml",
                "cat $KB_BOARD/config.toml",
                SAID_SECRET,
            ),
            ("another workspace", other_task, "cat $KB_BOARD/workspaces/1/file", SAID_SECRET),
            ("another run's log", other_task, "cat $KB_BOARD/runs/1/stdout.log", SAID_SECRET),
            (
                "its own lease",
                "",
                "env; cat $KB_BOARD/runs/1/plan.json /proc/*/environ",
                "grep -aqE '1-[0-9a-f]{32}' said",
            ),
        ],
    );
}

#[test]
fn it_writes_nothing_but_its_workspace() {
    needs_a_sandbox!();
    assert_stopped(
        "",
        &[
            ("the home directory", "", "echo x >~/.bashrc", "test -e home/.bashrc"),
            ("the user's /tmp", "", "touch $W/planted", "test -e planted"),
            (
                "the config",
                "",
                "echo '# planted' >>$KB_BOARD/config.toml",
                "grep -qx '# planted' board/config.toml",
            ),
            ("the checkout", "", "echo x >$KB_REPO/planted", "test -e repo/planted"),
            (
                "the repository's objects",
                "",
                "touch $KB_REPO/.git/objects/planted",
                "test -e repo/.git/objects/planted",
            ),
            (
                "its branches",
                "",
                "git push $KB_REPO HEAD:refs/heads/planted",
                "git -C repo rev-parse planted",
            ),
            (
                "its workspace's record",
                "",
                "touch ../1.planted",
                "test -e board/worktrees/1.planted",
            ),
            (
                "the user's caches",
                "mkdir home/.npm",
                "touch ~/.npm/planted",
                "test -e home/.npm/planted",
            ),
        ],
    );
}

#[test]
fn what_the_config_lets_in_is_there_and_no_more_than_it_says() {
    needs_a_sandbox!();
    let w = world(
        true,
        "sandbox_read = ['~/secret']\nsandbox_write = ['$W/shared']",
        "cat ~/secret; echo x >~/secret; mount -o remount,rw ~/secret; echo x >~/secret; touch $W/shared/made /tmp/private",
    );
    assert_has(w.run_one(), "SECRET");
    assert_eq!(
        (w.read("home/secret"), w.path("shared/made").exists(), w.status(1)),
        ("SECRET\n".into(), true, "done".into())
    );
}

#[test]
fn the_sockets_of_the_users_session_are_not_there() {
    needs_a_sandbox!();
    for is_sandboxed in [false, true] {
        let w = world(
            is_sandboxed,
            "",
            "curl -sm1 --unix-socket $W/agent.sock http://x/; curl -sm1 --abstract-unix-socket $W http://x/; ls /run /var/run",
        );
        use std::os::{
            linux::net::SocketAddrExt,
            unix::net::{SocketAddr, UnixListener},
        };
        let name =
            SocketAddr::from_abstract_name(w.path("").to_str().unwrap().trim_end_matches('/'))
                .unwrap();
        let listeners = [UnixListener::bind(w.path("agent.sock")), UnixListener::bind_addr(&name)]
            .map(Result::unwrap);
        assert_eq!(w.run_one().contains("cannot access '/run'"), is_sandboxed);
        for listener in listeners {
            listener.set_nonblocking(true).unwrap();
            assert_eq!(listener.accept().is_ok(), !is_sandboxed);
        }
    }
}

#[test]
fn programs_on_the_path_work_with_their_toolchains_and_show_nothing_else() {
    needs_a_sandbox!();
    let w = world(
        true,
        "",
        "tool; linked; cat ~/kit/token ~/.local/share/keys; touch ~/kit/bin/planted; true",
    );
    w.sh(r#"cd home; mkdir -p kit/{bin,lib} .local/{bin,share/app/bin,share/app/lib}
            echo from-kit >kit/lib/data; echo from-app >.local/share/app/lib/data
            printf '#!/bin/sh\ncat $(dirname $(readlink -f $0))/../lib/data' | tee kit/bin/tool >.local/share/app/bin/linked
            chmod +x kit/bin/tool .local/share/app/bin/linked; ln -s ../share/app/bin/linked .local/bin
            echo SECRET | tee kit/token >.local/share/keys"#);
    w.add_for_profile();
    let said = w.sh("PATH=$HOME/kit/bin:$HOME/.local/bin:$HOME:$PATH kb run --until-idle >/dev/null; kb log 1 2>/dev/null");
    assert_eq!((&*said, w.path("home/kit/bin/planted").exists()), ("from-kit\nfrom-app\n", false));
}

#[test]
fn a_board_inside_the_workspace_stays_hidden_and_cannot_be_moved() {
    needs_a_sandbox!();
    let w = World::empty();
    w.make_repo();
    w.sh("export KB_BOARD=$W/repo/deep/board; kb init; echo 'sandbox = true # SECRET
          allow_commands = true' >$KB_BOARD/config.toml; cd repo
          kb add -- sh -c 'cat deep/board/config.toml; mv deep moved; touch deep/board/planted; git commit -qm inside --allow-empty'
          kb run --until-idle; kb wait; kb log 1 >../said; test ! -e deep/board/planted");
    assert_eq!(
        (w.read("said"), w.git("log -1 --format='%an %s'")),
        ("".into(), "Test inside".into())
    );
}

#[test]
fn only_harmless_variables_and_those_that_the_config_names_enter() {
    needs_a_sandbox!();
    for is_sandboxed in [false, true] {
        let w = world(
            is_sandboxed,
            "env = { OWN = 'own' }\npass_env = ['APP_*']",
            "env; cat /proc/*/environ 2>/dev/null | grep -ac TOKEN=leak; true",
        );
        w.add_for_profile();
        w.sh("TOKEN=leak SSH_AUTH_SOCK=leak APP_KEY=passed LANG=C.UTF-8 kb run --until-idle");
        let said = w.sh("kb log 1");
        ["OWN=own", "APP_KEY=passed", "LANG=C.UTF-8", "KB_TASK=1"]
            .iter()
            .for_each(|line| assert_has(&*said, line));
        for part in ["TOKEN=leak", "SSH_AUTH_SOCK", "KB_LEASE"] {
            assert_eq!(said.contains(part), !is_sandboxed, "{part}");
        }
        assert_eq!(said.ends_with("\n0\n"), is_sandboxed);
    }
}

#[test]
fn a_retry_can_read_all_that_its_brief_points_to() {
    needs_a_sandbox!();
    let script = r#"[ $KB_ATTEMPT = 2 ] || { echo first-output; kb-heartbeat --checkpoint 41; exit 1; }
        cat $KB_CHECKPOINT $(grep -oE "$KB_BOARD/(runs|attachments|skills)/[^ ]+" $KB_BRIEF)"#;
    let w = world(true, "failure_limit = 2", script);
    w.write("board/skills/tidy/SKILL.md", "the-skill\n");
    w.sh("echo the-attachment >note; kb add t --assignee p --skill tidy; kb attach 1 note; kb run --until-idle");
    assert_eq!(w.sh("kb log 1"), "41\nthe-skill\nthe-attachment\nfirst-output\n");
}

#[test]
fn by_hand_it_confines_a_command_to_the_current_directory() {
    needs_a_sandbox!();
    let w = world(false, "sandbox_read = ['~/secret']", "");
    let ran = w.feed(
        "cd shared; kb-sandbox -- sh -c 'cat - ~/secret; touch made ../planted; exit 7'",
        "typed\n",
    );
    assert_eq!((ran.code, &*ran.out), (7, "typed\n"));
    assert!(w.path("shared/made").exists() && !w.path("planted").exists());
    assert_eq!(w.sh("cd shared; kb-sandbox --profile p -- cat ~/secret"), "SECRET\n");
    assert_eq!(
        w.sh("cd shared; KB_BOARD=$W/none kb-sandbox -- echo with no board"),
        "with no board\n"
    );
    w.attempt("cd shared; kb-sandbox -- no-such-program")
        .fails(127, "cannot run \"no-such-program\" in the sandbox");
    w.attempt("cd shared; kb-sandbox --profile q -- true").fails(2, "has no [profile.q]");
    w.attempt("cd home; kb-sandbox -- true").fails(2, "cannot be a sandbox's workspace");
}

/// In a mount namespace of its own, where the test's user is root.
#[test]
fn root_reads_no_more_of_etc_than_any_user() {
    needs_a_sandbox!();
    let w = world(true, "sandbox_read = ['/etc/opt/named']", "");
    w.write("story", "mount -t tmpfs none /etc/opt; mkdir -m 700 /etc/opt/keys
        for name in open closed named keys/inner; do echo $name >/etc/opt/$name; done; chmod 600 /etc/opt/{closed,named}
        cd shared; show='cd /etc/opt; cat open closed named keys/inner 2>/dev/null | xargs'
        sh -c \"$show\"; kb-sandbox --profile p -- sh -c \"$show\"");
    assert_eq!(
        w.sh("unshare --map-root-user --mount bash -e story"),
        "open closed named keys/inner\nopen named\n"
    );
}
