//! `kb-delegate`: what a call returns, and what its children get.

use crate::harness::*;

/// Notes how many children are alive, once three have been.
const COUNTED: &str = r#"touch "$W/seen.$KB_RUN"; until [ $(ls "$W"/seen.* | wc -l) -ge 3 ]; do sleep 0.02; done
kb status | sed -E 's/.*"counts":[^}]*"running":([0-9]+).*/\1/' >>"$W/counts""#;

/// Of all tasks. `kb status` sees one moment, as the pages of `kb list` do not.
fn most_at_once(w: &World) -> u32 {
    w.read("counts").lines().map(|count| count.parse().unwrap()).max().unwrap()
}

#[test]
fn a_batch_with_a_crash_and_a_time_out_returns_three_successes_and_two_salvages() {
    let w = World::with_scripts("", "kill_grace = '100ms'");
    let goal = |rest: &str| format!("{COUNTED}\n{rest}");
    let results = w.delegate(json!({"tasks": [
        {"goal": goal("echo zero")},
        {"goal": goal("echo half done; kb-heartbeat --note nearly; kill -9 $$")},
        {"goal": goal("kb complete --summary two")},
        {"goal": "echo stuck; setsid sh -c 'trap \"\" TERM; gate' & gate", "timeout": "2s"},
        {"goal": goal("echo four")},
    ]}));
    assert_eq!(column(&results, "task_index"), json!([0, 1, 2, 3, 4]));
    assert_eq!(
        column(&results, "status"),
        json!(["completed", "error", "completed", "timeout", "completed"])
    );
    assert_eq!(column(&results, "summary"), json!(["zero", null, "two", null, "four"]));
    let salvages = column(&results, "salvage");
    assert_eq!(
        json!([
            salvages[0],
            salvages[1]["stdout_tail"],
            salvages[1]["note"],
            salvages[3]["stdout_tail"]
        ]),
        json!([null, "half done\n", "nearly", "stuck\n"])
    );
    assert_has(results[1]["error"].clone(), "signal 9");
    assert_eq!((most_at_once(&w), w.leftovers()), (3, vec![]));
    assert_eq!(
        (w.tick(), w.outcomes(2)),
        (vec![], vec!["crashed".into()]),
        "a child is not retried"
    );
    w.sh("kb wait");
}

