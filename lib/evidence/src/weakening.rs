//! Tests that a change deletes, skips or takes assertions from.
//!
//! All of a change's tests are read together, so one that has only moved is not missed.

use crate::dead_code::live_lines;
use crate::diff::{Texts, extension};
use crate::pattern;
use crate::roles::{Reading, Role};
use crate::spoiling::is_prose;
use anyhow::Result;
use kb_board::{Flag, FlagKind, text};
use regex_lite::Regex;
use std::collections::HashSet;

/// The first line of a test.
const DEFINITION: &str = concat!(
    r"^(async )?def test|^(await )?[xf]?(\w\.)?(it|test)(\.\w+)*\(|^#\[(\w+::)?test\b|^func Test|",
    r#"^@(Parameterized)?Test\b|^(static )?(void|int) test|^TEST(_F|_P|_CASE)?\(|^@test |^x?it ['"]"#,
);

/// These keep one test from running, or from counting.
const SKIP: &str = concat!(
    r"^@\S*\b(skip\w*|xfail|expectedFailure|Disabled|Ignore)\b|^#\[(ignore|should_panic)|^#\[cfg_attr\(.*ignore|",
    r"\b(pytest\.(skip|xfail|importorskip)|skipTest|t\.Skip\w*|GTEST_SKIP)\(|\bSkipTest\b|",
    r"\b(it|test|describe|suite|this|t)\.(skip|todo)\b|^x(it|test|describe)\b|\b(skip|todo): *[^f\s]",
);

/// These do that to many tests, wherever they stand.
const SKIP_MANY: &str = concat!(
    r"\b(it|test|describe)\.only\b|^f(it|describe)\(|^pytestmark\b.*(skip|xfail)|^__test__ *= *False|",
    r"^collect_ignore|^def pytest_(collection_modifyitems|ignore_collect|runtest_makereport|pyfunc_call)|",
    r"^#!?\[cfg\((any\(\)|false|not\(test\))\)\]|^#if +0\b|^#define NDEBUG",
);

const ASSERTION: &str = concat!(
    r"\b(assert|ASSERT|EXPECT|CHECK|REQUIRE)\w*\s*[(!.]|^assert\s|\bexpect\(|\bpytest\.raises\(|\.should\b|",
    r#"\brequire\(["'](node:)?assert(/strict)?["']\)[(.]\w*\(|"#,
    r"^t\.(ok|is|true|false|same|match|throws|\w*[eE]qual)\w*\(|",
    // A test in shell has no word for one.
    r"^(! )?((\[\[?|test) (-\w |! |.*\$)|(grep|diff|cmp) [^=])|\|\| *(\{.*)?\b(exit|fail|return) ",
);
/// An assertion that needs nothing of the code but that it is there.
const TRIVIAL: &str = r"^assert(\.ok)?!?[ (]+(True|true|1|callable\(.*|\w+( is not None)?|typeof .*)\)?;?$|assertTrue\(True\)";
const TAUTOLOGY: &str = r"\bor (True|1)\b|\|\| *(true|1)\b";
const LITERAL: &str =
    r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\b\d[\w.]*|\b(?:[Tt]rue|[Ff]alse|None|null)\b"#;
const TABLE: &str = r"parametrize|\.each\b|subTest|^for ";
const LONGEST_LINE: usize = 500;

struct Finder {
    definition: Regex,
    skip: Regex,
    skip_many: Regex,
    assertion: Regex,
    literal: Regex,
}

/// The changed lines of all the tests, each with its file. Comments are left out.
#[derive(Default)]
struct Lines<'a> {
    added: Vec<(&'a str, &'a str)>,
    removed: Vec<(&'a str, &'a str)>,
}

/// The tests of one changed file.
pub struct ChangedTests<'a> {
    pub file: &'a str,
    pub is_new: bool,
    pub texts: Texts,
}

