//! Telling from a command's output that it lacked a program or a network, and so never got to its work.

use crate::text;
use regex_lite::Regex;

pub const PROXY_HINT: &str = "a program has ignored the sandbox's proxy, which is the only way out; \
    point it at $HTTPS_PROXY, or set network = \"host\"";

/// How shells, make, env, Python and kb itself say so. A relative path is a file of the project's.
const MISSING: [&str; 5] = [
    r"^\S+: (?:line )?(?:\d+: )?(?:exec: )?(/\S+|[\w.+-]+): (?:command )?not found$",
    r"^g?make(?:\[\d+\])?: (/\S+|[\w.+-]+): (?:No such file or directory|Command not found)$",
    r"^\S*env: ['‘]?([\w.+-]+)['’]?: No such file or directory$",
    r"^\S*python[\d.]*: No module named (pytest|tox|nox|pip|venv)$",
    r#"cannot run "(/[^"]+|[^"/]+)".*No such file or directory"#,
];

/// What make and the runners of npm's scripts add after a command that has failed.
const AFTERWORDS: &str = r"^\s*($|g?make(\[\d+\])?: (\*\*\*|Leaving)|npm (error|ERR!|notice)|\W*ELIFECYCLE|\W*WARN|error Command|info Visit)";

/// The program for want of which a failed command has ended. A test may print the same, but its runner then goes on.
pub fn missing_program(output: &str) -> Option<String> {
    let pattern = |source| Regex::new(source).expect("a valid pattern");
    let (end, afterwords) = (text::uncoloured(text::tail(output, 8000)), pattern(AFTERWORDS));
    let last = end.lines().rfind(|line| !afterwords.is_match(line))?.trim_end();
    MISSING.iter().find_map(|source| Some(pattern(source).captures(last)?[1].to_owned()))
}

/// A sandbox has no name server, so this is how a direct connection fails there.
pub fn has_ignored_proxy(output: &str) -> bool {
    let signs = [
        "EAI_AGAIN",
        "ENOTFOUND",
        "UnknownHostException",
        "Temporary failure in name resolution",
        "Could not resolve host",
    ];
    signs.iter().any(|sign| output.contains(sign))
}

#[test]
fn only_a_program_that_is_not_the_projects_own_counts_as_missing() {
    for (output, expected) in [
        (
            "pytest\nmake: pytest: No such file or directory\nmake: *** [test] Error 127",
            Some("pytest"),
        ),
        ("> jest\n\nsh: 1: jest: not found\n", Some("jest")),
        ("./check: line 3: go: command not found", Some("go")),
        ("/usr/bin/python3: No module named pytest", Some("pytest")),
        ("sh: 1: ./test.sh: not found", None),
        ("make: ./price_test: No such file or directory", None),
        ("E   ModuleNotFoundError: No module named 'cart'", None),
        ("sh: 1: git: not found\nFAIL: 1 of 1 tests", None),
    ] {
        assert_eq!(missing_program(output).as_deref(), expected, "{output}");
    }
}
