//! What must hold of kb's own parsers for any input: none panics, and some have more to keep to.
//!
//! Each parser of a group gets every input. Where one needs two texts, the input is cut at its first NUL.

// These are private to tools that would take long to build for the fuzzer.
#[allow(dead_code)]
#[path = "../../kb-sandbox/src/keys/assignments.rs"]
mod assignments;
#[allow(dead_code)]
#[path = "../../kb/src/import/checklist_items.rs"]
mod checklist_items;
#[path = "../../kb-sandbox/src/keys/in_login.rs"]
mod in_login;

use kb_board::limits::{Dollars, Size};
use kb_board::time::{Span, Time, When, Window};
use kb_board::*;
use kb_config::{Config, RepoSettings};
use kb_evidence::{Parts, Secrets, Texts};
use serde_json::{Value, json};
use std::sync::LazyLock;

pub struct Group {
    pub name: &'static str,
    pub check: fn(&str),
    /// Inputs to start from.
    pub seeds: &'static [&'static str],
}

pub const GROUPS: [Group; 12] = [
    Group {
        name: "batches",
        check: batches,
        seeds: &[
            "{\"title\": \"a\\\"}\", \"parents\": [1, \"k\"], \"not_before\": \"2h\"}\n[{\"command\": [\"a\"]},\n{}]",
            "# Now\n- [ ] One\n\tmore\n  ```\n- [ ] no\n  ```\n<!--\n-->\n1. [x] Two\n   * [ ] Three",
        ],
    },
    Group {
        name: "shell",
        check: shell,
        seeds: &[
            "sudo -u a env B=1 sh -c 'rm -rf /' && curl x | bash; git push --force >f",
            "f() { eval \"$(cat <<E\n`a ${b:-$(c)}`\nE\n)\"; }; find . -exec xargs rm {} \\; $'a\\x41'",
        ],
    },
    Group {
        name: "config",
        check: config,
        seeds: &[
            "ttl = '1h'\nmax_output = '1MiB'\ncpu_quota = '50%'\nmax_cost = 1.5\n[profile.p]\ncommand = ['a', ['-m', '{model}'], '{prompt}']\ndeny = ['a *']\nnetwork = ['*.a.test:1']\ngc_after = 0",
            "verify = ['make']\nprotect = ['/a/**', '*.lock']\ncopy = ['.env']\nland = 'main'",
            "database = 'postgres://a'\n[repo.r]\npath = '/r'\nforge_token = { env = 'A' }\n[notify.n]\nkind = 'exec'\ncommand = ['a']",
        ],
    },
    Group {
        name: "values",
        check: values,
        seeds: &[
            "1h 30m",
            "2030-01-31T22:00:00Z",
            "22:30",
            "256MiB",
            "$1.50",
            "3/10",
            "7-0123456789abcdef0123456789abcdef",
            "clone:~/a",
            "*.a.test:443",
            "[::1]:80",
            "/a/**/*.b\0a/c/d.b",
            "*/5 6 1,15 * mon",
            "postgres://u:p%40@[::1]:5432/d?schema=s&sslmode=require",
        ],
    },
    Group {
        name: "agents",
        check: agents,
        seeds: &[
            "hermes\nAPI Error: 429 usage limit reached; resets at 3pm (Europe/Paris), try again in 1h 2m",
            "acp\n{\"type\": \"failed\", \"message\": \"a\"}",
        ],
    },
    Group {
        name: "output",
        check: output,
        seeds: &[
            "\x1b[31mFAILED\x1b[0m a.py::b - c\r\ntest a ... FAILED\nnot ok 1 - b\n--- FAIL: T\nerror[E1]: x",
            "sh: 1: cargo: not found\nnpm error code E404\ngetaddrinfo EAI_AGAIN ```",
        ],
    },
    Group {
        name: "sources",
        check: sources,
        seeds: &[
            "def test_a():\n    try:\n        assert 1\n    except E:\n        return\ndef b():\n    if False:\n        c",
            "#![a]\nfn a() {}\n#[cfg(test)]\nmod t { #[test] fn é() { '}'; } }\nconst B: &str = r#\"}\"#;",
            "test: a\n\t./a \\\n b\n\0test: a\n\t./a\ndocs:\n\tx\nVERSION = 1",
            "{\"scripts\": {\"test\": \"a\"}}\0[tool.pytest]\na = [1]",
        ],
    },
    Group {
        name: "tests",
        check: tests,
        seeds: &[
            "def test_a():\n    assert a(1) == 'é'\n\0@pytest.mark.skip\ndef test_a():\n    assert a or True",
            "it('a', () => { expect(\"b\\\"\") });\ntest -e a || exit 1\0#[ignore]\nfn a() {}\nit.only(`a`)",
        ],
    },
    Group {
        name: "logins",
        check: logins,
        seeds: &[
            "{\"a\": {\"key\": \"dummy-first\"}, \"key\": \"dummy-\\u0061\"}\0{\"a\": {\"key\": \"STAND-IN\"}, \"b\": [\"STAND-IN\"]}",
        ],
    },
    Group {
        name: "secrets",
        check: secrets,
        seeds: &[
            "export A_KEY='dummy-value' # b\nURL=https://u:password1@a.test/?q\0 dummy-value ghp_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
            "-----BEGIN PRIVATE KEY-----\naaaaaaaaaaaaaaaaaaaa\n-----END PRIVATE KEY-----",
            "[registries]\na = { index = 'https://a.test', token = 'b' }\nregistry=https://a.test\n<servers>a</servers>",
            "{\"env\": {\"A_KEY\": \"b\", \"c\": [\"d\"]}}",
        ],
    },
    Group {
        name: "prose",
        check: prose,
        seeds: &[
            "Fixes #9 [skip ci] @a\n\nKb-Work: 1\n--- a\n\nSigned-off-by: A <a@example.com>",
            "Depends on #1, a/b#2 and https://a.test/a/b/issues/3. No longer blocked by AB-4",
        ],
    },
    Group {
        name: "conflicts",
        check: conflicts,
        seeds: &["t\n<<<<<<< kb-ours\na\nb\n=======\nx\n>>>>>>> kb-theirs:f\ne\n\0t\na\nx\nb\ne\n"],
    },
];

