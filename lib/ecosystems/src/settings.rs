//! The part of a user's settings for an installer that says where packages come from.
//!
//! Only keys that are known to hold no secret are kept.

use crate::{Ecosystem, SettingsFile};
use regex_lite::Regex;
use toml_edit::{DocumentMut, Item, TableLike, Value};

/// The parts of Maven's settings that hold passwords, or places that a sandbox lacks.
const PRIVATE_ELEMENTS: [&str; 4] = ["servers", "proxies", "properties", "localRepository"];

impl Ecosystem {
    pub fn public_part(&self, file: &SettingsFile, text: &str) -> String {
        let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let is_kept = |key: &str| {
            // npm has a `registry` for each scope, and pip takes `_` for `-`.
            let name = key.trim_matches(['"', '\'']).rsplit(':').next().unwrap_or_default();
            self.keys.split_whitespace().any(|one| one == name || one == name.replace('_', "-"))
        };
        without_logins(&match file.at.rsplit('.').next() {
            Some("toml") => of_toml(text, &is_kept),
            Some("xml") => of_xml(text),
            _ => of_lines(&without_comments(text), &is_kept),
        })
    }
}

/// Each address in `text`, with no name, password or query.
pub fn without_logins(text: &str) -> String {
    // Each start of a sandbox asks this of many values, and few have either.
    if !text.contains(['@', '?']) {
        return text.into();
    }
    // A password may have a slash, and Go takes an address with no scheme.
    let logins = [
        r#"(://)[^\s/"<]*@"#,
        r#"(://)[^\s/"<:]*:[^\s"<,|]*[^\s"<,|/]@"#,
        r"(^|[=,|])[^\s=,|:/@]+:[^\s,|/]+@",
    ];
    let query = r#"(://[^\s"'<,|?]*)\?[^\s"'<,|]*"#;
    logins.into_iter().chain([query]).fold(text.into(), |text, source| {
        Regex::new(source).expect("a valid pattern").replace_all(&text, "$1").into()
    })
}

/// A comment may hold an old token.
fn without_comments(text: &str) -> String {
    let comment = Regex::new(r"(?m)(#|(^|\s);).*$").expect("a valid pattern");
    comment.replace_all(text, "").into()
}

/// Whether a key or a variable of this name has the path of certificates.
pub fn names_certificates(name: &str) -> bool {
    let name = name.to_lowercase();
    ["cert", "cafile", "cainfo", "capath", "ca_bundle"].iter().any(|part| name.contains(part))
}

fn of_toml(text: &str, is_kept: &dyn Fn(&str) -> bool) -> String {
    let mut document: DocumentMut = text.parse().unwrap_or_default();
    prune(document.as_table_mut(), is_kept);
    without_comments(&document.to_string())
}

/// Returns whether anything is left.
fn prune(table: &mut dyn TableLike, is_kept: &dyn Fn(&str) -> bool) -> bool {
    let mut dropped = Vec::new();
    for (key, item) in table.iter_mut() {
        let stays = match item {
            // mise's versions have the tools' names as their keys. Options may hold tokens.
            Item::Table(tools) if key == "tools" && is_kept(&key) => {
                let is_text = |value: &Value| {
                    value.as_array().map_or(value.is_str(), |all| all.iter().all(Value::is_str))
                };
                for (_, tool) in tools.iter_mut() {
                    if let Some(version) =
                        tool.as_table_like().and_then(|options| options.get("version"))
                    {
                        *tool = version.clone();
                    }
                }
                tools.retain(|_, tool| tool.as_value().is_some_and(is_text));
                true
            }
            Item::Table(inner) => prune(inner, is_kept),
            Item::Value(Value::InlineTable(inner)) => prune(inner, is_kept),
            Item::ArrayOfTables(all) => {
                all.iter_mut().map(|one| prune(one, is_kept)).filter(|&stays| stays).count() > 0
            }
            _ => is_kept(&key),
        };
        dropped.extend((!stays).then(|| key.to_string()));
    }
    dropped.iter().for_each(|key| _ = table.remove(key));
    !table.is_empty()
}

