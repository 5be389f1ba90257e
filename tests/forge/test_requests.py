"""Done means merged."""

import os

import gitea
import pytest
from relay import once_at
from waiting import wait_until


def awaits(w, task=1):
    return w.task(task)["landing"]["request"]["awaits"]


def next_push(w, title, old):
    return w.drain_until("a push", lambda: (pull := w.pull(title))["sha"] != old["sha"] and pull)


def test_a_task_is_landing_until_its_request_is_merged(w):
    w.does("a.1", "touch a debug.log; kb complete --summary 'It fixes #9 <!-- kb:end -->'")
    pull = w.propose("a")
    assert all(
        part in pull["body"] for part in ("Closes #1", "It fixes issue 9 &lt;!--", "**Proof:** unproven", "stray_files")
    )
    task = w.task()
    assert (task["status"], task["landed"]) == ("landing", None)
    assert task["reason"] == f"{task['landing']['url']} has no checks yet, and waits for those or for you to merge it"
    assert [(need["kind"], need["reason"]) for need in w.needs()] == [("pull_request", task["reason"])]
    assert task["reason"] in w.attempt("kb wait").stderr

    w.site.merge(pull["number"])
    w.drain()
    assert (w.task()["status"], w.task()["landed"]["commit"]) == ("done", w.git("rev-parse origin/main"))
    assert (w.needs(), w.forge()) == ([], [])
    assert w.sh("kb gc --landed >&2; git -C repo branch --list 'kb/*'") == ""


def test_auto_merge_waits_for_checks_and_for_the_forges_rules(w):
    w.configure(auto_merge=True)
    pull = w.propose("a")
    assert awaits(w) == "first_check"
    w.site.protect(approvals=1)
    for state, awaited in [("pending", "checks"), ("success", "merge")]:
        w.site.set_check(pull["sha"], state)
        w.drain()
        assert (awaits(w), w.pull("a")["merged"]) == (awaited, None)
    w.site.review(pull["number"], "approve", "Looks good.")
    w.sh("kb pause; kb-forge; kb resume")
    assert w.pull("a")["merged"] is None
    w.drain_until("the merge", lambda: w.task()["status"] == "done")
    assert w.brief("a.2") == ""


def test_a_branch_that_must_be_up_to_date_is_brought_there(w):
    w.configure(auto_merge=True)
    pull = w.propose("a")
    w.push("main", "touch theirs")
    w.site.protect(is_strict=True)
    w.site.set_check(pull["sha"], "success")
    pull = next_push(w, "a", pull)
    assert w.shown("a") == ["a"]
    w.drain_until("a look at it", lambda: w.task()["reason"].endswith("waits for its checks to start again"))
    assert w.needs() == []
    w.site.set_check(pull["sha"], "success")
    w.drain_until("the merge", lambda: w.task()["status"] == "done")


def land_on_a_protected_branch(w):
    """Its next commits can be made on the branch `next`."""
    w.git("push -q origin origin/main:refs/heads/release/1 origin/main:refs/heads/next")
    w.sh("git -C repo fetch -q; git -C repo branch release/1 origin/release/1")
    w.configure(auto_merge=True, land="release/1")


def test_a_request_is_not_merged_before_gitea_has_had_time_to_see_that_it_is_behind(on_gitea):
    w = on_gitea
    land_on_a_protected_branch(w)
    first = w.propose("a")
    w.site.protect(is_strict=True)
    w.site.move_unnoticed("release/1", w.push("next", "touch theirs"))
    w.site.set_check(first["sha"], "success")
    w.push("next", "touch more")
    more = w.site.call("POST", "pulls", {"head": "next", "base": "release/1", "title": "More"})["number"]
    looks = []

    def move_at_the_second_look(method, path):
        """The branch is protected, so a merge is the only way to have Gitea notice."""
        if "/branches/" in path:
            looks.append(path)
            if len(looks) == 2:
                w.site.merge(more)

    w.relay.before = move_at_the_second_look
    w.forge()
    assert w.task()["reason"].endswith("waits for the forge to see that release/1 has moved")
    w.site.set_check(next_push(w, "a", first)["sha"], "success")
    w.drain_until("the merge", lambda: w.task()["status"] == "done")