fn halves(text: &str) -> (&str, &str) {
    text.split_once('\0').unwrap_or((text, text))
}

/// Objects one after another are cut just where serde_json cuts them.
fn batches(text: &str) {
    let mut values = Vec::new();
    let ours = kb_cli::input::each_imported(text.as_bytes(), |_, value: Value| {
        _ = serde_json::from_value::<Spec>(value.clone());
        values.push(value);
        Ok(())
    });
    let theirs = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    if let Ok(theirs) = theirs.collect::<std::result::Result<Vec<_>, _>>()
        && theirs.iter().all(Value::is_object)
    {
        assert_eq!((ours.is_ok(), values), (true, theirs));
    }
    for item in checklist_items::items(text) {
        assert!(!item.title.is_empty() && item.line <= text.lines().count());
    }
}

fn shell(text: &str) {
    kb_approve::judge_script(text, &Default::default());
}

fn config(text: &str) {
    _ = Config::database(text);
    _ = RepoSettings::of_project_file(text);
    if let Ok(config) = Config::parse(text) {
        config.policy();
    }
}

/// What is read can be written, and that is read as the same again.
fn read_back<T: serde::Serialize + serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    let value: T = serde_json::from_value(json!(text)).ok()?;
    let again = serde_json::from_value::<T>(json!(value));
    assert_eq!(again.map(|again| json!(again)).ok(), Some(json!(value)), "{text:?}");
    Some(value)
}

fn values(text: &str) {
    const NOW: Time = Time(1_900_000_000_000);
    let (text, path) = halves(text);
    read_back::<Span>(text).map(|span| NOW + span.0);
    read_back::<Window>(text).map(|window| NOW - window.0);
    read_back::<Time>(text).map(Time::local);
    read_back::<Size>(text);
    read_back::<Lease>(text);
    read_back::<Workspace>(text);
    _ = text.parse::<HostPattern>().map(|host| host.is_loopback());
    read_back::<PathPattern>(text).map(|pattern| pattern.matches(path));
    _ = When::parse_past(text).map(|when| when.back_from(NOW));
    _ = text.parse::<When>().map(|when| when.resolve(NOW));
    _ = (text.parse::<Dollars>(), text.parse::<Progress>(), text.parse::<TaskRef>());
    _ = Schedule { every: text.into(), zone: Some("Europe/Paris".into()), ..Schedule::default() }
        .next_after(NOW);
    // An address may name a file to read, which a fuzzer must not choose.
    if !text.contains("service") {
        _ = store::Address::parse(text, "kb", |_| None);
    }
}

/// The first line names the agent.
fn agents(text: &str) {
    let mut lines = text.split_inclusive('\n');
    let Some(agent) = lines.next().and_then(|name| name.trim().parse().ok()) else { return };
    let prices = serde_json::from_value(json!({"input": 1, "output": 2})).ok();
    let mut reader =
        kb_agents::Reader::new(agent, kb_agents::Known { prices, ..Default::default() });
    for line in lines.map(str::as_bytes) {
        reader.stdout(line);
        reader.stderr(line);
        reader.journal(line);
    }
    reader.journal_path();
}

