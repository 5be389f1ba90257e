//! The kinds of tool that an agent may use.

use serde::{Deserialize, Serialize};

crate::names! {
    pub enum Toolset { Terminal = "terminal", File = "file", Web = "web" }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Toolset>", into = "Vec<Toolset>")]
pub struct Toolsets(u8);

impl Toolsets {
    pub fn all() -> Self {
        Toolset::ALL.to_vec().into()
    }

    pub fn has(self, toolset: Toolset) -> bool {
        self.0 & 1 << toolset as u8 != 0
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl From<Vec<Toolset>> for Toolsets {
    fn from(list: Vec<Toolset>) -> Self {
        Self(list.into_iter().fold(0, |bits, toolset| bits | 1 << toolset as u8))
    }
}

impl From<Toolsets> for Vec<Toolset> {
    fn from(set: Toolsets) -> Self {
        Toolset::ALL.into_iter().filter(|&toolset| set.has(toolset)).collect()
    }
}

/// Joined by commas.
impl std::fmt::Display for Toolsets {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names: Vec<_> = Vec::from(*self).into_iter().map(Toolset::as_str).collect();
        f.write_str(&names.join(","))
    }
}