def test_a_base_that_moves_before_each_pass_still_gets_its_merges_and_nobody_is_told_twice(on_gitea):
    w = on_gitea
    land_on_a_protected_branch(w)
    pulls = [w.propose(title) for title in "ab"]
    w.site.protect(approvals=1)
    for pull in pulls:
        w.site.set_check(pull["sha"], "success")
    w.drain_until("the refusals", lambda: all("approvals" in w.task(task)["reason"] for task in (1, 2)))

    w.site.move_unnoticed("release/1", w.push("next", "touch theirs"))
    assert w.forge() == []
    assert [awaits(w, task) for task in (1, 2)] == ["merge", "merge"]

    w.site.review(pulls[0]["number"], "approve", by="colleague")
    w.site.move_unnoticed("release/1", w.push("next", "touch more"))
    assert "merged" in w.forge()
    assert awaits(w, 2) == "merge"


def test_an_objection_that_comes_while_a_pass_waits_for_gitea_stops_the_merge(on_gitea):
    w = on_gitea
    land_on_a_protected_branch(w)
    pulls = [w.propose(title) for title in "ab"]
    w.site.protect(approvals=1)
    w.site.review(pulls[1]["number"], "approve", by="colleague")
    # kb trusts what it has read of a request only once that has been left alone for a moment.
    wait_until("the reviews to be cached", lambda: not w.reads("/reviews"))
    w.site.move_unnoticed("release/1", w.push("next", "touch theirs"))
    for pull in pulls:
        w.site.set_check(pull["sha"], "success")
    w.relay.before = once_at("/branches/", lambda: w.site.review(pulls[1]["number"], "object", "Not yet."))
    assert "sent_back" in w.forge()
    assert w.pull("b")["merged"] is None


@pytest.mark.skipif("KB_TEST_DATABASE" in os.environ, reason="the server's clock cannot be set")
def test_requests_are_brought_up_to_date_in_turn_and_a_stuck_check_loses_its_turn(on_github):
    w = on_github
    w.configure(auto_merge=True)
    pulls = [w.propose(title) for title in "abc"]
    w.push("main", "touch theirs")
    w.site.protect(is_strict=True)
    w.site.set_check(pulls[0]["sha"], "pending")
    w.site.set_check(pulls[2]["sha"], "success")
    assert "requeued" in w.forge()

    # The turn is taken both before the push and after it.
    w.site.set_check(pulls[1]["sha"], "success")
    assert "requeued" not in w.forge()
    next_push(w, "c", pulls[2])
    w.drain()
    assert w.task(2)["reason"].endswith("waits its turn to be brought up to date")
    later = "LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketimeMT.so.1) FAKETIME=+61m DONT_FAKE_MONOTONIC=1"
    assert [line["task"] for line in w.lines(f"{later} kb-forge") if line["kind"] == "requeued"] == [2]
    assert awaits(w, 3) == "first_check"


def test_a_failed_check_resumes_the_author_once_for_each_head_and_three_times_in_all(w):
    w.does("a.3", "true")
    first = w.propose("a")
    w.site.set_check(first["sha"], "failure", "expected 2, got 3")
    second = next_push(w, "a", first)
    assert "expected 2, got 3" in w.brief("a.2")
    assert "Post job cleanup" not in w.brief("a.2")
    w.git(f"merge-base --is-ancestor {first['sha']} {second['sha']}")

    w.site.set_check(second["sha"], "failure")
    w.drain_until("the worker to give up", lambda: awaits(w) == "person")
    w.drain()
    assert (bool(w.brief("a.3")), w.brief("a.4")) == (True, "")

    for _ in range(2):
        w.site.review(first["number"], "object", "Again.")
        w.drain_until("the round", lambda: "to see kb's push" not in w.task()["reason"])
    task = w.task()
    assert (task["status"], task["consecutive_failures"], w.brief("a.5")) == ("blocked", 0, "")
    assert task["reason"].startswith("after 3 rounds")

    w.site.merge(first["number"])
    w.drain()
    assert w.task()["status"] == "done"


@pytest.mark.parametrize("is_private", [False, True])
def test_the_log_of_a_job_of_gitea_actions_is_found(on_gitea, is_private):
    w = on_gitea
    if is_private:
        w.site.server.call("PATCH", f"/repos/{w.site.name}", {"private": True})
        w.env["FORGE"] = w.site.server.new_token(["write:repository", "write:issue"], by="owner")
    main = w.push("main", gitea.ADD_WORKFLOW)
    w.propose("a")
    w.drain_until(
        "a repair", lambda: w.site.run_jobs(lambda commit: (commit == main, "FAIL: test_total")) or w.brief("a.2")
    )
    assert "The job begins.\nFAIL: test_total" in w.brief("a.2")


