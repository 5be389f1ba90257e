//! Laying out `kb watch`.

use super::state::{COLUMNS, Prompt, State};
use crate::view::screen::{self, cut};
use kb_board::Status;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, List, ListState, Paragraph, Wrap};

const NARROWEST_COLUMN: usize = 19;
const KEYS: &str = "q quit  ←↓↑→ move  u unblock  a accept  r reject  x cancel  c comment";

fn style(status: Status) -> Style {
    if screen::wants_colour() { Style::new().fg(screen::colour(status).0) } else { Style::new() }
}

pub fn all(frame: &mut Frame, state: &State) {
    let rows =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Fill(1), Constraint::Length(1)];
    let [top, middle, bottom, foot] = Layout::vertical(rows).areas(frame.area());
    let width = usize::from(top.width);
    if let Some(overview) = &state.overview {
        let pauses = overview
            .paused
            .iter()
            .map(|pause| format!("{} is paused: {}", pause.record.who(), pause.reason));
        let cost = (overview.cost_today_usd > 0.0)
            .then(|| format!("${:.2} today", overview.cost_today_usd));
        let parts: Vec<_> =
            [format!("kb {}", overview.counts)].into_iter().chain(cost).chain(pauses).collect();
        frame.render_widget(cut(&parts.join(" · "), width).bold(), top);
    }
    columns(frame, middle, state);
    detail(frame, bottom, state);
    let line = match (&state.prompt, &state.trouble) {
        (Some((task, Prompt::Cancel, _)), _) => format!("Cancel task {task} for good? y/n").bold(),
        (Some((task, prompt, text)), _) => {
            let label = if let Prompt::Reject = prompt { "Reject task" } else { "Comment on task" };
            let typed = Span::raw(kb_board::text::inert(&format!("{label} {task}: {text}█")));
            let hidden = typed.width().saturating_sub(width) as u16;
            return frame.render_widget(Paragraph::new(typed).scroll((0, hidden)), foot);
        }
        (_, Some(trouble)) => cut(trouble, width).bold(),
        _ if state.message.is_empty() => KEYS.dim(),
        _ => cut(&state.message, width).bold(),
    };
    frame.render_widget(line, foot);
}

/// Empty columns are narrow. If the rest do not fit, those around the selection are shown.
fn columns(frame: &mut Frame, area: Rect, state: &State) {
    let place = state.place();
    let mut shown = Vec::from_iter(0..COLUMNS.len());
    shown.retain(|&at| COLUMNS[at] != Status::Landing || !state.columns[at].is_empty());
    let least = |&at: &usize| if state.columns[at].is_empty() { 13 } else { NARROWEST_COLUMN };
    while shown.len() > 1 && shown.iter().map(least).sum::<usize>() > area.width.into() {
        let worth = |&at: &usize| {
            (
                !state.columns[at].is_empty(),
                std::cmp::Reverse(at.abs_diff(place.map_or(2, |place| place.0))),
            )
        };
        let last = shown.iter().copied().min_by_key(worth);
        shown.retain(|&at| Some(at) != last);
    }
    let is_slim = |at: usize| state.columns[at].is_empty() && state.selected.is_some();
    let widths = shown
        .iter()
        .map(|&at| if is_slim(at) { Constraint::Length(13) } else { Constraint::Fill(1) });
    for (&at, &area) in shown.iter().zip(Layout::horizontal(widths).split(area).iter()) {
        let status = COLUMNS[at];
        let width = usize::from(area.width.saturating_sub(2));
        let count = state.overview.as_ref().map_or(0, |overview| overview.counts.of(status));
        let cards = state.columns[at].iter().map(|card| {
            let below = format!(
                " {}",
                cut(&format!("{} {}", card.pace(), card.detail), width.saturating_sub(1))
            );
            let title = two_lines(&format!("{} {}", card.task, card.title), width).map(Line::from);
            Text::from_iter(title.chain((below != " ").then(|| below.dim().into())))
        });
        let row = place.filter(|place| place.0 == at).map(|place| place.1);
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style(status))
            .title(format!(" {status} {count} ").bold());
        let list = List::new(cards).block(block).highlight_style(Style::new().reversed());
        frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(row));
    }
}

/// Broken after the last word that fits, if it does not fit whole.
fn two_lines(text: &str, width: usize) -> impl Iterator<Item = String> + use<> {
    let whole = cut(text, usize::MAX);
    let first = cut(text, width);
    let gap = if first == whole { None } else { first.rfind(' ') };
    let rest = gap.map(|at| format!(" {}", cut(&whole[at..], width.saturating_sub(1))));
    [gap.map_or(first, |at| whole[..at].into())].into_iter().chain(rest)
}

fn detail(frame: &mut Frame, area: Rect, state: &State) {
    let block = Block::bordered().border_type(BorderType::Rounded);
    let Some(card) = &state.selected else {
        let hint = Paragraph::new("No tasks yet. Add one with: kb add -- make test")
            .wrap(Wrap { trim: true });
        return frame.render_widget(hint.block(block), area);
    };
    let width = usize::from(area.width.saturating_sub(2));
    let title = cut(&format!("Task {}: {}", card.task, card.title), width.saturating_sub(2));
    let block = block.title(format!(" {title} ").bold());
    let [facts, log] =
        Layout::vertical([Constraint::Length(2), Constraint::Fill(1)]).areas(block.inner(area));
    frame.render_widget(block, area);
    let parts = [card.assignee.clone().unwrap_or_default(), card.pace(), card.detail.clone()];
    let about = cut(
        &parts
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| format!("· {part} "))
            .collect::<String>(),
        2 * width,
    );
    let about = Line::from(vec![
        Span::styled(format!("{} ", card.status), style(card.status).bold()),
        about.into(),
    ]);
    frame.render_widget(Paragraph::new(about).wrap(Wrap { trim: true }), facts);
    let lines: Vec<Line> = state
        .log
        .lines()
        .rev()
        .take(log.height.into())
        .map(|line| line.replace('\t', "    ").into())
        .collect();
    frame.render_widget(Paragraph::new(Text::from_iter(lines.into_iter().rev())), log);
}
