//! Finding the failing test and its message in what a check has printed.
//!
//! A test runner ends with totals and advice, so its last line says nothing.

use crate::text;
use regex_lite::Regex;

const LONGEST: usize = 300;

/// For each family of runners: the line that names a failed test, and the lines with its message.
/// The first group of each is what is kept.
const RUNNERS: [(&str, &str); 9] = [
    // pytest cuts the message in its summary short, so the lines above are read.
    (r"^_{2,} (.+?) _{2,}$", r"^E +([^+\s].*)"),
    (r"^(?:FAILED|ERROR) (\S+(?:::|\.py).*)", r"$^"),
    // unittest
    (r"^(?:FAIL|ERROR): (\w+ \(.*\))", r"^([\w.]*(?:Error|Exception)\b.*)"),
    // cargo
    (r"^---- (.+) stdout ----$", r"^(?:thread '.*|note: .*|([^-\s].*|\s+(?:left|right):.*))$"),
    // TAP, as `node --test` prints it
    (
        r"^\s*not ok \d+ (?:- )?([^#]+)$",
        r"^(?:\s+error: '(.+)'|\s+error: ([^|].*)|\s{4,}([^\s:]+(?: .*)?))$",
    ),
    // Node's own reporter, Jest, Vitest and Mocha
    (
        r"^\s*(?:✖ ([^(]+) \([\d.]+m?s\)|● (.+)|FAIL +(\S+ > .+)|\d+\) (.+))$",
        r"^\s*(\w*Error\b.*|expect\(.*|Expected:.*|Received:.*|\S+ !==? \S+)$",
    ),
    // Go
    (r"^\s*--- FAIL: (\S+)", r"^\s+(\S+\.go:\d+: .*)"),
    // Maven and Gradle
    (r"^\[ERROR\] {2,}(\S+:\d+ .*)", r"$^"),
    (r"^(\S+ > .+) FAILED$", r"^\s+(\S.*)"),
];

/// Lines that name a failure, where no runner is known. The first kind that is there is taken.
const OTHERS: [&str; 3] = [
    r"Assertion .* failed|^\s*FAIL(ED|URE)?\b|\bFAIL(ED)?$",
    r"^\S*:\d+(:\d+)?:? (fatal )?error\b|^error(\[\w+\])?: |^[#\s]*\w*Error\b.*: |undefined reference",
    r"(?i)\b(fail(s|ed|ure)?|expected)\b",
];

/// What tools print around a failure.
const NOISE: &str = concat!(
    r"^\s*(npm (notice|warn|error|ERR!)|g?make(\[\d+\])?: |# \w+ [\d.]+$|ℹ |ELIFECYCLE|info Visit|",
    r"error Command failed|error: test failed|error: could not compile)|\b0 fail",
);

/// The first failing test with its message, or else the line that says most. `None` if it is blank.
pub fn in_output(output: &str) -> Option<String> {
    let output = text::uncoloured(output);
    let lines = Vec::from_iter(output.lines().map(|line| text::head(line.trim_end(), 1000)));
    let found = RUNNERS.iter().find_map(|(name, message)| test(&lines, name, message));
    // That is all that Node says of a file which it could not load.
    let found =
        found.filter(|test| !test.ends_with(": test failed")).or_else(|| telling_line(&lines))?;
    Some(text::head(found.trim(), LONGEST).into())
}

/// Why `setup` has failed: its last line, or npm's first lines of error, since that ends with the path of a log.
pub fn in_setup(output: &str) -> Option<String> {
    let output = text::uncoloured(output);
    let last = text::last_lines(&output, 1, 1000)?;
    let of_npm = pattern(r"^npm (?:error|ERR!) (.+)");
    if !of_npm.is_match(&last) {
        return Some(last);
    }
    let errors = Vec::from_iter(output.lines().filter_map(|line| kept(&of_npm, line)).take(3));
    Some(text::head(&format!("npm: {}", errors.join("; ")), LONGEST).into())
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

fn kept<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    Some(pattern.captures(line)?.iter().skip(1).flatten().next()?.as_str().trim())
}

