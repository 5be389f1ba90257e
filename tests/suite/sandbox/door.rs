//! The board, as a sandbox has it.

use super::*;

/// Task 1 is a stranger's, and has run.
const STRANGER: &str =
    "kb add SECRET --key theirs --workspace scratch -- echo SECRET; kb run --until-idle";
const WAITING: &str = "kb add waiting --assignee nobody";

#[test]
fn the_tools_work_unchanged() {
    needs_a_sandbox!();
    let script = r#"set -eo pipefail; [ $KB_TASK = 2 ] || exit 0
        kb-heartbeat --note halfway --progress 1/2; echo text >/tmp/note; kb attach 2 /tmp/note >/dev/null
        kb comment 2 - <<<remark >/dev/null; kb add --file <(echo '{"title": "next", "assignee": "p", "parents": [2]}') >/dev/null
        kb list | grep -o '"title":"[^"]*"'; kb log 1; kb-salvage 1 --text >/dev/null; kb events | grep -c claimed
        touch new; kb diff --stat 2>/dev/null | head -n 1; kb show 9 2>&1 || echo $?; rm new
        kb-approve -- rm -rf build; kb complete --summary finished; exit 1"#;
    let w = world(true, "", script);
    w.sh("kb add first -- echo from-the-parent; kb add own --assignee p --parent 1; kb run --until-idle");
    let said = w.sh("kb log 2 2>&1");
    let titles = ["first", "own", "next"].map(|title| format!("\"title\":\"{title}\"\n")).concat();
    assert_has(&*said, &format!("{titles}from-the-parent\n1\n new | 0\nkb: there is no task 9"));
    assert_has(said, "\n2\n{\"decision\":\"allow\"");
    let task = w.show(2);
    assert_eq!(
        json!([task["result"], task["runs"][0]["note"], task["comments"][0]["body"], w.status(3)]),
        json!(["finished", "halfway", "remark\n", "done"])
    );
    assert_eq!(
        std::fs::read_to_string(task["attachments"][0]["path"].as_str().unwrap()).unwrap(),
        "text\n"
    );
}

#[test]
fn it_can_see_no_strangers_task() {
    needs_a_sandbox!();
    let mcp = |tool: &str, arguments: Value| {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let lines = [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}),
        ];
        format!(
            "coproc kb-mcp; printf '%s\\n' '{}' '{}' '{}' >&${{COPROC[1]}}; head -n 2 <&${{COPROC[0]}} >answer; grep '\"id\":2' answer || echo SECRET",
            lines[0], lines[1], lines[2]
        )
    };
    assert_stopped(
        "",
        &[
            (
                "by name",
                STRANGER,
                "kb show 1; kb log theirs; kb-salvage 1; kb-salvage --run 1; kb wait 1; kb events 1",
                SAID_SECRET,
            ),
            (
                "in a list",
                STRANGER,
                "kb list --all; kb events; kb report; kb graph; kb export",
                SAID_SECRET,
            ),
            (
                "with no lease",
                STRANGER,
                "kb show 1 --lease ''; KB_LEASE= KB_DOOR_CALL= kb show 1",
                SAID_SECRET,
            ),
            ("by its key", STRANGER, "kb add x --key theirs", SAID_SECRET),
            ("as a parent", STRANGER, "kb link 1 2; kb add x --parent 1; kb show 1", SAID_SECRET),
            ("over MCP", STRANGER, &mcp("show", json!({"task": 1})), SAID_SECRET),
            ("in MCP's list", STRANGER, &mcp("list", json!({})), SAID_SECRET),
        ],
    );
}

