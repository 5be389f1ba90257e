//! `kb watch`, in tmux.

use crate::harness::*;

#[test]
fn the_view_is_live_and_each_key_acts_on_the_selected_task() {
    let w = crate::views::night();
    w.attempt("kb watch").fails(2, "needs a terminal");
    if w.attempt("command -v tmux").code != 0 {
        return left_out_for_want_of("tmux");
    }
    let tmux =
        |arguments: &str| w.sh(&format!("LC_ALL=C.UTF-8 tmux -S $W/tmux -f /dev/null {arguments}"));
    let see = |text: &str| wait_until(text, || tmux("capture-pane -p").contains(text));
    let press = |keys: &str, then: &str| {
        tmux(&format!("send-keys {keys}"));
        see(then);
    };
    tmux("new-session -d -x 130 -y 30 'kb watch; echo left with $?; gate never'");
    see("Task 2: <img src=x>");
    see("the profile p is paused");
    press("c 'use the old one' Enter", "Commented on task 2");
    press("Left", "Task 3: Check");
    press("r 'add a test' Enter", "Task 3 is ready");
    press("Right", "first line");
    w.open_gate("go");
    see("second line");
    press("a", "so that key does nothing");
    press("x n x y", "cancelled");
    press("Right", "Task 2:");
    press("u", "Task 2 is ready");
    w.sh("kb cancel 2; kb resume p; kb run --until-idle");
    see("review 1");
    press("Right", "Task 3:");
    press("a", "Task 3 is done");
    tmux("resize-window -x 24 -y 8");
    see("Task 3: Check");
    press("q", "left with 0");
    assert_eq!(
        column(&w.lines("kb list"), "status"),
        json!(["done", "cancelled", "done", "todo", "cancelled"])
    );
    assert_eq!(
        [&w.show(2)["comments"][0]["body"], &w.show(3)["comments"][0]["body"]],
        ["use the old one", "Rejected in review: add a test"]
    );
}
