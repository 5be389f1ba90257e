//! Which changes can be trusted.

use super::*;
use crate::evidence::{FIX, TEST, project};

#[test]
fn the_report_is_as_shown_and_the_profile_lands_only_what_is_proved() {
    let [report, profile] = blocks("docs/evidence.md", "Which changes can I trust?");
    let w = project("review = true");
    let work = [
        ("Fix the sum", format!("{FIX}; {TEST}")),
        ("Speed up parse", "echo '# quick' >>calc.sh".into()),
        ("Make rounding exact", "echo 'exit 0' >test.sh".into()),
    ];
    for (title, script) in &work {
        let task = w.add(json!({"title": title, "assignee": "p"}));
        w.write(&format!("does/{task}"), script);
    }
    w.drain();
    assert_shows(&w.sh("kb report --format text"), &report);

    let mut w = project("");
    stand_in_for_claude(&mut w, "sh $W/does/$KB_TASK");
    stand_in(&mut w, "make", "sh test.sh");
    w.sh("ln -s $W/repo ~/shop");
    // The stand-in needs the test's files.
    w.configure(&format!("sandbox = false\n{profile}"));
    for (title, script) in &work {
        let task = w.add(json!({"title": title, "assignee": "claude"}));
        w.write(&format!("does/{task}"), script);
    }
    w.drain();
    assert_eq!(w.git("log --format=%s main"), "Fix the sum\nproject\nfirst");
}
