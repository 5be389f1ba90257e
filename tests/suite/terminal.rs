//! A tmux of its own, in which a test reads what a tool shows and presses keys.

use crate::harness::*;

pub struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    pub fn open(w: &'a World, columns: u32, rows: u32, command: &str) -> Option<Self> {
        if w.attempt("command -v tmux").code != 0 {
            left_out_for_want_of("tmux");
            return None;
        }
        let terminal = Self(w);
        terminal.tmux(&format!(
            "new-session -d -x {columns} -y {rows} '{command}; echo left with $?; gate never'"
        ));
        Some(terminal)
    }

    pub fn tmux(&self, arguments: &str) -> String {
        self.0.sh(&format!("LC_ALL=C.UTF-8 tmux -S $W/tmux -f /dev/null {arguments}"))
    }

    /// All that it has shown, once that has `text`.
    pub fn see(&self, text: &str) -> String {
        wait_until(text, || self.all().contains(text));
        self.all()
    }

    pub fn all(&self) -> String {
        self.tmux("capture-pane -p -S -").trim_end().into()
    }

    /// Waits for what the keys bring on to end in a question.
    pub fn press(&self, keys: &str) -> String {
        let before = self.all();
        self.tmux(&format!("send-keys {keys}"));
        self.question(&before)
    }

    pub fn question(&self, before: &str) -> String {
        let mut now = String::new();
        wait_until("the next question", || {
            now = self.all();
            now != before
                && ["\n>", "?", "option.", "after it:", "[y/n]", "[H/c/b]", "left with 0"]
                    .iter()
                    .any(|end| now.ends_with(end))
        });
        now
    }
}
