//! Input that is endless, too deep or no file at all, and machines with little to spare.

use crate::harness::*;

const LITTLE_MEMORY: &str = "ulimit -v 1000000;";

#[test]
fn with_little_memory_the_tools_work_or_name_a_limit() {
    let w = World::new("");
    w.sh(&format!("{LITTLE_MEMORY} kb-approve -- sh -c ls"));
    for stage in ["kb-reclaim", "kb-promote", "kb-claim", "kb-spawn"] {
        assert_eq!(w.attempt(&format!("{LITTLE_MEMORY} {stage} </dev/zero")).code, 2, "{stage}");
    }
    w.attempt(&format!("{LITTLE_MEMORY} kb-promote </dev/zero")).fails(2, "limit of 256 MiB");
    w.write("board/config.toml", "# a comment\n".repeat(4_500_000));
    w.attempt(&format!("{LITTLE_MEMORY} kb-claim")).fails(2, "limit of 8");
}

#[test]
fn a_pipe_or_an_endless_file_is_refused_without_a_wait() {
    let w = World::local("");
    w.sh("mkfifo pipe");
    w.attempt("KB_LEASE_FILE=pipe kb-heartbeat").fails(2, "it is a pipe");
    for source in ["kb", "github", "linear"] {
        assert_eq!(w.attempt(&format!("kb import {source} /dev/zero")).code, 2, "{source}");
    }
    assert_eq!(w.attempt("kb add --file /dev/zero").code, 2);
    w.attempt("mv pipe board/config.toml; kb-claim").fails(2, "it is a pipe");
}

#[test]
fn whatever_nesting_is_accepted_can_be_exported_and_imported() {
    let nested = |depth: usize| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    let w = World::new("");
    let lease = w.lines("kb add t | kb-claim --manual -")[0]["lease"].take();
    for command in [
        "kb add t --metadata".into(),
        format!("kb-heartbeat --lease {lease} --checkpoint"),
        format!("kb complete --lease {lease} --metadata"),
    ] {
        w.attempt(&format!("{command} '{}'", nested(121))).fails(2, "limit of 120 levels");
        w.sh(&format!("{command} '{}'", nested(120)));
    }
    let other = World::new("");
    other.feed("kb import kb -", w.sh("kb export")).ok();
    assert_eq!(other.show(2)["metadata"].to_string(), nested(120));
}

#[test]
fn a_linear_state_with_no_type_is_not_taken_for_open() {
    let w = World::new("");
    let issue = json!({"id": "i", "identifier": "ENG-1", "title": "t", "state": {"name": "Done"}});
    w.feed("kb import linear -", json!([issue]).to_string()).fails(2, "state { type }");
    assert_eq!(w.sh("kb list"), "");
}

#[test]
fn an_at_sign_reaches_gemini_as_text() {
    let w = World::with_agent("gemini", "");
    w.sh("kb edit 1 --body 'Ask @file about it'");
    w.play(1, recorded("gemini-completed"));
    assert_has(w.read("plays/1/stdin"), r"Ask \@file about it");
}

#[test]
fn a_file_that_root_left_on_a_users_board_is_named() {
    let w = World::empty_local();
    if w.sh("id -u") != "0\n" {
        return left_out_for_want_of("root, who can be two users");
    }
    w.sh("mkdir tools; cp $(command -v kb kb-{claim,spawn,supervise}) tools; chmod 755 .
        kb init; kb add --workspace scratch -- true; kb run --until-idle; kb add --workspace scratch -- true
        find board -depth ! -path 'board/runs*' -exec chown nobody {} +");
    let as_user = |script: &str| {
        let ran = w.attempt(&format!("PATH=$W/tools:$PATH setpriv --reuid nobody --regid nogroup --clear-groups bash -c '{script}'"));
        ran.out + &ran.err
    };
    let said = [as_user("kb-claim | kb-spawn"), as_user("kb doctor")];
    w.sh("find board -exec chown root {} ';'");
    assert_has(&*said[0], "board/runs");
    assert_has(&*said[1], "board/runs belongs to root");

    w.sh("SUDO_USER=nobody kb systemd --system --dir units");
    assert_has(w.sh("cat units/*tick.service"), "User=nobody");
}

#[test]
fn an_endless_listing_is_refused_at_a_stated_limit() {
    let w = World::new("");
    let issue = r#"{"identifier":"A-1","title":"t"},"#;
    for (start, piece) in [("[", issue), ("[", "{},"), (r#"{"data":{"issues":{"nodes":["#, issue)] {
        w.attempt(&format!("kb import linear <(echo '{start}'; yes '{piece}')"))
            .fails(2, "a listing is limited to 64 MiB");
    }
    w.attempt(&format!("kb import linear <(echo [; yes '{issue}' | head -n 100001)"))
        .fails(2, "limited to 100,000 issues");
    w.attempt("kb add - < <(yes '')").fails(2, "nothing but spaces");
    assert_eq!(w.sh("kb list"), "");
}

#[test]
fn characters_that_reorder_text_are_spelled_out() {
    let w = World::with_clone("review = true", "echo a\u{202e}b >c\u{202e}d");
    w.add(json!({"title": "gpj.\u{202e}exe \u{2067}", "assignee": "p"}));
    w.drain();
    let on_a_terminal = |command: &str| w.sh(&format!("script -qec '{command}' /dev/null"));
    for command in ["show 1", "list", "report", "events", "diff 1", "show 1 --json"] {
        let shown = on_a_terminal(&format!("PAGER=cat kb {command}"));
        assert!(!shown.contains(['\u{202e}', '\u{2067}']), "kb {command} printed {shown:?}");
    }
    assert_has(on_a_terminal("kb show 1"), "gpj.\\u{202e}exe");
    assert_eq!(w.show(1)["title"], "gpj.\u{202e}exe \u{2067}");

    let elsewhere = "unset KB_DATABASE; export KB_BOARD=$W/b\u{202e}d; kb add t --workspace scratch -- true; kb run --until-idle";
    let shown = on_a_terminal(&format!("{elsewhere}; kb gc 1"));
    assert!(shown.contains("b\\u{202e}d/runs/1") && !shown.contains('\u{202e}'), "{shown:?}");
}