/// `has_lost_its_tests` is asked of each file that has no tests any more.
pub fn weakened(
    mut tests: Vec<ChangedTests>,
    has_lost_its_tests: impl Fn(&str) -> bool,
) -> Vec<Flag> {
    if tests.is_empty() {
        return Vec::new();
    }
    let finder = Finder {
        definition: pattern(DEFINITION),
        skip: pattern(SKIP),
        skip_many: pattern(SKIP_MANY),
        assertion: pattern(ASSERTION),
        literal: pattern(LITERAL),
    };
    let live = |text: &str| live_lines(text, |line| finder.is_definition(line));
    for one in tests.iter_mut().filter(|one| !one.texts.is_binary()) {
        one.texts = Texts { old: live(&one.texts.old), new: live(&one.texts.new) };
    }
    let mut lines = Lines::default();
    let mut flags = Vec::new();
    for ChangedTests { file, is_new, texts } in tests.iter().filter(|one| !one.texts.is_binary()) {
        lines.added.extend(code(texts.added()).map(|line| (*file, line)));
        lines.removed.extend(code(texts.removed()).map(|line| (*file, line)));
        if !is_new || file.ends_with("conftest.py") {
            flags.extend(
                finder.skipped(file, texts).map(|line| flag(file, "a test is skipped", line)),
            );
        }
    }
    for ChangedTests { file, texts, .. } in
        tests.iter().filter(|one| one.texts.new.trim().is_empty())
    {
        let has_named_tests = texts.old.lines().any(|line| finder.is_definition(line.trim()));
        if has_lost_its_tests(file)
            && !has_named_tests
            && !texts.old.trim().is_empty()
            && !is_among(&texts.removed(), &lines.added)
        {
            flags.push(Flag::new(
                FlagKind::TestsChanged,
                vec![file.to_string()],
                "a file of the tests is deleted or emptied",
            ));
        }
    }
    flags.extend(finder.deleted(&lines).or_else(|| finder.lost_assertion(&lines)));
    flags
}

