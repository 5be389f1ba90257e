//! Where a server is and how to log in, as `psql` would work it out.
//!
//! No message here quotes the URL, which may hold a password.

use crate::{Error, Result, invalid};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fmt, fs};
use url::Url;

/// Each setting that a URL may have after its `?`, and the variable that stands in for it.
const SETTINGS: [(&str, &str); 26] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("schema", ""),
    ("options", ""),
    ("target_session_attrs", ""),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
    ("tcp_user_timeout", ""),
    ("gssencmode", ""),
    // These change nothing that kb depends on, and are passed over.
    ("client_encoding", ""),
    ("fallback_application_name", ""),
    ("sslcompression", ""),
    ("sslsni", ""),
];

/// The files that are looked for in the user's home if no setting names them.
const FILES: [(&str, &str); 4] = [
    ("passfile", ".pgpass"),
    ("sslrootcert", ".postgresql/root.crt"),
    ("sslcert", ".postgresql/postgresql.crt"),
    ("sslkey", ".postgresql/postgresql.key"),
];

/// Complete in itself, so that a run's tools can use it whatever their environment is.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Address(BTreeMap<String, String>);

impl Address {
    /// `schema` is for a URL that names none, and `variable` reads the environment.
    pub fn parse(
        url: &str,
        schema: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let mut settings = settings_in(url.trim())?;
        let home = PathBuf::from(variable("HOME").unwrap_or_default());
        let variables = SETTINGS.map(|(key, name)| {
            (key, Some(name).filter(|name| !name.is_empty()).and_then(&variable))
        });
        let files = FILES.map(|(key, file)| {
            (
                key,
                Some(home.join(file))
                    .filter(|file| file.is_file())
                    .map(|file| file.display().to_string()),
            )
        });
        let usual = [
            ("host", "/var/run/postgresql"),
            ("port", "5432"),
            ("application_name", "kb"),
            ("schema", schema),
        ];
        let usual = usual.map(|(key, value)| (key, Some(value.to_owned())));
        for (key, value) in
            variables.into_iter().chain(files).chain(usual).chain([("user", variable("USER"))])
        {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                settings.entry(key.into()).or_insert(value);
            }
        }
        // Anyone can get a certificate from a public authority, so only its name proves anything.
        let trusts_system = settings.get("sslrootcert").is_some_and(|file| file == "system");
        let usual_mode = if trusts_system { "verify-full" } else { "prefer" };
        let mode = settings.entry("sslmode".into()).or_insert(usual_mode.into());
        if trusts_system && ["disable", "allow", "prefer"].contains(&mode.as_str()) {
            return Err(invalid!(
                "sslrootcert=system allows no plain text; use sslmode=verify-full, or leave it out"
            ));
        }
        let address = Self(settings);
        address
            .get("user")
            .ok_or_else(|| invalid!("it names no user; write postgres://USER@HOST/DATABASE"))?;
        address.port()?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if address.schema().len() > 63 || !address.schema().chars().all(is_plain) {
            return Err(invalid!(
                "a schema's name may have up to 63 letters, digits and `_-.`; add ?schema=NAME"
            ));
        }
        Ok(address)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub(super) fn text(&self, key: &str) -> &str {
        self.get(key).unwrap_or_default()
    }

    pub fn schema(&self) -> &str {
        self.text("schema")
    }

    pub(super) fn port(&self) -> Result<u16> {
        self.text("port").parse().map_err(|_| invalid!("its port is not a number; {ESCAPES}"))
    }

    pub(super) fn database(&self) -> &str {
        self.get("dbname").unwrap_or(self.text("user"))
    }

    /// The password file is read at each connection, so a new password reaches live runs.
    pub(super) fn password(&self) -> Result<Option<String>> {
        let (None, Some(file)) = (self.get("password"), self.get("passfile")) else {
            return Ok(self.get("password").map(Into::into));
        };
        refuse_pipe(file)?;
        if fs::metadata(file).is_ok_and(|file| file.permissions().mode() & 0o077 != 0) {
            return Err(Error::LoginRefused(format!(
                "others can read the password file; run chmod 600 {file}"
            )));
        }
        let host = Some(self.text("host")).filter(|host| !Path::new(host).is_absolute());
        let wanted =
            [host.unwrap_or("localhost"), self.text("port"), self.database(), self.text("user")];
        let lines = fs::read_to_string(file).unwrap_or_default();
        let mut entries = lines.trim_start_matches('\u{feff}').lines().map(fields);
        let fits = |entry: &Vec<String>| {
            entry.len() > 4
                && entry.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
        };
        Ok(entries.find(fits).map(|mut entry| entry.remove(4)))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [user, host, port] = ["user", "host", "port"].map(|key| self.text(key));
        write!(f, "postgres://{user}@{host}:{port}/{}?schema={}", self.database(), self.schema())
    }
}

