"""People act in the middle of a pass, so that what it has read is out of date."""

import time

import pytest
from relay import once_at
from waiting import next_second, wait_until


def test_an_objection_stops_the_merge(w):
    w.configure(auto_merge=True)
    pull = w.propose("a")
    wait_until("the reviews to be cached", lambda: not w.reads("/reviews"))
    w.site.set_check(pull["sha"], "success")
    w.relay.before = once_at("/commits/", lambda: w.site.review(pull["number"], "object", "Not yet."))
    w.drain_until("the repair", lambda: w.pull("a")["merged"] or w.brief("a.2"))
    assert w.pull("a")["merged"] is None
    assert "Not yet." in w.brief("a.2")


def test_remarks_from_before_and_during_the_pass_that_merges_each_reach_the_task_once(on_github):
    w = on_github
    w.configure(auto_merge=True)
    pull = w.propose("a")
    w.site.comment(pull["number"], "Before.")
    w.site.set_check(pull["sha"], "success")
    w.relay.before = once_at("/commits/", lambda: w.site.review(pull["number"], "approve", "During."))
    assert "merged" in w.forge()
    assert [comment["body"].split()[-1] for comment in w.task()["comments"]] == ["Before.", "During."]


def test_a_request_that_is_moved_to_another_base_is_not_merged_there(w):
    w.configure(auto_merge=True)
    w.git("push -q origin origin/main:refs/heads/other")
    pull = w.propose("a")
    w.site.set_check(pull["sha"], "success")
    w.relay.before = once_at("/commits/", lambda: w.site.edit_pull(pull["number"], base="other"))
    w.drain_until("a look at it", lambda: w.pull("a")["merged"] or "has been moved" in w.task()["reason"])
    assert (w.pull("a")["merged"], w.task()["status"]) == (None, "landing")


@pytest.mark.parametrize("command", ["kb cancel 1", "kb pause"])
def test_a_word_on_the_board_stops_the_merge(on_github, command):
    w = on_github
    w.configure(auto_merge=True)
    pull = w.propose("a")
    w.site.set_check(pull["sha"], "success")
    w.relay.before = once_at("/issues/1", lambda: w.sh(command))
    w.forge()
    assert w.pull("a")["merged"] is None


def test_a_persons_addition_to_the_body_outlasts_kbs_update_of_it(w):
    w.does("a.2", "touch more; kb complete --summary 'It has more.'")
    pull = w.propose("a")
    w.site.review(pull["number"], "object", "More.")
    w.forge()
    w.relay.before = lambda *_: (503, {}, b"")
    w.drain()
    wait_until("the forge to see the repair", lambda: w.pull("a")["sha"] != pull["sha"])
    w.relay.before = lambda *_: None
    w.relay.after = once_at("pulls?", lambda: w.site.edit_pull(pull["number"], body=f"Mine.\n{pull['body']}"))
    w.forge()
    body = w.pull("a")["body"]
    assert body.startswith("Mine.") and "It has more." in body


def test_a_cancelled_task_whose_request_is_merged_is_done(w):
    pull = w.propose("a")
    w.sh("kb cancel 1")
    w.relay.after = once_at("pulls?", lambda: w.site.merge(pull["number"]))
    w.drain_until("the task to be done", lambda: w.task()["status"] == "done")
    assert w.task()["landed"]["commit"] == w.git("rev-parse origin/main")


def test_a_child_that_is_merged_into_its_parent_is_not_cancelled_with_its_issue(on_gitea):
    w = on_gitea
    parent, child = w.propose_stack()
    w.relay.before = once_at("pulls?", lambda: w.site.merge(child["number"]))
    w.drain_until("the parent to have it", lambda: w.task(1)["work"]["files"] == ["a", "b"])
    w.site.merge(parent["number"])
    w.drain_until("its end", lambda: w.task(2)["status"] in ("done", "cancelled"))
    assert w.task(2)["status"] == "done"


@pytest.mark.parametrize("merger", ["kb", "person"])
def test_a_label_reopens_a_task_only_if_it_comes_after_the_merge(w, merger):
    w.configure(auto_merge=merger == "kb")
    pull = w.propose("a")
    # Without kb's words the issue stays open, as it can for a moment after any merge.
    w.site.edit_pull(pull["number"], body="Mine.")
    w.site.unlabel(1)
    w.site.label(1)
    next_second()
    w.site.set_check(pull["sha"], "success")
    if merger == "person":
        w.site.merge(pull["number"])
    w.drain_until("the merge", lambda: w.pull("a")["merged"])
    w.drain()
    assert (w.task()["status"], w.brief("a.2")) == ("done", "")

    w.site.unlabel(1)
    w.site.label(1)
    assert "reopened" in w.forge()


def test_a_slow_answer_does_not_hide_a_review_that_came_while_it_was_under_way(on_github):
    w = on_github
    pull = w.propose("a")

    def review_and_delay():
        w.site.review(pull["number"], "object", "Not yet.")
        time.sleep(2.1)

    w.site.comment(pull["number"], "Hello.")
    w.relay.after = once_at("/reviews", review_and_delay)
    w.forge()
    w.drain()
    assert "Not yet." in w.brief("a.2")


def test_a_review_is_heard_together_with_its_comments(on_github):
    w = on_github
    # An answer that is no newer than the request's last change is asked for again by each pass.
    early_answer = 200, {"Date": "Wed, 01 Jan 2020 00:00:00 GMT"}, b"[]"
    w.relay.before = lambda _, path: early_answer if "/reviews" in path else None
    pull = w.propose("a")
    wait_until("the comments to be cached", lambda: not w.reads(f"pulls/{pull['number']}/comments"))
    lines = [("a", 1, "Why this?")]
    w.relay.before = once_at("/reviews", lambda: w.site.review(pull["number"], "object", "Too long.", lines))
    w.drain()
    assert all(part in w.brief("a.2") for part in ("Too long.", "Why this?"))
    assert w.brief("a.3") == ""
