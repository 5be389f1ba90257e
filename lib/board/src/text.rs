//! Cutting, quoting and correcting text that users and workers wrote.

/// The longest start of `text` within `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The longest end of `text` within `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The last `count` lines of `text`, within `bytes`; `None` if it is blank.
pub fn last_lines(text: &str, count: usize, bytes: usize) -> Option<String> {
    let text = tail(text.trim_end(), bytes);
    let start = text.rmatch_indices('\n').nth(count - 1);
    let lines = text[start.map_or(0, |(at, _)| at)..].trim_start_matches(['\r', '\n']);
    (!lines.is_empty()).then(|| lines.to_owned())
}

/// Whether `c` makes a screen show the text after it in another order than it is stored in.
pub fn reorders_text(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its control characters spelled out, apart from newline and tab. The result cannot
/// drive a terminal or hide a part of itself, and it fits in a program's argument.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            c if c.is_control() || reorders_text(c) => safe.extend(c.escape_debug()),
            c => safe.push(c),
        }
    }
    safe
}

/// `text` without the colours that programs print, which would only be noise once spelled out.
pub fn uncoloured(text: &str) -> String {
    if !text.contains('\x1b') {
        return text.into();
    }
    let colour = regex_lite::Regex::new("\x1b\\[[0-9;]*[mK]").expect("a valid pattern");
    colour.replace_all(text, "").into()
}

/// `text` as a Markdown code block that nothing inside it can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}\n", text.trim_end())
}

/// A short name for `value` that stays the same while it does. It is no secret.
pub fn digest(value: &impl serde::Serialize) -> String {
    let mut hash = fnv::FnvHasher::default();
    std::hash::Hasher::write(&mut hash, serde_json::json!(value).to_string().as_bytes());
    format!("{:016x}", std::hash::Hasher::finish(&hash))
}

/// The first few of `items` with commas between, and how many more there are.
pub fn listed(items: &[impl ToString], most: usize) -> String {
    let first: Vec<_> = items.iter().take(most).map(ToString::to_string).collect();
    match items.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// As [`listed`], after "task" or "tasks".
pub fn tasks(ids: &[impl ToString]) -> String {
    format!("task{} {}", if ids.len() == 1 { "" } else { "s" }, listed(ids, 5))
}

/// What other programs call a task's fields.
const OTHER_NAMES: [(&str, &str); 4] = [
    ("body", "description details text content notes prompt"),
    ("title", "name summary subject"),
    ("parents", "depends_on dependencies blocked_by"),
    ("verify", "check test"),
];

/// Puts serde's message in a user's words. Of an unknown field, which it calls a `noun`, it names the nearest known one.
pub fn suggest_field(message: &str, noun: &str) -> String {
    let parts = message.strip_prefix("unknown field `");
    let Some((name, known)) = parts.and_then(|rest| rest.rsplit_once("`, expected ")) else {
        return with_plain_types(message);
    };
    let name = head(name, 100);
    let known = known.split('`').skip(1).step_by(2);
    let lower = name.to_lowercase();
    let meant = OTHER_NAMES.iter().find(|(_, others)| others.split(' ').any(|one| one == lower));
    let likeness = |other: &str| match meant {
        Some((ours, _)) if *ours == other => 1.0,
        _ => strsim::jaro_winkler(&lower, other),
    };
    let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let nearest = nearest.unwrap_or_default();
    format!("unknown {noun} `{name}`; the nearest known one is `{nearest}`")
}

fn with_plain_types(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.into() };
    let plain = match expected {
        "i32" | "i64" => "a whole number",
        "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative",
        "a nonzero u32" | "a nonzero u64" => "a whole number above 0",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => return format!("{found}, expected a list in square brackets"),
        _ => return message.into(),
    };
    let quotes = if found.starts_with("invalid type: string") { ", with no quotes" } else { "" };
    format!("{found}, expected {plain}{quotes}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("añb", 2), "a");
        assert_eq!(tail("añb", 2), "b");
        assert_eq!(last_lines("a\nb\nc\n\n", 2, 99).unwrap(), "b\nc");
        assert_eq!(last_lines(" \n", 2, 99), None);
    }

    #[test]
    fn quoted_text_cannot_break_out() {
        assert_eq!(inert("a\x1b[2J\0\r\n\u{9b}"), "a\\u{1b}[2J\\0\n\\u{9b}");
        assert_eq!(fenced("```\n# x"), "````\n```\n# x\n````\n");
    }
}
