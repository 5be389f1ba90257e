//! What the tools that call web services share.

use jiff::fmt::rfc2822::DateTimeParser;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use ureq::http::HeaderMap;
use ureq::tls::{Certificate, TlsConfig};

/// A client that trusts this machine's certificates. It follows no redirect, and takes no status for an error.
pub fn agent(name: &str, timeout: Duration) -> ureq::Agent {
    let trusted = rustls_native_certs::load_native_certs().certs;
    let trusted = trusted.iter().map(|certificate| Certificate::from_der(certificate).to_owned());
    let tls = TlsConfig::builder().root_certs(trusted.into());
    let tls = tls.unversioned_rustls_crypto_provider(kb_board::store::cryptography()).build();
    let config = ureq::Agent::config_builder().tls_config(tls).timeout_global(Some(timeout));
    config.max_redirects(0).http_status_as_error(false).user_agent(name).build().new_agent()
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// A header that is a date.
pub fn time(headers: &HeaderMap, name: &str) -> Option<SystemTime> {
    let time = DateTimeParser::new().parse_timestamp(header(headers, name)?).ok()?;
    Some(UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().ok()?))
}

/// How long the server asks to be left alone.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    match header(headers, "retry-after")?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => time(headers, "retry-after").map(until),
    }
}

pub fn until(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::now()).unwrap_or_default()
}

#[test]
fn retry_after_may_be_a_date() {
    let mut headers = HeaderMap::new();
    headers.insert("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT".parse().unwrap());
    let ends = SystemTime::now() + retry_after(&headers).unwrap() + Duration::from_secs(30);
    assert_eq!(ends.duration_since(UNIX_EPOCH).unwrap().as_secs() / 60, 4_102_444_800 / 60);
}
