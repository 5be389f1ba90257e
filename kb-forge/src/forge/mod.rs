//! One repository on a forge. What GitHub and Gitea do alike is here, and the rest is a [`Dialect`].

mod gitea;
mod github;
mod records;

pub use records::*;

use crate::address::Address;
use crate::api::{Api, Manners, Since};
use crate::failure::{if_found, needs_person};
use anyhow::{Context, Result};
use kb_config::ForgeKind;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::HashMap;

pub trait Dialect {
    fn manners(&self, address: &Address) -> Manners;
    /// The rights that a token needs, in the forge's own words.
    fn rights(&self) -> &'static str;
    /// The query that lists the open issues with a label. It may find others too.
    fn labelled(&self, label: &str) -> String;
    fn can_write(&self, forge: &Forge, login: &str) -> Result<bool>;
    /// The oldest first.
    fn events(&self, forge: &Forge, issue: &Issue) -> Result<Vec<Event>>;
    /// Some closed pull requests, among which are the latest from this branch.
    fn closed_pulls(&self, forge: &Forge, head: &Head) -> Result<Vec<Pull>>;
    fn checks(&self, forge: &Forge, commit: &str) -> Result<Vec<Check>>;
    /// `None` if the forge has no log of it.
    fn log(&self, forge: &Forge, commit: &str, check: &Check) -> Result<Option<String>>;
    /// Those that are published and not dismissed, and their comments, the oldest first.
    fn reviews(&self, forge: &Forge, pull: u64, since: Since) -> Result<Vec<Said>>;
    fn reply(&self, forge: &Forge, pull: u64, place: &Place, text: &str) -> Result<()>;
    /// Only if the forge's rules allow it, and its head is still the same.
    /// `pull` must have just been read by itself, since that has the forge work out whether it merges.
    /// `built_on` is the latest commit of the base that the head has.
    fn merge(&self, forge: &Forge, pull: &Pull, built_on: &str) -> Result<Merging>;
}

pub fn dialect(kind: ForgeKind) -> &'static dyn Dialect {
    match kind {
        ForgeKind::Github => &github::Github,
        ForgeKind::Gitea => &gitea::Gitea,
    }
}

pub struct Forge<'a> {
    pub dialect: &'static dyn Dialect,
    pub repository: Repository,
    api: Api<'a>,
    /// The repository's path in the API.
    path: String,
    writers: RefCell<HashMap<String, bool>>,
}

impl<'a> Forge<'a> {
    pub fn open(dialect: &'static dyn Dialect, api: Api<'a>, address: &Address) -> Result<Self> {
        let Address { server, repository: name } = address;
        let repository: Repository =
            if_found(api.get(&format!("/repos/{name}")))?.ok_or_else(|| {
                needs_person(
                    format_args!("{server} shows this token no repository {name}"),
                    format_args!(
                        "check `forge` and `forge_url`, and that the token has {}",
                        dialect.rights()
                    ),
                )
            })?;
        // It may have been renamed.
        let path = format!("/repos/{}", repository.full_name);
        Ok(Self { dialect, repository, api, path, writers: RefCell::default() })
    }

    /// The name that another repository has now.
    pub fn name_of(&self, other: &Address) -> Result<String> {
        Ok(self.api.get::<Named>(&format!("/repos/{}", other.repository))?.full_name)
    }

