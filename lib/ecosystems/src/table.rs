//! The table, and what each of its keys means.

use kb_board::Patterns;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A list that is one text has spaces between its parts. A path may begin with `~` or a variable.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ecosystem {
    pub(crate) name: String,
    /// The condition under which a project is of this kind.
    pub(crate) when: Option<String>,
    /// Each step that applies is run.
    pub(crate) setup: Vec<Step>,
    /// The first that applies is the check.
    pub(crate) verify: Vec<Step>,
    /// Patterns for its source files, its tests, its lists of dependencies, and a project's settings for its installer.
    sources: String,
    tests: String,
    manifests: String,
    project_settings: String,
    /// The folders below the home directory that hold its packages and no settings, and the files that lock those.
    pub caches: Vec<String>,
    pub locks: Vec<String>,
    /// The user's files that say where packages come from, and the keys in those that a sandbox may see.
    pub settings: Vec<SettingsFile>,
    pub(crate) keys: String,
    /// The variables that say the same. A `*` stands for any text.
    pub variables: String,
    /// What a sandbox may read, and the folders of toolchains whose `bin` it gets at the end of its `PATH`.
    pub read: Vec<String>,
    pub toolchains: Vec<String>,
    /// The variables that a sandbox is given. One that names `{proxy}` is left out where there is none.
    pub set: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    /// Its place in a sandbox, which is also the last at which the user's own is looked for.
    pub at: String,
    #[serde(default)]
    pub from: Vec<String>,
    /// A line that it always has in a sandbox.
    pub add: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    #[serde(default, rename = "if")]
    pub conditions: Vec<String>,
    /// It is run once for each of these files, with that as its last argument.
    pub each: Option<String>,
    /// A line of shell.
    pub run: String,
}

pub fn all() -> &'static [Ecosystem] {
    #[derive(Deserialize)]
    struct Table {
        ecosystem: Vec<Ecosystem>,
    }
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        toml::from_str(include_str!("../ecosystems.toml")).expect("a valid table")
    });
    &TABLE.ecosystem
}

fn patterns(column: fn(&Ecosystem) -> &String) -> Patterns {
    Patterns(all().iter().flat_map(|one| Patterns::of(column(one)).0).collect())
}

pub fn sources() -> Patterns {
    patterns(|one| &one.sources)
}

/// The default for `tests`.
pub fn tests() -> Patterns {
    patterns(|one| &one.tests)
}

pub fn manifests() -> Patterns {
    patterns(|one| &one.manifests)
}

pub fn is_read_by_installers(path: &str) -> bool {
    static FILES: LazyLock<Patterns> =
        LazyLock::new(|| manifests().with(&patterns(|one| &one.project_settings)));
    FILES.matches(path)
}
