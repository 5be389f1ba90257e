//! Calls to a forge's REST API: conditional, paged, and within its rate limits.
//!
//! The token goes only to the API's own origin.

mod cache;

pub use cache::Cache;

use crate::failure::Trouble;
use crate::hold::Hold;
use anyhow::{Context, Result, bail};
use cache::Entry;
use kb_board::text;
use kb_board::time::Time;
use kb_host::linux;
use kb_ops::web;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::cell::{Cell, RefCell};
use std::io::Read;
use std::time::{Duration, Instant, UNIX_EPOCH};
use ureq::Body;
use ureq::http::{HeaderMap, Request, Response};
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_ANSWER: u64 = 64 << 20;
const MOST_PAGES: usize = 200;
const MOST_REDIRECTS: usize = 3;
/// What GitHub asks for when it has named no time.
const USUAL_WAIT: Duration = Duration::from_secs(60);

/// How one kind of forge wants to be called.
pub struct Manners {
    pub root: String,
    pub headers: &'static [(&'static str, &'static str)],
    /// The parameter that sets the size of a page, and its largest value.
    pub page_size: (&'static str, usize),
    pub pause_before_write: Duration,
}

/// When what a request is about was last changed. With none, the forge is always asked.
pub type Since = Option<Time>;

pub struct Api<'a> {
    manners: Manners,
    token: String,
    agent: ureq::Agent,
    cache: &'a RefCell<Cache>,
    hold: &'a Hold<'a>,
    /// Set by an answer that has used the last of the quota.
    spent_for: Cell<Option<Duration>>,
}

impl<'a> Api<'a> {
    pub fn new(manners: Manners, token: String, cache: &'a RefCell<Cache>, hold: &'a Hold) -> Self {
        let agent = web::agent("kb-forge", TIMEOUT);
        Self { manners, token, agent, cache, hold, spent_for: None.into() }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        read(path, self.entry(path, None)?.body)
    }

    /// The answer, and how long it is known to have stood.
    pub fn watch(&self, path: &str) -> Result<(Value, Duration)> {
        let Entry { body, asked_at, same_since, .. } = self.entry(path, None)?;
        Ok((body, asked_at.since(same_since)))
    }

