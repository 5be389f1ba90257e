//! One client's connection: its request, the answer, and the tunnel that may follow.

use super::Proxy;
use super::credentials::{Masked, Sent};
use super::request::{self, Request};
use super::route::{self, Route};
use super::services;
use super::sockets::{self, End};
use super::upstream::Upstream;
use crate::keys::Service;
use anyhow::{Result, anyhow, ensure};
use http_body_util::{Either, Full};
use hyper::body::Bytes;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, UPGRADE};
use hyper::service::service_fn;
use hyper::upgrade::{self, OnUpgrade};
use hyper::{Method, StatusCode, client, server};
use kb_board::{HostPattern, Hosts};
use std::cell::Cell;
use std::convert::Infallible;
use std::net::{SocketAddr, TcpStream};

const LONGEST_HEAD: usize = 64 << 10;

type Response = hyper::Response<Either<Masked, Full<Bytes>>>;

pub struct Exchange<'a> {
    proxy: &'a Proxy,
    /// The address that the client has connected to.
    port: SocketAddr,
    /// Once a tunnel is agreed on: the client's end of it, and the server's.
    tunnel: Cell<Option<(OnUpgrade, End)>>,
}

impl<'a> Exchange<'a> {
    /// The connection has a thread to itself, so it may block that while it looks up a name or connects.
    pub fn run(proxy: &'a Proxy, port: SocketAddr, client: TcpStream) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let tunnel =
            runtime.block_on(Self { proxy, port, tunnel: Cell::new(None) }.talk(client))?;
        drop(runtime);
        if let Some((client, server)) = tunnel {
            sockets::join(&client, &server);
        }
        Ok(())
    }

    async fn talk(&self, client: TcpStream) -> Result<Option<(End, End)>> {
        let service = service_fn(async |request| Ok::<_, Infallible>(self.answer(request).await));
        let mut http = server::conn::http1::Builder::new();
        http.half_close(true).preserve_header_case(true).auto_date_header(false);
        http.max_buf_size(LONGEST_HEAD);
        http.serve_connection(sockets::for_http(client)?, service).with_upgrades().await?;
        let Some((client, server)) = self.tunnel.take() else { return Ok(None) };
        Ok(Some((End::after(client).await?, server)))
    }

    async fn answer(&self, request: Request) -> Response {
        // Some programs ask a proxy even for an address that `NO_PROXY` lists.
        let named = request.uri().authority().and_then(|authority| authority.as_str().parse().ok());
        if let Some(service) = self.proxy.service_at(named.unwrap_or(self.port)) {
            return self.answer_for(service, request).await;
        }
        let Proxy { network, upstreams, refusals, .. } = self.proxy;
        let target = match request::target(&request) {
            Ok(target) => target,
            Err(why) => return complaint(StatusCode::BAD_REQUEST, &format!("{why:#}")),
        };
        let upstream = upstreams.choose(&target, request::is_tunnel(&request));
        let response = match route::choose(network, &target, upstream.is_some()) {
            Route::Refused(refusal) => {
                return complaint(StatusCode::FORBIDDEN, &refusals.tell(&target, &refusal));
            }
            Route::Unknown(why) => Err(anyhow!("cannot find {}: {why}", target.hosts)),
            Route::To(addresses) => match upstream.transpose() {
                Ok(via) => self.pass_on(request, &target, &addresses, via).await,
                Err(why) => Err(why),
            },
        };
        response.unwrap_or_else(|why| complaint(StatusCode::BAD_GATEWAY, &format!("{why:#}")))
    }

    async fn answer_for(&self, service: &Service, request: Request) -> Response {
        // Codex takes this status for a sign to do without a WebSocket.
        if request.headers().contains_key(UPGRADE) || request::is_tunnel(&request) {
            return complaint(
                StatusCode::UPGRADE_REQUIRED,
                "a key is added only to plain requests",
            );
        }
        if request.method() == Method::TRACE || !services::is_within(service, request.uri().path())
        {
            return complaint(StatusCode::FORBIDDEN, "that is outside the service's address");
        }
        match self.proxy.services.pass_on(service, request, &self.proxy.upstreams).await {
            Ok(response) => closing(response.map(Either::Left)),
            Err(why) => complaint(StatusCode::BAD_GATEWAY, &format!("{why:#}")),
        }
    }

    async fn pass_on(
        &self,
        mut request: Request,
        target: &HostPattern,
        addresses: &[SocketAddr],
        via: Option<&Upstream>,
    ) -> Result<Response> {
        self.proxy.renewals.iter().try_for_each(|renewals| renewals.await_turn(target))?;
        let server = match via {
            Some(proxy) => sockets::connect(&proxy.addresses()?)?,
            None => sockets::connect(addresses)?,
        };
        // A name's addresses are judged again whenever it is used.
        let is_teachable = matches!(target.hosts, Hosts::Name(_))
            || addresses.iter().all(|address| kb_board::is_public(address.ip()));
        if let Some(project) = self.proxy.pupil.as_ref().filter(|_| is_teachable) {
            project.add_host(target)?;
        }
        let client = upgrade::on(&mut request);
        let is_tunnel = request::is_tunnel(&request);
        let agreed = || Response::new(Either::Right(Full::default()));
        if is_tunnel && via.is_none() {
            self.tunnel.set(Some((client, End::new(server))));
            return Ok(agreed());
        }

        request::readdress(&mut request, target, via)?;
        let may_upgrade = request.headers().contains_key(UPGRADE);
        let mut http = client::conn::http1::Builder::new();
        let (mut sender, connection) =
            http.preserve_header_case(true).handshake(sockets::for_http(server)?).await?;
        tokio::spawn(connection.with_upgrades());
        let mut response = sender.send_request(request).await?;
        let status = response.status();
        if is_tunnel {
            ensure!(status.is_success(), "your own proxy answered {status}");
            self.tunnel.set(Some((client, End::after(upgrade::on(response)).await?)));
            return Ok(agreed());
        }
        if may_upgrade && status == StatusCode::SWITCHING_PROTOCOLS {
            self.tunnel.set(Some((client, End::after(upgrade::on(&mut response)).await?)));
            return Ok(response.map(|body| Either::Left(Masked::new(body, Sent::default()))));
        }
        Ok(closing(response.map(|body| Either::Left(Masked::new(body, Sent::default())))))
    }
}

/// An idle connection would keep one of the proxy's few threads.
fn closing(mut response: Response) -> Response {
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

fn complaint(status: StatusCode, why: &str) -> Response {
    let mut response = Response::new(Either::Right(format!("kb-sandbox: {why}\n").into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    closing(response)
}
