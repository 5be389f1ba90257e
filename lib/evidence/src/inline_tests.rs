//! Parting a Rust source file's tests from its code.
//!
//! Its tests are the top-level items that have `#[cfg(test)]` or `#[test]`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The file's text is `before`, `tests` and `after`, except that all of its tests stand together.
#[derive(Default)]
pub struct Parts {
    before: String,
    pub tests: String,
    after: String,
}

impl Parts {
    /// `None` if it is not Rust, or is not well formed.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        if !path.ends_with(".rs") || text.contains(['\u{fffd}', '\u{feff}']) {
            return None;
        }
        let tokens = Vec::from_iter(text.parse::<TokenStream>().ok()?);
        let mut parts = Self::default();
        let (mut start, mut is_test) = (0, false);
        for (at, token) in tokens.iter().enumerate() {
            let follows = |mark| at > 0 && is_mark(tokens.get(at - 1), mark);
            let is_last = match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                    is_test |= follows('#') && marks_a_test(&group.stream().to_string());
                    follows('!') && at > 1 && is_mark(tokens.get(at - 2), '#')
                }
                TokenTree::Group(group) => {
                    group.delimiter() == Delimiter::Brace && !is_mark(tokens.get(at + 1), ';')
                }
                token => is_mark(Some(token), ';'),
            };
            if is_last {
                let end = token.span().byte_range().end;
                parts.part_for(is_test).push_str(text.get(start..end)?);
                (start, is_test) = (end, false);
            }
        }
        parts.after += text.get(start..)?;
        Some(parts)
    }

    fn part_for(&mut self, is_test: bool) -> &mut String {
        match (is_test, self.tests.is_empty()) {
            (true, _) => &mut self.tests,
            (false, true) => &mut self.before,
            (false, false) => &mut self.after,
        }
    }

    /// This file's code with another's tests.
    pub fn with_tests_of(&self, other: &Self) -> String {
        [&*self.before, &other.tests, &self.after].concat()
    }

    pub fn code(&self) -> String {
        self.with_tests_of(&Self::default())
    }
}

fn is_mark(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark)
}

fn marks_a_test(attribute: &str) -> bool {
    let attribute = attribute.replace(' ', "");
    let name = attribute.split('(').next().unwrap_or_default();
    attribute == "cfg(test)"
        || attribute.starts_with("cfg(all(test,")
        || name == "test"
        || name.ends_with("::test")
}

#[test]
fn tests_change_places_and_the_code_stays() {
    let code = "//! Sums.\n\nconst BRACE: &str = \"\n}\n#[cfg(test)]\";\n\nfn add() {}";
    let tests = "\n\n/// Why.\n#[cfg(test)]\nmod tests {\n    fn é() { '}'; }\n}";
    let with = Parts::of("a.rs", &format!("{code}{tests}\n")).unwrap();
    let without = Parts::of("a.rs", "fn add() { 1 }\n").unwrap();
    assert_eq!(with.with_tests_of(&without), format!("{code}\n"));
    assert_eq!(without.with_tests_of(&with), format!("fn add() {{ 1 }}{tests}\n"));
    assert!(Parts::of("a.rs", "fn add() {").is_none());
}
