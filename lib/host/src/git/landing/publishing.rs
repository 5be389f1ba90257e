//! Making an agent's text fit for a commit message or a pull request.
//!
//! Forges and CI act on certain words there, and an agent writes those without meaning to.

use kb_evidence::Secrets;
use regex_lite::Regex;

/// Each pattern, and what takes its place.
const TRIGGERS: [(&str, &str); 6] = [
    (r"(?i)\[((?:skip|no)[ _-]+\w+|\w+[ _-]+skip)\]", "($1)"),
    (r"\*\*\*(NO_CI)\*\*\*", "($1)"),
    (
        r"(?i)\b((?:clos|fix|resolv|implement)(?:e[sd]?|s|ed|ing)?\b:?\s+)(?:issues?\s+)?(?:#|GH-)(\d+)",
        "${1}issue $2",
    ),
    (
        r"(?i)\b((?:clos|fix|resolv|implement)(?:e[sd]?|s|ed|ing)?\b:?\s+(?:issues?\s+)?)(https?://\S+\d|[\w./-]+#\d+|(?-i:[A-Z]+)-\d+)",
        "$1(see $2)",
    ),
    (r"(^|[\s(])(@[\w/-]+)", "$1`$2`"),
    // Trailers, and the lines at which git cuts a message or takes the rest for a patch.
    (
        r"(?im)^(kb-.*:|[\w-]+-by:|skip-checks:|breaking[ -]change:|release-as:|---|diff --git |index: |# -+ >8)",
        "> $1",
    ),
];

/// `text` with its secrets masked, and with nothing that closes an issue, skips CI or calls a person.
pub fn harmless(text: &str) -> String {
    let disarm = |text: String, (pattern, replacement): &(&str, &str)| {
        Regex::new(pattern).expect("a valid pattern").replace_all(&text, *replacement).into_owned()
    };
    TRIGGERS.iter().fold(Secrets::of_environment().mask(text.trim_end()), disarm)
}

/// As [`harmless`], for a commit's own message, whose trailers name who wrote and signed it.
pub fn harmless_message(message: &str) -> String {
    let is_credit = |line: &&str| {
        line.split_once(':')
            .is_some_and(|(name, _)| name.to_lowercase().ends_with("-by") && !name.contains(' '))
    };
    let credits = message.trim_end().lines().rev().take_while(is_credit).count();
    let lines = Vec::from_iter(message.trim_end().split('\n'));
    let (text, credits) = lines.split_at(lines.len() - credits);
    let gap = if text.last() == Some(&"") { "\n\n" } else { "\n" };
    format!("{}{gap}{}", harmless(&text.join("\n")), credits.join("\n")).trim().into()
}

#[test]
fn no_trigger_is_left_and_other_text_is_as_it_was() {
    for (text, expected) in [
        ("Done [skip ci] [CI SKIP]", "Done (skip ci) (CI SKIP)"),
        ("This does not fix #99.", "This does not fix issue 99."),
        ("Closes: acme/shop#3", "Closes: (see acme/shop#3)"),
        (
            "resolved https://example.com/a/b/issues/3.",
            "resolved (see https://example.com/a/b/issues/3).",
        ),
        ("Ask @lead, or a@example.com", "Ask `@lead`, or a@example.com"),
        (
            "a\nKb-Work: 1\nskip-checks: true\n--- a/f",
            "a\n> Kb-Work: 1\n> skip-checks: true\n> --- a/f",
        ),
        (
            "Fix the prefix of #3, and fix utf-8 in a[i]",
            "Fix the prefix of #3, and fix utf-8 in a[i]",
        ),
    ] {
        assert_eq!(harmless(text), expected);
    }
    let signed = "Add it\n\nSigned-off-by: A <a@example.com>";
    assert_eq!(harmless_message(signed), signed);
}
