//! `kb watch`: the board, live, on the whole terminal.

mod draw;
mod state;

use crate::context::Context;
use crate::view::{need, screen};
use anyhow::Result;
use kb_board::{Status, TaskId, TaskRef, invalid};
use kb_host::linux::LOOK_AGAIN;
use kb_ops::needs::Remedy;
use kb_ops::{Change, Terms};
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
        let mut state = State::of_tenant(self.tenant);
        ratatui::run(|terminal| {
            loop {
                state.trouble = state.refresh(cx, &mut board).err().map(|why| format!("{why:#}"));
                terminal.draw(|frame| draw::all(frame, &state))?;
                let mut patience = LOOK_AGAIN;
                while event::poll(std::mem::take(&mut patience))? {
                    let Event::Key(key) = event::read()? else { continue };
                    if key.kind == KeyEventKind::Press && !press(cx, &mut state, key) {
                        return Ok(());
                    }
                    // A key acts only on a task that has been drawn as the selected one.
                    if state.prompt.is_none() {
                        break;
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
    if let Some((task, prompt, text)) = state.prompt.take() {
        go_on_asking(cx, state, task, prompt, text, key.code);
        return true;
    }
    match key.code {
        KeyCode::Char('q') => return false,
        KeyCode::Left | KeyCode::Char('h') => state.step(-1, 0),
        KeyCode::Right | KeyCode::Char('l') | KeyCode::Tab => state.step(1, 0),
        KeyCode::Up | KeyCode::Char('k') => state.step(0, -1),
        KeyCode::Down | KeyCode::Char('j') => state.step(0, 1),
        KeyCode::Char('d') => state.toggle(Pane::Diff),
        KeyCode::Char('!') => state.toggle(Pane::Needs),
        KeyCode::PageDown | KeyCode::Char(' ') => state.scroll.set(state.scroll.get() + PAGE_LINES),
        KeyCode::PageUp | KeyCode::Char('b') => {
            state.scroll.set(state.scroll.get().saturating_sub(PAGE_LINES))
        }
        KeyCode::Char(letter) => decide(cx, state, letter),
        _ => {}
    }
    true
}

/// Acts on the selected task, or opens the prompt for that.
fn decide(cx: &Context, state: &mut State, letter: char) {
    let Some((task, status)) = state.selected.as_ref().map(|card| (card.task, card.status)) else {
        return;
    };
    let offer = state.need().and_then(|need| Some((need.clone(), need::remedy_for(need, letter)?)));
    let prompt = match (letter, offer) {
        ('x', _) => Prompt::Cancel,
        ('c', _) => Prompt::Comment,
        (_, Some((_, Remedy::Take))) => return,
        (_, Some((need, remedy))) if remedy.question().is_some() => {
            Prompt::Remedy(need.into(), remedy)
        }
        (_, Some((need, remedy))) => {
            let terms = Terms { commit: state.commit_shown(), ..Terms::default() };
            return state.message = told(cx.see_to(&need, remedy, "", terms));
        }
        ('r', None) if status == Status::Landing => Prompt::Reject,
        ('a' | 'r' | 'n' | 'u', None) => {
            return state.message = format!("Task {task} is {status}, so that key does nothing.");
        }
        _ => return,
    };
    state.prompt = Some((task, prompt, String::new()));
}

fn go_on_asking(
    cx: &Context,
    state: &mut State,
    task: TaskId,
    prompt: Prompt,
    mut text: String,
    key: KeyCode,
) {
    let change = |change| {
        let changed = cx.change_one(TaskRef::Id(task), change)?;
        Ok(match changed.run {
            Some(_) => format!("Task {task} changes once its worker has gone."),
            None => format!("Task {task} is {}.", changed.status),
        })
    };
    state.message = told(match (prompt, key) {
        (Prompt::Cancel, KeyCode::Char('y')) => change(Change::Cancel),
        (Prompt::Cancel, _) | (_, KeyCode::Esc) => return,
        (Prompt::Reject, KeyCode::Enter) => change(Change::Reject(text)),
        (Prompt::Comment, KeyCode::Enter) => {
            change(Change::Comment(text)).map(|_| format!("Commented on task {task}."))
        }
        (Prompt::Remedy(need, remedy), KeyCode::Enter) => {
            cx.see_to(&need, remedy, &text, Terms::default())
        }
        (prompt, key) => {
            match key {
                KeyCode::Char(letter) => text.push(letter),
                KeyCode::Backspace => _ = text.pop(),
                _ => {}
            }
            return state.prompt = Some((task, prompt, text));
        }
    });
}

fn told(result: Result<String>) -> String {
    result.unwrap_or_else(|why| format!("{why:#}"))
}
