//! Finding the files that run a project's tests, by following the check's command through its scripts.

use crate::diff::{Diff, extension, file_name};
use crate::makefiles;
use anyhow::Result;
use kb_board::{Argv, Patterns};
use kb_git::{Entry, Git};
use std::collections::{BTreeMap, BTreeSet};

/// These steer a test runner, or take its place, by being there.
const SETTINGS: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc \
    sitecustomize.py usercustomize.py *.pth /pytest.py /pytest/ /unittest.py /unittest/ \
    jest.config.* jest.setup.* vitest.config.* vitest.setup.* vitest.workspace.* .mocharc* ava.config.* \
    karma.conf.* playwright.config.* .npmrc .cargo/config .cargo/config.toml nextest.toml \
    .rspec phpunit.xml*";

/// These count only if the check names the tool.
const SETTINGS_OF_TOOLS: [(&str, &str); 10] = [
    ("make", "Makefile makefile GNUmakefile *.mk"),
    ("just", "justfile Justfile .justfile"),
    ("rake", "Rakefile"),
    ("ruff", "ruff.toml .ruff.toml"),
    ("mypy", "mypy.ini .mypy.ini"),
    ("flake8", ".flake8"),
    ("eslint", ".eslintrc* eslint.config.* .eslintignore"),
    ("tsc", "tsconfig*.json"),
    ("clippy", "clippy.toml .clippy.toml"),
    ("vitest", "vite.config.*"),
];

/// The word after one of these is a script.
const BEFORE_A_SCRIPT: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl", "source", ".",
    "exec", "include", "-f",
];

/// A script that has one of these in its name is taken to drive the check, and not to be what is checked.
const DRIVERS: [&str; 13] = [
    "test",
    "tests",
    "runtests",
    "check",
    "checks",
    "verify",
    "validate",
    "lint",
    "ci",
    "run",
    "setup",
    "bootstrap",
    "install",
];

const LONGEST_SCRIPT: usize = 256 << 10;

#[derive(Default)]
pub struct Runners {
    scripts: BTreeSet<String>,
    settings: Patterns,
    /// Those of the commands, and of all that they lead to.
    pub words: BTreeSet<String>,
}

impl Runners {
    pub fn find(
        repo: &Git,
        base: &BTreeMap<String, Entry>,
        diff: &Diff,
        tests: &Patterns,
        commands: &[Argv],
    ) -> Result<Self> {
        let read = |path: &str| {
            let Some(entry) = base.get(path) else { return Ok(String::new()) };
            let bytes = repo.blobs([entry])?.read(Some(entry), LONGEST_SCRIPT)?;
            anyhow::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let exists =
            |path: &str| base.contains_key(path) || diff.files.iter().any(|file| file.name == path);
        let has_other_tests =
            |path: &str| base.keys().any(|other| other != path && tests.matches(other));
        let package: serde_json::Value =
            serde_json::from_str(&read("package.json")?).unwrap_or_default();

        let mut runners = Self::default();
        let mut open = Vec::from_iter(commands.iter().map(|argv| (argv.words().join(" "), true)));
        while let Some((text, is_command)) = open.pop() {
            let words = words_of(&text);
            for (at, word) in words.iter().enumerate() {
                let path = word.trim_start_matches("./");
                let is_run = at == 0
                    || word.starts_with("./")
                    || BEFORE_A_SCRIPT.contains(&file_name(words[at - 1]));
                let is_driver = || match extension(path) {
                    "mk" => true,
                    // Where one script is all the tests, to add to it is to add a test.
                    "sh" | "bash" | "" if is_command => {
                        !tests.matches(path) || has_other_tests(path)
                    }
                    _ if tests.matches(path) => file_name(path).contains("run"),
                    _ => file_name(path).split(['-', '_', '.']).any(|part| DRIVERS.contains(&part)),
                };
                if is_run && exists(path) && is_driver() && runners.scripts.insert(path.into()) {
                    open.push((read(path)?, false));
                }
                if !runners.words.insert(file_name(word).into()) {
                    continue;
                }
                for name in ["", "pre", "post"].map(|when| format!("{when}{word}")) {
                    open.extend(
                        package["scripts"][&name].as_str().map(|script| (script.into(), true)),
                    );
                }
                if file_name(word) == "make" {
                    for name in makefiles::NAMES {
                        open.push((read(name)?, false));
                    }
                }
            }
        }
        let named = SETTINGS_OF_TOOLS.iter().filter(|(tool, _)| runners.words.contains(*tool));
        runners.settings =
            named.fold(Patterns::of(SETTINGS), |all, (_, more)| all.with(&Patterns::of(more)));
        Ok(runners)
    }

    pub fn has(&self, path: &str) -> bool {
        self.scripts.contains(path) || self.settings.matches(path)
    }
}

fn words_of(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let parts =
        lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_./:-".contains(c)));
    parts.map(|word| word.trim_end_matches(':')).filter(|word| !word.is_empty()).collect()
}