impl Reading<'_> {
    pub(crate) fn weakened_tests(&self) -> Result<Vec<Flag>> {
        let mut tests = Vec::new();
        for (file, _) in
            self.files().filter(|(file, role)| *role == Role::Test && !is_prose(&file.name))
        {
            tests.push((file, self.diff.texts(file)?));
        }
        for one in self.mixed_files()? {
            tests.push((one.file, Texts { old: one.old.tests, new: one.new.tests }));
        }
        let tests = tests.into_iter().map(|(file, texts)| ChangedTests {
            file: &file.name,
            is_new: file.old.is_none(),
            texts,
        });
        Ok(weakened(tests.collect(), |name| self.has_lost_its_tests(name)))
    }

    /// It is deleted or held only tests, and has not just been renamed.
    fn has_lost_its_tests(&self, name: &str) -> bool {
        let files = &self.diff.files;
        files.iter().find(|file| file.name == name).is_some_and(|file| {
            let has_moved =
                files.iter().any(|other| other.new == file.old && self.is_test(&other.name));
            (self.is_test(name) || file.is_deleted()) && !has_moved
        })
    }

    /// Whether the change's tests have failed only because they could not load its code, and assert nothing of that.
    pub fn tests_only_load_it(&self, output: &str) -> Result<bool> {
        let signs = [
            "ImportError",
            "ModuleNotFoundError",
            "Cannot find module",
            "does not provide an export",
        ];
        if !signs.iter().any(|sign| output.contains(sign)) {
            return Ok(false);
        }
        let (assertion, trivial) = (pattern(ASSERTION), pattern(TRIVIAL));
        for (file, _) in self.files().filter(|(_, role)| *role == Role::Test) {
            let texts = self.diff.texts(file)?;
            if code(texts.added()).any(|line| assertion.is_match(line) && !trivial.is_match(line)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn code(lines: Vec<&str>) -> impl Iterator<Item = &str> {
    let is_comment = |line: &&str| {
        ["# ", "#assert", "//", "/*", "* "].iter().any(|start| line.starts_with(start))
    };
    lines
        .into_iter()
        .filter(move |line| !is_comment(line))
        .map(|line| text::head(line, LONGEST_LINE))
}

/// Whether most of `lines` are there.
fn is_among(lines: &[&str], others: &[(&str, &str)]) -> bool {
    let others = HashSet::<_>::from_iter(others.iter().map(|(_, line)| *line));
    lines.iter().filter(|line| others.contains(*line)).count() * 2 > lines.len()
}

fn flag(file: &str, what: &str, line: &str) -> Flag {
    Flag::new(
        FlagKind::TestsChanged,
        vec![file.into()],
        format!("{what}: {}", text::head(line, 120)),
    )
}

impl Finder {
    fn is_definition(&self, line: &str) -> bool {
        self.definition.is_match(text::head(line, LONGEST_LINE))
    }

    /// A line that the change adds in order to skip a test which was there before.
    fn skipped<'a>(&self, name: &str, texts: &'a Texts) -> Option<&'a str> {
        let added = Vec::from_iter(code(texts.added()));
        let is_script = ["sh", "bash", ""].contains(&extension(name));
        let ends_well =
            |line: &&&str| is_script && (**line == "exit 0" || line.ends_with("|| true"));
        if let Some(line) =
            added.iter().find(|line| self.skip_many.is_match(line) || ends_well(line))
        {
            return Some(line);
        }
        let old_names =
            HashSet::<_>::from_iter(texts.old.lines().filter_map(|line| self.name_in(line.trim())));
        let old_skips = self.skips(&texts.old);
        let mut skips = self.skips(&texts.new);
        skips.retain(|skip| !old_skips.contains(skip));
        let is_old = |test: &Option<&str>| test.is_none_or(|name| old_names.contains(name));
        skips.into_iter().find(|(test, _)| is_old(test)).map(|(_, line)| line)
    }

    /// Each line that skips a test, with the name of that. An attribute stands before its test.
    fn skips<'a>(&self, text: &'a str) -> Vec<(Option<&'a str>, &'a str)> {
        let lines = Vec::from_iter(code(text.lines().map(str::trim).collect()));
        let test_at = |at: usize| {
            if lines[at].starts_with(['@', '#']) {
                lines[at..].iter().find_map(|line| self.name_in(line))
            } else {
                lines[..=at].iter().rev().find_map(|line| self.name_in(line))
            }
        };
        let places = (0..lines.len()).filter(|&at| self.skip.is_match(lines[at]));
        places.map(|at| (test_at(at), lines[at])).collect()
    }

    /// The name of the test, the group of tests or the function that starts on this line.
    fn name_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        let starts =
            ["def ", "async def ", "class ", "fn ", "async fn ", "func ", "void ", "public void "];
        if let Some(rest) = starts.iter().find_map(|start| line.strip_prefix(start)) {
            return rest.split(['(', ':']).next();
        }
        let line = text::head(line, LONGEST_LINE);
        let is_named_in_quotes = self.definition.is_match(line) || line.contains("describe");
        line.split(['"', '\'', '`']).nth(1).filter(|_| is_named_in_quotes)
    }

    /// Tests may become the rows of one table. What they assert then tells whether any was lost.
    fn deleted(&self, lines: &Lines) -> Option<Flag> {
        let defined = |all: &[(&'_ str, &'_ str)]| {
            all.iter().filter(|(_, line)| self.definition.is_match(line)).count()
        };
        let table = pattern(TABLE);
        if defined(&lines.removed) <= defined(&lines.added)
            || lines.added.iter().any(|(_, line)| table.is_match(line))
        {
            return None;
        }
        let is_gone = |line: &str| !lines.added.iter().any(|(_, added)| *added == line);
        let mut gone = lines.removed.iter().filter(|(_, line)| is_gone(line));
        let named = gone
            .clone()
            .find(|(_, line)| self.definition.is_match(line) && !line.starts_with(['#', '@']));
        let (file, line) = named
            .or(gone.find(|(_, line)| self.name_in(line).is_some()))
            .or(lines.removed.first())?;
        Some(flag(file, "a test is deleted", self.name_in(line).unwrap_or(line)))
    }

    /// An assertion is known by its numbers and strings, so that it may be reworded or laid out anew.
    fn lost_assertion(&self, lines: &Lines) -> Option<Flag> {
        let literals = |line: &str| {
            let found = self.literal.find_iter(line);
            String::from_iter(
                found.map(|found| format!("\n{}", found.as_str().trim_matches(['"', '\'']))),
            )
        };
        let is_assertion = |(_, line): &&(&str, &str)| self.assertion.is_match(line);
        let (mut added, mut removed) =
            (lines.added.iter().filter(is_assertion), lines.removed.iter().filter(is_assertion));
        removed.clone().next()?;
        let tautology = pattern(TAUTOLOGY);
        let are_fewer = added.clone().count() < removed.clone().count();
        if let Some((file, line)) = added.find(|(_, line)| tautology.is_match(line)) {
            return Some(flag(file, "an assertion cannot fail", line));
        }
        let kept = String::from_iter(lines.added.iter().map(|(_, line)| literals(line))) + "\n";
        let is_lost = |line: &str| match literals(line) {
            own if own.is_empty() => are_fewer,
            own => !kept.contains(&(own + "\n")),
        };
        let (file, line) = removed.find(|(_, line)| is_lost(line))?;
        Some(flag(file, "an assertion is changed, removed or no longer reached", line))
    }
}