fn test(lines: &[&str], name: &str, message: &str) -> Option<String> {
    const LINES_READ: usize = 200;
    const LINES_KEPT: usize = 3;
    let (name, message) = (pattern(name), pattern(message));
    let is_name = |found: &&str| found.contains(char::is_alphanumeric);
    let (at, test) =
        (0..).zip(lines).find_map(|(at, line)| Some((at, kept(&name, line).filter(is_name)?)))?;
    let below = lines[at + 1..].iter().take(LINES_READ).filter(|line| !line.is_empty());
    let said =
        below.map(|line| kept(&message, line)).skip_while(Option::is_none).map_while(|part| part);
    let said = Vec::from_iter(said.take(LINES_KEPT)).join(" ");
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(if said.is_empty() { test.into() } else { format!("{test}: {said}") })
}

fn telling_line(lines: &[&str]) -> Option<String> {
    let noise = pattern(NOISE);
    let written = || lines.iter().filter(|line| !line.trim().is_empty());
    let telling = Vec::from_iter(written().filter(|line| !noise.is_match(line)));
    let first_of = |kind: &&str| {
        let kind = pattern(kind);
        telling.iter().find(|line| kind.is_match(line)).copied()
    };
    let line = OTHERS.iter().find_map(first_of).or(telling.last().copied());
    line.or(written().next_back()).map(ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::{in_output, in_setup};

    #[test]
    fn npms_cause_is_given_in_place_of_the_path_of_its_log() {
        let output = "npm error code E404\nnpm error 404 Not Found\nnpm error 404 shop@1 is not in this registry\n\
                      npm error A complete log of this run can be found in: /gone.log\n";
        assert_eq!(
            in_setup(output).unwrap(),
            "npm: code E404; 404 Not Found; 404 shop@1 is not in this registry"
        );
        assert_eq!(in_setup("working\nno such file\n").unwrap(), "no such file");
    }

    #[test]
    fn each_runner_gives_its_failing_test_and_message() {
        for (runner, output, expected) in [
            (
                "pytest",
                "F.\n____ test_round ____\n\n>   assert total(1) == 3\nE   assert 2 == 3\n\n\
                 FAILED tests/test_a.py::test_round - assert 2...\n1 failed in 0.01s\n",
                "test_round: assert 2 == 3",
            ),
            (
                "unittest",
                "FAIL: test_add (t.T.test_add)\n------\nTraceback:\n  File \"t.py\"\n\
                 AssertionError: 1 != 2\n\nRan 1 test\n\nFAILED (failures=1)\n",
                "test_add (t.T.test_add): AssertionError: 1 != 2",
            ),
            (
                "cargo",
                "failures:\n\n---- tests::adds stdout ----\n\nthread 'tests::adds' panicked at a.rs:3:5:\n\
                 assertion `left == right` failed\n  left: 1\n right: 2\nnote: run with\n\nerror: test failed\n",
                "tests::adds: assertion `left == right` failed left: 1 right: 2",
            ),
            (
                "node",
                "not ok 1 - adds\n  ---\n  duration_ms: 1.2\n  error: |-\n    Expected values to be equal:\n    \n    \
                 1 !== 2\n    \n  code: 'ERR_ASSERTION'\n# fail 1\n# duration_ms 171.7\nnpm notice\n",
                "adds: Expected values to be equal: 1 !== 2",
            ),
            (
                "jest",
                "FAIL ./a.test.js\n  ● sum › adds\n\n    expect(received).toBe(expected)\n\n    Expected: 4\n    \
                 Received: 3\n\n      2 |\nTests: 1 failed\n",
                "sum › adds: expect(received).toBe(expected) Expected: 4 Received: 3",
            ),
            (
                "go",
                "--- FAIL: TestAdd (0.00s)\n    a_test.go:7: got 1\nFAIL\n",
                "TestAdd: a_test.go:7: got 1",
            ),
            (
                "make",
                "./t\nt: t.c:4: main: Assertion `f(1) == 2' failed.\nmake: *** [Makefile:2: test] Aborted\n",
                "t: t.c:4: main: Assertion `f(1) == 2' failed.",
            ),
            (
                "node, with a file that does not load",
                "# Error: Cannot find module './a'\nnot ok 1 - /t/a.test.js\n  error: 'test failed'\n",
                "# Error: Cannot find module './a'",
            ),
            ("a script", "one\nno price\nmake: *** [test] Error 1\n", "no price"),
            (
                "only noise",
                "make: *** No rule to make target\n",
                "make: *** No rule to make target",
            ),
        ] {
            assert_eq!(in_output(output).unwrap(), expected, "{runner}");
        }
        assert_eq!(in_output(" \n"), None);
    }
}
