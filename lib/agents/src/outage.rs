//! Whether an agent's error is about its model service, and not about its task.
//!
//! The wordings are those of the five programs and of the services behind them.
//! The first that fits decides: a 429 that speaks of credit is about credit.

use kb_board::{Agent, Outage};
use regex_lite::Regex;

const CREDIT: &str = "credit balance|insufficient.(credits|balance|quota)|out of (credits|funds)\
    |credits exhausted|payment required|billing hard limit|spend cap";
const LOGIN: &str = "invalid.(x-)?api.key|incorrect api key|api key (not valid|expired)|not logged in\
    |run /login|token (has )?(expired|been revoked)|token could not be refreshed|invalid_grant\
    |set an auth method|manual authorization is required|providerautherror";
const RATE_LIMIT: &str = "rate.?limit|usage limit|quota|too many requests|resource.exhausted\
    |exhausted your capacity";
const SERVICE: &str = "overloaded|at capacity|high demand|service.unavailable|internal (server )?error\
    |bad gateway|gateway time.?out|stream disconnected|(unable to|cannot) connect\
    |connection (error|failed|refused|reset)|error sending request|fetch failed|request timed out\
    |error while reading the server response|econn(refused|reset)|enotfound|etimedout|eai_again";

/// `status` is the HTTP status, if the agent gives that apart from its message.
pub fn of(status: Option<u64>, message: &str) -> Option<Outage> {
    let find = |pattern: &str| Regex::new(&format!("(?i){pattern}")).ok()?.captures(message);
    let says = |pattern| find(pattern).is_some();
    let stated = || find(r#"(?:HTTP|status|error|code)"?:? ?\(?([45]\d\d)\b"#)?[1].parse().ok();
    match status.or_else(stated) {
        Some(402) => Some(Outage::Credit),
        _ if says(CREDIT) => Some(Outage::Credit),
        Some(401) => Some(Outage::Login),
        Some(429) => Some(Outage::RateLimit),
        Some(408 | 500..) => Some(Outage::Service),
        _ if says(LOGIN) => Some(Outage::Login),
        _ if says(RATE_LIMIT) || says(r"\b429\b") => Some(Outage::RateLimit),
        // Any other status is the service's answer to this one request.
        None if says(SERVICE) => Some(Outage::Service),
        _ => None,
    }
}

pub fn how_to_log_in(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "run `claude auth login`, or renew ANTHROPIC_API_KEY",
        Agent::Codex => "run `codex login`, or renew its provider's key",
        Agent::Gemini => "run `gemini` and type /auth, or renew GEMINI_API_KEY",
        Agent::Opencode => "run `opencode auth login`",
        Agent::Hermes => "run `hermes model`",
        Agent::Acp => "start the agent by itself",
    }
}

#[test]
fn each_wording_has_its_class() {
    use Outage::*;
    for (status, message, class) in [
        (None, "Selected model is at capacity. Please try a different model.", Some(Service)),
        (None, "stream disconnected before completion: error sending request", Some(Service)),
        (None, "API call failed after 3 retries: HTTP 502: oops", Some(Service)),
        (None, "API Error: Unable to connect to API (ConnectionRefused)", Some(Service)),
        (Some(400), "Credit balance is too low", Some(Credit)),
        (Some(429), "insufficient_quota", Some(Credit)),
        (None, "Your workspace is out of credits. Add credits to continue.", Some(Credit)),
        (Some(400), "API key not valid. Please pass a valid API key.", Some(Login)),
        (None, "Your access token could not be refreshed because it was revoked", Some(Login)),
        (None, "unexpected status 401 Unauthorized", Some(Login)),
        (None, "You've hit your usage limit.", Some(RateLimit)),
        (None, "HTTP 400: cannot connect the two tool calls", None),
        (None, "prompt is too long: 503000 tokens > 401000 maximum", None),
        (Some(403), "this request was flagged", None),
    ] {
        assert_eq!(of(status, message), class, "{message}");
    }
}
