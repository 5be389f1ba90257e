//! A task as a line or two of a list.

use super::screen::{self, Screen, Tone};
use kb_ops::view::Card;

pub fn lines_for_a_card(screen: &Screen) -> usize {
    if screen.width < 70 { 2 } else { 1 }
}

pub fn draw_cards(screen: &mut Screen, cards: &[Card]) {
    let widest = |text: fn(&Card) -> String| {
        cards
            .iter()
            .map(|card| unicode_width::UnicodeWidthStr::width(&*text(card)))
            .max()
            .unwrap_or(0)
    };
    let id = widest(|card| card.task.to_string());
    let pace = widest(Card::pace);
    let title = widest(|card| screen::cut(&card.heading(), 200));
    for card in cards {
        let number = (Tone::Of(card.status), &*format!("  {:>id$}  ", card.task));
        let pace = (
            Tone::Plain,
            &*if pace == 0 { String::new() } else { screen::cell(&card.pace(), pace + 2) },
        );
        let detail = (Tone::Faint, &*screen::cut(&card.detail, screen.width));
        if lines_for_a_card(screen) == 1 {
            let title = screen::cell(&card.heading(), title.min(screen.width * 2 / 5)) + "  ";
            screen.line(&[number, (Tone::Plain, &title), pace, detail]);
        } else {
            screen.line(&[number, (Tone::Plain, &screen::cut(&card.heading(), screen.width))]);
            screen.line(&[(Tone::Plain, &" ".repeat(id + 4)), pace, detail]);
        }
    }
}
