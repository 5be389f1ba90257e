//! The user's own proxy, from `HTTPS_PROXY` and its kin.

use crate::job::Job;
use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use kb_board::{HostPattern, Hosts};
use std::net::SocketAddr;
use url::Url;

pub struct Upstream {
    address: Url,
    /// For a `Proxy-Authorization` header.
    pub login: Option<String>,
}

pub struct Upstreams {
    /// Each is an error, with its variable's name, if it is not one that kb can talk to.
    for_tunnels: Option<Result<Upstream, &'static str>>,
    for_http: Option<Result<Upstream, &'static str>>,
    exceptions: Vec<String>,
}

impl Upstreams {
    pub fn of(job: &Job) -> Self {
        let variable =
            |name: &str| job.variable(&name.to_lowercase()).or_else(|| job.variable(name));
        let first = |names: [&'static str; 2]| {
            names.into_iter().find_map(|name| Some(Upstream::parse(&variable(name)?).ok_or(name)))
        };
        let exceptions = variable("NO_PROXY").unwrap_or_default().to_lowercase();
        Self {
            for_tunnels: first(["HTTPS_PROXY", "ALL_PROXY"]),
            for_http: first(["HTTP_PROXY", "ALL_PROXY"]),
            exceptions: exceptions
                .split(',')
                .map(|host| host.trim().trim_start_matches("*.").trim_start_matches('.').into())
                .collect(),
        }
    }

    pub fn choose(&self, target: &HostPattern, is_tunnel: bool) -> Option<Result<&Upstream>> {
        let host = if let Hosts::Address(address) = target.hosts {
            address.to_string()
        } else {
            target.hosts.to_string()
        };
        let is_excepted = |exception: &String| {
            exception == "*"
                || [&host, &target.to_string()].contains(&exception)
                || host.ends_with(&format!(".{exception}"))
        };
        if target.is_loopback() || self.exceptions.iter().any(is_excepted) {
            return None;
        }
        let upstream = if is_tunnel { &self.for_tunnels } else { &self.for_http };
        Some(
            upstream
                .as_ref()?
                .as_ref()
                .map_err(|name| anyhow!("{name} is not an http:// proxy, and kb can use no other")),
        )
    }
}

impl Upstream {
    fn parse(text: &str) -> Option<Self> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let address = Url::parse(&format!("{scheme}{text}")).ok()?;
        let login = format!("{}:{}", address.username(), address.password().unwrap_or_default());
        let login: Vec<_> = percent_encoding::percent_decode_str(&login).collect();
        let login = (login != b":").then(|| BASE64_STANDARD.encode(login));
        (address.scheme() == "http").then_some(Self { address, login })
    }

    pub fn addresses(&self) -> Result<Vec<SocketAddr>> {
        self.address.socket_addrs(|| None).context("cannot find your own proxy")
    }
}
