//! What a client asks of the proxy.

use anyhow::{Context, Result, anyhow, bail, ensure};
use kb_board::{HostPattern, Hosts};
use std::io::Read;
use std::net::TcpStream;

const LONGEST_HEAD: usize = 64 << 10;
/// These are about one connection, or are written anew from the address that was judged.
const NOT_PASSED_ON: [&str; 5] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

pub struct Request {
    method: String,
    /// One host, with its port.
    pub target: HostPattern,
    /// `None` for a tunnel.
    path: Option<String>,
    headers: Vec<(String, Vec<u8>)>,
    /// What came behind the head.
    pub early: Vec<u8>,
}

/// The head of a request or an answer, and what came behind it.
pub fn read_head(mut stream: &TcpStream) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut head = Vec::new();
    let mut chunk = [0; 4096];
    loop {
        let length = stream.read(&mut chunk)?;
        ensure!(length > 0 && head.len() < LONGEST_HEAD, "this is not HTTP");
        head.extend(&chunk[..length]);
        if let Some(at) = head.windows(4).position(|bytes| bytes == b"\r\n\r\n") {
            let early = head.split_off(at + 4);
            return Ok((head, early));
        }
    }
}

impl Request {
    pub fn read(client: &TcpStream) -> Result<Self> {
        let (head, early) = read_head(client)?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head)?;
        let (method, address) = parsed.method.zip(parsed.path).context("this is not HTTP")?;

        let (authority, path) = match address.strip_prefix("http://") {
            _ if method == "CONNECT" => (address, None),
            Some(rest) => {
                let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
                (
                    authority,
                    Some(if path.starts_with('/') { path.to_owned() } else { format!("/{path}") }),
                )
            }
            None => bail!("ask for an http:// address, or use CONNECT"),
        };
        let mut target: HostPattern = authority.parse().map_err(|why: String| anyhow!(why))?;
        ensure!(
            !matches!(target.hosts, Hosts::Public | Hosts::Below(_)),
            "{authority} is not one host"
        );
        target.port.get_or_insert(if path.is_some() { 80 } else { 443 });

        let headers =
            parsed.headers.iter().map(|header| (header.name.to_owned(), header.value.to_owned()));
        Ok(Self { method: method.into(), headers: headers.collect(), target, path, early })
    }

    pub fn is_tunnel(&self) -> bool {
        self.path.is_none()
    }

    fn values(&self, name: &str) -> Vec<&[u8]> {
        self.headers
            .iter()
            .filter(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, value)| &value[..])
            .collect()
    }

    pub fn body_length(&self) -> Result<u64> {
        match (&self.values("content-length")[..], &self.values("transfer-encoding")[..]) {
            ([], []) => Ok(0),
            ([length], []) => Ok(str::from_utf8(length)?.trim().parse()?),
            _ => bail!("through your own proxy, plain HTTP needs one Content-Length"),
        }
    }

    pub fn head_for_server(&self) -> Vec<u8> {
        self.head(self.path.as_deref().unwrap_or_default(), None)
    }

    pub fn head_for_proxy(&self, login: Option<&str>) -> Vec<u8> {
        match &self.path {
            Some(path) => self.head(&format!("http://{}{path}", self.target), login),
            None => self.head(&self.target.to_string(), login),
        }
    }

    fn head(&self, address: &str, login: Option<&str>) -> Vec<u8> {
        let host = if self.target.port == Some(80) {
            self.target.hosts.to_string()
        } else {
            self.target.to_string()
        };
        let mut head = format!("{} {address} HTTP/1.1\r\nHost: {host}\r\n", self.method);
        head.extend(login.map(|login| format!("Proxy-Authorization: Basic {login}\r\n")));
        let mut head = head.into_bytes();
        if !self.is_tunnel() {
            let is_upgrade = !self.values("upgrade").is_empty();
            head.extend(
                if is_upgrade { "Connection: upgrade\r\n" } else { "Connection: close\r\n" }
                    .bytes(),
            );
            for (name, value) in self
                .headers
                .iter()
                .filter(|(name, _)| !NOT_PASSED_ON.contains(&&*name.to_ascii_lowercase()))
            {
                head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
            }
        }
        head.extend(b"\r\n");
        head
    }
}
