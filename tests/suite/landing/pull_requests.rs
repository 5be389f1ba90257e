//! `land_method = "pr"`, with the real `gh` and a stand-in for GitHub's API on loopback.

use super::*;

/// It keeps the pull requests that it is asked to open. The `failing`th of them is
/// opened, and answered with an error all the same.
fn github(failing: usize) -> Service {
    let mut open: Vec<Value> = Vec::new();
    Service::answering(move |_, request| {
        let (query, given) = (request.body["query"].as_str().unwrap(), &request.body["variables"]);
        let data = if query.contains("createPullRequest") {
            let number = open.len() + 1;
            open.push(json!({
                "id": format!("P{number}"), "number": number, "headRefName": given["input"]["headRefName"],
                "url": format!("http://github.localhost/acme/shop/pull/{number}"),
}));
            if number == failing {
                return (502, String::new(), "Bad gateway".into());
            }
            json!({"createPullRequest": {"pullRequest": open.last()}})
        } else if query.contains("pullRequests(") {
            let is_asked = |pull: &&Value| {
                [&given["headBranch"], &given["headRefName"]].contains(&&pull["headRefName"])
            };
            json!({"repository": {"pullRequests": {"nodes": Vec::from_iter(open.iter().filter(is_asked))}}})
        } else if let Some(number) = given["pr_number"].as_u64() {
            json!({"repository": {"pullRequest": open[number as usize - 1]}})
        } else if query.contains("RepositoryInfo") {
            json!({"repository": {"id": "R1", "name": "shop", "owner": {"login": "acme"}, "viewerPermission": "WRITE"}})
        } else {
            json!({})
        };
        (200, "Content-Type: application/json".into(), json!({"data": data}).to_string())
    })
}

/// `gh` talks plain HTTP to `github.localhost`, and does so through the proxy, which is `api`.
/// It wants a remote with that host, and sees only where git really sends those to `origin`.
fn proposing(api: &Service) -> Option<World> {
    let proxy = api.url.trim_end_matches("/hook");
    let w = landing_on_remote(&format!(
        "land_method = 'pr'\nstack = true\n\
         env = {{ GH_TOKEN = 'test', GH_HOST = 'github.localhost', HTTP_PROXY = '{proxy}' }}"
    ));
    if w.attempt("command -v gh").code != 0 {
        left_out_for_want_of("gh");
        return None;
    }
    w.sh("cd repo; url=http://github.localhost/acme/shop.git
          git remote set-url origin $url; git config url.$W/origin.git.insteadOf $url
          git remote add for-gh ${url%.git}");
    Some(w)
}

/// The input of each call of one mutation.
fn calls(api: &Service, mutation: &str) -> Vec<Value> {
    let of_it = api.received().into_iter().filter(|request| request.raw.contains(mutation));
    of_it.map(|request| request.body["variables"]["input"].clone()).collect()
}

#[test]
fn a_task_gets_one_pull_request_which_its_rework_updates() {
    let api = github(0);
    let Some(w) = proposing(&api) else { return };
    let issue = json!([{"title": "Fix it", "body": "", "url": "http://github.localhost/acme/shop/issues/12"}]);
    w.feed("kb import github - --assignee p", issue.to_string()).ok();
    w.drain();
    let pushed = || w.sh("git -C origin.git rev-parse kb/1-fix-it").trim().to_owned();
    let task = w.show(1);

    assert_eq!(
        json!([task["status"], task["landed"]["url"]]),
        json!(["done", "http://github.localhost/acme/shop/pull/1"])
    );
    assert_eq!((pushed(), w.landed_in("origin.git")), (w.work(1), vec![]));
    let opened = calls(&api, "createPullRequest").remove(0);
    let fields = ["title", "body", "baseRefName"].map(|name| opened[name].clone());
    assert_eq!(json!(fields), json!(["Fix it", "Added task-1.\n\nCloses #12", "main"]));

    // The worker rewrites what was pushed, and still nothing is forced.
    let first = pushed();
    w.does(
        "1.2",
        "echo again >task-1; git commit -qa --amend -m again; kb complete --summary Reworked.",
    );
    w.sh("kb reopen 1; kb run --until-idle; kb gc --landed");
    w.sh(&format!("git -C origin.git merge-base --is-ancestor {first} kb/1-fix-it; git -C repo rev-parse kb/1-fix-it"));
    assert_eq!(w.sh("git -C origin.git show kb/1-fix-it:task-1"), "again\n");
    assert_eq!(calls(&api, "createPullRequest").len(), 1);
    assert_has(calls(&api, "updatePullRequest")[0]["body"].clone(), "Reworked.");
}

#[test]
fn a_lost_answer_opens_no_second_one_and_a_childs_is_based_on_its_parents() {
    let api = github(1);
    let Some(w) = proposing(&api) else { return };
    w.add_tasks(2);
    w.sh("kb link 1 2; kb run --until-idle; kb wait");
    assert_eq!(
        column(&calls(&api, "createPullRequest"), "baseRefName"),
        json!(["main", "kb/1-change-1"])
    );
}

#[test]
fn a_refused_login_is_reported() {
    let api = Service::start(|_| {
        (401, "Content-Type: application/json".into(), r#"{"message": "Bad credentials"}"#)
    });
    let Some(w) = proposing(&api) else { return };
    w.add_tasks(1);
    w.drain();
    assert_has(w.lines("kb report")[0]["needs_you"][0]["reason"].clone(), "Bad credentials");
}

#[test]
fn a_request_builds_on_its_nearest_proposed_ancestor_or_waits_for_it() {
    let api = github(0);
    let Some(w) = proposing(&api) else { return };
    w.does("2", "true");
    w.sh("kb add a --assignee p; kb add b --assignee p --parent 1 --require-change=false
          kb add c --assignee p --parent 2; kb add d --assignee p --parent 1 --review; kb run --until-idle");
    assert_eq!(column(&calls(&api, "createPullRequest"), "baseRefName"), json!(["main", "kb/1-a"]));
    w.sh("git -C origin.git cat-file -e kb/3-c:task-1; git -C origin.git branch -qD kb/1-a; kb accept 4");
    w.drain();
    assert_has(w.show(4)["reason"].clone(), "without being merged");
}

#[test]
fn a_task_that_is_reopened_after_a_squash_can_delete_what_it_added() {
    let api = github(0);
    let Some(w) = proposing(&api) else { return };
    w.does("1.2", "rm task-1; touch new");
    w.sh("kb add a --assignee p; kb run --until-idle
          cd repo; git merge -q --squash kb/1-a; git commit -qm squashed; git push -q origin main
          kb reopen 1; kb run --until-idle");
    assert_eq!(w.sh("git -C origin.git diff --name-status main...kb/1-a"), "A\tnew\nD\ttask-1\n");
}

#[test]
fn a_restacked_childs_request_has_its_parents_latest_work() {
    let api = github(0);
    let Some(w) = proposing(&api) else { return };
    w.does("1.2", "touch better");
    w.sh("kb add a --assignee p --review; kb add b --assignee p --parent 1 --review; kb run --until-idle
          kb accept 2; kb reject 1 --reason more; kb run --until-idle; kb accept 1; kb run --until-idle");
    assert_eq!(w.sh("git -C origin.git diff --name-only kb/1-a kb/2-b"), "task-2\n");
}
