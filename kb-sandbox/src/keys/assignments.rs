//! The variables and fields that a settings file sets.
//!
//! JSON is parsed. A dotenv file, TOML and YAML all have a name, a colon or an equals sign, and a value.

use regex_lite::Regex;
use serde_json::Value;

const ASSIGNMENT: &str = r#"([A-Za-z_]\w*)["']?[ \t]*(?:[:=][ \t]*(?:"([^"\\\n]*)|'([^'\n]*)|([^\s"',{}\\]+))|:\s*"([^"\\\n]*))"#;

pub struct Assignment {
    /// In JSON, the names of the objects around it and then its own. Otherwise its own alone.
    pub path: Vec<String>,
    pub value: String,
    pub is_comment: bool,
}

impl Assignment {
    /// A name such as `shop.key` is that of a field in a JSON object.
    pub fn is_for(&self, name: &str) -> bool {
        self.path.ends_with(&Vec::from_iter(name.split('.').map(String::from)))
    }

    /// As opposed to nothing, or a reference to another variable.
    pub fn has_value(&self) -> bool {
        !self.value.is_empty() && !self.value.starts_with(['$', '{']) && self.value != "null"
    }
}

pub fn all(text: &str) -> Vec<Assignment> {
    in_json(text).unwrap_or_else(|| in_lines(text))
}

/// What `text` sets the variable to.
pub fn value(text: &str, name: &str) -> Option<String> {
    let last = all(text).into_iter().rfind(|one| !one.is_comment && one.is_for(name));
    last.filter(Assignment::has_value).map(|one| one.value)
}

/// Each string in it. `None` if it is no JSON.
pub fn in_json(text: &str) -> Option<Vec<Assignment>> {
    let mut open =
        vec![(Vec::new(), serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?)];
    let mut found = Vec::new();
    while let Some((path, value)) = open.pop() {
        let inner: Vec<(String, Value)> = match value {
            Value::Object(fields) => fields.into_iter().collect(),
            Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            Value::String(value) => {
                found.push(Assignment { path, value, is_comment: false });
                continue;
            }
            _ => continue,
        };
        open.extend(
            inner.into_iter().rev().map(|(name, value)| ([&path[..], &[name]].concat(), value)),
        );
    }
    Some(found)
}

fn in_lines(text: &str) -> Vec<Assignment> {
    let pattern = Regex::new(ASSIGNMENT).expect("a valid pattern");
    let read = |found: regex_lite::Captures| {
        let line = text[..found.get(0)?.start()].rsplit(['\n', '\r']).next()?;
        let line = line.trim_start_matches([' ', '\t', '\u{feff}']);
        Some(Assignment {
            path: vec![found[1].into()],
            value: found.iter().skip(2).flatten().next()?.as_str().into(),
            is_comment: line.starts_with('#') || line.starts_with("//") || line.ends_with(" # "),
        })
    };
    pattern.captures_iter(text).filter_map(read).collect()
}

#[test]
fn a_value_is_found_however_its_file_is_written() {
    for text in [
        "A_KEY=found",
        "\u{feff}export A_KEY='found' # a note\r\n",
        "A_KEY = \"found\"\n# A_KEY=old\nNOT_A_KEY=other",
        "env = { B = 1, A_KEY = \"found\" }",
        r##"{"env":{"B":"#x","A_KEY":"found"}}"##,
        "{\"A_KEY\":\n  \"found\"}",
        "// JSON with comments\n{\"A_KEY\":\n  \"found\"}",
        "env:\n  A_KEY: found\n",
    ] {
        assert_eq!(value(text, "A_KEY").as_deref(), Some("found"), "{text}");
    }
    let two = r#"{"a": {"type": "api", "key": "found"}, "b": {"key": "other"}}"#;
    assert_eq!(value(two, "a.key").as_deref(), Some("found"));
    for text in ["A_KEY=\nB=x", "A_KEY=${OTHER}", r#"{"A_KEY": null}"#, r#"env_key = "A_KEY""#] {
        assert_eq!(value(text, "A_KEY"), None, "{text}");
    }
}
