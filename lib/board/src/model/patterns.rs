//! Patterns for the paths of a repository, written as in `.gitignore`.

use serde::{Deserialize, Serialize};

/// With no slash but at its end, it matches at any depth. One that matches a folder matches all below it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PathPattern {
    source: String,
    glob: glob::Pattern,
    is_anchored: bool,
}

crate::json_shape!(PathPattern => {"type": "string"});

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let refuse = |why: &str| format!("{source:?} is not a pattern for paths: {why}");
        let path = source.trim_end_matches('/');
        let is_anchored = path.contains('/');
        let path = path.trim_start_matches("./").trim_start_matches('/');
        if path.is_empty() || path != path.trim() || path.contains(char::is_control) {
            return Err(refuse("it is empty, or has a space at one end or a control character"));
        }
        if path.starts_with('~') || path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Err(refuse("write the path from the top of the repository"));
        }
        if path.starts_with('!') || path.contains(['{', '}', '\\']) {
            return Err(refuse("only `*`, `**`, `?` and `[…]` are special, and `/` parts folders"));
        }
        let glob = glob::Pattern::new(path).map_err(|why| refuse(why.msg))?;
        Ok(Self { source, glob, is_anchored })
    }
}

impl From<PathPattern> for String {
    fn from(pattern: PathPattern) -> Self {
        pattern.source
    }
}

impl PathPattern {
    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn matches(&self, path: &str) -> bool {
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        let file = Some(path).filter(|_| !self.source.ends_with('/'));
        folders.chain(file).any(|place| {
            let name = place.rsplit('/').next().unwrap_or(place);
            self.glob.matches_with(if self.is_anchored { place } else { name }, options)
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Patterns(pub Vec<PathPattern>);

impl Patterns {
    /// For kb's own lists, which have spaces between their patterns.
    pub fn of(list: &str) -> Self {
        let read = |word: &str| word.to_owned().try_into().expect("a valid pattern");
        Self(list.split_whitespace().map(read).collect())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(path))
    }

    pub fn with(mut self, other: &Self) -> Self {
        for pattern in &other.0 {
            if !self.0.contains(pattern) {
                self.0.push(pattern.clone());
            }
        }
        self
    }
}

#[test]
fn a_pattern_matches_as_in_gitignore() {
    for (pattern, path, expected) in [
        ("Makefile", "sub/Makefile", true),
        ("/Makefile", "sub/Makefile", false),
        ("./Makefile", "Makefile", true),
        ("tests", "a/tests/b/c.py", true),
        ("tests/", "tests", false),
        ("tests/**", "tests/b/c.py", true),
        ("src/*.rs", "src/a/b.rs", false),
        ("**/golden/*", "golden/a", true),
        ("*.yml", ".github/.ci.yml", true),
    ] {
        assert_eq!(Patterns::of(pattern).matches(path), expected, "{pattern} on {path}");
    }
}
