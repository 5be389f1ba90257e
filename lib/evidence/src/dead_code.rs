//! The lines of a test file that can no longer fail a test, though they are still there.
//!
//! Blocks are found by their indentation, which serves for any language that is laid out as usual.

use crate::pattern;
use regex_lite::Regex;

/// The rest of its block is never reached.
const RETURN: &str = r"^(if \(?(true|True|1)\)?:? )?return( None| 0| Ok\(\(\)\))?;?\s*(#.*|//.*)?$";
/// What is inside never runs, or its failure is dropped.
const SILENCER: &str =
    r"^(if|while) \(?(false|False|0)\)?:?( \{)?\s*(#.*|//.*)?$|^with .*\bsuppress\(";
const HANDLER: &str = r"^(\} *)?(except|catch)\b";
const FAILS_AGAIN: &str = r"\b(raise|throw|fail|assert\w*|expect|reject|done)\b";
const FUNCTION: &str = r"^(?:async )?(?:def|fn|class|func|function) (\w+)";

struct Reader<'a> {
    text: &'a str,
    lines: Vec<&'a str>,
    patterns: [Regex; 5],
}

/// `text` without such lines. `is_definition` says whether a line begins a test.
pub fn live_lines(text: &str, is_definition: impl Fn(&str) -> bool) -> String {
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    // A file with no test has helpers, which other files call.
    if !lines.iter().any(|line| is_definition(line.trim())) {
        return text.into();
    }
    let reader = Reader {
        text,
        lines,
        patterns: [RETURN, SILENCER, HANDLER, FAILS_AGAIN, FUNCTION].map(pattern),
    };
    let mut live = String::new();
    let mut at = 0;
    while let Some(line) = reader.lines.get(at) {
        live += &format!("{line}\n");
        at = if is_definition(line.trim()) { at + 1 } else { reader.next_live(at) };
    }
    live
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl Reader<'_> {
    fn next_live(&self, at: usize) -> usize {
        let [returns, silences, ..] = &self.patterns;
        let (line, depth) = (self.lines[at].trim(), indentation(self.lines[at]));
        if line.contains("return") && returns.is_match(line) {
            self.first_above(at, depth)
        } else if silences.is_match(line) || self.is_swallowed(at) || self.is_never_called(at) {
            self.first_above(at, depth + 1)
        } else {
            at + 1
        }
    }

    /// The first line after `at` that is indented by less than `depth`.
    fn first_above(&self, at: usize, depth: usize) -> usize {
        (at + 1..self.lines.len())
            .find(|&next| indentation(self.lines[next]) < depth)
            .unwrap_or(self.lines.len())
    }

    fn is_swallowed(&self, at: usize) -> bool {
        let [_, _, handler, fails_again, _] = &self.patterns;
        if !["try:", "try {"].contains(&self.lines[at].trim()) {
            return false;
        }
        let depth = indentation(self.lines[at]) + 1;
        let start = self.first_above(at, depth);
        let Some(line) =
            self.lines.get(start).map(|line| line.trim()).filter(|line| handler.is_match(line))
        else {
            return false;
        };
        let is_narrow = line.starts_with("except ")
            && !line.contains("Exception")
            && !line.contains("AssertionError");
        !is_narrow
            && !self.lines[start..self.first_above(start, depth)]
                .iter()
                .any(|line| fails_again.is_match(line))
    }

    /// As a test is once it has lost its name or its attribute.
    fn is_never_called(&self, at: usize) -> bool {
        let line = self.lines[at].trim();
        let Some(found) = self.patterns[4].captures(line) else { return false };
        let has_attribute = at > 0
            && self.lines[at - 1].trim().starts_with(['@', '#'])
            && !self.lines[at - 1].trim().starts_with("# ");
        let is_suite = line.starts_with("class ") && (line.contains("Test") || line.contains('('));
        !has_attribute && !is_suite && self.text.matches(&found[1]).nth(1).is_none()
    }
}

#[test]
fn an_assertion_is_dead_only_where_it_cannot_fail_a_test() {
    for (body, is_live) in [
        ("def test_a():\n    return  # flaky\n    assert f(1)", false),
        ("def test_a():\n    if windows:\n        return\n    assert f(1)", true),
        (
            "def test_a():\n    try:\n        assert f(1)\n    except AssertionError:\n        pass",
            false,
        ),
        ("def test_a():\n    try:\n        assert f(1)\n    finally:\n        tidy()", true),
        ("def test_a():\n    if False:\n        assert f(1)", false),
        ("def old_a():\n    assert f(1)\ndef test_b():\n    pass", false),
        ("def check():\n    assert f(1)\ndef test_b():\n    check()", true),
        ("class TestA:\n    def test_a(self):\n        assert f(1)", true),
    ] {
        let live = live_lines(body, |line| line.starts_with("def test"));
        assert_eq!(live.contains("assert f"), is_live, "{body}");
    }
}