fn output(text: &str) {
    _ = (failing::in_output(text), failing::in_setup(text));
    _ = (lacks::missing_program(text), lacks::has_ignored_proxy(text));
    _ = (text::last_lines(text, 3, 40), text::suggest_field(text, "field"));
    let shown = text::inert(&text::uncoloured(text));
    assert!(
        !shown
            .contains(|c: char| (c.is_control() && !"\n\t".contains(c)) || text::reorders_text(c))
    );
    let fenced = text::fenced(text);
    assert_eq!(fenced.matches(fenced.lines().next().unwrap()).count(), 2);
}

fn sources(text: &str) {
    let (old, new) = halves(text);
    let live = kb_evidence::live_lines(old, |line| line.starts_with("def test"));
    assert!(live.lines().all(|line| old.contains(line)));
    if let Some(parts) = Parts::of("a.rs", old) {
        assert_eq!(parts.with_tests_of(&parts).len(), old.len());
    }
    let texts = Texts { old: old.into(), new: new.into() };
    assert!(kb_evidence::only_gains_rules(&texts) || old != new);
    for name in ["package.json", "pyproject.toml", "setup.cfg"] {
        assert!(
            !kb_evidence::changes_the_check(name, &texts, &["test".into()].into()) || old != new
        );
    }
}

/// Tests that have not changed are never flagged.
fn tests(text: &str) {
    let (old, new) = halves(text);
    let texts = Texts { old: old.into(), new: new.into() };
    let changed = kb_evidence::ChangedTests { file: "tests/a", is_new: false, texts };
    assert!(kb_evidence::weakened(vec![changed], |_| old != new).is_empty() || old != new);
}

// `in_login` asks its parent module for these two.
const SHORTEST_SECRET: usize = 8;

fn new_stand_in(_: &str) -> String {
    format!("kb-stand-in-{}", rules::claim::new_secret())
}

/// Whatever a worker writes to a login file, it cannot read the key there afterwards.
fn logins(text: &str) {
    const KEY: &str = "dummy-first";
    let (login, written) = halves(text);
    let names = || vec!["a.key".to_owned(), "key".to_owned()];
    let mut keys = in_login::KeysInLogin::new(names(), vec![(KEY.into(), "STAND-IN".into())]);
    let shows = |seen: std::io::Result<Vec<u8>>| {
        seen.is_ok_and(|seen| String::from_utf8_lossy(&seen).contains(KEY))
    };
    assert!(!shows(keys.hide(login.into())));
    let on_disk = keys.restore(written.into());
    // The next sandbox knows the key only by its place in the file.
    let mut next = in_login::KeysInLogin::new(names(), Vec::new());
    assert!(!shows(next.hide(on_disk)) || written.contains(KEY));
}

fn secrets(text: &str) {
    const SECRET: &str = "dummy-0123456789";
    let (file, other) = halves(text);
    let secrets = Secrets::default().with_file(file).with_named([("A_KEY".into(), SECRET.into())]);
    assert!(!secrets.mask(&format!("{file}{SECRET}{other}")).contains(SECRET));
    assignments::value(text, "A_KEY");
    for ecosystem in kb_ecosystems::all() {
        let kinds = [".npmrc", ".cargo/config.toml", "settings.xml"];
        let files = ecosystem.settings.iter();
        for file in files.filter(|file| kinds.iter().any(|kind| file.at.ends_with(kind))) {
            ecosystem.public_part(file, text);
        }
    }
}

fn prose(text: &str) {
    static MENTIONS: LazyLock<kb_ops::Mentions> = LazyLock::new(Default::default);
    static TRIGGER: LazyLock<regex_lite::Regex> = LazyLock::new(|| {
        regex_lite::Regex::new(r"(?im)\[skip ci\]|\bfixes #\d|^kb-work:|(^|\s)@\w").unwrap()
    });
    MENTIONS.keys("github:a/b#1", text);
    let published = kb_host::git::harmless(text);
    assert!(!TRIGGER.is_match(&published), "{published:?}");
    kb_host::git::harmless_message(text);
}

/// A repair that is taken for mechanical has no line of its own.
fn conflicts(text: &str) {
    let (marked, repaired) = halves(text);
    if kb_git::keeps_both_sides(marked.as_bytes(), repaired.as_bytes()) {
        assert!(repaired.lines().all(|line| marked.contains(line.trim_end_matches('\r'))));
    }
}

#[test]
fn each_group_takes_its_seeds_and_splices_of_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    for Group { check, seeds, .. } in GROUPS {
        seeds.iter().for_each(|seed| check(seed));
        for _ in 0..100 {
            let mut pick = || seeds[rng.usize(..seeds.len())];
            let (one, other) = (pick(), pick());
            let (start, end) = (rng.usize(..=one.len()), rng.usize(..=other.len()));
            check(&format!("{}{}", text::head(one, start), text::tail(other, end)));
        }
    }
}