def test_nobody_is_paid_for_a_check_that_the_base_fails_too(w):
    pull = w.propose("a")
    w.site.set_check(w.git("rev-parse origin/main"), "failure")
    w.site.set_check(pull["sha"], "failure")
    w.drain()
    assert w.task()["reason"].endswith('fails the check "test", but so does main')
    w.site.set_check(w.push("main", "touch mended"), "success")
    next_push(w, "a", pull)
    assert (w.shown("a"), w.brief("a.2")) == (["a"], "")
    w.git(f"cat-file -e origin/{pull['branch']}:mended")


def test_a_repair_passes_the_local_gate_before_it_is_pushed_and_each_thread_gets_one_reply(w):
    w.configure(review=True)
    w.does("a.1", "seq 5 >a")
    w.does("a.2", "echo short >a; kb complete --summary 'Made it short.'")
    w.ask("a")
    w.drain()
    w.sh("kb accept 1")
    pull = w.drain_until("the request", lambda: w.pull("a"))
    w.site.review(pull["number"], "object", "Too long.", [("a", 1, "Why this?"), ("a", 5, "And this?")])
    w.drain()
    assert all(part in w.brief("a.2") for part in ("On a:1", "Why this?", "On a:5", "Too long."))
    assert (w.task()["status"], w.pull("a")["sha"], len(w.site.line_comments(pull["number"]))) == (
        "review",
        pull["sha"],
        2,
    )

    w.sh("kb accept 1")
    w.drain_until("the replies", lambda: len(w.site.line_comments(pull["number"])) == 4)
    w.drain()
    replies = w.site.line_comments(pull["number"])[2:]
    assert sorted((line, "Made it short." in text) for _, line, text in replies) == [(1, True), (5, True)]
    assert (len(w.site.comments(pull["number"])), w.brief("a.3")) == (1, "")
    assert "Made it short." in w.pull("a")["body"]
    assert w.git(f"log --format=%P {pull['sha']}..origin/{pull['branch']}") == pull["sha"]


def test_a_conflict_resumes_the_author(w):
    w.does("a.1", "sed -i '1i ours' CHANGES")
    w.does("a.2", "sed -i '/^[<=>]/d' CHANGES")
    pull = w.propose("a")
    w.push("main", "touch unrelated")
    w.drain()
    assert w.pull("a")["sha"] == pull["sha"]
    w.push("main", "sed -i '1i theirs' CHANGES")
    next_push(w, "a", pull)
    w.site.merge(pull["number"])
    assert w.git("show origin/main:CHANGES").split() == ["ours", "theirs", "first"]


@pytest.mark.parametrize("habit", ["", "git merge -q origin/main;", "git rebase -q origin/main;"])
def test_a_colleagues_commit_is_taken_in_however_it_came(w, habit):
    w.configure(protect=["theirs"])
    pull = w.propose("a")
    w.push("main", "touch later")
    theirs = w.push(pull["branch"], f"{habit} echo help >>a; touch theirs")
    w.drain_until(
        "the commit to be taken in", lambda: w.task()["landing"]["request"]["push"]["change"]["commit"] == theirs
    )
    assert (w.task()["work"]["files"], w.brief("a.2")) == (["a", "theirs"], "")

    w.site.review(pull["number"], "object", "More.")
    next_push(w, "a", {"sha": theirs})
    w.git(f"merge-base --is-ancestor {theirs} origin/{pull['branch']}")
    assert w.shown("a") == ["a", "theirs"]
    assert w.git(f"show origin/{pull['branch']}:a") == "a 1\nhelp\na 2"


def test_commits_that_come_before_and_during_a_rework_are_kept(w):
    pull = w.propose("a")
    w.push(pull["branch"], "touch before")
    w.does("a.2", "test -e before; touch ours $W/started; gate go")
    w.sh("kb cancel 1; kb reopen 1; tick; gate started")
    during = w.push(pull["branch"], "git rm -q before; touch during")
    w.write("go", "")
    next_push(w, "a", {"sha": during})
    assert w.shown("a") == ["a", "during", "ours"]


def test_a_closed_request_blocks_its_task_until_a_person_decides(w):
    pull = w.propose("a")
    w.site.close(pull["number"])
    w.drain()
    assert (w.task()["status"], w.task()["landing"]["url"], len(w.site.pulls())) == ("blocked", None, 1)
    w.site.reopen(pull["number"])
    w.drain()
    assert (w.task()["status"], w.brief("a.2")) == ("landing", "")

    w.site.close(pull["number"])
    w.sh("kb-forge; kb unblock 1")
    w.drain()
    assert [one["state"] for one in w.site.pulls()] == ["closed", "open"]


