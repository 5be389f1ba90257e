//! What a sandbox lets in, beyond its workspace and the system.

use super::Network;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Confinement {
    pub sandbox_read: Vec<PathBuf>,
    pub sandbox_write: Vec<PathBuf>,
    pub network: Network,
    /// Names of the tick's variables. One that ends in `*` stands for all that start so.
    pub pass_env: Vec<String>,
    /// The profiles, beside its own, that it may give work to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_assign: Vec<String>,
    /// The profile has no settings of its own for a sandbox. Its reviews then have their
    /// author's, and the tasks that it plans have their own profile's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gives_way: bool,
}

impl Confinement {
    /// What both allow. `None` is no sandbox, which allows all.
    pub fn tightest(one: Option<&Self>, other: Option<&Self>) -> Option<Self> {
        let (Some(one), Some(other)) = (one, other) else { return one.or(other).cloned() };
        let readable = |of: &Self| [&of.sandbox_read[..], &of.sandbox_write].concat();
        let is_below = |inner: &PathBuf, outer: &PathBuf| inner.starts_with(outer);
        let sandbox_write = common(&one.sandbox_write, &other.sandbox_write, is_below);
        let mut sandbox_read = common(&readable(one), &readable(other), is_below);
        sandbox_read.retain(|path| !sandbox_write.contains(path));
        Some(Self {
            sandbox_read,
            sandbox_write,
            network: one.network.within(&other.network),
            pass_env: common(&one.pass_env, &other.pass_env, |name, pattern| {
                names_variable(pattern, name)
            }),
            may_assign: common(&one.may_assign, &other.may_assign, String::eq),
            gives_way: false,
        })
    }
}

pub fn names_variable(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// Those of each list that are part of something in the other.
fn common<T: Clone + Ord>(ours: &[T], theirs: &[T], is_part: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let mut both = Vec::new();
    for (items, others) in [(ours, theirs), (theirs, ours)] {
        both.extend(
            items.iter().filter(|item| others.iter().any(|other| is_part(item, other))).cloned(),
        );
    }
    both.sort();
    both.dedup();
    both
}
