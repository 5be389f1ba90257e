//! A thing that needs a person, as every terminal view shows it. Nothing in it is cut.

use super::screen::{Screen, Tone};
use kb_board::Status;
use kb_ops::needs::{Need, Remedy};
use kb_ops::view::Risk;

const INDENT: &str = "      ";

/// With how many changes are flagged, unproven and proved, if any is.
pub fn heading(needs: &[Need]) -> String {
    let risks = [Risk::Flagged, Risk::Unproven, Risk::Proved];
    let count = |risk: Risk| needs.iter().filter(|need| need.standing() == risk.as_str()).count();
    let others = needs.len() - risks.map(count).iter().sum::<usize>();
    if others == needs.len() {
        return "Needs you".into();
    }
    let counts =
        risks.map(|risk| (count(risk), risk.as_str())).into_iter().chain([(others, "other")]);
    let parts = Vec::from_iter(
        counts.filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")),
    );
    format!("Needs you: {}", parts.join(", "))
}

pub fn draw_need(screen: &mut Screen, need: &Need) {
    draw_facts(screen, need);
    commands(need).iter().for_each(|command| screen.command(INDENT, command));
}

/// All but the commands.
pub fn draw_facts(screen: &mut Screen, need: &Need) {
    let label = format!("  {}  ", need.label());
    let title = kb_board::text::inert(&need.title).replace(['\n', '\t'], " ");
    let mut lines =
        super::screen::wrap(&title, screen.width.saturating_sub(label.len())).into_iter();
    let tone = Tone::Of(need.kind.parse().unwrap_or(Status::Blocked));
    screen.line(&[(tone, &label), (Tone::Plain, &lines.next().unwrap_or_default())]);
    lines.for_each(|line| {
        screen.line(&[(Tone::Plain, &" ".repeat(label.len())), (Tone::Plain, &line)])
    });
    screen.paragraph(INDENT, Tone::Faint, &need.facts().join(" · "));
    screen.paragraph(INDENT, Tone::Of(Status::Blocked), &need.evidence.flag_lines().join("\n"));
    screen.paragraph(INDENT, Tone::Faint, &need.evidence.proof_line().unwrap_or_default());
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

/// No entry offers two remedies with the same key.
pub fn key(remedy: Remedy) -> char {
    match remedy {
        Remedy::Accept => 'a',
        Remedy::Reject => 'r',
        Remedy::Answer => 'n',
        Remedy::Unblock | Remedy::Land | Remedy::Resume | Remedy::Unlink => 'u',
        Remedy::Reopen => 'o',
        Remedy::Take => 't',
        Remedy::Assign => 'p',
        Remedy::Cancel => 'x',
    }
}

pub fn remedy_for(need: &Need, pressed: char) -> Option<Remedy> {
    need.remedies.iter().copied().find(|&remedy| key(remedy) == pressed)
}