    /// Every page of a list, which is the answer itself or its `field`.
    pub fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        field: Option<&str>,
        since: Since,
    ) -> Result<Vec<T>> {
        let (size_name, size) = self.manners.page_size;
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for page in 1..=MOST_PAGES {
            let entry =
                self.entry(&format!("{path}{joint}{size_name}={size}&page={page}"), since)?;
            let list = field.map_or(&entry.body, |name| &entry.body[name]);
            let list = list.as_array().map_or(&[][..], Vec::as_slice);
            // Some of Gitea's lists come whole, whatever page is asked for.
            let is_repeated = items.ends_with(list);
            if !is_repeated {
                items.extend_from_slice(list);
            }
            // A full page that is unchanged may have gained a next one.
            if is_repeated || (!entry.has_next_page && list.len() < size) {
                return read(path, items.into());
            }
        }
        bail!("GET {path} has more than {MOST_PAGES} pages")
    }

    /// For a list that is about to change in a way that its `since` will not show.
    pub fn forget(&self, path: &str) {
        let pages = format!("{}{path}?", self.manners.root);
        self.cache.borrow_mut().entries.retain(|url, _| !url.starts_with(&pages));
    }

    /// A failed call may have been carried out all the same.
    pub fn send(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        std::thread::sleep(self.manners.pause_before_write);
        self.hold.renew()?;
        let answer = self.call(
            method,
            path,
            &[("content-type", "application/json")],
            Some(&body.to_string()),
        )?;
        Ok(serde_json::from_slice(&self.content(answer)?).unwrap_or_default())
    }

    pub fn text(&self, path: &str) -> Result<String> {
        let answer = self.call("GET", path, &[], None)?;
        Ok(String::from_utf8_lossy(&self.content(answer)?).into_owned())
    }

    fn entry(&self, path: &str, since: Since) -> Result<Entry> {
        let url = format!("{}{path}", self.manners.root);
        let known = self.cache.borrow().entries.get(&url).cloned();
        if let Some(known) =
            known.as_ref().filter(|known| since.is_some_and(|at| known.is_newer_than(at)))
        {
            return Ok(known.clone());
        }
        let etag = known.as_ref().and_then(|known| known.etag.as_deref());
        let began = Instant::now();
        let answer = self.call(
            "GET",
            path,
            &Vec::from_iter(etag.map(|etag| ("if-none-match", etag))),
            None,
        )?;
        let headers = answer.headers();
        let served_at =
            web::time(headers, "date").and_then(|date| date.duration_since(UNIX_EPOCH).ok());
        // A slow answer may get its date long after its content was read.
        let served_at = Time(0) + served_at.unwrap_or_default().saturating_sub(began.elapsed());
        let asked_at = linux::now().wall;
        let entry = match known {
            Some(known) if answer.status() == 304 => Entry { served_at, asked_at, ..known },
            known => {
                let etag = web::header(headers, "etag").map(Into::into);
                let has_next_page = web::header(headers, "link")
                    .is_some_and(|links| links.contains("rel=\"next\""));
                let body: Value = serde_json::from_slice(&self.content(answer)?)
                    .with_context(|| format!("the answer to GET {path} is not JSON"))?;
                let same = known.filter(|known| known.body == body);
                let same_since = same.map_or(asked_at, |known| known.same_since);
                Entry { body, etag, has_next_page, served_at, asked_at, same_since }
            }
        };
        self.cache.borrow_mut().entries.insert(url, entry.clone());
        Ok(entry)
    }

    /// Any answer but a success or "not modified" is a [`Trouble`].
    fn call(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<&str>,
    ) -> Result<Response<Body>> {
        self.hold.keep_alive()?;
        if let Some(wait) = self.spent_for.get() {
            bail!(Trouble::RateLimit(wait));
        }
        let mut url = Url::parse(&format!("{}{path}", self.manners.root))?;
        let origin = url.origin();
        let mut redirects = 0;
        let answer = loop {
            let mut request = Request::builder().method(method).uri(url.as_str());
            if url.origin() == origin {
                let own = self.manners.headers.iter().chain(headers);
                request = own.fold(request, |request, (name, value)| request.header(*name, *value));
                request = request.header("authorization", format!("Bearer {}", self.token));
            }
            let sent = match body {
                Some(body) => request.body(body).map(|request| self.agent.run(request)),
                None => request.body(()).map(|request| self.agent.run(request)),
            };
            let answer = sent
                .context("the token cannot stand in a header")?
                .map_err(|why| self.unreachable(why))?;
            match web::header(answer.headers(), "location")
                .filter(|_| answer.status().is_redirection())
            {
                Some(next) if body.is_none() && redirects < MOST_REDIRECTS => {
                    url = url.join(next)?
                }
                _ => break answer,
            }
            redirects += 1;
        };
        self.spent_for.set(time_to_new_quota(answer.headers()));
        let (status, asked) = (answer.status().as_u16(), web::retry_after(answer.headers()));
        if answer.status().is_success() || status == 304 {
            return Ok(answer);
        }
        let message = self.message(answer);
        let is_limit = status == 429 || (status == 403 && message.contains("rate limit"));
        if let Some(wait) = asked.or(self.spent_for.get()).or(is_limit.then_some(USUAL_WAIT)) {
            bail!(Trouble::RateLimit(wait));
        }
        let call = format!("{method} {}", path.split('?').next().unwrap_or(path));
        bail!(Trouble::Answered { call, status, message })
    }

    fn content(&self, answer: Response<Body>) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        let mut reader = answer.into_body().into_reader().take(LONGEST_ANSWER);
        reader.read_to_end(&mut content).map_err(|why| self.unreachable(why))?;
        Ok(content)
    }

    /// What a refusal says. A server may echo what it was sent.
    fn message(&self, answer: Response<Body>) -> String {
        let usual = answer.status().canonical_reason().unwrap_or_default();
        let said: Value =
            serde_json::from_slice(&self.content(answer).unwrap_or_default()).unwrap_or_default();
        let parts =
            [said["message"].as_str().or(Some(usual)), said["errors"][0]["message"].as_str()];
        let message =
            Vec::from_iter(parts.into_iter().flatten()).join(": ").replace(&self.token, "[secret]");
        text::inert(text::head(&message, 300)).replace('\n', " ")
    }

    fn unreachable(&self, why: impl std::fmt::Display) -> Trouble {
        Trouble::Unreachable(format!("{}: {why}", self.manners.root))
    }
}

fn read<T: DeserializeOwned>(path: &str, body: Value) -> Result<T> {
    serde_json::from_value(body)
        .with_context(|| format!("cannot understand the answer to GET {path}"))
}

/// `None` while some is left. The server's own clock counts.
fn time_to_new_quota(headers: &HeaderMap) -> Option<Duration> {
    web::header(headers, "x-ratelimit-remaining").filter(|left| *left == "0")?;
    let reset = UNIX_EPOCH.checked_add(Duration::from_secs(
        web::header(headers, "x-ratelimit-reset")?.parse().ok()?,
    ))?;
    let wait = web::time(headers, "date").and_then(|now| reset.duration_since(now).ok());
    Some(wait.unwrap_or_else(|| web::until(reset)) + Duration::from_secs(1))
}

/// A value for a query.
pub fn encoded(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect()
}
