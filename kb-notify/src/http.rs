//! The sinks that are web services.
//!
//! A URL can be a secret, as Slack's is, and a server may echo what it was
//! sent. So an error names neither the URL nor the answer's body, and no
//! redirect is followed.

use crate::{failure::Failure, message::Message};
use base64::prelude::{BASE64_STANDARD, Engine};
use kb_board::text;
use kb_config::{Secret, Sink};
use kb_host::Home;
use kb_ops::web;
use ring::hmac;
use serde_json::{Value, json};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const LINEAR: &str = "https://api.linear.app/graphql";
const COMMENT: &str =
    "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }";

pub struct Post<'a> {
    pub home: &'a Home,
    pub sink: &'a Sink,
    pub timeout: Duration,
}

struct Answer {
    status: ureq::http::StatusCode,
    headers: ureq::http::HeaderMap,
    body: String,
}

impl Post<'_> {
    /// As Standard Webhooks has it: the id stays the same through retries, and the timestamp does not.
    pub fn webhook(&self, message: &Message) -> Result<(), Failure> {
        let event = &message.event;
        let body =
            json!({"type": format!("kb.{}", event.kind), "timestamp": event.at, "data": message})
                .to_string();
        let id = format!("kb_{}_{}", event.id, event.at.0);
        let sent_at = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs().to_string();
        let signature = self
            .reveal(&self.sink.secret)?
            .map(|secret| sign(&secret, &id, &sent_at, &body))
            .transpose()?;
        let mut headers = vec![("webhook-id", id), ("webhook-timestamp", sent_at)];
        headers.extend(signature.map(|signature| ("webhook-signature", signature)));
        self.send(&headers, body)?.accepted()
    }

    /// These three characters are all that can make a mention or a link there.
    pub fn slack(&self, message: &Message) -> Result<(), Failure> {
        let text = message.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body =
            json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
        self.send(&[], body.to_string())?.accepted()
    }

    /// Linear reports errors in the body: some with status 200, and a rate limit with 400.
    pub fn linear(&self, message: &Message) -> Result<(), Failure> {
        let comment = format!("{}\nkb event {}", text::fenced(&message.text), message.event.id);
        let body = json!({"query": COMMENT, "variables": {"input": {"issueId": message.linear_issue, "body": comment}}});
        let key = self.reveal(&self.sink.secret)?.unwrap_or_default();
        let answer = self.send(&[("authorization", key.clone())], body.to_string())?;
        let said: Value = serde_json::from_str(&answer.body).unwrap_or_default();
        let error = &said["errors"][0];
        if error["extensions"]["code"] == "RATELIMITED" {
            let reset = web::header(&answer.headers, "x-ratelimit-requests-reset")
                .and_then(|millis| millis.parse().ok());
            let wait = reset.map(|millis| web::until(UNIX_EPOCH + Duration::from_millis(millis)));
            return Err(Failure::ForNow(
                "Linear's rate limit is reached".into(),
                answer.retry_after().or(wait),
            ));
        }
        if let Some(why) = error["message"].as_str() {
            // The issue has been deleted or archived, or the key's user cannot see it.
            let is_about_issue = error["extensions"]["type"] == "invalid input";
            let detail = error["extensions"]["userPresentableMessage"]
                .as_str()
                .map(|detail| format!(" ({detail})"));
            let why =
                format!("Linear says: {why}{}", detail.unwrap_or_default()).replace(&key, "…");
            return Err(if is_about_issue { Failure::ForGood(why) } else { why.into() });
        }
        answer.accepted()?;
        if said["data"]["commentCreate"]["success"] == true {
            Ok(())
        } else {
            Err("Linear did not confirm the comment".into())
        }
    }

    fn send(&self, headers: &[(&str, String)], body: String) -> Result<Answer, Failure> {
        let url = self.reveal(&self.sink.url)?.unwrap_or_else(|| LINEAR.into());
        let agent = web::agent("kb-notify", self.timeout);
        let request = agent.post(&url).content_type("application/json");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let (head, mut body) = request.send(body).map_err(explain)?.into_parts();
        let body = body.with_config().limit(1 << 16).read_to_string().unwrap_or_default();
        Ok(Answer { status: head.status, headers: head.headers, body })
    }

    fn reveal(&self, secret: &Option<Secret>) -> Result<Option<String>, Failure> {
        Ok(secret.as_ref().map(|secret| self.home.reveal(secret)).transpose()?)
    }
}

impl Answer {
    fn retry_after(&self) -> Option<Duration> {
        web::retry_after(&self.headers)
    }

    fn accepted(&self) -> Result<(), Failure> {
        let why = format!("the server answered {}", self.status);
        match self.status {
            status if status.is_success() => Ok(()),
            ureq::http::StatusCode::PAYLOAD_TOO_LARGE if self.retry_after().is_none() => {
                Err(Failure::ForGood(why))
            }
            _ => Err(Failure::ForNow(why, self.retry_after())),
        }
    }
}

fn explain(error: ureq::Error) -> Failure {
    use ureq::Error::*;
    match error {
        Io(_) | Timeout(_) | HostNotFound | ConnectionFailed | Tls(_) | Rustls(_) => {
            format!("cannot reach the server: {error}").into()
        }
        BadUri(_) | Http(_) => {
            "its url is not an http(s) URL, or its secret cannot stand in a header".into()
        }
        _ => "the server's answer cannot be understood".into(),
    }
}

fn sign(secret: &str, id: &str, sent_at: &str, body: &str) -> Result<String, &'static str> {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
    let key =
        key.map_err(|_| "its secret is not base64; `head -c 32 /dev/urandom | base64` makes one")?;
    let message = format!("{id}.{sent_at}.{body}");
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), message.as_bytes());
    Ok(format!("v1,{}", BASE64_STANDARD.encode(tag)))
}

#[test]
fn a_signature_is_as_in_the_standard_s_own_example() {
    let signed = sign(
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "1614265330",
        r#"{"test": 2432232314}"#,
    );
    assert_eq!(signed, Ok("v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=".into()));
}
