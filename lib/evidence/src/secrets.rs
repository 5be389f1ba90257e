//! Finding secrets in text, by their values and by well-known shapes, and masking them.

use std::ops::Range;

const MASK: &str = "[secret]";
/// A shorter value would be found by chance.
const SHORTEST: usize = 8;

/// A variable holds a secret if a part of its name ends in one of these.
const NAMES: [&str; 10] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "PASSPHRASE",
    "CREDENTIALS",
    "AUTH",
    "DSN",
];
/// With one of these at its end, it only says where one is.
const PLACES: [&str; 7] = ["_FILE", "_PATH", "_DIR", "_SOCK", "_URL", "_NAME", "_TYPE"];

/// How a kind of key begins, the fewest characters that follow, and whether `-` and `_` are among them.
const SHAPES: [(&str, &[&str], usize, bool); 12] = [
    ("an Anthropic key", &["sk-ant-"], 16, true),
    ("an OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-or-v1-"], 20, true),
    ("an API key", &["sk-"], 32, false),
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], 30, false),
    ("a GitHub token", &["github_pat_"], 40, true),
    ("a GitLab token", &["glpat-"], 20, true),
    ("an AWS key", &["AKIA", "ASIA"], 16, false),
    ("a Google key", &["AIza"], 35, true),
    ("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xapp-"], 20, true),
    ("a Stripe key", &["sk_live_", "rk_live_"], 20, false),
    ("a registry's token", &["npm_", "hf_", "lin_api_"], 32, false),
    ("a PyPI token", &["pypi-AgE"], 40, true),
];

/// Values with the names that they came under.
#[derive(Default, Clone)]
pub struct Secrets(Vec<(String, String)>);

pub struct Found {
    pub place: Range<usize>,
    /// Words for it that do not give it away.
    pub what: String,
}

impl Secrets {
    /// Those of this process's variables that are secrets.
    pub fn of_environment() -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self::default().with_named(std::env::vars_os().filter_map(as_text))
    }

    /// Adds each variable whose name says that it is a secret, and the password of any address.
    pub fn with_named(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in variables {
            let upper = name.to_uppercase();
            let is_named = upper.split('_').any(|part| NAMES.iter().any(|end| part.ends_with(end)))
                && !PLACES.iter().any(|end| upper.ends_with(end))
                && !upper.starts_with("GIT_CONFIG_");
            let login = value
                .split_once("://")
                .and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
            let password =
                login.and_then(|(login, _)| login.split_once(':')).map(|(_, password)| password);
            self.add(&name, password.unwrap_or_default());
            if is_named && !value.starts_with('/') {
                self.add(&name, &value);
            }
        }
        self
    }

    /// Adds a task's own variables. Whatever its name, each may be a secret unless it is a plain word or a path.
    pub fn with_given(
        mut self,
        variables: impl IntoIterator<Item = (String, String)> + Clone,
    ) -> Self {
        for (name, value) in variables.clone() {
            let is_plain = value.starts_with('/')
                || value.contains(' ')
                || (value.len() < 16 && value.chars().all(char::is_alphabetic));
            if !is_plain {
                self.add(&name, &value);
            }
        }
        self.with_named(variables)
    }

    /// Adds the secrets of a file such as `.env`.
    pub fn with_file(self, text: &str) -> Self {
        let read = |line: &str| {
            let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
            let value = value.trim();
            let value = match value.chars().next() {
                Some(quote @ ('"' | '\'')) => value[1..].split(quote).next(),
                _ => value.split(" #").next(),
            };
            Some((name.trim().into(), value?.into()))
        };
        self.with_named(text.lines().filter_map(read))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, name: &str, value: &str) {
        if value.trim().len() >= SHORTEST {
            self.0.push((name.into(), value.trim().into()));
        }
    }

    fn find_values(&self, text: &str) -> Vec<Found> {
        let mut found = Vec::new();
        for (name, value) in &self.0 {
            let places = text.match_indices(value).map(|(at, _)| at..at + value.len());
            found.extend(places.map(|place| Found { place, what: format!("the value of {name}") }));
        }
        found
    }

    pub fn find(&self, text: &str) -> Vec<Found> {
        let mut found = self.find_values(text);
        for (what, starts, fewest, has_dashes) in SHAPES {
            let is_part = |c: char| c.is_ascii_alphanumeric() || (has_dashes && "-_".contains(c));
            for (at, start) in starts.iter().flat_map(|start| text.match_indices(start)) {
                if text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()) {
                    continue;
                }
                let rest = &text[at + start.len()..];
                let length = rest.find(|c| !is_part(c)).unwrap_or(rest.len());
                found.extend(
                    (length >= fewest)
                        .then(|| Found { place: at..at + start.len() + length, what: what.into() }),
                );
            }
        }
        found.extend(private_keys(text));
        found
    }

    pub fn mask(&self, text: &str) -> String {
        masked(text, self.find(text))
    }

    /// As [`Secrets::mask`], but what only looks like a key stays, since a task may be asked to make one.
    pub fn mask_values(&self, text: &str) -> String {
        masked(text, self.find_values(text))
    }
}

/// The body of each. Code that only names the marker has none.
fn private_keys(text: &str) -> impl Iterator<Item = Found> {
    const MARKER: &str = "PRIVATE KEY-----";
    text.match_indices(MARKER).filter_map(|(at, _)| {
        let start = at + MARKER.len();
        let is_opening = kb_board::text::tail(&text[..at], 24).contains("BEGIN ");
        let is_body =
            |c: char| c.is_ascii_alphanumeric() || c.is_whitespace() || "+/=\\".contains(c);
        let end = text[start..].find(|c| !is_body(c)).map_or(text.len(), |length| start + length);
        let has_key = text[start..end].split_whitespace().any(|line| line.len() >= 16);
        (is_opening && has_key).then(|| Found { place: start..end, what: "a private key".into() })
    })
}

fn masked(text: &str, mut found: Vec<Found>) -> String {
    found.sort_by_key(|found| found.place.start);
    let (mut safe, mut done) = (String::new(), 0);
    for Found { place, .. } in found {
        if place.start >= done {
            safe += &text[done..place.start];
            safe += MASK;
        }
        done = done.max(place.end);
    }
    safe + &text[done..]
}

#[test]
fn values_and_shapes_are_masked_and_ordinary_text_is_not() {
    let variables = [
        ("DEPLOY_TOKEN", "dummy-deploy"),
        ("DATABASE_URL", "postgres://me:dummy-word@db/shop"),
        ("SSH_AUTH_SOCK", "/run/agent.sock"),
        ("EDITOR", "dummy-editor"),
    ];
    let secrets =
        Secrets::default().with_named(variables.map(|(name, value)| (name.into(), value.into())));
    let token = format!("ghp_{}", "x".repeat(36));
    for (text, expected) in [
        ("a dummy-deploy b dummy-word", "a [secret] b [secret]"),
        (&format!("token={token}."), "token=[secret]."),
        ("dummy-editor /run/agent.sock", "dummy-editor /run/agent.sock"),
        (
            "npm_config_a_rather_long_name_of_a_setting",
            "npm_config_a_rather_long_name_of_a_setting",
        ),
        (
            "-----BEGIN PRIVATE KEY-----\ndummydummydummydummy\n-----END",
            "-----BEGIN PRIVATE KEY-----[secret]-----END",
        ),
        ("\"-----BEGIN PRIVATE KEY-----\"", "\"-----BEGIN PRIVATE KEY-----\""),
    ] {
        assert_eq!(secrets.mask(text), expected);
    }
}
