//! What of a worker's words reaches a commit message or a notification.

use super::*;

#[test]
fn a_secret_is_held_and_is_masked_wherever_text_leaves_the_board() {
    let sink = "[notify.all]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >>$W/told']\nevents = ['review', 'heartbeat', 'completed']";
    let w = project(&format!("land_method = 'merge'\n{sink}"));
    w.write(
        "does/1",
        "echo $MODEL_KEY $OTHER | tee debug.txt; git add .; git commit -qm \"Use $MODEL_KEY\"
         kb-heartbeat --note \"$MODEL_KEY $OTHER\"; kb complete --summary \"Used $MODEL_KEY and $OTHER.\"",
    );
    w.sh("kb-notify; kb add t --assignee p --env OTHER=dummy-other-1; MODEL_KEY=dummy-model-key kb run --until-idle; kb-notify");
    assert_eq!(
        (w.status(1), w.flags(1), w.commits_on_main()),
        ("review".into(), json!(["secret", "stray_files"]), 2)
    );

    // This tick does not have the key.
    w.sh("kb accept 1; kb run --until-idle");
    for text in [w.git("log main"), w.read("told")] {
        assert!(text.contains("Used [secret] and [secret].") && !text.contains("dummy-"), "{text}");
    }
}

#[test]
fn a_message_triggers_nothing_and_output_is_no_summary() {
    for method in ["squash", "rebase"] {
        let w = project(&format!("land_method = '{method}'"));
        w.task("touch a; git add a; git commit -qm 'Fixes #98 [ci skip]'; kb complete --summary 'It does not fix #99. [skip ci]'");
        w.drain();
        let message = w.git("log -1 --format=%B main");
        assert!(
            message.contains(" issue 9") && !message.contains(['#', '[']),
            "{method}: {message}"
        );
    }
    let w = project("");
    w.task("touch a; echo '+half a diff'; echo 'Tokens: 12'");
    w.drain();
    assert!(w.git("log -1 --format=%B main").starts_with("a task\n\nKb-Work: "));
}

#[test]
fn the_commit_msg_hook_sees_each_message_that_kb_makes() {
    let w = project("");
    w.write(
        "repo/.git/hooks/commit-msg",
        "#!/bin/sh\ngrep -q ^fix: $1 || { echo name a type; exit 1; }\necho 'Seen: yes' >>$1\n",
    );
    w.sh("chmod +x repo/.git/hooks/commit-msg");
    w.task("touch a");
    w.drain();
    assert_has(w.show(1)["reason"].clone(), "name a type");
    assert_eq!(w.commits_on_main(), 2);
    w.sh("kb edit 1 --title 'fix: a'; kb land 1; kb run --until-idle");
    assert!(w.git("log -1 --format=%B main").ends_with("Kb-Task: 1\nSeen: yes"));
}

#[test]
fn a_secret_of_a_copied_file_is_known_too() {
    let w = project("copy = ['.env']");
    w.write(
        "repo/.env",
        "\u{feff}API_KEY=dummy-value-1 # staging\r\nexport B_TOKEN=\"dummy-value-2\"\r\n",
    );
    w.task("touch new; kb complete --summary 'Tried dummy-value-2.'");
    w.task("echo dummy-value-1 >conf");
    w.drain();
    assert_has(w.git("log -1 main"), "Tried [secret].");
    assert_eq!((w.flags(2), w.commits_on_main()), (json!(["secret"]), 3));
}

#[test]
fn a_secret_stays_flagged_in_a_later_run_that_was_not_handed_it() {
    let w = project("failure_limit = 1");
    w.task("echo key: $MODEL_KEY >out; exit 1");
    w.write("does/1.2", "echo more >>out; mv out moved");
    w.write("does/1.3", "echo clean >moved");
    w.sh("MODEL_KEY=dummy-model-key kb run --until-idle; kb unblock 1; kb run --until-idle");
    assert_eq!((w.flags(1), w.commits_on_main()), (json!(["secret"]), 2));
    w.sh("kb reject 1 --reason 'no keys'; kb run --until-idle");
    assert_eq!(w.git("show main:moved"), "clean");
}

#[test]
fn a_key_that_the_base_has_already_may_move() {
    let w = project("");
    w.write(
        "repo/key.pem",
        "-----BEGIN PRIVATE KEY-----\ndummydummydummydummy\ndummy\n-----END PRIVATE KEY-----\n",
    );
    w.sh("cd repo; git add .; git commit -qm key");
    w.task("git mv key.pem moved.pem");
    w.drain();
    assert_eq!((w.flags(1), w.status(1)), (json!([]), "done".into()));
}
