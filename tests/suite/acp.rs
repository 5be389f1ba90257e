//! `kb-acp`, with a scripted agent. `tests/agents` has the real ones.

use crate::harness::*;

fn world(keys: &str, turns: &[&str]) -> World {
    let w = World::new(&format!(
        "[profile.p]\nagent = 'acp'\ncommand = ['acp-agent']\nsandbox = false\n{keys}"
    ));
    for (number, turn) in (1..).zip(turns) {
        w.write(&format!("turn-{number}"), turn);
    }
    w.add_for_profile();
    w
}

/// The parameters of each message with this method that the agent was sent.
fn heard(w: &World, method: &str) -> Vec<Value> {
    let messages = w.lines("cat heard").into_iter().filter(|message| message["method"] == method);
    messages.map(|message| message["params"].clone()).collect()
}

fn cost(dollars: f64) -> String {
    format!(
        r#"update '"sessionUpdate":"usage_update","used":50,"size":900,"cost":{{"amount":{dollars},"currency":"USD"}}'"#
    )
}

#[test]
fn it_gets_the_brief_and_kb_mcp_and_its_work_is_read_like_any_agents() {
    let turn = format!(
        r#"say Looking; call '"kind":"execute","title":"git add ."'; say 'All '; say done.; {}; end"#,
        cost(0.25)
    );
    let w = world("", &[&turn]);
    w.drain();
    let run = w.last_run(1);
    assert_eq!(
        json!([
            run["outcome"],
            run["summary"],
            run["tokens"],
            run["cost_usd"],
            run["conversation_id"],
            run["agent"]
        ]),
        json!(["completed", "All done.", 100, 0.25, "s1", "acp"])
    );
    assert_eq!(w.sh("kb log 1"), "Looking\n> execute: git add .\n  | its output\nAll done.\n");
    assert_has(heard(&w, "session/prompt")[0]["prompt"][0]["text"].clone(), "# Task 1: a task");
    let server = &heard(&w, "session/new")[0]["mcpServers"][0];
    assert_has(server["command"].clone(), "/kb-mcp");
    assert!(
        server.to_string().contains("KB_LEASE_FILE")
            && !server.to_string().contains(&w.read("board/runs/1/lease"))
    );
}

#[test]
fn a_request_for_permission_is_answered_by_the_profiles_rules() {
    let run =
        |command: &str| json!({"kind": "execute", "title": "t", "rawInput": {"command": command}});
    let on =
        |kind: &str, path: &str| json!({"kind": kind, "title": "t", "locations": [{"path": path}]});
    // Each call, and whether it is granted by default and with `unrestricted`.
    let cases = [
        (run("cd sub && make test 2>&1 >/dev/null"), "yes", "yes"),
        (run("kb complete"), "yes", "yes"),
        (run("make test; make install"), "no", "yes"),
        (run("echo $(id)"), "no", "yes"),
        (run("echo x >~/.bashrc"), "no", "yes"),
        (run("rm -rf build"), "no", "no"),
        (on("edit", "sub/new"), "yes", "yes"),
        (on("edit", "missing/../../other"), "no", "yes"),
        (on("edit", "link/other"), "no", "yes"),
        (on("edit", ".git/config"), "no", "yes"),
        (on("read", "../../runs/1/brief.md"), "yes", "yes"),
        (on("read", "/etc/passwd"), "no", "yes"),
        (json!({"kind": "fetch", "title": "a page"}), "no", "no"),
        (json!({"kind": "other", "title": "mcp__kb__show"}), "yes", "yes"),
        (json!({"kind": "other", "title": "mcp__mail__send"}), "no", "yes"),
    ];
    let calls: String = cases
        .iter()
        .map(|(call, ..)| format!("call '{}'\n", &call.to_string()[1..call.to_string().len() - 1]))
        .collect();
    for unrestricted in [false, true] {
        let keys = format!(
            "allow = ['make test']\ntoolsets = ['terminal', 'file']\nunrestricted = {unrestricted}"
        );
        let w = world(&keys, &[&format!("ln -s $W link\n{calls}end")]);
        w.drain();
        let choices = w.read("choices");
        assert_eq!(choices.lines().count(), cases.len());
        for ((call, strict, free), choice) in cases.iter().zip(choices.lines()) {
            assert_eq!(
                choice,
                if unrestricted { *free } else { *strict },
                "{call}, unrestricted = {unrestricted}"
            );
        }
        assert_has(
            w.last_run(1)["refusals"][0]["allow_with"].clone(),
            if unrestricted { "allow_dangerous" } else { "make install" },
        );
    }
}

