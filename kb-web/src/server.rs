//! HTTP: from a connection to an asset or a call of the API, and back.

use crate::site::Site;
use crate::{api, guard};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Method, Request, Response, StatusCode, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use kb_board::{bounds, text};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

macro_rules! scripts {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../assets/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = scripts!(
    "actions.js",
    "board.js",
    "change.js",
    "dialog.js",
    "evidence.js",
    "forms.js",
    "graph.js",
    "log.js",
    "main.js",
    "needs.js",
    "parts.js",
    "patch.js",
    "plans.js",
    "remarks.js",
    "remedies.js",
    "story.js",
    "task.js",
    "timeline.js",
    "vendor/preact.js"
);

/// Its media type and its content.
fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    match path {
        "" => Some(("text/html", include_str!("../assets/index.html"))),
        "style.css" => Some(("text/css", include_str!("../assets/style.css"))),
        _ => SCRIPTS
            .iter()
            .find(|script| script.0 == path)
            .map(|script| ("text/javascript", script.1)),
    }
}

const JSON: &str = "application/json";

/// A media type and a body; or a status and the reason for it.
type Answer = Result<(&'static str, String), (StatusCode, String)>;

/// Returns only if it cannot start.
pub fn serve(listener: std::net::TcpListener, site: Site) -> anyhow::Result<()> {
    let site = Arc::new(site);
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of descriptors, most likely. Connections that end will free some.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let site = site.clone();
            let service = service_fn(move |request| respond(site.clone(), request));
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).title_case_headers(true).half_close(true);
            tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
        }
    })
}

async fn respond(
    site: Arc<Site>,
    request: Request<Incoming>,
) -> hyper::http::Result<Response<Full<Bytes>>> {
    let accepted = request.headers().get("Accept").and_then(|kinds| kinds.to_str().ok());
    let is_read_by_a_person = accepted.is_some_and(|kinds| kinds.contains("text/html"));
    let (status, kind, body) = match answer(site, request).await {
        Ok((kind, body)) => (StatusCode::OK, kind, body),
        Err((status, why)) if is_read_by_a_person => {
            (status, "text/plain", format!("kb-web: {why}.\n"))
        }
        Err((status, why)) => (status, JSON, json!({"error": why}).to_string()),
    };
    let mut response =
        Response::builder().status(status).header("Content-Type", format!("{kind}; charset=utf-8"));
    for (name, value) in guard::HEADERS {
        response = response.header(name, value);
    }
    response.body(body.into())
}

/// No body is read before the request has been admitted.
async fn answer(site: Arc<Site>, request: Request<Incoming>) -> Answer {
    let (head, body) = request.into_parts();
    let path =
        guard::admit(&head, &site.token).map_err(|why| (StatusCode::FORBIDDEN, why.into()))?;
    if head.method == Method::GET {
        if let Some((kind, content)) = asset(&path) {
            return Ok((kind, content.to_string()));
        }
        let query = head.uri.query().unwrap_or_default();
        let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        return call(move || api::get(&site, &path, &query)).await;
    }
    if head.method != Method::POST {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "only GET and POST are served".into()));
    }
    if site.read_only {
        return Err((StatusCode::FORBIDDEN, "this page is read-only".into()));
    }
    let body = Limited::new(body, bounds::JSON_LINE).collect().await;
    let body =
        body.map_err(|why| (StatusCode::BAD_REQUEST, format!("cannot read the request: {why}")))?;
    let body = body.to_bytes();
    let key = head
        .headers
        .get("Idempotency-Key")
        .map(|key| text::digest(&(key.as_bytes(), &path, &*body)));
    call(move || match key {
        Some(key) => site.once(key, || api::post(&site, &path, &body)),
        None => api::post(&site, &path, &body),
    })
    .await
}

/// On a thread of its own, since the board may keep it waiting.
async fn call(
    work: impl FnOnce() -> anyhow::Result<Option<serde_json::Value>> + Send + 'static,
) -> Answer {
    let result = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into()));
    match result {
        Ok(Some(value)) => Ok((JSON, value.to_string())),
        Ok(None) => Err((StatusCode::NOT_FOUND, "there is no such page".into())),
        Err(error) => {
            let status = match kb_cli::code_of(&error) {
                2 => StatusCode::BAD_REQUEST,
                3 => StatusCode::CONFLICT,
                4 => StatusCode::SERVICE_UNAVAILABLE,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            };
            Err((status, format!("{error:#}")))
        }
    }
}