#[test]
fn the_cap_holds_across_a_parents_calls_and_a_full_board_cannot_deadlock() {
    let w = World::with_scripts("max_running = 1", "max_running = 1");
    w.write("call", json!({"tasks": vec![json!({"goal": COUNTED}); 3]}).to_string());
    let parent = w.add_parent(r#"cd "$W"; kb-delegate - <call >a & kb-delegate - <call >b; wait"#);
    w.launch(parent);
    let run = w.await_end(parent);
    assert_eq!(
        column(run["delegated"].as_array().unwrap(), "outcome"),
        json!(vec!["completed"; 6])
    );
    assert_eq!((most_at_once(&w), w.events("delegated").len()), (1 + 3, 6));
}

#[test]
fn a_waiting_parent_is_not_stalled() {
    let w = World::with_scripts("", "stall_after = '2s'\nttl = '2s'\nmax_extensions = 0");
    let parent = w.add_parent("kb-delegate --goal 'for n in 1 2 3 4 5 6 7 8 9 10; do kb-heartbeat; sleep 0.5; done' >/dev/null 2>&1");
    w.drain();
    assert_eq!(w.outcomes(parent), ["completed"]);
}

#[test]
fn a_three_level_tree_degrades_at_the_limit_whatever_a_leaf_does_to_its_variables() {
    let w = World::with_scripts("[delegation]\nmax_spawn_depth = 2", "");
    w.write("level", r#"echo $KB_DEPTH $KB_ROLE >>"$W/levels"
        env -u KB_LEASE -u KB_RUN KB_DEPTH=0 KB_ROLE=orchestrator kb-delegate --profile p --role orchestrator --goal '. "$W/level"' >"$W/at$KB_DEPTH" 2>"$W/err" || echo refused $? >>"$W/levels""#);
    let parent = w.add_parent(r#". "$W/level""#);
    w.drain();
    assert_eq!(w.read("levels"), "0 orchestrator\n1 orchestrator\n2 leaf\nrefused 2\n");
    assert_eq!(
        json!([
            w.results("at0")[0]["role"],
            w.results("at1")[0]["role"],
            w.results("at1")[0]["status"]
        ]),
        json!(["orchestrator", "leaf", "completed"])
    );
    assert_eq!(w.last_run(3)["parent_run"], 2);
    let screen = w.sh(&format!("script -qec 'kb show {parent}' /dev/null"));
    assert_has(&*screen, "delegated  └─ task 2 completed");
    assert_has(&*screen, "                └─ task 3 completed");
}

#[test]
fn a_depth_out_of_range_is_clamped_with_a_warning() {
    let w = World::with_scripts("[delegation]\nmax_spawn_depth = 0", "");
    let ran = w.attempt("kb-delegate --profile p --role orchestrator --goal true").ok();
    assert_has(&*ran.err, "max_spawn_depth = 0 is outside 1 to 3, so 1 is used");
    assert_eq!(ran.lines()[0]["results"][0]["role"], "leaf");
}

#[test]
fn a_child_inherits_its_place_and_model_but_not_the_lease_the_task_or_more_tools() {
    let w = World::with_scripts(
        "",
        "toolsets = ['terminal', 'file']\nverify = ['test', '-e', 'parents-own']",
    );
    let parent = w.add_parent(r#"mkdir sub; cd sub; export KEY=secret; echo "$KB_LEASE" >"$W/lease"
        kb-delegate --toolsets web,file --max-iterations 7 --context 'the context' --goal 'env >"$W/env"; cp "$KB_BRIEF" "$W/brief"; ! kb add x' >"$W/results"
        test "$KB_TOOLSETS" = terminal,file; kb-heartbeat; touch ../parents-own # parent's words"#);
    w.sh("kb edit 1 --model big --tenant t --max-iterations 2; kb run --until-idle");
    assert_eq!(
        (w.status(parent), &w.results("results")[0]["status"]),
        ("done".into(), &json!("completed"))
    );
    let env = w.read("env");
    for variable in [
        "KEY=secret",
        "KB_MODEL=big",
        "KB_TENANT=t",
        "KB_TOOLSETS=file",
        "KB_MAX_ITERATIONS=7",
        "KB_DEPTH=1",
        "KB_ROLE=leaf",
        "/workspaces/1/sub",
    ] {
        assert_has(&*env, &format!("{variable}\n"));
    }
    assert!(!env.contains(w.read("lease").trim()));
    assert!(w.read("brief").contains("the context") && !w.read("brief").contains("parent's words"));
    assert_eq!(w.lines("kb gc --older-than 0")[0]["kind"], "collected");
}

#[test]
fn a_child_may_have_a_clone_of_its_own() {
    let w = World::with_clone(
        "",
        r#"[ $KB_DEPTH = 1 ] || { echo a >a; git add a; git commit -qm a; exec kb-delegate --worktree --goal Edit >"$W/results"; }
        echo b >b; git add b; git commit -qm b"#,
    );
    w.add_for_profile();
    w.drain();
    assert_eq!(w.results("results")[0]["branch"], "kb/2-edit");
    assert_eq!(w.sh("git -C board/worktrees/1 log --format=%s kb/2-edit"), "b\na\nfirst\n");
    assert!(!w.path("board/worktrees/1/b").exists());
}

#[test]
fn changed_and_deleted_files_are_stale_and_a_long_summary_points_to_the_whole() {
    let w = World::with_scripts("", "");
    w.sh("for n in 0 1 2 3 4 5 6 7 8 9 same; do echo old >f$n; done; cp -p f0 times; mkfifo fifo");
    let read: Vec<_> =
        (0..10).map(|n| format!("f{n}")).chain(["fsame".into(), "fifo".into()]).collect();
    let goal = "echo new >f0; touch -r times f0; rm f[1-9]; echo old >fsame; yes | head -c 99999 | kb complete --summary -";
    let result = w.delegate(json!({"goal": goal, "read_files": read})).remove(0);
    assert_eq!(
        result["stale_files"],
        json!(read[..10].iter().map(|name| w.path(name)).collect::<Vec<_>>())
    );
    let summary = result["summary"].as_str().unwrap();
    assert!(
        summary.len() < 10_000
            && summary.contains("`kb show 1` has all")
            && summary.ends_with("/f7, and 2 more]"),
        "{summary}"
    );
}

#[test]
fn an_agents_reads_come_from_its_stream() {
    let w = World::with_scripts(
        "",
        "[profile.a]\nagent = 'claude'\nprogram = 'replay'\nsandbox = false",
    );
    w.write("the/skill", "old");
    let mut play = recorded("claude-completed").then(
        r#"until cmp -s stdout "$W/board/runs/1/stdout.log"; do sleep 0.02; done
           kb-delegate --profile p --goal 'echo new >"$W/the/skill"' >"$W/results""#,
    );
    play.stdout = play
        .stdout
        .replace("/test/the board/skills/style/SKILL.md", w.path("the/skill").to_str().unwrap());
    w.sh("kb add parent --assignee a");
    w.play(1, play);
    assert_eq!(w.results("results")[0]["stale_files"], json!([w.path("the/skill")]));
}

#[test]
fn bad_input_starts_no_child() {
    let w = World::with_scripts("", "");
    let good = json!({"goal": "true"});
    for (call, message) in [
        (json!({}), "there is no `goal`"),
        (json!({"tasks": [good, {"goal": " "}]}), "`tasks[1]`: there is no `goal`"),
        (json!({"goal": "a", "tasks": [good]}), "not both"),
        (
            json!({"tasks": [good, {"goal": "a", "role": "boss"}]}),
            "`tasks[1].role`: unknown variant `boss`",
        ),
        (json!({"goal": "a", "toolsets": ["mail"]}), "unknown variant `mail`"),
        (json!({"tasks": [good, {"goal": "a", "profile": "q"}]}), "no [profile.q]"),
        (json!({"tasks": vec![&good; 101]}), "1 to 100"),
        (json!({"tasks": []}), "1 to 100"),
        (json!({"gaol": "a"}), "nearest known one is `goal`"),
        (json!({"goal": "a", "worktree": true}), "not a git repository"),
    ] {
        w.feed("kb-delegate - --profile p", call.to_string()).fails(2, message);
    }
    w.attempt("kb-delegate --goal a").fails(2, "name a `profile`");
    assert_eq!(w.sh("kb events"), "");
}

#[test]
fn the_mcp_tool_is_offered_to_all_but_a_leaf() {
    let w = World::with_scripts("", "");
    let mut mcp = w.mcp("");
    assert_has(
        mcp.call("delegate", json!({"profile": "p", "goal": "echo hello", "timeout": 60})).unwrap(),
        r#""summary":"hello""#,
    );
    assert_has(mcp.call("delegate", json!({"goal": "x"})).unwrap_err(), "name a `profile`");
    w.start(r#"kb-delegate --profile p --goal 'echo $KB_LEASE >draft; mv draft lease; gate'"#);
    w.await_file("lease");
    let tools = w.mcp("--lease $(cat lease)").ask("tools/list", json!({})).to_string();
    assert!(tools.contains(r#""name":"heartbeat""#) && !tools.contains(r#""name":"delegate""#));
}