#[test]
fn a_comment_is_the_next_prompt_between_two_tool_calls_or_at_the_turns_end() {
    let unasked =
        r#"update '"sessionUpdate":"tool_call","toolCallId":"c","title":"t","status":"completed"'"#;
    let asked = r#"call '"kind":"think"'"#;
    for (rest, cancels) in [
        (format!("{unasked}; hear; end cancelled"), 1),
        (format!("{asked}; hear; end cancelled"), 1),
        ("end".into(), 0),
    ] {
        let w = world("", &[&format!("touch $W/up; gate; {rest}"), "say heeded; end"]);
        w.launch(1);
        w.await_file("up");
        w.sh("kb comment 1 'use tabs'; touch go");
        let run = w.await_end(1);
        assert_eq!(
            json!([run["outcome"], run["tokens"], run["unread_comments"]]),
            json!(["completed", 200, 0])
        );
        assert_has(heard(&w, "session/prompt")[1]["prompt"][0]["text"].clone(), "use tabs");
        assert_eq!(heard(&w, "session/cancel").len(), cancels);
    }
}

#[test]
fn it_outlives_its_supervisor_is_cancelled_cleanly_and_resumes() {
    let first =
        format!("trap '' TERM; say working; {}; touch $W/up; hear; end cancelled", cost(0.25));
    let w = world("", &[&first, &format!("say finished; {}; end", cost(0.75))]);
    let (_, supervisor) = w.launch(1);
    w.await_file("up");
    w.sh(&format!("kill -9 {supervisor}"));
    wait_until("a new supervisor", || !w.lines("kb-reap").is_empty());
    w.sh("kb release 1; kb run --until-idle");
    assert_eq!(w.outcomes(1), ["reclaimed:released", "completed"]);
    assert_eq!((heard(&w, "session/cancel").len(), heard(&w, "session/load").len()), (1, 1));
    assert_eq!(column(w.show(1)["runs"].as_array().unwrap(), "cost_usd"), json!([0.25, 0.5]));
    assert_eq!(w.sh("kb log 1"), "finished\n");
}

#[test]
fn each_way_to_go_wrong_is_named() {
    let refuse = |code: i32, message: &str| {
        format!(r#"send "\"id\":$id,\"error\":{{\"code\":{code},\"message\":\"{message}\"}}""#)
    };
    for (turn, outcome, error) in [
        (
            "echo 'Loading plugins'".into(),
            "crashed:agent_error",
            r#"does not speak JSON-RPC on its stdout: "Loading plugins" is not JSON"#,
        ),
        ("echo '{\"id\": 1}'".into(), "crashed:agent_error", "lacks \"jsonrpc\""),
        ("send '\"id\":1'".into(), "crashed:agent_error", "must have a result or an error"),
        ("answer '{}'".into(), "crashed:agent_error", "stopReason"),
        ("exit 3".into(), "crashed:agent_error", "went before it had answered (exit status: 3)"),
        (refuse(-32603, "Internal error"), "crashed:agent_error", "Internal error"),
        ("end max_tokens".into(), "crashed:agent_error", "max_tokens"),
        (refuse(429, "slow down"), "rate_limited", "slow down"),
        (refuse(-32603, "API Error: 529 overloaded"), "rate_limited:outage", "overloaded"),
        (refuse(-32000, "Authentication required"), "reclaimed:logged_out", "to log in"),
    ] {
        let w = world("", &[&turn]);
        w.launch(1);
        assert_has(w.await_end(1)["error"].clone(), error);
        assert_eq!(w.outcomes(1), [outcome], "{turn}");
    }
    World::new("[profile.p]\nagent = 'acp'").attempt("kb-claim").fails(2, "needs the `command`");
}

#[test]
fn an_agent_that_floods_requests_and_reads_no_answer_fails_at_a_limit() {
    let request = r#"{"jsonrpc":"2.0","id":1,"method":"fs/read_text_file","params":{}}"#;
    // Like any busy agent, it is in the middle of a line when it is stopped.
    let turn = format!("yes '{request}' | head -n 10000; printf '{{'; exec sleep 300");
    let w = world("failure_limit = 1", &[&turn]);
    w.drain();
    assert_has(w.last_run(1)["error"].clone(), "over 4096 messages or 16 MiB unread");
}
