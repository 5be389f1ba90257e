//! A profile's command, with places for what is known only when a run starts.
//!
//! A name has any number of values. `{name}` is replaced where it is a whole
//! argument, so that a task's text can never become part of another. A list
//! inside the command is repeated for each value, and so left out for none.
//! `{{name}}` is replaced inside an argument, and only for [`Values::inner`]
//! names, whose values are kb's or the config's own.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Template(pub Vec<Part>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Part {
    Word(String),
    Group(Vec<String>),
}

impl TryFrom<Value> for Template {
    type Error = &'static str;
    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let hint = r#"expected a list of arguments, all strings, like ["sh", "-c", "make test"]"#;
        serde_json::from_value(value).map(Self).map_err(|_| hint)
    }
}

/// A name that is in neither map is no placeholder, and is left as it stands.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Values {
    pub whole: BTreeMap<String, Vec<String>>,
    pub inner: BTreeMap<String, Vec<String>>,
}

impl Values {
    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item: ToString>) {
        self.whole.insert(name.into(), values.into_iter().map(|value| value.to_string()).collect());
    }

    pub fn set_inner(&mut self, name: &str, values: impl IntoIterator<Item: ToString>) {
        self.set(name, values);
        self.inner.insert(name.into(), self.whole[name].clone());
    }

    /// Drops those that `template` has no place for.
    pub fn only_for(mut self, template: &Template) -> Self {
        let is_used = |name: &String, _: &mut Vec<String>| {
            let place = format!("{{{name}}}");
            template.words().any(|word| word.contains(&place))
        };
        self.whole.retain(is_used);
        self.inner.retain(is_used);
        self
    }

    /// The text before the word's placeholder, its values, and the text after.
    fn find<'a>(&'a self, word: &'a str) -> Option<(&'a str, &'a [String], &'a str)> {
        let name = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        if let Some(values) = name.and_then(|name| self.whole.get(name)) {
            return Some(("", values, ""));
        }
        self.inner.iter().find_map(|(name, values)| {
            let (before, after) = word.split_once(&format!("{{{{{name}}}}}"))?;
            Some((before, &values[..], after))
        })
    }

    fn fill(&self, word: &str) -> Vec<String> {
        match self.find(word) {
            Some((before, values, after)) => {
                values.iter().map(|value| format!("{before}{value}{after}")).collect()
            }
            None => vec![word.into()],
        }
    }

    /// Fills a file or a variable, where each line is repeated or left out like a group.
    pub fn fill_lines(&self, text: &str) -> String {
        let inner = Self { whole: BTreeMap::new(), inner: self.inner.clone() };
        text.split_inclusive('\n').flat_map(|line| inner.fill(line)).collect()
    }
}

impl Template {
    pub fn of(words: &[String]) -> Self {
        Self(words.iter().cloned().map(Part::Word).collect())
    }

    /// Whether `word` stands outside every group.
    pub fn needs(&self, word: &str) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Word(own) if own == word))
    }

    /// Whether `word` stands anywhere.
    pub fn mentions(&self, word: &str) -> bool {
        self.words().any(|own| own == word)
    }

    fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|part| match part {
            Part::Word(word) => std::slice::from_ref(word),
            Part::Group(words) => words,
        })
    }

    /// Puts `other` in the place of `word`.
    pub fn splice(self, word: &str, other: &Self) -> Self {
        let replace =
            |part| if part == Part::Word(word.into()) { other.0.clone() } else { vec![part] };
        Self(self.0.into_iter().flat_map(replace).collect())
    }

    pub fn fill(&self, values: &Values) -> Vec<String> {
        let mut argv = Vec::new();
        for part in &self.0 {
            match part {
                Part::Word(word) => argv.extend(values.fill(word)),
                Part::Group(words) => {
                    let words: Vec<_> = words.iter().map(|word| values.fill(word)).collect();
                    if words.iter().any(Vec::is_empty) {
                        continue;
                    }
                    for round in 0..words.iter().map(Vec::len).max().unwrap_or(0) {
                        argv.extend(words.iter().map(|word| word[round % word.len()].clone()));
                    }
                }
            }
        }
        argv
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn groups_repeat_or_vanish_and_values_are_never_filled_again() {
        let command = json!([
            "x",
            ["-a", "{none}"],
            ["-d", "{two}"],
            ["<{{own}}>"],
            "{text}",
            "x{text}",
            "{{text}}",
            "{other}"
        ]);
        let mut values = Values::default();
        values.set("none", None::<&str>);
        values.set("two", ["1", "2"]);
        values.set("text", ["{two} {{own}}"]);
        values.set_inner("own", ["k"]);
        values.set_inner("unused", ["u"]);
        let template = Template::try_from(command).unwrap();
        let values = values.only_for(&template);
        assert!(!values.whole.contains_key("unused"));
        let argv = template.fill(&values);
        assert_eq!(
            argv,
            ["x", "-d", "1", "-d", "2", "<k>", "{two} {{own}}", "x{text}", "{{text}}", "{other}"]
        );
    }
}
