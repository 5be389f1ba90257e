"""kb as a client of the forge: quotas, limits, outages, lost answers and tokens."""

import json
import subprocess
import time

import pytest
from relay import HANG_UP
from waiting import wait_until


def test_a_pass_with_no_news_over_fifty_requests_uses_no_quota(on_github):
    w = on_github
    w.configure(verify=None)
    w.api.description = None
    for number in range(50):
        w.ask(f"t{number}")
    w.drain()
    for pull in w.site.pulls():
        w.site.set_check(pull["sha"], "success")
    assert w.forge().count("waits") == 50
    w.forge()

    used, w.relay.calls = w.api.quota_used, []
    assert w.forge() == []
    assert (w.api.quota_used - used, w.relay.writes()) == (0, [])
    print(len(w.relay.calls), "conditional requests")


def test_a_full_page_that_gains_a_next_one_is_read_on(w):
    number = w.ask("a")
    w.forge()
    for count in range(99):
        w.site.comment(number, f"Hint {count}.")
    assert w.forge().count("commented") == 99
    w.site.comment(number, "The last.")
    assert w.forge() == ["commented"]


def test_more_issues_than_a_page_holds_all_come_in(on_gitea):
    w = on_gitea
    for number in range(51):
        w.ask(f"t{number}")
    assert w.forge().count("added") == 51


@pytest.mark.parametrize(
    "status, headers, message",
    [
        (429, {"Retry-After": "3600"}, ""),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 36_000}, ""),
        (403, {}, "You have exceeded a secondary rate limit."),
    ],
)
def test_a_rate_limit_is_obeyed_and_needs_nobody(on_github, status, headers, message):
    w = on_github
    w.relay.before = lambda *_: (status, headers, json.dumps({"message": message}).encode())
    w.sh("kb-forge; kb-forge; tick")
    w.drain()
    assert (len(w.relay.calls), w.needs()) == (1, [])


def test_passes_go_on_once_the_wait_is_over(on_github):
    w = on_github
    w.ask("a")
    w.relay.before = lambda *_: (429, {"Retry-After": "1"}, b"")
    w.forge()
    w.relay.before = lambda *_: None
    wait_until("a pass", lambda: "added" in w.forge())


def play_a_review(w, make_passes):
    """Takes an issue through a review to its merge, and checks that nothing was said twice."""
    w.configure(auto_merge=True)
    issue = w.ask("a")
    pull = wait_until("the request", lambda: make_passes() or w.pull("a"))
    w.site.review(pull["number"], "comment", "A thought.", [("a", 1, "A nit.")])
    wait_until("the repair", lambda: make_passes() or w.pull("a")["sha"] != pull["sha"])
    w.site.set_check(w.pull("a")["sha"], "success")
    wait_until("the end", lambda: make_passes() or "is done" in w.site.comments(issue)[0])

    counts = [w.lines("kb list"), w.site.pulls(), w.site.comments(issue), w.site.comments(pull["number"])]
    assert [len(things) for things in counts] == [1, 1, 1, 1]
    assert (len(w.site.line_comments(pull["number"])), len(w.task()["comments"]), w.brief("a.3")) == (2, 2, "")
    assert {run["outcome"] for run in w.task()["runs"]} == {"completed"}


def test_nothing_is_repeated_when_the_answer_to_every_write_is_lost(w):
    w.relay.after = lambda method, _: HANG_UP if method != "GET" else None
    play_a_review(w, w.drain)


def test_nothing_is_repeated_when_passes_are_killed_at_each_call(w):
    def kill_at(number):
        """Says whether the pass got that far."""
        first = len(w.relay.calls)
        w.relay.before = lambda *_: None
        w.relay.after = lambda method, _: (
            (method != "GET" or len(w.relay.calls) - first == number) and process.kill() or None
        )
        process = subprocess.Popen(["kb-forge"], env=w.env, stdout=subprocess.DEVNULL)
        return process.wait() < 0

    def make_passes():
        assert not all(kill_at(number) for number in range(1, 100))
        # The passes that the tick starts get nowhere.
        w.relay.before = lambda *_: (503, {}, b"")
        w.drain()

    play_a_review(w, make_passes)


def test_a_request_whose_answer_was_lost_and_which_was_merged_since_is_not_opened_again(w):
    def lose(method, path):
        if method == "POST" and path.endswith("/pulls"):
            w.relay.before = lambda *_: HANG_UP
            return HANG_UP

    w.relay.after = lose
    w.site.merge(w.propose("a")["number"])
    w.relay.before = lambda *_: None
    w.drain()
    assert (w.task()["status"], len(w.site.pulls())) == ("done", 1)


def test_two_passes_at_once_make_one_comment(w):
    number = w.ask("a")
    w.sh("kb-forge & kb-forge & tick; kb-forge; wait")
    assert len(w.site.comments(number)) == 1


def test_an_outage_is_listed_only_once_it_has_lasted(on_github):
    w = on_github
    w.relay.before = lambda *_: (502, {}, b"<html>")
    for count in range(1, 6):
        assert w.attempt("kb-forge").returncode == 1
        assert len(w.needs()) == count // 5
    w.relay.before = lambda *_: None
    assert (w.forge(), w.needs()) == ([], [])


def test_a_bad_token_is_one_entry_with_its_cure(w):
    w.ask("a"), w.ask("b")
    w.drain()
    w.env["FORGE"] = "dummy-that-has-expired"
    w.drain()
    w.drain()
    [need] = [need for need in w.needs() if need["kind"] == "forge"]
    assert "renew the one that `forge_token` names" in need["reason"]
    assert len([event for event in w.lines("kb events") if event["kind"] == "stuck"]) == 1


def test_a_missing_right_is_one_entry_with_its_cure(on_gitea):
    w = on_gitea
    w.env["FORGE"] = w.site.server.new_token(["read:repository", "read:issue"])
    w.ask("a"), w.ask("b")
    w.drain()
    [need] = w.needs()
    assert "`write:repository` and `write:issue`" in need["reason"]
    assert sorted(need["holds_up"]) == [1, 2]


def test_the_token_reaches_no_worker_and_no_file_of_the_board(on_github):
    w = on_github
    w.does("a.1", "env; env >a")
    w.configure(verify=["env"])
    w.ask("a")
    w.drain()
    w.relay.before = lambda *_: (401, {}, json.dumps({"message": f"{w.site.token} is bad"}).encode())
    said = w.attempt("kb-forge").stderr
    assert "[secret] is bad" in said
    assert w.attempt(f"grep -r {w.site.token} board briefs").returncode == 1
    assert w.attempt("grep -rq KB_TASK= board/runs").returncode == 0
