//! Putting a real key into a request, and taking it out of the answer.
//!
//! A stand-in is exchanged only where its service expects a key. Anywhere else, the
//! service might take it for data, and hand it back.

use super::request::Request;
use crate::keys::Key;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper::header::HeaderValue;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

const USUAL_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const NOT_IN_ADDRESSES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b':');

/// Each form in which a key has been sent.
#[derive(Default)]
pub struct Sent(Vec<Vec<u8>>);

impl Sent {
    /// `base` is the path of the service's address.
    pub fn exchange(&mut self, key: &Key, request: &mut Request, base: &str) -> Result<()> {
        let rule = &key.rule;
        let is_usual = rule.header.is_none() && rule.query.is_none() && rule.path.is_none();
        let usual = USUAL_HEADERS.into_iter().filter(|_| is_usual);
        for name in usual.chain(rule.header.as_deref()) {
            if let Some(value) = request.headers_mut().get_mut(name)
                && let Some(new) = value.to_str().ok().and_then(|text| self.in_header(key, text))
            {
                *value = HeaderValue::from_str(&new)?;
            }
        }

        let encoded = utf8_percent_encode(&key.real, NOT_IN_ADDRESSES).to_string();
        let mut path = request.uri().path().to_owned();
        if let Some(pattern) = &rule.path {
            let start = |key: &str| format!("{base}{}", pattern.replace("{}", key));
            if let Some(rest) = path.strip_prefix(&start(&key.stand_in)) {
                path = start(&encoded) + rest;
            }
        }
        if let Some(query) = request.uri().query() {
            let exchanged = |pair: &str| match (pair.split_once('='), &rule.query) {
                (Some((name, value)), Some(wanted)) if name == wanted && value == key.stand_in => {
                    format!("{name}={encoded}")
                }
                _ => pair.into(),
            };
            path += &format!("?{}", Vec::from_iter(query.split('&').map(exchanged)).join("&"));
        }
        *request.uri_mut() = path.parse()?;
        if key.is_secret() {
            self.0.extend([key.real.clone().into(), encoded.into()]);
        }
        Ok(())
    }

    fn in_header(&mut self, key: &Key, value: &str) -> Option<String> {
        let Some(encoded) = value.strip_prefix("Basic ") else {
            return Some(format!("{}{}", value.strip_suffix(&key.stand_in)?, key.real));
        };
        let login = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        let (user, password) = login.split_once(':').unwrap_or((&login, ""));
        let login = match (user == key.stand_in, password == key.stand_in) {
            (true, _) if key.real.contains(':') => key.real.clone(),
            (true, _) => format!("{}:{password}", key.real),
            (_, true) => format!("{user}:{}", key.real),
            _ => return None,
        };
        let encoded = BASE64_STANDARD.encode(login);
        self.0.push(encoded.clone().into());
        Some(format!("Basic {encoded}"))
    }

    /// Writes stars over each of them, so that no length changes.
    pub fn mask(&self, bytes: &mut [u8]) {
        let original = bytes.to_vec();
        for secret in &self.0 {
            let places =
                original.windows(secret.len()).enumerate().filter(|(_, part)| part == secret);
            places.for_each(|(at, _)| bytes[at..at + secret.len()].fill(b'*'));
        }
    }

    /// How many bytes at the end could be the start of one.
    fn doubtful_end(&self, bytes: &[u8]) -> usize {
        let of = |secret: &Vec<u8>| {
            (1..secret.len()).rev().find(|&length| bytes.ends_with(&secret[..length]))
        };
        self.0.iter().filter_map(of).max().unwrap_or(0)
    }
}

/// An answer's body, masked as it comes. Only what could be the start of a key is held back.
pub struct Masked {
    body: Option<Incoming>,
    sent: Sent,
    held: Vec<u8>,
}

impl Masked {
    pub fn new(body: Incoming, sent: Sent) -> Self {
        Self { body: Some(body), sent, held: Vec::new() }
    }
}

impl Body for Masked {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        while let Some(body) = &mut this.body {
            let mut bytes = match ready!(Pin::new(body).poll_frame(cx)).transpose()? {
                Some(frame) => [&this.held[..], &frame.into_data().unwrap_or_default()].concat(),
                None => {
                    this.body = None;
                    break;
                }
            };
            this.sent.mask(&mut bytes);
            this.held = bytes.split_off(bytes.len() - this.sent.doubtful_end(&bytes));
            if !bytes.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(bytes.into()))));
            }
        }
        let rest = Some(std::mem::take(&mut this.held)).filter(|rest| !rest.is_empty());
        Poll::Ready(rest.map(|rest| Ok(Frame::data(rest.into()))))
    }
}
