"""Issues come in, and stay in step."""

import gitea
from waiting import next_second, wait_until
from world import World


def test_a_labelled_issue_is_one_task_with_one_comment_that_follows_it(w):
    w.site.open_issue("unlabelled")
    number = w.ask("a", "Do it.\r\nWell.")
    w.sh("git -C repo checkout -qb wip; git -C repo commit -q --allow-empty -m mine")
    assert w.forge() == ["added", "reported"]
    assert w.forge() == []
    assert w.task()["body"].endswith(f"/issues/{number}\n\nDo it.\nWell.")
    assert "task 1 is queued" in w.site.comments(number)[0]

    w.drain()
    [comment] = w.site.comments(number)
    assert w.task()["landing"]["url"] in comment
    assert w.task()["work"]["start"] == w.git("rev-parse origin/main")


def test_the_comment_follows_a_task_back_to_where_it_was(w):
    number = w.ask("a")
    wait_until("the comments to be cached", lambda: not w.reads("/comments"))
    w.sh("kb block 1 --reason wait; kb-forge; kb unblock 1; kb-forge")
    assert "task 1 is queued" in w.site.comments(number)[0]


def test_an_edit_updates_a_task_until_it_has_started_and_is_then_a_comment(w):
    number = w.ask("a", "First.")
    w.forge()
    w.site.edit(number, "Second.")
    assert w.forge() == ["updated"]
    w.drain()
    w.site.edit(number, "Third.")
    assert w.forge().count("commented") == 1
    task = w.task()
    assert task["body"].endswith("Second.")
    assert task["comments"][-1]["body"].endswith("Third.")


def test_a_green_request_is_not_merged_once_its_issue_is_edited_or_closed(w):
    w.configure(auto_merge=True)
    edited, closed = w.ask("a"), w.ask("b")
    w.drain_until("both requests", lambda: w.pull("a") and w.pull("b"))
    w.site.edit(edited, "Make it blue too.")
    w.site.close(closed)
    for title in "ab":
        w.site.set_check(w.pull(title)["sha"], "success")
    w.drain_until("the rework", lambda: w.brief("a.2"))
    w.drain()
    assert "Make it blue too." in w.brief("a.2")
    assert ([pull["merged"] for pull in w.site.pulls()], w.brief("a.3")) == ([None, None], "")


def test_a_task_waits_for_an_open_issue_that_it_depends_on_until_that_is_labelled_or_closed(w):
    later, dropped = w.site.open_issue("a"), w.site.open_issue("dropped")
    number = w.ask("b", f"Depends on #{later} and #{dropped}")
    w.drain()
    assert f"depends on #{later}, #{dropped}, and starts once" in w.site.comments(number)[0]

    w.site.close(dropped)
    w.site.label(later)
    w.drain()
    assert (w.task()["status"], w.task()["parents"], w.brief("b.1")) == ("todo", [2], "")
    assert f"waits for #{later}." in w.site.comments(number)[0]


def test_closing_or_unlabelling_cancels_and_only_a_writers_word_starts_it_again(w):
    closed, unlabelled, own = w.ask("a", by="stranger"), w.ask("b"), w.ask("c")
    w.forge()
    w.site.close(closed)
    w.site.unlabel(unlabelled)
    w.sh("kb cancel 3")
    w.forge()
    w.site.reopen(closed, by="stranger")
    assert w.forge() == []
    assert [task["status"] for task in w.lines("kb list")] == ["cancelled"] * 3
    assert "is cancelled" in w.site.comments(own)[0]

    w.site.label(unlabelled)
    assert w.forge() == ["reopened", "reported"]
    assert [task["status"] for task in w.lines("kb list")] == ["cancelled", "ready", "cancelled"]


def test_closing_an_issue_stops_its_worker(w):
    w.does("a.1", "touch $W/started; exec gate never")
    number = w.ask("a")
    w.forge()
    w.sh("tick; gate started")
    w.site.close(number)
    w.drain()
    assert (w.task()["status"], w.site.pulls()) == ("cancelled", [])


