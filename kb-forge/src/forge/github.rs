//! GitHub, on github.com or on a company's own server.

use super::*;
use crate::api::encoded;
use crate::failure::answer_of;
use std::time::Duration;

pub struct Github;

impl Dialect for Github {
    fn manners(&self, address: &Address) -> Manners {
        let host = address.host();
        let is_hosted = host == "github.com" || host.ends_with(".ghe.com");
        Manners {
            root: if is_hosted {
                format!("https://api.{host}")
            } else {
                format!("{}/api/v3", address.server)
            },
            headers: &[
                ("accept", "application/vnd.github+json"),
                ("x-github-api-version", "2022-11-28"),
            ],
            page_size: ("per_page", 100),
            // GitHub asks for this on its own servers.
            pause_before_write: Duration::from_secs(is_hosted.into()),
        }
    }

    fn rights(&self) -> &'static str {
        "the scope `repo`, or write access to contents, issues and pull requests and read access to \
         actions, checks and commit statuses"
    }

    fn labelled(&self, label: &str) -> String {
        format!("labels={}", encoded(label))
    }

    fn can_write(&self, forge: &Forge, login: &str) -> Result<bool> {
        // GitHub tells only those who have write access themselves.
        Ok(forge.is_a_writer() && forge.permission(login)?)
    }

    fn events(&self, forge: &Forge, issue: &Issue) -> Result<Vec<Event>> {
        let read = |record: &Value| {
            let deed = match record["event"].as_str()? {
                "labeled" => Deed::Labelled(text(&record["label"]["name"])),
                "reopened" => Deed::Reopened,
                _ => return None,
            };
            event(record, deed, &record["actor"])
        };
        let records =
            forge.list(&format!("issues/{}/events", issue.number), None, Some(issue.updated_at))?;
        Ok(records.iter().filter_map(read).collect())
    }

    fn closed_pulls(&self, forge: &Forge, head: &Head) -> Result<Vec<Pull>> {
        forge.api.get(&format!(
            "{}/pulls?state=closed&head={}",
            forge.path,
            encoded(&head.with_owner())
        ))
    }

    fn checks(&self, forge: &Forge, commit: &str) -> Result<Vec<Check>> {
        let mut runs =
            forge.list(&format!("commits/{commit}/check-runs"), Some("check_runs"), None)?;
        // A workflow that was started again leaves its earlier, cancelled, run in the list.
        runs.sort_by_key(|run| std::cmp::Reverse(run["id"].as_u64()));
        let mut checks = Vec::<Check>::new();
        for check in runs.iter().filter_map(check_run) {
            if check.state != CheckState::Stopped
                || checks.iter().all(|later| later.name != check.name)
            {
                checks.push(check);
            }
        }
        let statuses = forge.list(&format!("commits/{commit}/status"), Some("statuses"), None)?;
        checks.extend(statuses.iter().filter_map(|record| status(record, &record["state"])));
        Ok(checks)
    }

    fn log(&self, forge: &Forge, _commit: &str, check: &Check) -> Result<Option<String>> {
        check.job.map_or(Ok(None), |job| forge.job_log(job))
    }

    fn reviews(&self, forge: &Forge, pull: u64, since: Since) -> Result<Vec<Said>> {
        let reviews = forge.list(&format!("pulls/{pull}/reviews"), None, since)?;
        // A review may have come after `since` was read, and must not be heard without its comments.
        let times = reviews.iter().filter_map(|one| one["submitted_at"].as_str()?.parse().ok());
        let since = since.map(|since| times.fold(since, Ord::max));
        let comments = forge.list(&format!("pulls/{pull}/comments"), None, since)?;
        let mut said = Vec::new();
        for record in &reviews {
            let verdict = match record["state"].as_str() {
                Some("APPROVED") => Verdict::Approved,
                Some("CHANGES_REQUESTED") => Verdict::ChangesRequested,
                Some("COMMENTED") => Verdict::Commented,
                _ => continue,
            };
            said.push(review(record, verdict));
            let its =
                comments.iter().filter(|comment| comment["pull_request_review_id"] == record["id"]);
            said.extend(its.map(|comment| line_comment(comment, place(comment))));
        }
        Ok(said)
    }

    fn reply(&self, forge: &Forge, pull: u64, place: &Place, text: &str) -> Result<()> {
        let path = format!("pulls/{pull}/comments/{}/replies", place.thread);
        forge.send("POST", &path, json!({"body": text})).map(drop)
    }

    /// An admin's token could merge past the rules, so they are asked first.
    fn merge(&self, forge: &Forge, pull: &Pull, _built_on: &str) -> Result<Merging> {
        match pull.mergeable_state.as_deref().unwrap_or_default() {
            "clean" | "has_hooks" => {}
            "behind" => return Ok(Merging::Behind),
            state => return Ok(Merging::Refused(format!("its state is {state:?}"))),
        }
        let method = forge.merge_method(["allow_squash_merge", "allow_merge_commit"]);
        let fields = json!({"sha": pull.head.sha, "merge_method": method});
        match forge.send("PUT", &format!("pulls/{}/merge", pull.number), fields) {
            Ok(_) => Ok(Merging::Done),
            Err(error) => match answer_of(&error) {
                Some((405 | 409, message)) => Ok(Merging::Refused(message.into())),
                _ => Err(error),
            },
        }
    }
}

fn check_run(run: &Value) -> Option<Check> {
    let state = match run["conclusion"].as_str() {
        None => CheckState::Pending,
        Some("skipped") => return None,
        Some("success" | "neutral") => CheckState::Passed,
        Some("failure" | "timed_out") => CheckState::Failed,
        Some(_) => CheckState::Stopped,
    };
    let output = ["title", "summary", "text"].map(|field| text(&run["output"][field]));
    Some(Check {
        name: text(&run["name"]),
        summary: output.join("\n").trim().into(),
        url: run["html_url"].as_str().map(Into::into),
        // A job of GitHub Actions has the id of its check run.
        job: run["id"].as_u64().filter(|_| run["app"]["slug"] == "github-actions"),
        state,
    })
}

fn place(comment: &Value) -> Place {
    let first = comment["in_reply_to_id"].as_u64().or(comment["id"].as_u64());
    Place {
        path: text(&comment["path"]),
        line: comment["line"]
            .as_u64()
            .or(comment["original_line"].as_u64())
            .filter(|_| comment["subject_type"] != "file"),
        is_removed: comment["side"] == "LEFT",
        hunk: text(&comment["diff_hunk"]),
        commit: text(&comment["commit_id"]),
        thread: first.unwrap_or_default().to_string(),
    }
}
