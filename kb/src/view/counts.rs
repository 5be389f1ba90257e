//! How many tasks have each status, in colour.

use super::screen::{Screen, Tone};
use kb_ops::view::Counts;

/// On as many lines as they need.
pub fn draw_counts(screen: &mut Screen, counts: &Counts) {
    let phrases: Vec<_> =
        counts.phrases().map(|(status, phrase)| (Tone::Of(status), phrase + "   ")).collect();
    let widths = || phrases.iter().map(|(_, phrase)| phrase.len());
    let on_a_line = if widths().sum::<usize>() <= screen.width {
        usize::MAX
    } else {
        (screen.width / widths().max().unwrap_or(1)).max(1)
    };
    for line in phrases.chunks(on_a_line) {
        screen.line(&line.iter().map(|(tone, phrase)| (*tone, &**phrase)).collect::<Vec<_>>());
    }
}
