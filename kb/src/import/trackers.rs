//! Tasks from GitHub's and Linear's listings.

use super::again;
use super::batch::{add_new, defaults, merge};
use crate::{context::Context, fields::Fields};
use anyhow::Result;
use kb_board::{Spec, TaskRef, at_line, bounds, invalid, text};
use kb_cli::{input, output};
use kb_ops::Mentions;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Listing {
    /// The JSON, or - for stdin
    file: PathBuf,
    /// Put this before each key, to make a second task of the same issue
    #[arg(long, default_value = "", hide_default_value = true)]
    key_prefix: String,
    /// Make a parent of each issue named after "Depends on" or "Blocked by"
    #[arg(long)]
    link: bool,
    #[command(flatten)]
    fields: Box<Fields>,
}

#[derive(Clone)]
pub struct Issue {
    spec: Spec,
    is_open: bool,
}

/// The issues in one JSON value.
type Reader = fn(&Value) -> kb_board::Result<Vec<Issue>>;

impl Listing {
    pub fn run(self, cx: &Context, read: Reader) -> Result<()> {
        let flags = defaults(cx, *self.fields)?;
        let (mut specs, mut closed) = (Vec::new(), Vec::new());
        let mut count = 0;
        input::each_imported(&*read_listing(&self.file)?, |line, value: Value| {
            let issues = read(&value).map_err(at_line(Some(line)))?;
            count += issues.len().max(1);
            if count > bounds::LISTED_ISSUES {
                return Err(invalid!(
                    "line {line}: a listing is limited to 100,000 issues; split it"
                ));
            }
            for Issue { spec, is_open } in issues {
                let spec = Spec { line: Some(line), ..merge(spec, &flags, &self.key_prefix) };
                if is_open { specs.push(spec) } else { closed.extend(spec.key) }
            }
            Ok(())
        })?;
        if self.link {
            link(cx, &mut specs, &self.key_prefix)?;
        }
        let texts = Vec::from_iter(specs.iter().filter_map(again::text_of));
        add_new(cx, specs, format_args!("{} closed", closed.len()))?;
        again::keep_in_step(cx, &texts, &closed)
    }
}

fn read_listing(file: &Path) -> kb_board::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = input::open(file)?.take(bounds::LISTING as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|why| invalid!("cannot read the listing: {why}"))?;
    if bytes.len() > bounds::LISTING {
        return Err(invalid!("a listing is limited to {} MiB; split it", bounds::LISTING >> 20));
    }
    Ok(bytes)
}

/// An issue that is neither listed nor on the board is most likely closed, so it holds nothing up.
fn link(cx: &Context, specs: &mut [Spec], key_prefix: &str) -> Result<()> {
    let listed: HashSet<_> = specs.iter().filter_map(|spec| spec.key.clone()).collect();
    let mut board = cx.home.exists().then(|| cx.home.open()).transpose()?;
    let mentions = Mentions::default();
    for spec in specs {
        let own = &spec.key.as_deref().unwrap_or_default()[key_prefix.len()..];
        for other in mentions.keys(own, spec.body.as_deref().unwrap_or_default()) {
            let key = format!("{key_prefix}{other}");
            let name = TaskRef::Key(key.clone());
            let mut on_board =
                || board.as_mut().map_or(Ok(None), |board| board.read(|tx| tx.find(&name)));
            if listed.contains(&key) || on_board()?.is_some() {
                spec.parents.get_or_insert_default().push(name);
            } else {
                output::say(format_args!(
                    "{own} depends on {other}, which is neither in this listing nor on the board; it will not wait for that"
                ));
            }
        }
    }
    Ok(())
}

/// The issue's address, its text and its comments.
fn body(url: Option<&str>, text: &Value, comments: &Value) -> Option<String> {
    let plain = |text: &Value| text.as_str().unwrap_or_default().replace("\r\n", "\n");
    let mut body = url.map(|url| format!("{url}\n\n")).unwrap_or_default() + &plain(text);
    let listed = comments.as_array().or(comments["nodes"].as_array());
    for comment in listed.into_iter().flatten().filter(|comment| comment["isMinimized"] != true) {
        let names =
            [&comment["author"]["login"], &comment["user"]["login"], &comment["user"]["name"]];
        let author = names.into_iter().find_map(Value::as_str).unwrap_or("someone");
        let is_outsider = comment["authorAssociation"]
            .as_str()
            .is_some_and(|tie| !["OWNER", "MEMBER", "COLLABORATOR"].contains(&tie));
        let standing = if is_outsider { ", who is not of this project" } else { "" };
        let quoted = plain(&comment["body"]).trim().replace('\n', "\n> ");
        body = format!("{}\n\nA comment by {author}{standing}:\n\n> {quoted}", body.trim_end());
    }
    Some(body)
}