def test_a_merge_stops_a_repair_whose_work_is_kept_for_a_new_request(w):
    w.does("a.2", "touch unfinished $W/started; exec gate never")
    w.does("a.3", "rm a")
    pull = w.propose("a")
    w.site.review(pull["number"], "comment", "A nit.")
    w.sh("kb-forge; tick; gate started")
    w.site.merge(pull["number"])
    w.drain()
    assert w.task()["status"] == "done"

    w.sh("kb reopen 1")
    w.drain()
    again = w.pull("a")
    assert again["number"] != pull["number"]
    assert w.git(f"diff --name-status origin/main...origin/{again['branch']}") == "D\ta\nA\tunfinished"


def test_a_child_has_only_its_own_diff_once_its_parent_is_squashed_and_corrected(w):
    parent, _ = w.propose_stack()
    w.site.merge(parent["number"])
    w.push("main", "echo corrected >a")
    w.drain_until("the move", lambda: w.pull("b")["base"] == "main")
    assert (w.shown("b"), w.git(f"show origin/{w.pull('b')['branch']}:a")) == (["b"], "corrected")


def test_a_child_follows_its_parents_repair_and_sheds_a_parent_that_is_closed(w):
    parent, child = w.propose_stack()
    w.site.review(parent["number"], "object", "More.")
    next_push(w, "b", child)
    assert (w.shown("b"), w.git(f"show origin/{child['branch']}:a")) == (["b"], "a 1\na 2")

    w.site.close(parent["number"])
    w.sh("kb-forge; kb unlink 1 2")
    w.drain_until("the move", lambda: w.pull("b")["base"] == "main")
    assert w.shown("b") == ["b"]


def test_a_child_that_is_merged_into_its_parent_is_done_only_with_that(w):
    parent, child = w.propose_stack()
    w.site.merge(child["number"])
    w.drain_until("the parent to have it", lambda: w.task(1)["work"]["files"] == ["a", "b"])
    assert w.task(2)["status"] != "done"
    w.site.merge(parent["number"])
    w.drain_until("both to be done", lambda: w.task(2)["status"] == "done")
    assert (w.git("ls-tree --name-only origin/main").split(), len(w.site.pulls())) == (["CHANGES", "a", "b"], 2)


def test_a_request_does_not_bring_back_what_its_base_has_dropped(on_github):
    w = on_github
    w.push("main", "touch regret")
    pull = w.propose("a")
    w.push("main", "git reset -q --hard HEAD~")
    next_push(w, "a", pull)
    assert w.shown("a") == ["a"]


def test_a_child_of_a_cancelled_task_is_not_offered_for_a_merge(w):
    w.propose_stack()
    w.sh("kb cancel 1")
    w.drain()
    assert w.task(2)["reason"].endswith("is built on #1 (cancelled), so it must not be merged")
    assert [need["kind"] for need in w.needs()] == ["stranded"]


def test_a_request_that_is_reopened_and_merged_between_two_passes_is_seen(w):
    pull = w.propose("a")
    w.site.close(pull["number"])
    w.drain()
    w.site.reopen(pull["number"])
    w.site.merge(pull["number"])
    w.drain()
    assert (w.task()["status"], w.task()["landed"]["commit"]) == ("done", w.git("rev-parse origin/main"))


def test_a_second_review_does_not_hide_the_first(w):
    pull = w.propose("a")
    w.site.review(pull["number"], "object", "First.", [("a", 1, "Why this?")])
    w.site.review(pull["number"], "object", "Second.")
    w.drain()
    assert all(part in w.brief("a.2") for part in ("First.", "Why this?", "Second."))


def test_an_acceptance_lasts_through_a_mechanical_repair_and_a_revert_is_reviewed(w):
    w.configure(review=True)
    w.does("a.1", "sed -i '1i ours' CHANGES")
    w.does("a.2", "sed -i '/^[<=>]/d' CHANGES")
    w.ask("a")
    w.drain()
    w.sh("kb accept 1")
    pull = w.drain_until("the request", lambda: w.pull("a"))
    w.push("main", "sed -i '1i theirs' CHANGES")
    next_push(w, "a", pull)
    w.site.merge(pull["number"])
    w.drain()

    w.sh("kb revert 1")
    w.drain()
    assert w.task(2)["status"] == "review"
    w.sh("kb accept 2")
    w.site.merge(w.drain_until("its request", lambda: w.pull('Revert "a"'))["number"])
    assert w.git("show origin/main:CHANGES").split() == ["theirs", "first"]