    /// The author's login, if they have write access. Nobody else's text may reach an agent.
    pub fn writer<'b>(&self, author: &'b Author) -> Result<Option<&'b str>> {
        let Some(login) = author.login() else { return Ok(None) };
        let known = self.writers.borrow().get(login).copied();
        let can_write = known.map_or_else(|| self.dialect.can_write(self, login), Ok)?;
        self.writers.borrow_mut().insert(login.into(), can_write);
        Ok(can_write.then_some(login))
    }

    /// Whether the token's user has write access.
    pub fn is_a_writer(&self) -> bool {
        self.repository.other["permissions"]["push"] != false
    }

    /// Whether kb's token could have written it. Only an admin can give an app a place in a repository.
    pub fn could_be_ours(&self, author: &Author) -> Result<bool> {
        let is_app = author.user.as_ref().is_some_and(|user| user.kind.as_deref() == Some("Bot"));
        Ok(is_app || self.writer(author)?.is_some())
    }

    fn permission(&self, login: &str) -> Result<bool> {
        let path = format!("{}/collaborators/{}/permission", self.path, crate::api::encoded(login));
        let answer: Value = if_found(self.api.get(&path))?.unwrap_or_default();
        Ok(matches!(answer["permission"].as_str(), Some("write" | "admin" | "owner")))
    }

    /// The open ones, the oldest first.
    pub fn labelled_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let path = format!("{}/issues?state=open&{}", self.path, self.dialect.labelled(label));
        let mut issues: Vec<Issue> = self.api.list(&path, None, None)?;
        issues.retain(|issue| issue.pull_request.is_none() && issue.has_label(label));
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// `None` if it has been deleted, or moved to another repository.
    pub fn issue(&self, number: u64) -> Result<Option<Issue>> {
        let issue: Option<Issue> =
            if_found(self.api.get(&format!("{}/issues/{number}", self.path)))?;
        Ok(issue
            .filter(|issue| issue.html_url.starts_with(&format!("{}/", self.repository.html_url))))
    }

    /// Those of an issue, or of a pull request's conversation, the oldest first.
    pub fn comments(&self, number: u64, since: Since) -> Result<Vec<Comment>> {
        self.api.list(&format!("{}/issues/{number}/comments", self.path), None, since)
    }

    pub fn comment(&self, number: u64, text: &str) -> Result<()> {
        self.send("POST", &format!("issues/{number}/comments"), json!({"body": text})).map(drop)
    }

    /// That does not count as a change to the issue.
    pub fn edit_comment(&self, issue: u64, id: u64, text: &str) -> Result<()> {
        self.api.forget(&format!("{}/issues/{issue}/comments", self.path));
        self.send("PATCH", &format!("issues/comments/{id}"), json!({"body": text})).map(drop)
    }

    pub fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.api.list(&format!("{}/pulls?state=open", self.path), None, None)
    }

    pub fn pull(&self, number: u64) -> Result<Option<Pull>> {
        if_found(self.api.get(&format!("{}/pulls/{number}", self.path)))
    }

    /// `None` unless it is merged by now.
    pub fn merged_pull(&self, number: u64) -> Result<Option<Pull>> {
        Ok(self.pull(number)?.filter(|pull| pull.merged_at.is_some()))
    }

    pub fn open_pull(&self, head: &Head, base: &str, title: &str, body: &str) -> Result<Pull> {
        let is_own = head.repository == self.repository.full_name;
        let from = if is_own { head.branch.clone() } else { head.with_owner() };
        let fields = json!({"head": from, "base": base, "title": title, "body": body});
        serde_json::from_value(self.send("POST", "pulls", fields)?)
            .context("cannot understand the new pull request")
    }

    /// `field` is `body`, `base` or `state`.
    pub fn edit_pull(&self, number: u64, field: &str, value: &str) -> Result<()> {
        self.send("PATCH", &format!("pulls/{number}"), json!({field: value})).map(drop)
    }

    /// `path` is below the repository's.
    fn send(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.api.send(method, &format!("{}/{path}", self.path), body)
    }

    fn list(&self, path: &str, field: Option<&str>, since: Since) -> Result<Vec<Value>> {
        self.api.list(&format!("{}/{path}", self.path), field, since)
    }

    fn job_log(&self, job: u64) -> Result<Option<String>> {
        if_found(self.api.text(&format!("{}/actions/jobs/{job}/logs", self.path)))
    }

    /// The first of the three ways to merge that the repository allows. `switches` are its fields for the first two.
    fn merge_method(&self, switches: [&str; 2]) -> &'static str {
        let mut ways = ["squash", "merge"].into_iter().zip(switches);
        ways.find(|(_, switch)| self.repository.other[switch] != false)
            .map_or("rebase", |(way, _)| way)
    }
}

/// A field's text, which is empty if there is none.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn author(user: &Value) -> Author {
    Author { user: serde_json::from_value(user.clone()).ok(), original_author: None }
}

fn event(record: &Value, deed: Deed, by: &Value) -> Option<Event> {
    let at = record["created_at"].as_str()?.parse().ok()?;
    Some(Event { id: record["id"].as_u64()?, deed, by: author(by), at })
}

/// A commit's status, which any program with write access can set.
fn status(record: &Value, state: &Value) -> Option<Check> {
    let state = match state.as_str()? {
        "skipped" => return None,
        "pending" => CheckState::Pending,
        "success" | "warning" => CheckState::Passed,
        _ => CheckState::Failed,
    };
    let url = Some(text(&record["target_url"])).filter(|url| !url.is_empty());
    Some(Check {
        name: text(&record["context"]),
        summary: text(&record["description"]),
        job: None,
        state,
        url,
    })
}

fn review(record: &Value, verdict: Verdict) -> Said {
    Said {
        id: format!("review-{}", record["id"]),
        author: author(&record["user"]),
        text: text(&record["body"]),
        about: About::Whole(verdict),
    }
}

fn line_comment(record: &Value, place: Place) -> Said {
    Said {
        id: format!("line-{}", record["id"]),
        author: author(&record["user"]),
        text: text(&record["body"]),
        about: About::Line(place),
    }
}
