//! What a change does to a project's tests and its check, read from its files. Nothing is run here.
//!
//! Each changed file gets a [`Role`]. The flags follow from the roles and the changed lines, and so
//! do the versions of the project that are worth checking besides the work itself.

mod dead_code;
mod diff;
mod flags;
mod inline_tests;
mod leaks;
mod makefiles;
mod manifests;
mod roles;
mod runners;
mod secrets;
mod spoiling;
mod undoing;
mod versions;
mod weakening;

pub use dead_code::live_lines;
pub use diff::Texts;
pub use inline_tests::Parts;
pub use leaks::Leaks;
pub use makefiles::only_gains_rules;
pub use manifests::changes_the_check;
pub use roles::{Reading, Role};
pub use secrets::Secrets;
pub use spoiling::{SPOILED, Spoiled};
pub use undoing::undone;
pub use versions::Version;
pub use weakening::{ChangedTests, weakened};

fn pattern(source: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(source).expect("a valid pattern")
}