/// To open one would wait for ever.
pub(super) fn refuse_pipe(file: &str) -> Result<()> {
    if fs::metadata(file).is_ok_and(|file| file.file_type().is_fifo()) {
        return Err(Error::LoginRefused(format!("{file} is a pipe; it must be a plain file")));
    }
    Ok(())
}

const ESCAPES: &str = "in a password, write @ / ? as %40 %2F %3F";

fn settings_in(text: &str) -> Result<BTreeMap<String, String>> {
    // libpq knows no fragments, and lets a URL have a user or a port with no host.
    const NO_HOST: &str = "no-host.invalid";
    let empty_host = regex_lite::Regex::new("^([a-z]+://(?:[^/?@]*@)?)(:[0-9]*)?([/?]|$)");
    let text = text.replace('#', "%23");
    let text = empty_host.expect("it is valid").replace(&text, format!("${{1}}{NO_HOST}$2$3"));
    if text.matches('@').count() > 1 {
        return Err(invalid!("it has a stray @; {ESCAPES}"));
    }
    let shape = "it must look like postgres://USER@HOST/DATABASE";
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    if !matches!(scheme.as_deref(), Some("postgres" | "postgresql")) {
        return Err(invalid!("{shape}"));
    }
    let url = match Url::parse(&text) {
        Ok(url) if url.has_host() => url,
        Err(url::ParseError::InvalidPort) => {
            return Err(invalid!("its port is not a number; {ESCAPES}"));
        }
        _ => return Err(invalid!("{shape}")),
    };
    let query = url.query().unwrap_or_default();
    if url.path().contains('@') || query.contains('@') {
        return Err(invalid!("it has a stray @; {ESCAPES}"));
    }
    let host = url.host_str().filter(|host| *host != NO_HOST).unwrap_or_default();
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let mut pairs = vec![
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("host", host.trim_matches(['[', ']'])),
        ("port", &port),
        ("dbname", url.path().trim_start_matches('/')),
    ];
    // A plus sign is no space here, as it would be in a form.
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let known =
            pair.split_once('=').filter(|(key, _)| SETTINGS.iter().any(|(known, _)| known == key));
        pairs.push(known.ok_or_else(|| {
            invalid!("after its `?` it may set only {}", SETTINGS.map(|(key, _)| key).join(", "))
        })?);
    }
    let decoded = |(key, value): (&str, &str)| {
        (key.into(), percent_decode_str(value).decode_utf8_lossy().into())
    };
    Ok(pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(decoded).collect())
}

/// A line of the password file, whose `:` and `\` may be escaped.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(chars.next()),
            c => field.push(c),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_comes_before_the_variables() {
        let variable = |name: &str| {
            [("PGPORT", "6432"), ("PGUSER", "other")]
                .iter()
                .find(|pair| pair.0 == name)
                .map(|pair| pair.1.into())
        };
        let address =
            Address::parse("postgres://me:p%40ss@[::1]/work?schema=s", "kb", variable).unwrap();
        assert_eq!(address.to_string(), "postgres://me@::1:6432/work?schema=s");
        assert_eq!(address.password().unwrap().unwrap(), "p@ss");
    }

    #[test]
    fn the_forms_that_psql_takes_are_read() {
        for (url, host, port, password) in [
            ("postgres://me@/db?host=/run/pg", "/run/pg", "5432", None),
            ("postgresql://me:a#b+c@:6000/db", "/var/run/postgresql", "6000", Some("a#b+c")),
            ("postgres://me@%2Frun%2Fpg/db?password=a+b", "/run/pg", "5432", Some("a+b")),
            ("postgres:///db?user=me", "/var/run/postgresql", "5432", None),
        ] {
            let address = Address::parse(url, "kb", |_| None).unwrap();
            assert_eq!(address.to_string(), format!("postgres://me@{host}:{port}/db?schema=kb"));
            assert_eq!(address.get("password"), password, "{url}");
        }
    }

    #[test]
    fn another_scheme_is_refused_before_its_host_is_read() {
        let refusal = Address::parse("file://X\u{fffd}\u{300}\u{1e9e}/", "kb", |_| None).err();
        assert!(refusal.unwrap().to_string().contains("must look like postgres://"));
    }

    #[test]
    fn no_complaint_holds_any_of_the_password() {
        for password in ["zz@zz", "zz/zz", "zz?zz", "1/zz", "1?zz=zz"] {
            let refusal =
                Address::parse(&format!("postgres://me:{password}@host/db"), "kb", |_| None).err();
            assert!(!refusal.unwrap().to_string().contains("zz"), "{password}");
        }
    }
}
