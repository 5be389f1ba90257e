//! Leaving it running.

use super::*;

/// The commands that write the units, and the crontab line.
fn timers() -> (String, String) {
    let [units, cron] = blocks("docs/unattended.md", "systemd");
    (units, cron)
}

#[test]
fn four_units_are_written_and_the_timers_command_ticks() {
    let w = World::empty_local();
    w.sh(&timers().0);
    assert_eq!(w.sh("ls ~/.config/systemd/user").lines().count(), 4);
    w.add_script("echo ran");
    // The shell stands in for the manager, to which the `:` says that a `$` is no variable.
    let start = w.sh("sed -n 's/^ExecStart=://p' ~/.config/systemd/user/*-tick.service");
    w.sh(&start.replace('$', r"\$"));
    assert_eq!(w.await_end(1)["summary"], "ran");
}

#[test]
fn the_cron_line_ticks_notifies_and_keeps_a_log() {
    let w = World::new("[notify.log]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >$W/heard']");
    w.sh("mkdir -p ~/.cargo; kb-notify; kb add -- echo ran; kb add asks; kb block 2 --reason why");
    std::os::unix::fs::symlink(&w.tools, w.path("home/.cargo/bin")).unwrap();
    // Cron has a short `PATH`, and gives the line to `sh`.
    w.feed("PATH=/usr/bin:/bin sh", timers().1.strip_prefix("* * * * * ").unwrap()).ok();
    assert_eq!(w.await_end(1)["summary"], "ran");
    assert_eq!(column(&w.lines("cat ~/kb.log"), "kind"), json!(["spawned", "sent"]));
    assert_eq!(w.lines("cat heard")[0]["task"], 2);
}

#[test]
fn the_team_hears_of_a_failure_and_the_desktop_of_a_success_too() {
    let [sinks] = blocks("docs/unattended.md", "Notifications");
    let (mut w, slack) = (World::new(&sinks), Service::willing());
    if !has_jq(&w) {
        return;
    }
    stand_in(&mut w, "notify-send", r#"echo "$2" >>$W/desktop"#);
    w.sh(&format!(
        "export SLACK_WEBHOOK_URL={}; kb-notify
         kb add Passes -- true; kb add Fails -- false; kb run --until-idle; kb-notify",
        slack.url
    ));
    assert_eq!(slack.received().len(), 1);
    assert_has(slack.received()[0].body["text"].clone(), "Fails");
    assert_has(w.read("desktop"), "Passes");
    assert_has(w.read("desktop"), "Fails");
}

#[test]
fn the_backup_and_the_export_each_give_the_board_back() {
    let [backups] = blocks("docs/unattended.md", "Backups");
    let w = World::local("");
    w.sh("kb add -- echo ran; kb add waits; kb run --until-idle");
    let monday = w.lines("kb list");
    w.sh(&backups);
    assert_eq!(w.lines("kb list --board copy"), monday);
    w.sh("kb add later; rm board/board.db*; cp monday.db board/board.db");
    assert_eq!(w.lines("kb list"), monday);
}
