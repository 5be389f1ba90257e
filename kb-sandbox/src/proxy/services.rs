//! Passing a request on to a service whose key stays outside the sandbox.
//!
//! The command speaks plain HTTP to kb, and kb speaks TLS to the service. So nothing is intercepted.

use super::credentials::{Masked, Sent};
use super::request::{self, Request};
use super::sockets::{self, End};
use super::upstream::{Upstream, Upstreams};
use crate::job::Job;
use crate::keys::Service;
use anyhow::{Context, Result, anyhow, ensure};
use http_body_util::Empty;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ACCEPT_ENCODING, HOST, HeaderValue};
use hyper::{Response, client, upgrade};
use hyper_util::rt::TokioIo;
use kb_board::HostPattern;
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use std::net::TcpStream;
use std::sync::{Arc, OnceLock};
use tokio_rustls::TlsConnector;
use url::Position;

/// The variables by which an agent would be told of more authorities to trust.
const CERTIFICATES: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

pub struct Services {
    pub all: Vec<Service>,
    /// The files of authorities that the user trusts beside the system's.
    authorities: Vec<String>,
    tls: OnceLock<TlsConnector>,
}

/// One host may serve many customers, each below a path of their own.
pub fn is_within(service: &Service, path: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let rest = path.strip_prefix(service.address.path().trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        && !decoded.split(['/', '\\', ';']).any(|part| part == "..")
}

impl Services {
    pub fn new(job: &Job, all: Vec<Service>) -> Self {
        let authorities = CERTIFICATES.iter().filter_map(|name| job.variable(name)).collect();
        Self { all, authorities, tls: OnceLock::new() }
    }

    pub async fn pass_on(
        &self,
        service: &Service,
        mut request: Request,
        upstreams: &Upstreams,
    ) -> Result<Response<Masked>> {
        let address = &service.address;
        let mut sent = Sent::default();
        for key in &service.keys {
            sent.exchange(key, &mut request, address.path().trim_end_matches('/'))?;
        }
        let host = &address[Position::BeforeHost..Position::AfterPort];
        let mut target: HostPattern = host.parse().map_err(|why: String| anyhow!(why))?;
        target.port = address.port_or_known_default();
        let is_secure = address.scheme() == "https";
        let via = upstreams.choose(&target, is_secure).transpose()?;
        request::readdress(&mut request, &target, via.filter(|_| !is_secure))?;
        request.headers_mut().insert(HOST, host.parse()?);
        // A key could not be seen in a compressed answer.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));

        let server = match via {
            Some(proxy) if is_secure => tunnel(proxy, &target).await?,
            Some(proxy) => sockets::connect(&proxy.addresses()?)?,
            None => {
                let found = address.socket_addrs(|| None);
                sockets::connect(&found.with_context(|| format!("cannot find {host}"))?)?
            }
        };
        let server = sockets::for_http(server)?;
        let mut response = if is_secure {
            let name = target.hosts.to_string().trim_matches(['[', ']']).to_owned();
            let secure = self.tls().connect(ServerName::try_from(name)?, server.into_inner()).await;
            send(
                TokioIo::new(secure.with_context(|| format!("cannot speak TLS to {host}"))?),
                request,
            )
            .await?
        } else {
            send(server, request).await?
        };
        for value in response.headers_mut().values_mut() {
            let mut bytes = value.as_bytes().to_vec();
            sent.mask(&mut bytes);
            *value = HeaderValue::from_bytes(&bytes)?;
        }
        Ok(response.map(|body| Masked::new(body, sent)))
    }

    fn tls(&self) -> &TlsConnector {
        self.tls.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            let files = self.authorities.iter().flat_map(CertificateDer::pem_file_iter);
            roots.add_parsable_certificates(files.flat_map(|file| file.map_while(Result::ok)));
            let config = ClientConfig::builder_with_provider(kb_board::store::cryptography())
                .with_safe_default_protocol_versions()
                .expect("ring has the usual ciphers")
                .with_root_certificates(roots)
                .with_no_client_auth();
            Arc::new(config).into()
        })
    }
}

async fn send(
    server: impl hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
    request: Request,
) -> Result<Response<Incoming>> {
    let (mut sender, connection) = client::conn::http1::handshake(server).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?)
}

/// A connection to `target` through the user's own proxy.
async fn tunnel(proxy: &Upstream, target: &HostPattern) -> Result<TcpStream> {
    let mut request = hyper::Request::connect(target.to_string()).body(Empty::<Bytes>::new())?;
    request::readdress(&mut request, target, Some(proxy))?;
    let stream = sockets::for_http(sockets::connect(&proxy.addresses()?)?)?;
    let (mut sender, connection) = client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(request).await?;
    ensure!(response.status().is_success(), "your own proxy answered {}", response.status());
    Ok(End::after(upgrade::on(response)).await?.stream)
}
