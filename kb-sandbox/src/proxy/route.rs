//! Whether a sandbox may reach a host, and at which addresses.

use kb_board::{HostPattern, Hosts, Network, is_public};
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};

pub enum Route {
    /// None, if only the user's own proxy can look the name up.
    To(Vec<SocketAddr>),
    Refused(Refusal),
    Unknown(std::io::Error),
}

pub struct Refusal {
    pub why: String,
    /// What `network` lacks.
    pub missing: HostPattern,
}

pub fn choose(network: &Network, target: &HostPattern, has_upstream: bool) -> Route {
    let port = target.port.unwrap_or_default();
    // A name that is not allowed is not even looked up, since a lookup can carry data out.
    let is_name = matches!(target.hosts, Hosts::Name(_));
    if is_name && !network.allows(target) {
        return Route::Refused(Refusal {
            why: "`network` does not list it".into(),
            missing: target.clone(),
        });
    }
    let found = match &target.hosts {
        Hosts::Address(address) => Ok(vec![SocketAddr::new(*address, port)]),
        Hosts::Name(name) if !name.ends_with(".localhost") => {
            (&**name, port).to_socket_addrs().map(Vec::from_iter)
        }
        _ => Ok(super::LOOPBACK.map(|address| SocketAddr::new(address, port)).into()),
    };
    let addresses = match found {
        Ok(addresses) => addresses,
        Err(_) if has_upstream => return Route::To(Vec::new()),
        Err(why) => return Route::Unknown(why),
    };

    let is_outside = |address: SocketAddr| is_public(address.ip()) && !is_this_machine(address);
    let is_allowed = |&address: &SocketAddr| {
        is_listed(network, address) || (is_outside(address) && network.allows(target))
    };
    let (allowed, refused): (Vec<_>, Vec<_>) = addresses.into_iter().partition(is_allowed);
    // The user's proxy looks a name up again, and may take any of its addresses.
    match refused.first() {
        Some(&address) if allowed.is_empty() || (has_upstream && is_name) => {
            Route::Refused(Refusal {
                why: if is_outside(address) {
                    "`network` does not list it".into()
                } else {
                    format!("{} is this machine's or a private address", address.ip())
                },
                missing: if target.hosts == Hosts::Loopback {
                    target.clone()
                } else {
                    pattern_of(address)
                },
            })
        }
        _ => Route::To(allowed),
    }
}

/// By a pattern of its own, and not as one of the public.
pub fn is_listed(network: &Network, address: SocketAddr) -> bool {
    let own = network.patterns().iter().filter(|pattern| pattern.hosts != Hosts::Public);
    Network::Only(own.cloned().collect()).allows(&pattern_of(address))
}

fn pattern_of(address: SocketAddr) -> HostPattern {
    HostPattern { hosts: Hosts::Address(address.ip().to_canonical()), port: Some(address.port()) }
}

/// A server that listens on all addresses can be reached at a public one too. The kernel
/// is asked which address it would send from; nothing is sent.
fn is_this_machine(address: SocketAddr) -> bool {
    let any = if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
    let source = UdpSocket::bind(any)
        .and_then(|socket| socket.connect((address.ip(), 9)).and_then(|()| socket.local_addr()));
    source.is_ok_and(|source| source.ip() == address.ip())
}