fn of_xml(text: &str) -> String {
    let elements = PRIVATE_ELEMENTS.map(|name| format!(r"<{name}[\s>].*?</{name}\s*>")).join("|");
    let private = Regex::new(&format!("(?s)<!--.*?-->|{elements}")).expect("a valid pattern");
    private.replace_all(text, "").into()
}

/// For INI and simple YAML. A kept key keeps the lines that are indented below it, and the headings above it.
fn of_lines(text: &str, is_kept: &dyn Fn(&str) -> bool) -> String {
    let key = Regex::new(r#"^("[^"]*"|\S+?)(?:\s*=|:?\s|:$)"#).expect("a valid pattern");
    let mut kept = Vec::new();
    // The headings above this line that are not written yet, and the indent of the kept key that it is below.
    let mut headings = Vec::<(usize, &str)>::new();
    let mut below = None;
    for line in text.lines() {
        let words = line.trim();
        let indent = line.len() - line.trim_start().len();
        if words.is_empty() {
            continue;
        }
        let name = key.captures(words).and_then(|found| found.get(1)).map(|name| name.as_str());
        let is_more = name.is_none_or(|name| name == "-" || name.contains("://"));
        if below.is_some_and(|outer| indent > outer && is_more) || words.starts_with('[') {
            kept.push(line);
            continue;
        }
        headings.retain(|(outer, _)| *outer < indent);
        below = name.is_some_and(is_kept).then_some(indent);
        if below.is_some() {
            kept.extend(headings.drain(..).map(|(_, heading)| heading).chain([line]));
        } else if words.ends_with(':') {
            headings.push((indent, line));
        }
    }
    kept.into_iter().flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn addresses_stay_and_secrets_go() {
    for (at, given, expected) in [
        (
            "~/.npmrc",
            "registry=https://u:S@a.test/\r\n@acme:registry = https://b.test/?t=S\n//b.test/:_authToken=S\n  _auth=S\n; S\nproxy=S",
            "registry=https://a.test/ @acme:registry = https://b.test/",
        ),
        (
            "~/.yarnrc",
            "\"@acme:registry\" \"https://b.test\"\nemail S",
            "\"@acme:registry\" \"https://b.test\"",
        ),
        (
            "~/.yarnrc.yml",
            "npmScopes:\n  acme:\n    npmAuthToken: S\n    npmRegistryServer: https://b.test\nnpmRegistries:\n  //b.test:\n    npmAuthToken: S",
            "npmScopes: acme: npmRegistryServer: https://b.test",
        ),
        (
            "~/.config/pip/pip.conf",
            "[global]\nextra_index_url =\n  https://u:S@S@a.test/simple\n  https://b.test\nclient-cert = S",
            "[global] extra_index_url = https://a.test/simple https://b.test",
        ),
        (
            "~/.cargo/config.toml",
            "[registry]\ntoken = 'S'\n[registries]\n# S\nacme = { index = 'sparse+https://a.test/', token = 'S' }\n[env]\nA = 'S'",
            "[registries] acme = { index = 'sparse+https://a.test/'}",
        ),
        (
            "~/.npmrc",
            "registry=https://u:S/S@a.test/ ; _authToken=S\r_auth=S",
            "registry=https://a.test/",
        ),
        ("~/.npmrc", "registry=https://a.test:8443/@acme/", "registry=https://a.test:8443/@acme/"),
        ("~/.config/go/env", "GOPROXY=u:S@a.test,direct", "GOPROXY=a.test,direct"),
        (
            "~/.config/uv/uv.toml",
            "[[index]]\nurl = 'https://a.test'#S",
            "[[index]] url = 'https://a.test'",
        ),
        (
            "~/.config/mise/config.toml",
            "[tools]\ngo = '1'\nnode = { version = '22', install_env = { A = 'S' } }\n[env]\nA = 'S'",
            "[tools] go = '1' node = '22'",
        ),
        (
            "~/.m2/settings.xml",
            "<settings><!-- S --><servers><password>S</password></servers><mirrors/></settings>",
            "<settings><mirrors/></settings>",
        ),
    ] {
        let mut files =
            crate::all().iter().flat_map(|one| one.settings.iter().map(move |file| (one, file)));
        let (ecosystem, file) = files.find(|(_, file)| file.at == at).unwrap();
        let kept = ecosystem.public_part(file, given);
        assert_eq!(kept.split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }
}
