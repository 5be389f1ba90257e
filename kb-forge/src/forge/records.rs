//! What a forge tells. GitHub and Gitea give the first few in the same shape.

use kb_board::time::Time;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Repository {
    pub id: u64,
    pub full_name: String,
    pub html_url: String,
    /// What it is a fork of.
    pub parent: Option<Named>,
    /// The rest, for what only one kind of forge has.
    #[serde(flatten)]
    pub other: Value,
}

#[derive(Clone, Deserialize)]
pub struct Named {
    pub full_name: String,
}

#[derive(Clone, Default, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// Who has written something.
#[derive(Clone, Default, Deserialize)]
pub struct Author {
    pub user: Option<User>,
    /// Gitea files what it has migrated from another server under whoever did that.
    pub original_author: Option<String>,
}

impl Author {
    pub fn login(&self) -> Option<&str> {
        let is_migrated = self.original_author.as_ref().is_some_and(|name| !name.is_empty());
        self.user.as_ref().filter(|_| !is_migrated).map(|user| &*user.login)
    }
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub body: Option<String>,
    pub state: String,
    pub updated_at: Time,
    #[serde(flatten)]
    pub author: Author,
    labels: Vec<Value>,
    /// Set if it is a pull request, which a list of issues may have too.
    pub pull_request: Option<Value>,
}

impl Issue {
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().filter_map(|label| label["name"].as_str().or(label.as_str()))
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.labels().any(|name| name.eq_ignore_ascii_case(label))
    }
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(flatten)]
    pub author: Author,
}

impl Comment {
    pub fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub body: Option<String>,
    pub state: String,
    pub draft: Option<bool>,
    /// Only GitHub tells this, and not in a list.
    pub mergeable_state: Option<String>,
    pub updated_at: Time,
    pub merged_at: Option<Time>,
    pub merge_commit_sha: Option<String>,
    pub head: Side,
    pub base: Side,
}

#[derive(Clone, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub label: Option<String>,
    pub sha: String,
    pub repo: Option<Named>,
}

/// The branch that a pull request comes from.
pub struct Head {
    /// `owner/name`.
    pub repository: String,
    pub branch: String,
}

impl Head {
    /// As the APIs take it.
    pub fn with_owner(&self) -> String {
        format!("{}:{}", self.repository.split('/').next().unwrap_or_default(), self.branch)
    }

    /// Gitea keeps the name of a branch that is deleted only as the label.
    pub fn is_that_of(&self, pull: &Pull) -> bool {
        let Side { branch, label, repo, .. } = &pull.head;
        (*branch == self.branch || label.as_ref() == Some(&self.branch))
            && repo
                .as_ref()
                .is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(&self.repository))
    }
}

/// Something that was done to an issue.
pub struct Event {
    pub id: u64,
    pub deed: Deed,
    pub by: Author,
    pub at: Time,
}

#[derive(PartialEq)]
pub enum Deed {
    Labelled(String),
    Reopened,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CheckState {
    Pending,
    Passed,
    Failed,
    /// It was cancelled, or waits for a person's leave. That says nothing of the code.
    Stopped,
}

/// One that was skipped is none.
#[derive(Clone)]
pub struct Check {
    /// The same for every commit that it runs on.
    pub name: String,
    pub state: CheckState,
    /// What it says of itself.
    pub summary: String,
    pub url: Option<String>,
    /// The job that has its log, if the forge names that with it.
    pub job: Option<u64>,
}

/// A review, or one comment of it on a line.
pub struct Said {
    /// It tells this from all else on the pull request.
    pub id: String,
    pub author: Author,
    pub text: String,
    pub about: About,
}

pub enum About {
    Whole(Verdict),
    Line(Place),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Approved,
    ChangesRequested,
    Commented,
}

pub struct Place {
    pub path: String,
    /// None for a comment on the whole file.
    pub line: Option<u64>,
    /// The line is one of the file as it was before the change.
    pub is_removed: bool,
    /// The diff up to that line, and the commit that this is of.
    pub hunk: String,
    pub commit: String,
    /// The same for all the comments of one thread.
    pub thread: String,
}

pub enum Merging {
    Done,
    /// The forge's rules want the branch brought up to date first.
    Behind,
    /// Its base has only just moved, so the forge may not know yet that it is behind.
    /// With the time that the forge still needs.
    TooSoon(std::time::Duration),
    /// With the forge's reason.
    Refused(String),
}
