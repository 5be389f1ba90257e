//! A branch that work lands on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A branch that work lands on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub branch: String,
    /// With one, the branch is that remote's.
    pub remote: Option<String>,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.branch),
            None => f.write_str(&self.branch),
        }
    }
}
