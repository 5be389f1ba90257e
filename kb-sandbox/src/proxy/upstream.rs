//! The user's own proxy, from `HTTPS_PROXY` and its kin.

use super::request::Request;
use crate::job::Job;
use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use kb_board::Hosts;
use std::net::{SocketAddr, ToSocketAddrs};

pub struct Upstream {
    address: String,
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

    pub fn choose(&self, request: &Request) -> Option<Result<&Upstream>> {
        let target = &request.target;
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
        let upstream = if request.is_tunnel() { &self.for_tunnels } else { &self.for_http };
        Some(
            upstream
                .as_ref()?
                .as_ref()
                .map_err(|name| anyhow!("{name} is not an http:// proxy, and kb can use no other")),
        )
    }
}

impl Upstream {
    fn parse(url: &str) -> Option<Self> {
        let rest = match url.split_once("://") {
            Some(("http", rest)) => rest,
            Some(_) => return None,
            None => url,
        };
        let (login, host) =
            rest.rsplit_once('@').map_or((None, rest), |(login, host)| (Some(login), host));
        let host = host.trim_end_matches('/');
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let decoded = |login| percent_encoding::percent_decode_str(login).collect::<Vec<_>>();
        Some(Self {
            address: if has_port { host.into() } else { format!("{host}:80") },
            login: login.map(|login| BASE64_STANDARD.encode(decoded(login))),
        })
    }

    pub fn addresses(&self) -> Result<Vec<SocketAddr>> {
        Ok(self.address.to_socket_addrs().context("cannot find your own proxy")?.collect())
    }
}
