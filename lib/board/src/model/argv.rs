//! A command, as a list of words.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// A program and its arguments. No shell ever reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Argv(Vec<String>);

impl Argv {
    /// This command and then `next`, if this one succeeds. The shell gets their words as arguments.
    pub fn and(&self, next: &Self) -> Self {
        let marks = |first: usize, count: usize| {
            Vec::from_iter((first..first + count).map(|at| format!("\"${{{at}}}\""))).join(" ")
        };
        let count = self.0.len();
        let script = format!("{} && {}", marks(1, count), marks(count + 1, next.0.len()));
        Self([&["sh".into(), "-c".into(), script, "sh".into()], &self.0[..], &next.0].concat())
    }

    pub fn new(words: Vec<String>) -> Result<Self, String> {
        if words.first().is_none_or(String::is_empty) {
            return Err("the command names no program".into());
        }
        if words.iter().any(|word| word.contains('\0')) {
            return Err("an argument holds a NUL character, which no program can be given".into());
        }
        Ok(Self(words))
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }
}

impl TryFrom<Value> for Argv {
    type Error = String;
    fn try_from(value: Value) -> Result<Self, String> {
        let hint = r#"expected a list of arguments, all strings, like ["sh", "-c", "make test"]"#;
        Self::new(serde_json::from_value(value).map_err(|_| hint)?)
    }
}

/// As it would be typed at a shell.
impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&shlex::try_join(self.0.iter().map(String::as_str)).map_err(|_| fmt::Error)?)
    }
}
