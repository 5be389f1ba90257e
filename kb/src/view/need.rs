//! A thing that needs a person, as every terminal view shows it. Nothing in it is cut.

use super::screen::{Screen, Tone};
use kb_board::Status;
use kb_ops::needs::Need;
use kb_ops::view::words::in_order;

const INDENT: &str = "      ";

pub fn draw_need(screen: &mut Screen, need: &Need) {
    draw_facts(screen, need);
    commands(need).iter().for_each(|command| screen.command(INDENT, command));
}

/// All but the commands.
pub fn draw_facts(screen: &mut Screen, need: &Need) {
    let label = format!("  {}  ", need.label());
    let title = in_order(&need.title).replace(['\n', '\t'], " ");
    let mut lines =
        super::screen::wrap(&title, screen.width.saturating_sub(label.len())).into_iter();
    let tone = Tone::Of(need.kind.parse().unwrap_or(Status::Blocked));
    screen.line(&[(tone, &label), (Tone::Plain, &lines.next().unwrap_or_default())]);
    lines.for_each(|line| {
        screen.line(&[(Tone::Plain, &" ".repeat(label.len())), (Tone::Plain, &line)])
    });
    screen.paragraph(INDENT, Tone::Faint, &need.facts().join(" · "));
    screen.paragraph(INDENT, Tone::Plain, &text(need));
    screen.paragraph(
        INDENT,
        Tone::Of(Status::Review),
        need.findings.as_deref().unwrap_or_default(),
    );
    screen.paragraph(INDENT, Tone::Of(Status::Blocked), &need.warnings.lines().join("\n"));
}

/// Its reason and summary, with its options or its plan.
pub fn text(need: &Need) -> String {
    let said = need.reason.iter().chain(&need.summary).map(|text| text.trim().to_owned());
    let options = (1..).zip(&need.options).map(|(number, option)| format!("({number}) {option}"));
    let drafts = need.drafts.iter().map(|draft| format!("+ {draft}"));
    said.chain(options).chain(drafts).collect::<Vec<_>>().join("\n")
}

pub fn commands(need: &Need) -> Vec<String> {
    let answer = need.answer.iter().map(|command| format!("{command} ANSWER"));
    answer.chain(need.commands.iter().cloned()).collect()
}
