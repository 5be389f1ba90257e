//! The one way from a sandbox to the network: an HTTP proxy, which also tunnels.
//!
//! It looks a name up once, judges the addresses, and connects to those very ones.

mod credentials;
mod exchange;
mod refusals;
mod renewals;
mod request;
mod route;
mod services;
mod sockets;
mod upstream;

use crate::job::Job;
use crate::keys::Service;
use crate::threads;
use anyhow::Result;
use exchange::Exchange;
use kb_board::{Hosts, Network};
use kb_host::sandbox::{PROXY_PORT, Project};
use refusals::Refusals;
use renewals::Renewals;
use services::Services;
use sockets::End;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use upstream::Upstreams;

/// Each takes six descriptors, of the usual 1,024.
const AT_ONCE: usize = 128;
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
const OWN_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), PROXY_PORT);

pub struct Proxy {
    network: Network,
    upstreams: Upstreams,
    refusals: Refusals,
    services: Services,
    renewals: Option<Renewals>,
    /// It is told of each public host that is reached.
    pupil: Option<Project>,
}

impl Proxy {
    pub fn new(job: &Job, network: Network, mut services: Vec<Service>) -> Self {
        services.retain(|_| network != Network::Closed);
        Self {
            network,
            upstreams: Upstreams::of(job),
            refusals: Refusals::of(job),
            services: Services::new(job, services),
            renewals: Renewals::of(job),
            pupil: job.project_to_teach().cloned(),
        }
    }

    fn service_at(&self, address: SocketAddr) -> Option<&Service> {
        self.services.all.iter().find(|service| service.inside == address)
    }

    /// Its own, each service's, and each listed port of this machine's loopback, which then works inside for any protocol.
    pub fn ports(&self) -> Vec<SocketAddr> {
        if self.network == Network::Host {
            return Vec::new();
        }
        let mut ports = vec![OWN_ADDRESS];
        ports.extend(self.services.all.iter().map(|service| service.inside));
        for pattern in self.network.patterns().iter().filter(|pattern| pattern.is_loopback()) {
            let addresses = match pattern.hosts {
                Hosts::Address(address) => vec![address],
                _ => LOOPBACK.into(),
            };
            ports.extend(
                addresses
                    .into_iter()
                    .filter_map(|address| Some(SocketAddr::new(address, pattern.port?))),
            );
        }
        ports
    }

    pub fn serve(self, sockets: impl Iterator<Item = (SocketAddr, TcpListener)>) {
        let proxy = Arc::new(self);
        for (address, socket) in sockets {
            let proxy = proxy.clone();
            let answer = move |(client, _): (TcpStream, _)| {
                _ = client.set_nodelay(true);
                if address == OWN_ADDRESS || proxy.service_at(address).is_some() {
                    _ = Exchange::run(&proxy, address, client)
                } else {
                    _ = proxy.forward(client, address)
                }
            };
            threads::serve(AT_ONCE, move || socket.accept(), answer);
        }
    }

    /// A server on `localhost` may have only one of its two addresses.
    fn forward(&self, client: TcpStream, address: SocketAddr) -> Result<()> {
        let mut addresses = vec![address];
        addresses.extend(LOOPBACK.map(|other| SocketAddr::new(other, address.port())));
        addresses.retain(|&address| route::is_listed(&self.network, address));
        sockets::join(&End::new(client), &End::new(sockets::connect(&addresses)?));
        Ok(())
    }
}
