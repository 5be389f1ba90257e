//! `kb status`, `kb report`, `kb show` and `kb graph`.

use crate::harness::*;

const MARKUP: &str = "<img src=x> [a](b) \"] --> x\\ `c` \u{1b}[2J\u{202e}";

/// One task each that is done after a retry, blocked, in review, running and waiting.
pub fn night() -> World {
    let w = World::with_clone(
        "",
        "echo $KB_RUN >>work; git add work; git commit -qm work; [ $KB_RUN != 1 ]; echo It works",
    );
    w.sh("kb add Mend --assignee p; kb run --until-idle");
    w.add(json!({"title": MARKUP, "command": ["kb", "block", "--reason", "Which key?"]}));
    w.sh("kb add Check --assignee p --review; kb run --until-idle; kb pause p --reason lunch; kb add After --assignee p --parent 2 --parent 3");
    w.add(json!({"title": "日本語 long", "command": ["sh", "-c", "kb-heartbeat --note halfway --progress 1/4; echo first line; gate; echo second line; gate never"]}));
    w.launch(5);
    wait_until("the note", || w.last_run(5)["note"] == "halfway");
    w
}

fn on_terminal(w: &World, variables: &str, columns: u32, command: &str) -> String {
    w.sh(&format!("{variables} script -qec 'stty cols {columns} rows 40; {command}' /dev/null"))
}

#[test]
fn status_gives_the_same_figures_in_each_form() {
    let w = night();
    let status = w.lines("kb").remove(0);
    assert_eq!(
        status["counts"],
        json!({"todo": 1, "ready": 0, "running": 1, "review": 1, "landing": 0, "blocked": 1, "done": 1, "cancelled": 0})
    );
    assert_eq!(
        json!([
            status["running"][0]["detail"],
            status["running"][0]["progress"],
            status["blocked"][0]["detail"],
            status["paused"][0]["profile"]
        ]),
        json!(["halfway", {"done": 1, "total": 4}, "Which key?", "p"])
    );
    let metrics = w.sh("kb status --format prometheus");
    for sample in [r#"status="blocked"} 1"#, r#"task="5"} 0.25"#, r#"profile="p"} 1"#] {
        assert_has(&*metrics, sample);
    }
    let screen = on_terminal(&w, "TERM=xterm NO_COLOR=1", 40, "kb");
    for part in ["1 done", "1/4", "halfway", "Which key?", "kb resume p"] {
        assert_has(&*screen, part);
    }
    assert!(
        !screen.contains(['\x1b', '\u{202e}'])
            && screen.lines().all(|line| line.chars().count() <= 40 || line.contains("$ kb")),
        "{screen}"
    );
    let coloured = on_terminal(&w, "TERM=xterm", 100, "kb status; kb report");
    assert!(coloured.contains("\x1b[31m") && !coloured.contains("\x1b[2J"));
}

#[test]
fn the_report_leads_with_what_needs_a_person_and_its_commands_work() {
    let w = night();
    let report = w.lines("kb report").remove(0);
    let needs = report["needs_you"].as_array().unwrap();
    assert_eq!(column(needs, "kind"), json!(["paused", "blocked", "review"]));
    let done = &report["done"][0];
    assert_eq!(
        json!([done["summary"], done["branch"], done["diffstat"]]),
        json!(["It works", "kb/1-mend", "1 file changed, 2 insertions(+)"])
    );
    assert_eq!(
        (&report["retried"][0]["outcomes"], &report["totals"]["runs"]),
        (&json!(["crashed", "completed"]), &json!(5))
    );
    assert_eq!(w.lines("kb report --since 2999-01-01T00:00:00Z")[0]["done"], json!([]));
    assert_has(
        w.sh("kb report --format markdown"),
        r#"**2 blocked** `` <img src=x> [a](b) "] --> x\ `c` \u{1b}[2J\u{202e} ``"#,
    );
    assert_has(needs[1]["answer"].as_str().unwrap(), "kb answer 2");
    for command in needs.iter().flat_map(|need| need["commands"].as_array().unwrap()) {
        w.sh(command.as_str().unwrap());
    }
    assert_eq!(w.lines("kb report")[0]["needs_you"], json!([]));
}

#[test]
fn show_tells_the_story_and_a_graph_keeps_titles_as_labels() {
    let w = night();
    let story = on_terminal(&w, "", 100, "kb show 1 4 5");
    for part in ["Attempt 1 (run 1): crashed", "kb-salvage 1 --run 1", "3 review: Check", "halfway"]
    {
        assert_has(&*story, part);
    }
    let (mermaid, dot) = (w.sh("kb graph 4"), w.sh("kb graph --format dot"));
    assert!(mermaid.contains("t2 --> t4\n  t3 --> t4") && !mermaid.contains("t1["), "{mermaid}");
    assert!(dot.contains("t1 [") && dot.contains("t2 -> t4"), "{dot}");
    assert_eq!(
        [mermaid.matches('"').count(), mermaid.matches("-->").count(), dot.matches('<').count()],
        [6, 2, 0]
    );
}

#[test]
fn run_and_wait_show_progress_on_a_terminal_and_plain_lines_elsewhere() {
    let w = World::new("");
    w.add_script("kb-heartbeat --progress 3/9; gate");
    let terminal = |command: &str, file: &str| {
        w.start(&format!("TERM=xterm script -qefc 'stty cols 80 rows 24; {command}' {file}"))
    };
    let waiters = [
        terminal("kb run --until-idle", "run"),
        terminal("kb wait", "wait"),
        w.start("kb wait 1 2>plain"),
    ];
    wait_until("the progress", || {
        ["run", "wait"].iter().all(|file| w.read(file).contains("3/9"))
            && w.read("plain").ends_with("kb: 1 running\n")
    });
    w.open_gate("go");
    assert!(waiters.into_iter().all(|mut waiter| waiter.wait().unwrap().success()));
    assert_has(w.read("run"), "idle, with 1 done");
}
