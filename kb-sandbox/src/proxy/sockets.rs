//! Opening a connection, and joining two of them into a tunnel.

use anyhow::{Result, anyhow};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use kb_host::linux;
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

const CONNECT_PATIENCE: Duration = Duration::from_secs(20);

type HttpStream = TokioIo<tokio::net::TcpStream>;

/// Connects to the first of the addresses that answers.
pub fn connect(addresses: &[SocketAddr]) -> Result<TcpStream> {
    let mut failure = anyhow!("it has no address");
    for address in addresses {
        match TcpStream::connect_timeout(address, CONNECT_PATIENCE) {
            Ok(stream) => return Ok(stream.set_nodelay(true).map(|()| stream)?),
            Err(why) => failure = anyhow!("cannot connect to {address}: {why}"),
        }
    }
    Err(failure)
}

pub fn for_http(stream: TcpStream) -> io::Result<HttpStream> {
    stream.set_nonblocking(true)?;
    tokio::net::TcpStream::from_std(stream).map(TokioIo::new)
}

/// One end of a tunnel.
pub struct End {
    pub stream: TcpStream,
    /// What was read from it behind the last HTTP message.
    early: Vec<u8>,
}

impl End {
    pub fn new(stream: TcpStream) -> Self {
        Self { stream, early: Vec::new() }
    }

    /// Takes a connection back from HTTP.
    pub async fn after(upgrade: OnUpgrade) -> Result<Self> {
        let parts = upgrade.await?.downcast::<HttpStream>();
        let parts = parts.map_err(|_| anyhow!("the connection is not one of kb's"))?;
        let stream = parts.io.into_inner().into_std()?;
        stream.set_nonblocking(false)?;
        Ok(Self { stream, early: parts.read_buf.into() })
    }
}

/// Carries bytes both ways until both ends have finished sending, or either fails.
pub fn join(client: &End, server: &End) {
    let one_way = |from: &End, to: &End| {
        let sent = (&to.stream).write_all(&from.early);
        match sent.and_then(|()| linux::carry(&from.stream, &to.stream)) {
            Ok(()) => _ = to.stream.shutdown(Shutdown::Write),
            Err(_) => [from, to].iter().for_each(|end| _ = end.stream.shutdown(Shutdown::Both)),
        }
    };
    std::thread::scope(|scope| {
        if std::thread::Builder::new().spawn_scoped(scope, || one_way(client, server)).is_ok() {
            one_way(server, client);
        }
    });
}
