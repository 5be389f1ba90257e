//! Gitea, and Forgejo, which has the same API.

use super::*;
use crate::api::encoded;
use crate::failure::answer_of;
use std::time::Duration;

/// Gitea learns in the background that a request has fallen behind its base, and does not show
/// when it has. Until then it merges the request, even if the base's rules want it up to date.
const TIME_TO_NOTICE: Duration = Duration::from_secs(10);

pub struct Gitea;

impl Dialect for Gitea {
    fn manners(&self, address: &Address) -> Manners {
        Manners {
            root: format!("{}/api/v1", address.server),
            headers: &[("accept", "application/json")],
            page_size: ("limit", 50),
            pause_before_write: Duration::ZERO,
        }
    }

    fn rights(&self) -> &'static str {
        "the scopes `write:repository` and `write:issue`, and a user with write access"
    }

    fn labelled(&self, label: &str) -> String {
        format!("type=issues&labels={}", encoded(label))
    }

    /// Only an admin may ask for another user's permission. Anyone may list the assignees, who in
    /// a person's repository are exactly its writers. An organisation's include its teams of readers.
    fn can_write(&self, forge: &Forge, login: &str) -> Result<bool> {
        let Repository { other, full_name, .. } = &forge.repository;
        if other["permissions"]["admin"] == true {
            return forge.permission(login);
        }
        let assignees: Vec<User> = forge.api.get(&format!("{}/assignees", forge.path))?;
        let is_listed = |name: &str| assignees.iter().any(|user| user.login == name);
        if !is_listed(&text(&other["owner"]["login"])) {
            return Err(needs_person(
                format_args!("Gitea tells only an admin of {full_name} who has write access there"),
                "make the token's user an admin of that repository",
            ));
        }
        Ok(is_listed(login))
    }

    fn events(&self, forge: &Forge, issue: &Issue) -> Result<Vec<Event>> {
        let read = |record: &Value| {
            let deed = match record["type"].as_str()? {
                // The removal of a label has an empty body.
                "label" if record["body"] == "1" => Deed::Labelled(text(&record["label"]["name"])),
                "reopen" => Deed::Reopened,
                _ => return None,
            };
            event(record, deed, &record["user"])
        };
        let records = forge.list(
            &format!("issues/{}/timeline", issue.number),
            None,
            Some(issue.updated_at),
        )?;
        Ok(records.iter().filter_map(read).collect())
    }

    fn closed_pulls(&self, forge: &Forge, _head: &Head) -> Result<Vec<Pull>> {
        forge.api.get(&format!("{}/pulls?state=closed&sort=recentupdate&limit=50", forge.path))
    }

    fn checks(&self, forge: &Forge, commit: &str) -> Result<Vec<Check>> {
        let statuses = forge.list(&format!("commits/{commit}/status"), Some("statuses"), None)?;
        let mut checks =
            Vec::from_iter(statuses.iter().filter_map(|record| status(record, &record["status"])));
        // Older versions report such a job as passed.
        checks.retain(|check| check.summary != "Has been skipped");
        // Gitea Actions adds the event that has started a job to its name.
        for check in &mut checks {
            check.name =
                check.name.trim_end_matches(" (pull_request)").trim_end_matches(" (push)").into();
            if check.summary == "Has been cancelled" {
                check.state = CheckState::Stopped;
            }
        }
        Ok(checks)
    }

    /// A status leads to its job only by the address of the job's page. Anyone can read the log
    /// from there in a public repository. In a private one it takes the job's id.
    fn log(&self, forge: &Forge, commit: &str, check: &Check) -> Result<Option<String>> {
        let place = check
            .url
            .as_ref()
            .and_then(|url| url.split_once("/actions/runs/")?.1.split_once("/jobs/"));
        let Some((Ok(run), Ok(job))) =
            place.map(|(run, job)| (run.parse::<u64>(), job.parse::<u64>()))
        else {
            return Ok(None);
        };
        let page = format!("/{}/actions/runs/{run}/jobs/{job}", forge.repository.full_name);
        if let Some(job) = job_with_page(forge, commit, run, &page)? {
            return forge.job_log(job);
        }
        // A server that wants a login answers with its form for that.
        let log = if_found(forge.api.text(&format!("/../..{page}/logs")))?;
        Ok(log.filter(|log| !log.trim_start().starts_with('<')))
    }

    fn reviews(&self, forge: &Forge, pull: u64, since: Since) -> Result<Vec<Said>> {
        let mut said = Vec::new();
        let records = forge.list(&format!("pulls/{pull}/reviews"), None, since)?;
        for (at, record) in records.iter().enumerate() {
            // Gitea marks a review as dismissed when its author gives another verdict.
            let is_superseded = records[at + 1..].iter().any(|later| {
                later["user"]["id"] == record["user"]["id"]
                    && matches!(later["state"].as_str(), Some("APPROVED" | "REQUEST_CHANGES"))
            });
            let verdict = match record["state"].as_str() {
                _ if record["dismissed"] == true && !is_superseded => continue,
                Some("APPROVED") => Verdict::Approved,
                Some("REQUEST_CHANGES") => Verdict::ChangesRequested,
                Some("COMMENT") => Verdict::Commented,
                _ => continue,
            };
            said.push(review(record, verdict));
            if record["comments_count"] == 0 {
                continue;
            }
            let mut comments = forge.list(
                &format!("pulls/{pull}/reviews/{}/comments", record["id"]),
                None,
                since,
            )?;
            comments.retain(|comment| comment["resolver"].is_null());
            comments.sort_by_key(|comment| comment["id"].as_u64());
            said.extend(
                comments.iter().map(|comment| line_comment(comment, place(comment, record))),
            );
        }
        Ok(said)
    }

    /// The API has no reply, but Gitea shows the comments on one line as one thread.
    fn reply(&self, forge: &Forge, pull: u64, place: &Place, text: &str) -> Result<()> {
        let side = if place.is_removed { "old_position" } else { "new_position" };
        let comment = json!({"path": place.path, side: place.line, "body": text});
        let review = json!({"event": "COMMENT", "commit_id": place.commit, "comments": [comment]});
        forge.send("POST", &format!("pulls/{pull}/reviews"), review).map(drop)
    }

    /// Gitea holds even an admin to its rules, unless it is told to force the merge.
    fn merge(&self, forge: &Forge, pull: &Pull, built_on: &str) -> Result<Merging> {
        let base = format!("{}/branches/{}", forge.path, encoded(&pull.base.branch));
        let (base, unchanged_for) = forge.api.watch(&base)?;
        let is_behind = base["commit"]["id"] != built_on;
        if base["protected"] == true && is_behind && unchanged_for < TIME_TO_NOTICE {
            return Ok(Merging::TooSoon(TIME_TO_NOTICE - unchanged_for));
        }
        let method = forge.merge_method(["allow_squash_merge", "allow_merge_commits"]);
        let fields = json!({"Do": method, "head_commit_id": pull.head.sha});
        match forge.send("POST", &format!("pulls/{}/merge", pull.number), fields) {
            Ok(_) => Ok(Merging::Done),
            Err(error) => match answer_of(&error) {
                Some((405, message)) if message.contains("behind the base") => Ok(Merging::Behind),
                Some((405 | 409, message)) => Ok(Merging::Refused(message.into())),
                _ => Err(error),
            },
        }
    }
}

