//! The one way from a sandbox to the network: an HTTP proxy, which also tunnels.
//!
//! It looks a name up once, judges the addresses, and connects to those very ones.

mod refusals;
mod request;
mod route;
mod upstream;

use crate::job::Job;
use crate::threads;
use anyhow::{Result, anyhow, ensure};
use kb_board::{Hosts, Network};
use kb_host::linux;
use kb_host::sandbox::PROXY_PORT;
use refusals::Refusals;
use request::Request;
use route::Route;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;
use upstream::Upstreams;

/// Each takes six descriptors, of the usual 1,024.
const AT_ONCE: usize = 128;
const CONNECT_PATIENCE: Duration = Duration::from_secs(20);
const OWN_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), PROXY_PORT);

pub struct Proxy {
    network: Network,
    upstreams: Upstreams,
    refusals: Refusals,
}

impl Proxy {
    pub fn new(job: &Job, network: Network) -> Self {
        Self { network, upstreams: Upstreams::of(job), refusals: Refusals::of(job) }
    }

    /// Its own, and each listed port of this machine's loopback, which then works inside for any protocol.
    pub fn ports(&self) -> Vec<SocketAddr> {
        if self.network == Network::Host {
            return Vec::new();
        }
        let mut ports = vec![OWN_ADDRESS];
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
                if address == OWN_ADDRESS {
                    proxy.answer(&client)
                } else {
                    _ = proxy.forward(&client, address)
                }
            };
            threads::serve(AT_ONCE, move || socket.accept(), answer);
        }
    }

    /// A server on `localhost` may have only one of its two addresses.
    fn forward(&self, client: &TcpStream, address: SocketAddr) -> Result<()> {
        let mut addresses = vec![address];
        addresses.extend(LOOPBACK.map(|other| SocketAddr::new(other, address.port())));
        addresses.retain(|&address| route::is_listed(&self.network, address));
        join(client, &connect(&addresses)?);
        Ok(())
    }

    fn answer(&self, client: &TcpStream) {
        let request = match Request::read(client) {
            Ok(request) => request,
            Err(why) => return complain(client, "400 Bad Request", &format!("{why:#}")),
        };
        let upstream = self.upstreams.choose(&request);
        let result = match route::choose(&self.network, &request.target, upstream.is_some()) {
            Route::Refused(refusal) => {
                return complain(
                    client,
                    "403 Forbidden",
                    &self.refusals.tell(&request.target, &refusal),
                );
            }
            Route::Unknown(why) => Err(anyhow!("cannot find {}: {why}", request.target.hosts)),
            Route::To(addresses) => match upstream {
                Some(upstream) => upstream.and_then(|upstream| pass_on(client, &request, upstream)),
                None => go_direct(client, &request, &addresses),
            },
        };
        if let Err(why) = result {
            complain(client, "502 Bad Gateway", &format!("{why:#}"));
        }
    }
}

const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

fn go_direct(mut client: &TcpStream, request: &Request, addresses: &[SocketAddr]) -> Result<()> {
    let mut server = connect(addresses)?;
    if request.is_tunnel() {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
    } else {
        server.write_all(&request.head_for_server())?;
    }
    server.write_all(&request.early)?;
    join(client, &server);
    Ok(())
}

/// The user's proxy would take further requests, for any host, on the same connection. So it
/// is sent only this one, or else what follows in a tunnel that it has opened.
fn pass_on(mut client: &TcpStream, request: &Request, upstream: &upstream::Upstream) -> Result<()> {
    let length = request.body_length()?;
    let mut server = connect(&upstream.addresses()?)?;
    server.write_all(&request.head_for_proxy(upstream.login.as_deref()))?;
    if !request.is_tunnel() {
        io::copy(&mut request.early.chain(client).take(length), &mut server)?;
        _ = linux::carry(&server, client);
        return Ok(());
    }
    let (head, early) = request::read_head(&server)?;
    let status = String::from_utf8_lossy(&head).lines().next().unwrap_or_default().to_owned();
    ensure!(status.split(' ').nth(1) == Some("200"), "your own proxy answered {status}");
    client.write_all(&[head, early].concat())?;
    server.write_all(&request.early)?;
    join(client, &server);
    Ok(())
}

fn connect(addresses: &[SocketAddr]) -> Result<TcpStream> {
    let mut failure = anyhow!("it has no address");
    for address in addresses {
        match TcpStream::connect_timeout(address, CONNECT_PATIENCE) {
            Ok(stream) => return Ok(stream.set_nodelay(true).map(|()| stream)?),
            Err(why) => failure = anyhow!("cannot connect to {address}: {why}"),
        }
    }
    Err(failure)
}

/// Until both have finished sending, or either fails.
fn join(client: &TcpStream, server: &TcpStream) {
    let one_way = |from: &TcpStream, to: &TcpStream| match linux::carry(from, to) {
        Ok(()) => _ = to.shutdown(Shutdown::Write),
        Err(_) => [from, to].into_iter().for_each(|end| _ = end.shutdown(Shutdown::Both)),
    };
    std::thread::scope(|scope| {
        if std::thread::Builder::new().spawn_scoped(scope, || one_way(client, server)).is_ok() {
            one_way(server, client);
        }
    });
}

fn complain(mut client: &TcpStream, status: &str, why: &str) {
    let body = format!("kb-sandbox: {why}\n");
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    _ = client.write_all((head + &body).as_bytes());
}
