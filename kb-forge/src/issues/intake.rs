//! Making tasks of the issues that have none.

use super::comments::News;
use super::{prerequisites, text_of};
use crate::forge::Issue;
use crate::line::Kind;
use crate::visit::Visit;
use anyhow::Result;
use kb_board::rules::add;
use kb_board::rules::forge::issues::{self, Text};
use kb_board::{Labelled, Spec, Workspace};
use kb_ops::Mentions;
use serde_json::json;

/// An issue that someone with write access has vouched for.
pub struct Newcomer {
    pub issue: Issue,
    pub labelled: Labelled,
    pub comments: News,
}

/// All go in at once, so that none starts without its comments, or before one that it depends on.
pub fn add_all(visit: &Visit, newcomers: Vec<Newcomer>) -> Result<()> {
    if newcomers.is_empty() {
        return Ok(());
    }
    let mentions = Mentions::default();
    let numbers = Vec::from_iter(newcomers.iter().map(|one| one.issue.number));
    let mut ready = Vec::new();
    for newcomer in newcomers {
        let text = text_of(visit, &newcomer.issue);
        let parents = mentions.keys(&visit.key_of(newcomer.issue.number), &text.body);
        let mut unmet = prerequisites::unmet(visit, &parents)?;
        unmet.retain(|number| !numbers.contains(number));
        ready.push((newcomer, text, parents, unmet));
    }
    let added = visit.write(|tx| {
        let mut added = Vec::new();
        for (Newcomer { issue, labelled, comments }, text, parents, unmet) in ready {
            let spec = spec_of(visit, &issue, &text, !parents.is_empty());
            let id = add::add(tx, vec![spec], &visit.actor())?[0].id;
            issues::restate(tx, id, &text, &visit.actor())?;
            issues::note_labelled(tx, id, |known| *known = labelled)?;
            comments.deliver(tx, id)?;
            if !unmet.is_empty() {
                issues::set_prerequisites(tx, id, unmet)?;
            }
            added.push((id, issue.html_url, parents));
        }
        for (id, _, parents) in &added {
            prerequisites::link_to(visit, tx, *id, parents)?;
        }
        Ok(added)
    })?;
    added.iter().for_each(|(id, url, _)| visit.tell(Kind::Added, *id, url, None));
    Ok(())
}

/// It starts from the target, whatever the user has checked out.
fn spec_of(visit: &Visit, issue: &Issue, text: &Text, has_parents: bool) -> Spec {
    let (assignee, workspace) =
        (visit.settings.assignee.clone(), Workspace::Clone(visit.hold.repo.into()));
    let profile = visit.config.profile_in(assignee.as_deref(), Some(&workspace));
    let target = profile.and_then(|profile| profile.landing.land.clone());
    let target = target.or(visit.forge.repository.other["default_branch"].as_str().map(Into::into));
    Spec {
        key: Some(visit.key_of(issue.number)),
        title: Some(text.title.clone()),
        body: Some(text.body.clone()),
        metadata: Some(
            json!({"url": issue.html_url, "number": issue.number, "labels": Vec::from_iter(issue.labels())}),
        ),
        workspace: Some(workspace),
        base: target.clone().filter(|_| !has_parents),
        queued_on: target.clone(),
        land: target,
        assignee,
        ..Spec::default()
    }
}
