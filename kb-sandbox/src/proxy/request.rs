//! Where a client's request is going, and how it is written for the next hop.

use super::upstream::Upstream;
use anyhow::{Context, Result, anyhow, ensure};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HOST, HeaderValue, PROXY_AUTHORIZATION, UPGRADE};
use hyper::{Method, Version};
use kb_board::{HostPattern, Hosts};

pub type Request = hyper::Request<Incoming>;

pub fn is_tunnel<B>(request: &hyper::Request<B>) -> bool {
    request.method() == Method::CONNECT
}

/// One host, with its port.
pub fn target(request: &Request) -> Result<HostPattern> {
    let address = request.uri();
    let authority = address
        .authority()
        .filter(|_| is_tunnel(request) || address.scheme_str() == Some("http"))
        .context("ask for an http:// address, or use CONNECT")?;
    let mut target: HostPattern = authority.as_str().parse().map_err(|why: String| anyhow!(why))?;
    ensure!(
        !matches!(target.hosts, Hosts::Public | Hosts::Project | Hosts::Below(_)),
        "{authority} is not one host"
    );
    target.port.get_or_insert(if is_tunnel(request) { 443 } else { 80 });
    Ok(target)
}

/// Addresses the request to `target`, which is the host that was judged, either directly or
/// through the user's own proxy. The headers that were about the client's connection are dropped.
pub fn readdress<B>(
    request: &mut hyper::Request<B>,
    target: &HostPattern,
    via: Option<&Upstream>,
) -> Result<()> {
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let path = format!("{}{query}", request.uri().path());
    let address = match via {
        _ if is_tunnel(request) => target.to_string(),
        Some(_) => format!("http://{target}{path}"),
        None => path,
    };
    *request.uri_mut() = address.parse()?;
    *request.version_mut() = Version::HTTP_11;

    let is_tunnel = is_tunnel(request);
    let headers = request.headers_mut();
    for name in ["connection", "keep-alive", "proxy-connection", "proxy-authorization"] {
        headers.remove(name);
    }
    let host = if target.port == Some(80) { target.hosts.to_string() } else { target.to_string() };
    headers.insert(HOST, host.parse()?);
    if let Some(login) = via.and_then(|proxy| proxy.login.as_ref()) {
        headers.insert(PROXY_AUTHORIZATION, format!("Basic {login}").parse()?);
    }
    // After an upgrade the client could send the user's proxy requests that nobody has judged.
    if via.is_some() {
        headers.remove(UPGRADE);
    }
    if !is_tunnel {
        let wish = if headers.contains_key(UPGRADE) { "upgrade" } else { "close" };
        headers.insert(CONNECTION, HeaderValue::from_static(wish));
    }
    Ok(())
}
