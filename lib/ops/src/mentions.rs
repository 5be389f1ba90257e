//! The issues that an issue says it must wait for.

use regex_lite::Regex;

const NAME: &str = r"https?://[^\s,)>]+/issues/\d+|(?:[\w.-]+/[\w.-]+)?#\d+|[A-Z][A-Z0-9]*-\d+";

pub struct Mentions {
    phrase: Regex,
    name: Regex,
}

impl Default for Mentions {
    fn default() -> Self {
        let phrase = format!(
            r"(?i:\b(not\s+|no\s+longer\s+)?(?:depends\s+on|blocked\s+by))[*_:]*((?:(?:[\s,&*_-]|and)*(?:{NAME}))+)"
        );
        let [phrase, name] =
            [&phrase, NAME].map(|pattern| Regex::new(pattern).expect("a valid pattern"));
        Self { phrase, name }
    }
}

impl Mentions {
    /// The keys that those issues have when imported. `key` is that of the issue with this `body`.
    pub fn keys(&self, key: &str, body: &str) -> Vec<String> {
        let lists = self.phrase.captures_iter(body).filter(|found| found.get(1).is_none());
        let names = lists
            .filter_map(|found| found.get(2))
            .flat_map(|list| self.name.find_iter(list.as_str()));
        names.filter_map(|name| key_of(name.as_str(), key)).filter(|other| other != key).collect()
    }
}

fn key_of(name: &str, own: &str) -> Option<String> {
    if own.starts_with("linear:") {
        return (!name.contains(['#', '/'])).then(|| format!("linear:{name}"));
    }
    let (place, _) = own.split_once('#')?;
    let (kind, repository) = place.split_once(':')?;
    let key = match name.split_once("://") {
        Some((_, address)) => {
            format!("{kind}:{}", address.trim_start_matches("github.com/").replace("/issues/", "#"))
        }
        None if name.starts_with('#') => format!("{place}{name}"),
        None if name.contains('#') => {
            let host = repository.rsplitn(3, '/').nth(2);
            format!("{kind}:{}{name}", host.map(|host| format!("{host}/")).unwrap_or_default())
        }
        None => return None,
    };
    Some(key.to_lowercase())
}
