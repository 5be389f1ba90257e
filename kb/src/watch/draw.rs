//! Laying out `kb watch`.

use super::state::{COLUMNS, Pane, Prompt, State};
use crate::view::screen::{self, Screen, Tone, cut};
use crate::view::{need, patch};
use kb_board::Status;
use kb_ops::needs::Remedy;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, List, ListState, Paragraph, Wrap};

const NARROWEST_COLUMN: usize = 19;

/// Those of the selected task's entry stand among those that always work.
fn keys(state: &State) -> String {
    let remedies = state.need().into_iter().flat_map(|need| &need.remedies);
    let own = remedies.filter(|remedy| !matches!(remedy, Remedy::Take | Remedy::Cancel));
    let own = String::from_iter(
        own.map(|&remedy| format!("{} {}  ", need::key(remedy), remedy.label().to_lowercase())),
    );
    format!("q quit  ←↓↑→ move  ! needs you  d diff  {own}x cancel  c comment")
}

fn style(status: Status) -> Style {
    if screen::wants_colour() { Style::new().fg(screen::colour(status).0) } else { Style::new() }
}

pub fn all(frame: &mut Frame, state: &State) {
    let lower = if state.pane == Pane::Log { 1 } else { 3 };
    let rows = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Fill(lower),
        Constraint::Length(1),
    ];
    let [top, middle, bottom, foot] = Layout::vertical(rows).areas(frame.area());
    let width = usize::from(top.width);
    if let Some(overview) = &state.overview {
        let pauses = overview
            .paused
            .iter()
            .map(|pause| format!("{} is paused: {}", pause.record.who(), pause.reason));
        let cost = (overview.cost_today_usd > 0.0)
            .then(|| format!("${:.2} today", overview.cost_today_usd));
        let needs = Some(overview.need_count())
            .filter(|&count| count > 0)
            .map(|count| format!("{count} for you (!)"));
        let parts: Vec<_> = [format!("kb {}", overview.counts)]
            .into_iter()
            .chain(needs)
            .chain(cost)
            .chain(pauses)
            .collect();
        frame.render_widget(cut(&parts.join(" · "), width).bold(), top);
    }
    columns(frame, middle, state);
    match state.pane {
        Pane::Log => detail(frame, bottom, state),
        Pane::Diff => {
            let text = state.patch.as_ref().map_or("", |patch| &patch.text);
            let title = state
                .selected
                .as_ref()
                .map(|card| format!("Change of task {}: {}", card.task, card.title));
            scrolled(
                frame,
                bottom,
                state,
                &title.unwrap_or_default(),
                patch::lines(text).collect(),
            );
        }
        Pane::Needs => {
            let mut list = Screen::plain(width.saturating_sub(2));
            let needs = state.overview.iter().flat_map(|overview| &overview.needs_you);
            needs.for_each(|need| need::draw_need(&mut list, need));
            scrolled(
                frame,
                bottom,
                state,
                "Needs you",
                list.text().lines().map(|line| (Tone::Plain, line)).collect(),
            );
        }
    }
    let line = match (&state.prompt, &state.trouble) {
        (Some((task, Prompt::Cancel, _)), _) => format!("Cancel task {task} for good? y/n").bold(),
        (Some((task, prompt, text)), _) => {
            let label = match prompt {
                Prompt::Reject => Remedy::Reject.label(),
                Prompt::Remedy(_, remedy) => remedy.label(),
                _ => "Comment on",
            };
            let typed = Span::raw(kb_board::text::inert(&format!("{label} task {task}: {text}█")));
            let hidden = typed.width().saturating_sub(width) as u16;
            return frame.render_widget(Paragraph::new(typed).scroll((0, hidden)), foot);
        }
        (_, Some(trouble)) => cut(trouble, width).bold(),
        _ if state.message.is_empty() => keys(state).dim(),
        _ => cut(&state.message, width).bold(),
    };
    frame.render_widget(line, foot);
}

fn scrolled(frame: &mut Frame, area: Rect, state: &State, title: &str, lines: Vec<(Tone, &str)>) {
    let title = format!(" {} ", cut(title, usize::from(area.width).saturating_sub(4)));
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .title(title.bold())
        .title_bottom(" space down, b up ".dim());
    let height = usize::from(block.inner(area).height);
    state.scroll.set(state.scroll.get().min(lines.len().saturating_sub(height)));
    let shown = lines.into_iter().skip(state.scroll.get()).take(height).map(|(tone, line)| {
        let style = match tone {
            Tone::Of(status) => style(status),
            Tone::Strong => Style::new().bold(),
            Tone::Plain | Tone::Faint => Style::new(),
        };
        Line::styled(kb_board::text::inert(line).replace('\t', "    "), style)
    });
    frame.render_widget(Paragraph::new(Text::from_iter(shown)).block(block), area);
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
    let needs = state.overview.iter().flat_map(|overview| &overview.needs_you);
    let asked: Vec<_> = needs
        .filter(|need| need.task == Some(card.task))
        .flat_map(|need| screen::wrap(&need::text(need), width))
        .collect();
    let rows =
        [Constraint::Length(2), Constraint::Max(asked.len().min(50) as u16), Constraint::Fill(1)];
    let [facts, question, log] = Layout::vertical(rows).areas(block.inner(area));
    frame.render_widget(Text::from_iter(asked).bold(), question);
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
