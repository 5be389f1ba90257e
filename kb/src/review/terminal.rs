//! Asking a person, and showing them more than a screen.

use anyhow::Result;
use kb_board::text;
use kb_cli::output;
use kb_host::linux;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use ratatui::crossterm::terminal;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

/// One key, with no Enter. Ctrl-C and Ctrl-D are `q`. What was typed before the
/// question is dropped, so that a key pressed twice does not decide the next task too.
pub fn key(question: &str) -> Result<char> {
    terminal::enable_raw_mode()?;
    let read = || -> Result<char> {
        while event::poll(Duration::ZERO)? {
            event::read()?;
        }
        output::bytes(text::inert(question).replace('\n', "\r\n").as_bytes())?;
        loop {
            let Event::Key(key) = event::read()? else { continue };
            match key.code {
                _ if key.kind != KeyEventKind::Press => {}
                KeyCode::Char('c' | 'd') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                    return Ok('q');
                }
                KeyCode::Char(letter) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                    return Ok(letter);
                }
                _ => {}
            }
        }
    };
    let key = read();
    terminal::disable_raw_mode()?;
    let key = key?;
    output::prose(&format!("{key}\n")).map(|()| key)
}

/// `None` for an empty line.
pub fn line(question: &str) -> Result<Option<String>> {
    output::prose(question)?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(Some(line.trim().to_owned()).filter(|line| !line.is_empty()))
}

/// Through the user's git pager, which is a line of shell, as git would start it.
pub fn page(text: &str) -> Result<()> {
    let pager = Command::new("git").args(["var", "GIT_PAGER"]).output()?.stdout;
    let pager = String::from_utf8_lossy(&pager);
    let mut command = Command::new("sh");
    command.args(["-c", pager.trim()]).stdin(Stdio::piped());
    for (name, usual) in [("LESS", "FRX"), ("LV", "-c")] {
        command.env(name, std::env::var_os(name).unwrap_or(usual.into()));
    }
    let status = linux::despite_the_keyboard(|| {
        let mut child = command.spawn()?;
        // The reader may leave before the end.
        _ = child.stdin.take().map(|mut pipe| pipe.write_all(text.as_bytes()));
        child.wait()
    })?;
    anyhow::ensure!(
        status.code() != Some(127) && !pager.trim().is_empty(),
        "the pager {:?} cannot be run; set GIT_PAGER",
        pager.trim()
    );
    Ok(())
}