fn names(labels: &Value) -> Vec<&Value> {
    labels.as_array().into_iter().flatten().map(|label| &label["name"]).collect()
}

/// The key comes from the URL, since a number is unique only in its repository.
/// A pull request with new commits is new work.
pub fn github(issue: &Value) -> kb_board::Result<Vec<Issue>> {
    if let Some(found) = issue["items"].as_array() {
        return Ok(found.iter().map(github).collect::<Result<Vec<_>, _>>()?.concat());
    }
    let field = |name| {
        issue[name].as_str().ok_or_else(|| {
            invalid!("there is no `{name}`; ask gh for at least --json title,body,url")
        })
    };
    let title = field("title")?;
    // In an answer of the REST API, `url` is the API's own.
    let url = field("html_url").or_else(|_| field("url"))?;
    let parts: Vec<_> = url.trim_end_matches('/').split('/').collect();
    let [_, "", host, owner, repository, "issues" | "pull", number] = parts[..] else {
        return Err(invalid!(
            "`url`: {:?} is not that of an issue or a pull request",
            text::head(url, 200)
        ));
    };
    let place = if host == "github.com" { String::new() } else { format!("{host}/") };
    let commit = issue["headRefOid"]
        .as_str()
        .map(|id| format!("@{}", text::head(id, 12)))
        .unwrap_or_default();
    let mut metadata = json!({"url": url, "number": number.parse::<u64>().ok(), "labels": names(&issue["labels"])});
    for (ours, theirs) in
        [("head", "headRefName"), ("base", "baseRefName"), ("commit", "headRefOid")]
    {
        if let Some(value) = issue.get(theirs) {
            metadata[ours] = value.clone();
        }
    }
    let is_open = issue["state"].as_str().is_none_or(|state| state.eq_ignore_ascii_case("open"));
    if let Some(count @ 1..) = issue["comments"].as_u64().filter(|_| is_open) {
        output::say(format_args!(
            "this listing lacks the {count} comment(s) of {url}; `gh issue list --json title,body,url,comments` has them"
        ));
    }
    let spec = Spec {
        key: Some(format!("github:{place}{owner}/{repository}#{number}{commit}").to_lowercase()),
        title: Some(title.into()),
        body: body(Some(url), &issue["body"], &issue["comments"]),
        metadata: Some(metadata),
        ..Spec::default()
    };
    Ok(vec![Issue { spec, is_open }])
}

/// Issues may stand bare, or anywhere inside the answer to a query.
pub fn linear(value: &Value) -> kb_board::Result<Vec<Issue>> {
    if let Some(why) = value["errors"][0]["message"].as_str() {
        return Err(invalid!("this is an error from Linear: {}", text::head(why, 300)));
    }
    if value["hasNextPage"] == true {
        output::say("Linear has a further page of issues; ask for it too");
    }
    let inner: Vec<_> = match value {
        Value::Object(fields)
            if fields.contains_key("title") || fields.contains_key("identifier") =>
        {
            return linear_issue(value).map(|issue| vec![issue]);
        }
        Value::Object(fields) => fields.values().collect(),
        Value::Array(values) => values.iter().collect(),
        _ => Vec::new(),
    };
    Ok(inner.into_iter().map(linear).collect::<Result<Vec<_>, _>>()?.concat())
}

fn linear_issue(issue: &Value) -> kb_board::Result<Issue> {
    let field = |name| {
        issue[name].as_str().ok_or_else(|| {
            invalid!("an issue has no `{name}`; ask Linear for at least identifier and title")
        })
    };
    let identifier = field("identifier")?;
    let title = field("title")?;
    let url = issue["url"].as_str();
    if !issue["state"].is_null() && !issue["state"]["type"].is_string() {
        return Err(invalid!(
            "{identifier} has a `state` with no `type`, so kb cannot tell if it is closed; ask Linear for state {{ type }}"
        ));
    }
    let is_open =
        !matches!(issue["state"]["type"].as_str(), Some("completed" | "canceled" | "duplicate"));
    let spec = Spec {
        key: Some(format!("linear:{identifier}")),
        title: Some(title.into()),
        body: body(url, &issue["description"], &issue["comments"]),
        // There 1 is urgent, 4 is low and 0 is none.
        priority: issue["priority"]
            .as_f64()
            .filter(|rank| (1.0..=4.0).contains(rank))
            .map(|rank| 5 - rank as i64),
        metadata: Some(
            json!({"linear_issue": identifier, "url": url, "labels": names(&issue["labels"]["nodes"])}),
        ),
        ..Spec::default()
    };
    Ok(Issue { spec, is_open })
}
