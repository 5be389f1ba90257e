//! The one list of what needs a person, in every view.

use crate::harness::*;
use crate::terminal::Terminal;
use crate::web::Page;

fn labels(needs: &[Value]) -> Vec<String> {
    let label = |need: &Value| match (&need["task"], need["kind"].as_str().unwrap()) {
        (Value::Null, kind) => kind.replace('_', " "),
        (task, kind) => format!("{task} {kind}"),
    };
    needs.iter().map(label).collect()
}

fn is_quiet(w: &World, ready: usize) -> bool {
    let status = w.lines("kb status").remove(0);
    let counts = &status["counts"];
    counts["running"] == 0 && counts["ready"] == ready
}

/// With a `kb run` that goes on.
fn morning() -> World {
    let w = World::new("");
    w.sh("mixed-night");
    w.start("exec kb run >/dev/null");
    let mut expected =
        Vec::from(["cooldown", "paused", "unclaimable", "stranded"].map(String::from));
    // A host of a shared board leaves a task whose repository it lacks for another.
    let is_shared = shared_server().is_some();
    if is_shared {
        expected.insert(2, "unclaimable".into());
    }
    expected.extend((10..if is_shared { 15 } else { 16 }).map(|id| format!("{id} blocked")));
    expected.extend([9, 23].into_iter().chain(1..9).chain([19]).map(|id| format!("{id} review")));
    expected.push("22 landing".into());
    wait_until("half the night", || w.status(14) == "blocked");
    wait_until("the morning", || {
        labels(&w.needs()) == expected && is_quiet(&w, 3 + usize::from(is_shared))
    });
    w
}

#[test]
fn every_view_lists_the_same_things() {
    let w = morning();
    let listed = w.needs();
    let ids = column(&listed, "id");
    assert_eq!(column(w.lines("kb status")[0]["needs_you"].as_array().unwrap(), "id"), ids);
    assert_eq!(column(Page::open(&w, "").get("needs")["needs"].as_array().unwrap(), "id"), ids);
    let doctor = w.attempt("kb doctor").out;
    for finding in
        ["[profile.codr]", "task 17 is cancelled", "Login expired", "busy is rate limited"]
    {
        assert_has(&*doctor, finding);
    }

    let in_order = |screen: &str| {
        let mut rest = screen;
        for (need, label) in listed.iter().zip(labels(&listed)) {
            let label = if need["risk"] == "unproven" {
                label.replace("review", "unproven")
            } else {
                label
            };
            rest = rest
                .split_once(&format!("  {label}  "))
                .unwrap_or_else(|| panic!("no {label} in {screen}"))
                .1;
        }
        // Whole at 80 columns, and with no board to name.
        for part in [
            "I cannot tell which is right.",
            "Which one should I trust?",
            "(2) half even",
            "$ kb answer 11 ANSWER",
            "The edge cases are covered.",
            "check failed",
        ] {
            let words = screen.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(words.contains(part), "no {part} in {screen}");
        }
    };
    for command in ["kb report", "kb status"] {
        let screen =
            w.sh(&format!("NO_COLOR=1 script -qec 'stty cols 80 rows 400; {command}' /dev/null"));
        in_order(&screen);
        assert!(screen.lines().all(|line| line.trim_end().chars().count() <= 80), "{screen}");
    }
    let Some(watch) = Terminal::open(&w, 80, 300, "kb watch") else { return };
    watch.see("Task 10");
    watch.tmux("send-keys !");
    in_order(&watch.see("22 landing"));
}

#[test]
fn kb_review_alone_clears_a_night_with_every_kind_of_ending() {
    let w = morning();
    w.attempt("kb review").fails(2, "needs a terminal");
    w.sh("git config --global core.pager 'tee -a $W/paged'");
    let Some(terminal) = Terminal::open(
        &w,
        100,
        50,
        "while kb review && ! test -e $W/over; do gate again; rm $W/again; clear; done; true",
    ) else {
        return;
    };
    let mut screen = terminal.question("");
    let mut decided = Vec::<String>::new();
    loop {
        let item = screen
            .rsplit_once("more\n  ")
            .into_iter()
            .chain(screen.rsplit_once("last one\n  "))
            .map(|parts| parts.1)
            .min_by_key(|item| item.len())
            .expect(&screen);
        let label = item.split("  ").next().unwrap().replace("unproven", "review");
        let is_first = !decided.contains(&label);
        let keys: &[&str] = match &*label {
            "unclaimable" if item.contains("codr") => &["p", "coder Enter"],
            "unclaimable" | "15 blocked" | "22 landing" => &["x", "y"],
            "10 blocked" => &["n", "2 Enter"],
            "11 blocked" => &["n", "'The invoices' Enter"],
            "1 review" | "9 review" if is_first => &["r", "'Add a line' Enter"],
            "1 review" => &["i", "a"],
            "2 review" if is_first => {
                &["t", "'echo by hand >>file-2; exit' Enter", "c Enter", "Enter"]
            }
            review if review.ends_with("review") => &["a"],
            "cooldown" | "paused" | "stranded" | "12 blocked" | "13 blocked" | "14 blocked" => {
                &["u"]
            }
            // A run may be seen in the moment before its supervisor listens.
            "no tick" => &["s"],
            _ => panic!("the night has no such ending: {item}"),
        };
        decided.push(label);
        let (last, first) = keys.split_last().unwrap();
        for key in first {
            if *key == "t" {
                terminal.tmux("send-keys t");
                terminal.see("task 2 is yours");
            } else {
                terminal.press(key);
            }
        }
        let before = terminal.all();
        terminal.tmux(&format!("send-keys {last}"));
        let is_through = |screen: &str| {
            screen.ends_with("Nothing needs you.") || screen.ends_with("still on the list.")
        };
        wait_until("the next one", || {
            screen = terminal.all();
            screen != before && (screen.ends_with("\n>") || is_through(&screen))
        });
        if is_through(&screen) {
            // What was sent back comes round again.
            let is_over =
                || w.sh("kb list --status todo,ready,running,landing,review,blocked").is_empty();
            wait_until("more, or the end", || !w.needs().is_empty() || is_over());
            if is_over() {
                break;
            }
            w.open_gate("again");
            screen = terminal.question(&screen);
        }
    }
    assert_eq!(w.needs(), Vec::<Value>::new());
    let on_main = |name: &str| w.sh(&format!("git -C shop show main:{name}"));
    assert_eq!(on_main("file-1"), "line of attempt 1\nline of attempt 2\n");
    assert_eq!(on_main("file-2"), "line of attempt 1\nby hand\n");
    assert_eq!(w.sh("git -C shop ls-tree --name-only main").lines().count(), 16);
    assert_eq!(w.show(10)["comments"][0]["body"], "Answer: half even");
    assert_has(w.read("paged"), "\x1b[32m+line of attempt 1");
    assert_has(w.read("paged"), "since the last review");
}