/// Only a repository's owner may list its runs. For anyone else, the number in the page's address may be the run's id.
fn job_with_page(forge: &Forge, commit: &str, number: u64, page: &str) -> Result<Option<u64>> {
    let runs =
        match forge.list(&format!("actions/runs?head_sha={commit}"), Some("workflow_runs"), None) {
            Err(error) if matches!(answer_of(&error), Some((403 | 404, _))) => vec![number],
            listed => listed?.iter().filter_map(|run| run["id"].as_u64()).collect(),
        };
    for run in runs {
        let jobs = if_found(forge.list(&format!("actions/runs/{run}/jobs"), Some("jobs"), None))?;
        if let Some(job) = jobs.iter().flatten().find(|job| text(&job["html_url"]).ends_with(page))
        {
            return Ok(job["id"].as_u64());
        }
    }
    Ok(None)
}

fn place(comment: &Value, review: &Value) -> Place {
    let [new, old] = ["position", "original_position"]
        .map(|side| comment[side].as_u64().filter(|&line| line > 0));
    let path = text(&comment["path"]);
    Place {
        thread: format!("{path}:{new:?}:{old:?}"),
        line: new.or(old),
        is_removed: new.is_none(),
        hunk: text(&comment["diff_hunk"]),
        commit: text(&review["commit_id"]),
        path,
    }
}
