//! `kb watch`: the board, live, on the whole terminal.

mod draw;
mod state;

use crate::context::Context;
use crate::view::screen;
use anyhow::Result;
use kb_board::{TaskRef, invalid};
use kb_host::linux::LOOK_AGAIN;
use kb_ops::Change;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use state::{Pane, Prompt, State};
use std::io::IsTerminal;

const PAGE_LINES: usize = 10;

#[derive(clap::Args)]
pub struct Watch {
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
}

impl Watch {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        if !screen::is_capable() || !std::io::stdin().is_terminal() {
            return Err(invalid!(
                "kb watch needs a terminal; elsewhere use `kb status` or `kb events --follow`"
            )
            .into());
        }
        let mut state = State { tenant: self.tenant, ..State::default() };
        ratatui::run(|terminal| {
            loop {
                state.trouble = state.refresh(cx, &mut board).err().map(|why| format!("{why:#}"));
                terminal.draw(|frame| draw::all(frame, &state))?;
                let mut patience = LOOK_AGAIN;
                while event::poll(std::mem::take(&mut patience))? {
                    if let Event::Key(key) = event::read()?
                        && key.kind == KeyEventKind::Press
                        && !press(cx, &mut state, key)
                    {
                        return Ok(());
                    }
                }
            }
        })
    }
}

/// False to quit. A prompt keeps the task that it was opened on, wherever that goes meanwhile.
fn press(cx: &Context, state: &mut State, key: KeyEvent) -> bool {
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return key.code != KeyCode::Char('c');
    }
    state.message.clear();
    let prompt = state.prompt.take();
    let selected = state.selected.as_ref().map(|card| card.task);
    let mut act = None;
    match (prompt, key.code, selected) {
        (Some((task, Prompt::Cancel, _)), KeyCode::Char('y'), _) => {
            act = Some((task, Change::Cancel))
        }
        (Some((_, Prompt::Cancel, _)), ..) | (Some(_), KeyCode::Esc, _) => {}
        (Some((task, Prompt::Reject, text)), KeyCode::Enter, _) => {
            act = Some((task, Change::Reject(text)))
        }
        (Some((task, Prompt::Answer, text)), KeyCode::Enter, _) => {
            act = Some((task, Change::Answer(text)))
        }
        (Some((task, Prompt::Comment, text)), KeyCode::Enter, _) => {
            act = Some((task, Change::Comment(text)))
        }
        (Some((task, prompt, mut text)), code, _) => {
            match code {
                KeyCode::Char(c) => text.push(c),
                KeyCode::Backspace => _ = text.pop(),
                _ => {}
            }
            state.prompt = Some((task, prompt, text));
        }
        (None, KeyCode::Char('q'), _) => return false,
        (None, KeyCode::Left | KeyCode::Char('h'), _) => state.step(-1, 0),
        (None, KeyCode::Right | KeyCode::Char('l') | KeyCode::Tab, _) => state.step(1, 0),
        (None, KeyCode::Up | KeyCode::Char('k'), _) => state.step(0, -1),
        (None, KeyCode::Down | KeyCode::Char('j'), _) => state.step(0, 1),
        (None, KeyCode::Char('u'), Some(task)) => act = Some((task, Change::Unblock)),
        (None, KeyCode::Char('a'), Some(task)) => {
            act = Some((
                task,
                Change::Accept(kb_ops::Terms {
                    commit: state.commit_shown(),
                    ..Default::default()
                }),
            ))
        }
        (None, KeyCode::Char('x'), Some(task)) => {
            state.prompt = Some((task, Prompt::Cancel, String::new()))
        }
        (None, KeyCode::Char('r'), Some(task)) => {
            state.prompt = Some((task, Prompt::Reject, String::new()))
        }
        (None, KeyCode::Char('n'), Some(task)) => {
            state.prompt = Some((task, Prompt::Answer, String::new()))
        }
        (None, KeyCode::Char('d'), _) => state.toggle(Pane::Diff),
        (None, KeyCode::Char('!'), _) => state.toggle(Pane::Needs),
        (None, KeyCode::PageDown | KeyCode::Char(' '), _) => {
            state.scroll.set(state.scroll.get() + PAGE_LINES)
        }
        (None, KeyCode::PageUp | KeyCode::Char('b'), _) => {
            state.scroll.set(state.scroll.get().saturating_sub(PAGE_LINES))
        }
        (None, KeyCode::Char('c'), Some(task)) => {
            state.prompt = Some((task, Prompt::Comment, String::new()))
        }
        _ => {}
    }
    if let Some((task, action)) = act {
        state.message = match (cx.change_one(TaskRef::Id(task), action.clone()), action) {
            (Ok(_), Change::Comment(_)) => format!("Commented on task {task}."),
            (Ok(changed), _) if changed.run.is_some() => {
                format!("Task {task} changes once its worker has gone.")
            }
            (Ok(changed), _) => format!("Task {task} is {}.", changed.status),
            (Err(why), _) => format!("{why:#}"),
        };
    }
    true
}