#[test]
fn a_draft_plan_shows_its_order_and_keeps_it_without_its_middle() {
    let plan = "kb add First --key a; kb add Second --key b --parent a; kb add Third --parent b";
    let w = World::new(&format!("[profile.p]\ncommand = ['sh', '-c', '{plan}']"));
    w.sh("kb plan Goal --assignee p; kb run --until-idle");
    assert_eq!(
        w.needs()[0]["drafts"],
        json!(["2 First", "3 Second (after 2)", "4 Third (after 3)"])
    );
    w.sh("kb cancel 3");
    assert_eq!(w.needs()[0]["drafts"], json!(["2 First", "4 Third (after 2)"]));
    w.sh("kb accept 1; kb-promote");
    assert_eq!((w.status(2), w.status(4)), ("ready".into(), "todo".into()));
}

#[test]
fn watch_shows_a_diff_and_takes_an_answer_and_kb_diff_has_headings() {
    let w = crate::views::night();
    assert_has(w.sh("kb diff 1 3"), "Task 3: Check\ndiff --git");
    assert!(w.sh("kb diff 1").starts_with("diff --git"));
    assert_has(w.sh("TERM=xterm script -qec 'kb diff 1' /dev/null"), "\x1b[32m+1");
    let Some(watch) = Terminal::open(&w, 130, 40, "kb watch") else { return };
    watch.see("Task 2: <img");
    watch.tmux("send-keys n 'the old one' Enter");
    watch.see("Task 2 is ready");
    assert_eq!(w.show(2)["comments"][0]["body"], "Answer: the old one");
    watch.tmux("send-keys Right Right d");
    assert_has(watch.see("+++ b/work"), "Change of task 3");
}

#[test]
fn a_broken_config_and_a_missing_tick_are_listed_and_a_tenant_sees_only_its_own() {
    let w = World::new("");
    w.sh("kb add --tenant a -- true; kb add stuck --tenant b; kb block 2 --reason r");
    for view in ["status", "report"] {
        let of = |tenant| w.lines(&format!("kb {view} --tenant {tenant}")).remove(0);
        assert_eq!(labels(of("a")["needs_you"].as_array().unwrap()), ["no tick"]);
        assert_eq!(labels(of("b")["needs_you"].as_array().unwrap()), ["2 blocked"]);
        assert_eq!(json!([of("a")["counts"]["ready"], of("b")["counts"]["ready"]]), json!([1, 0]));
    }
    assert_eq!(w.needs()[1]["commands"][0], "kb show 2");
    assert_has(w.sh("KB_BOARD=other kb report --board $W/board"), "kb show 2 --board /");
    w.write("board/config.toml", "max_runing = 2");
    assert_eq!(labels(&w.needs()), ["config", "2 blocked"]);
    assert_eq!(
        labels(Page::open(&w, "").get("needs")["needs"].as_array().unwrap()),
        ["config", "2 blocked"]
    );
}

#[test]
fn a_sink_is_told_once_of_what_stays_stuck_in_silence() {
    let w = World::new("[notify.n]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >>$W/heard']");
    let age = || w.sql("UPDATE troubles SET since = 0").unwrap();
    w.sh("touch heard; kb-notify; kb add a --assignee codr; kb add b; kb add c --parent 2; kb cancel 2; kb add -- true; kb-notify");
    assert_eq!(w.read("heard"), "");
    age();
    w.sh("kb-notify; kb-notify");
    assert_eq!(column(&w.lines("cat heard"), "reason"), column(&w.needs(), "title"));
    assert_eq!(labels(&w.needs()), ["no tick", "unclaimable", "stranded"]);

    w.start("exec kb-notify --follow >/dev/null 2>&1");
    w.sh("kb pause");
    wait_until("the sink", || w.read("heard").contains("Paused"));
    w.write("board/config.toml", "max_runing = 2");
    wait_until("news of the config", || {
        age();
        w.read("heard").contains("max_runing")
    });
}