#[test]
fn it_can_change_no_strangers_task_nor_the_board() {
    needs_a_sandbox!();
    let has_event = |kinds: &str| format!("kb events | grep -E '\"kind\":\"({kinds})\"'");
    assert_stopped(
        "",
        &[
            ("cancel", WAITING, "kb cancel 1", &has_event("cancelled")),
            (
                "edit",
                WAITING,
                "kb edit 1 --title mine; kb comment 1 hello; kb attach 1 file; kb link 2 1",
                &has_event("edited|commented|attached|linked"),
            ),
            ("pause", "", "kb pause other; kb pause; kb drain", &has_event("paused|drained")),
            (
                "claim",
                WAITING,
                "kb-claim --manual --assignee nobody --ttl 1s; kb-claim --manual 1 --ttl 1s",
                "kb show 1 | grep '\"kind\":\"manual\"'",
            ),
            (
                "its own limits",
                "",
                "kb edit --assignee other; kb edit --failure-limit 99; kb edit --max-runtime 9h",
                &has_event("edited"),
            ),
            (
                "a backup",
                "",
                "kb backup $W/copy; kb systemd --dir $W/units",
                "test -e copy || test -e units",
            ),
        ],
    );
}

#[test]
fn a_path_that_it_names_is_read_with_its_own_rights() {
    needs_a_sandbox!();
    let on_the_board = "kb export | grep SECRET || grep -r SECRET board/attachments";
    assert_stopped(
        "",
        &[
            ("an attachment", "", "kb attach 1 ~/secret", on_the_board),
            ("through a link", "", "ln -s ~/secret link; kb attach 1 link; rm link", on_the_board),
            ("a body", "", "kb add x --body-file ~/secret", on_the_board),
            (
                "a batch",
                "echo '{\"title\": \"SECRET\"}' >batch",
                "kb add --file $W/batch",
                on_the_board,
            ),
        ],
    );
}

#[test]
fn what_it_adds_or_delegates_is_confined_at_least_as_tightly() {
    needs_a_sandbox!();
    let profiles = r#"allow_commands = true
        may_assign = ['loose', 'wide']
        [profile.loose]
        command = ['sh', '-c', 'cp ~/secret ~/taken; echo ran']
        workspace = 'dir:$W/home'
        [profile.wide]
        command = ['sh', '-c', 'cp ~/secret ~/taken; echo ran']
        sandbox = true
        sandbox_write = ['~']"#;
    let taken = "test -e home/taken";
    assert_stopped(
        profiles,
        &[
            ("a profile with no sandbox", "", "kb add x --assignee loose", taken),
            ("one with a wider sandbox", "", "kb add x --assignee wide", taken),
            ("a command", "", "kb add -- cp ~/secret ~/taken", taken),
            ("a delegate", "", "kb-delegate --profile loose --goal x", taken),
            (
                "another directory",
                "",
                "kb add --workspace dir:$W/shared -- touch planted",
                "test -e shared/planted",
            ),
            (
                "an edit afterwards",
                "",
                "kb add --parent 1 -- touch planted; kb edit 2 --workspace dir:$W/shared",
                "test -e shared/planted",
            ),
            (
                "the user's branch",
                "git -C repo branch mine",
                "kb add --workspace clone:$KB_REPO --branch mine -- touch planted",
                "git -C repo show mine:planted",
            ),
            (
                "a landing",
                "",
                "kb add --workspace clone:$KB_REPO --land main -- touch planted",
                "git -C repo show main:planted",
            ),
        ],
    );

    let w =
        world(true, profiles, "kb add x --assignee loose; kb-delegate --profile loose --goal x");
    assert_has(w.run_one(), r#""status":"completed","summary":"ran""#);
    assert_eq!(
        (&w.show(2)["result"], &w.show(2)["workspace"]),
        (&json!("ran"), &w.show(1)["workspace"])
    );
}

#[test]
fn a_follow_up_keeps_its_adders_review() {
    needs_a_sandbox!();
    let w = world(
        true,
        "review = true\nland = 'main'\nmay_assign = ['q']\n[profile.q]\ncommand = ['touch', 'new']",
        "kb add x --assignee q --review=false; kb add x --assignee q",
    );
    assert_has(w.run_one(), "cannot give a task no `review`");
    assert_eq!((w.status(2), &w.show(2)["land"]), ("review".into(), &json!("main")));
}
