//! The API keys that a login file in JSON holds beside its tokens.
//!
//! A sandbox reads a stand-in in the place of each. When it writes the file back, a key returns only
//! if it stands where it stood. So every key on the disk is where the next sandbox will look for it.

use super::assignments::{self, Assignment};
use super::{SHORTEST_SECRET, new_stand_in};
use serde_json::json;
use std::collections::BTreeSet;
use std::io;

/// A worker that invents one after another must not fill the wrapper's memory.
const MOST: usize = 64;

type Places = BTreeSet<Vec<String>>;

struct Hidden {
    real: String,
    stand_in: String,
    /// Where a file has had it, and those of the places by whose name it is known for a key.
    places: Places,
    named_places: Places,
}

pub struct KeysInLogin {
    names: Vec<String>,
    keys: Vec<Hidden>,
}

fn quoted(text: &str) -> String {
    json!(text).to_string()
}

impl Hidden {
    fn new((real, stand_in): (String, String)) -> Self {
        Self { real, stand_in, places: Places::new(), named_places: Places::new() }
    }
}

impl KeysInLogin {
    /// `known` has each key that has a stand-in already.
    pub fn new(names: Vec<String>, known: Vec<(String, String)>) -> Self {
        Self { names, keys: known.into_iter().map(Hidden::new).collect() }
    }

    /// A file in which a key would still show cannot be read at all.
    pub fn hide(&mut self, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        let original = String::from_utf8_lossy(&bytes).into_owned();
        let mut strings = assignments::in_json(&original).unwrap_or_default();
        strings.sort_by_key(|one| !self.is_named(one));
        strings.iter().try_for_each(|one| self.note(one))?;
        let hidden =
            |text: String, key: &Hidden| text.replace(&quoted(&key.real), &quoted(&key.stand_in));
        let text = self.keys.iter().fold(original.clone(), hidden);
        let left = assignments::in_json(&text).unwrap_or_default();
        let shows =
            |key: &Hidden| text.contains(&key.real) || left.iter().any(|one| one.value == key.real);
        if self.keys.iter().any(shows) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(if text == original { bytes } else { text.into() })
    }

    fn is_named(&self, one: &Assignment) -> bool {
        self.names.iter().any(|name| one.is_for(name))
    }

    fn note(&mut self, one: &Assignment) -> io::Result<()> {
        let is_named = self.is_named(one);
        let is_known = self.keys.iter().any(|key| [&key.real, &key.stand_in].contains(&&one.value));
        if is_named && !is_known && one.value.len() >= SHORTEST_SECRET {
            self.keys.push(Hidden::new((one.value.clone(), new_stand_in(&one.value))));
        }
        for key in self.keys.iter_mut().filter(|key| key.real == one.value) {
            key.places.insert(one.path.clone());
            key.named_places.extend(is_named.then(|| one.path.clone()));
        }
        let noted: usize = self.keys.iter().map(|key| key.places.len()).sum();
        if noted > MOST { Err(io::ErrorKind::QuotaExceeded.into()) } else { Ok(()) }
    }

    pub fn restore(&self, bytes: Vec<u8>) -> Vec<u8> {
        let mut text = match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(other) => return other.into_bytes(),
        };
        for key in &self.keys {
            let restored = text.replace(&quoted(&key.stand_in), &quoted(&key.real));
            let strings = assignments::in_json(&restored).unwrap_or_default();
            let holding = strings.into_iter().filter(|one| one.value == key.real);
            let places = Places::from_iter(holding.map(|one| one.path));
            if restored.matches(&quoted(&key.real)).count() == places.len()
                && places.is_subset(&key.places)
                && !places.is_disjoint(&key.named_places)
            {
                text = restored;
            }
        }
        text.into()
    }
}

#[test]
fn a_key_returns_only_to_the_places_that_it_had() {
    let login = r#"{"a": {"key": "dummy-first"}, "b": {"key": "dummy-second"}, "copy": "dummy-first", "token": 1}"#;
    let known = [("dummy-first", "stand-in-a"), ("dummy-second", "stand-in-b")];
    let known = known.map(|(real, stand_in)| (real.into(), stand_in.into()));
    let mut keys = KeysInLogin::new(vec!["a.key".into(), "b.key".into()], known.into());
    let seen = String::from_utf8(keys.hide(login.into()).unwrap()).unwrap();
    assert!(!seen.contains("dummy"), "{seen}");
    let written = |text: &str| String::from_utf8(keys.restore(text.into())).unwrap();
    assert_eq!(written(&seen.replace('1', "2")), login.replace('1', "2"));
    for text in [
        r#"{"a": {"key": "stand-in-b"}, "b": {"key": "stand-in-a"}}"#,
        r#"{"copy": "stand-in-a"}"#,
        r#"{"a": {"key": "stand-in-a"}, "other": "stand-in-a"}"#,
        r#"{"a": {"key": "stand-in-a"}, "a": {"key": "x"}}"#,
        r#"{"a": {"key": "stand-in-\u0061"}, "stand-in-a": 1}"#,
        r#"{"a": {"key": "stand-in-a"}"#,
    ] {
        assert_eq!(written(text), text);
    }
    let with_a_prefix = r#"{"a": {"key": "dummy-se"}, "b": {"key": "dummy-second"}}"#;
    assert!(!String::from_utf8(keys.hide(with_a_prefix.into()).unwrap()).unwrap().contains("cond"));
}
