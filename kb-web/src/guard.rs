//! Who may ask, and what a browser may do with the answer.

use hyper::http::request::Parts;

/// Trusted Types makes the browser refuse any string as markup, should the page ever try one.
pub const HEADERS: [(&str, &str); 6] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
];

/// Returns what follows the token in the request's path.
pub fn admit(request: &Parts, token: &str) -> Result<String, &'static str> {
    let header = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // Any port, as a tunnel may have another. Any other name could be one that was rebound to us.
    let host = header("Host").unwrap_or_default();
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name) {
        return Err("this page is served only as 127.0.0.1 or localhost");
    }
    if header("Origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Err("requests from other sites are refused");
    }
    let (given, rest) =
        request.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
    // Every byte is compared, so that the time taken tells nothing.
    let difference =
        given.bytes().zip(token.bytes()).fold(0, |difference, (a, b)| difference | (a ^ b));
    if given.len() == token.len() && difference == 0 {
        Ok(rest.into())
    } else {
        Err(
            "the token is missing or wrong; each start of kb-web has a new one, so open the address that it printed",
        )
    }
}