def test_no_strangers_edit_or_comment_reaches_an_agent(w):
    number = w.site.open_issue("a", "As approved.", by="stranger")
    w.site.comment(number, "EVIL before", by="stranger")
    w.site.comment(number, "<!-- kb:status 0 -->\nEVIL mark", by="stranger")
    w.site.comment(number, "A maintainer's hint.", by="colleague")
    w.site.label(number)
    w.forge()
    next_second()
    w.site.edit(number, "EVIL edit", by="stranger")
    w.site.comment(number, "EVIL after", by="stranger")
    w.forge()
    w.drain()
    pull = w.pull("a")["number"]
    w.site.comment(pull, "EVIL aside", by="stranger")
    w.site.review(pull, "object", "EVIL review", [("a", 1, "EVIL line")], by="stranger")
    w.drain()
    assert w.brief("a.2") == ""

    w.site.review(pull, "object", "A maintainer's wish.")
    w.drain()
    assert all(words in w.brief("a.2") for words in ("As approved.", "A maintainer's hint.", "A maintainer's wish."))
    assert "EVIL" not in w.brief("a.1") + w.brief("a.2") + w.sh("kb export")
    assert w.site.comments(number)[1].endswith("EVIL mark")


def test_a_strangers_issue_that_changed_after_its_label_waits_for_the_label_again(w):
    number = w.ask("a", "Harmless.", by="stranger")
    next_second()
    w.site.edit(number, "Changed.", by="stranger")
    assert (w.forge(), w.forge(), w.lines("kb list")) == (["reported"], [], [])
    assert "remove the label and add it again" in w.site.comments(number)[0]

    w.site.unlabel(number)
    w.site.label(number)
    assert w.forge() == ["added", "reported"]
    assert w.task()["body"].endswith("Changed.")
    assert len(w.site.comments(number)) == 1


def test_a_label_from_a_template_or_a_triager_starts_nothing(on_github):
    w = on_github
    w.site.label(w.site.open_issue("a", by="stranger"), by="stranger")
    assert (w.forge(), w.lines("kb list")) == ([], [])


def test_a_question_appears_and_only_a_later_reply_answers_it(w):
    w.does(
        "a.1", 'touch $W/started; gate go; kb block --reason "Which, @owner? $(cat $W/key)" --option red --option blue'
    )
    w.write("key", w.site.token)
    number = w.ask("a")
    w.forge()
    w.sh("tick; gate started")
    w.site.comment(number, "By the way.")
    w.write("go", "")
    w.sh("kb wait || true")
    w.drain()
    assert "> Which, `@owner`? [secret]\n> \n> 1. red\n> 2. blue" in w.site.comments(number)[0]
    assert w.task()["status"] == "blocked"

    w.site.comment(number, "2")
    w.drain()
    assert "Answer: blue" in w.brief("a.2")


def test_an_imported_issue_gets_no_second_task(on_github):
    w = on_github
    number = w.ask("a")
    listing = f'{{"title": "a", "body": "", "url": "{w.api.url}/acme/shop/issues/{number}"}}'
    w.sh(f"echo '{listing}' | kb import github - --assignee p --repo shop")
    assert w.forge() == ["reported"]
    w.site.close(number)
    w.forge()
    assert [task["status"] for task in w.lines("kb list")] == ["cancelled"]


def test_in_an_organisation_a_team_of_readers_is_no_writer(gitea_server, tmp_path):
    gitea_server.call("POST", "/orgs", {"username": "acme"})
    team = {
        "name": "readers",
        "permission": "read",
        "includes_all_repositories": True,
        "units_map": {"repo.code": "read", "repo.issues": "read", "repo.pulls": "read"},
    }
    gitea_server.call("PUT", f"/teams/{gitea_server.call('POST', '/orgs/acme/teams', team)['id']}/members/stranger")
    w = World(tmp_path, gitea.Site(gitea_server, "acme"), gitea_server.url)
    w.site.comment(w.ask("a"), "EVIL", by="stranger")
    assert "make the token's user an admin" in w.attempt("kb-forge").stderr

    w.site.call("PUT", "collaborators/bot", {"permission": "admin"})
    assert w.forge() == ["added", "reported"]
    assert w.task()["comments"] == []
    w.close()


def test_a_token_that_can_only_read_is_one_entry_and_posts_nothing(on_gitea):
    w = on_gitea
    w.env["FORGE"] = w.site.server.new_token(["write:repository", "write:issue"], by="stranger")
    number = w.ask("a")
    assert "give that user write access" in w.attempt("kb-forge").stderr
    assert ([need["kind"] for need in w.needs()], w.site.comments(number)) == (["forge"], [])
