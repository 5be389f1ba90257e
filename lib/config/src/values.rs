//! Reading the values that a profile and a repository both take, and telling where one is wrong.

use kb_board::{Error, Patterns, invalid, text};

/// A fault in the file, and the byte at which it starts.
pub type Fault = (usize, String);

pub fn from_toml<T: serde::de::DeserializeOwned>(source: &str) -> Result<T, Fault> {
    toml::from_str(source).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        (at, text::suggest_field(error.message().trim(), "key"))
    })
}

/// Only the key of the line is quoted, since a value may be a secret.
pub fn locate(source: &str, (at, why): Fault) -> Error {
    let line = text::head(source, at).matches('\n').count();
    let key = source.lines().nth(line).and_then(|text| text.split_once('='));
    let key = key.map(|(key, _)| format!("`{}`", text::head(key.trim(), 100)));
    match key.filter(|key| !why.contains(key)) {
        Some(key) => invalid!("line {}: {key}: {why}", line + 1),
        None => invalid!("line {}: {why}", line + 1),
    }
}

pub fn patterns(given: Vec<toml::Spanned<String>>) -> Result<Patterns, Fault> {
    let read = |one: toml::Spanned<String>| {
        let at = one.span().start;
        one.into_inner().try_into().map_err(|why| (at, why))
    };
    given.into_iter().map(read).collect::<Result<_, _>>().map(Patterns)
}

/// Each without a leading `./` or a trailing slash.
pub fn inner_paths(given: toml::Spanned<Vec<String>>) -> Result<Vec<String>, Fault> {
    let tidy = |path: &String| {
        let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
        let leaves =
            path.starts_with(['/', '~']) || parts.iter().any(|part| ["..", ".git"].contains(part));
        if leaves || parts.is_empty() || path.contains(['\0', '\n', '*']) {
            let why = format!(
                "`copy`: {path:?} is not the plain path of a file or folder inside the repository"
            );
            return Err((given.span().start, why));
        }
        Ok(parts.join("/"))
    };
    given.get_ref().iter().map(tidy).collect()
}

/// The name of a branch or a remote. `"none"` lifts that of a layer below.
pub fn git_name(given: toml::Spanned<String>) -> Result<Option<String>, Fault> {
    let name = given.get_ref();
    let is_refused = |c: char| c.is_whitespace() || c.is_control() || ":~^?*[\\".contains(c);
    if name.is_empty() || name.starts_with('-') || name.contains(is_refused) {
        return Err((
            given.span().start,
            format!("{name:?} is not the name of a branch or a remote"),
        ));
    }
    Ok((name != kb_board::NO_TARGET).then(|| name.clone()))
}
