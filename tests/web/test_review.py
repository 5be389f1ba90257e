"""Reviewing work on the page."""

import json
import re
import signal

from helpers import ROOT, column, press
from playwright.sync_api import expect


def test_comments_on_lines_go_back_and_the_next_review_shows_what_is_new(board, page):
    board.with_clone("""[ $KB_ATTEMPT = 1 ] && printf 'keep\\nnew\\n' >query.sql && echo x >'é "b".txt' || echo y >later
        grep -c 'query.sql:2' $KB_BRIEF >$W/told; kb complete --summary '*Done* ![i](https://example.com/i)'""")
    board.sh("kb add Mend --assignee p; kb run --until-idle")
    page.goto(board.serve() + "#/task/1")
    files = page.get_by_role("list", name="Files").get_by_role("button")
    expect(files).to_have_text(["query.sql", 'é "b".txt'])
    expect(page.locator("tr.removed .code")).to_have_text("-- gone")
    assert (page.locator("em").inner_text(), page.locator("img").count()) == ("Done", 0)
    press(page, "Comment on query.sql:2")
    page.get_by_role("textbox").fill("Name this")
    press(page, "Keep")
    page.reload()
    press(page, "Reject task 1")
    press(page, "Send it back")
    expect(page.get_by_role("status")).to_contain_text("ready")
    board.sh("kb run --until-idle")
    assert board.show(1)["comments"][0]["body"].endswith("query.sql:2\n> new\n\nName this")
    assert board.sh("cat told") != "0\n"

    expect(page.get_by_role("button", name="Accept task 1")).to_be_disabled()
    press(page, "Show it as it is now")
    page.get_by_role("link", name="Since my last review").click()
    expect(files).to_have_text(["later"])
    page.get_by_role("link", name="Story and log").click()
    page.get_by_role("link", name="Patch of run 1").click()
    expect(files).to_have_text(["query.sql", 'é "b".txt'])
    page.get_by_role("link", name="The whole change").click()
    press(page, "Accept task 1")
    press(page, "Land task 1")
    press(page, "Land it")
    page.get_by_role("link", name="Under way").click()
    expect(column(page, "Landing queues")).to_contain_text("Mend")
    board.sh("kb run --until-idle")
    assert board.sh("git -C repo show main:later") == "y\n"


def test_a_change_that_cannot_be_shown_cannot_be_accepted_and_a_stack_is_drawn(board, page):
    board.with_clone("echo x >$KB_TASK")
    board.sh("kb add Low --assignee p --stack; kb add High --assignee p --parent 1; kb run --until-idle; mv repo away")
    page.goto(board.serve() + "#/task/1")
    board.sh("kb comment 1 news")
    page.get_by_role("link", name="Story and log").click()
    expect(page.get_by_role("main")).to_contain_text("news")
    expect(page.get_by_role("alert")).to_contain_text("cannot be shown")
    page.get_by_role("link", name="Change", exact=True).click()
    expect(page.get_by_role("button", name="Accept task 1")).to_be_disabled()
    board.sh("mv away repo")
    press(page, "Try again")
    expect(page.get_by_role("button", name="Accept task 1")).to_be_enabled()
    page.get_by_role("link", name="Under way").click()
    expect(column(page, "Stacks")).to_contain_text("2 High")


def test_a_double_click_accepts_one_task(board, page):
    board.sh("seq 3 | kb add --lines - --review -- true; kb run --until-idle")
    page.goto(board.serve() + "#/needs")
    page.get_by_role("button", name="Accept task 1").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.get_by_role("heading", level=1)).to_have_text("2 need you")
    press(page, "Accept task 3")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 needs you")
    assert board.show(2)["status"] == "review"


def test_an_earlier_attempts_whole_log_can_be_read_and_its_bar_reached(board, page):
    board.configure("backoff = 0")
    board.sh("""kb add --shell '[ $KB_ATTEMPT = 2 ] && echo fine || { echo first words; seq 200000; exit 1; }'
        kb run --until-idle""")
    page.goto(board.serve() + "#/timeline")
    page.locator(".bar.blocked").click()
    press(page, "Read from the start")
    expect(page.get_by_role("log")).to_contain_text("first words")
    press(page, "Read on")
    expect(page.get_by_role("log")).to_contain_text("200000")
    page.get_by_role("link", name="Log of run 2").click()
    expect(page.get_by_role("log")).to_have_text("fine")


def test_updates_leave_the_reader_alone_and_trouble_is_in_view(board, page):
    board.configure("kill_grace = '1h'")
    board.sh("""kb add --body 'Some words' --shell 'trap "" TERM; seq 40 >&2; seq 100; gate; echo newest
        kb-heartbeat --note later; gate more; echo last; kb-heartbeat --note $((6 * 7))nd; gate end'; tick""")
    page.goto(board.serve() + "#/task/1")
    output = page.get_by_role("log", name="Output")
    expect(output).to_contain_text("100")
    page.get_by_text("Some words").select_text()
    board.sh("touch go")
    expect(output).to_contain_text("newest")
    assert output.evaluate("pane => pane.scrollHeight - pane.scrollTop - pane.clientHeight") < 2
    assert page.evaluate("getSelection().toString()").strip() == "Some words"
    output.evaluate("pane => { pane.scrollTop = 50 }")
    board.sh("touch more; kb cancel 1")
    expect(page.get_by_role("main")).to_contain_text("42nd")
    expect(page.get_by_role("heading", level=1)).to_contain_text("stopping")
    assert output.evaluate("pane => pane.scrollTop") == 50
    board.sh("touch end")

    board.servers[0].send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_be_in_viewport()
    board.servers[0].send_signal(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_agents_transcript_reads_as_a_conversation_with_its_cost(board, page):
    stream = json.loads((ROOT / "tests/streams/claude-completed.json").read_text())
    (board.folder / "stream").write_text("".join(stream["stdout"]))
    (board.folder / "agent").write_text('#!/bin/sh\ncat "$W/stream"\n')
    board.configure(f"[profile.p]\nagent = 'claude'\nsandbox = false\nprogram = '{board.folder}/agent'\n")
    board.sh("chmod +x agent; kb add Talk --assignee p; kb run --until-idle")
    page.goto(board.serve() + "#/task/1")
    talk = page.get_by_role("log", name="Conversation")
    expect(talk.locator(".said").last).to_have_text(board.show(1)["result"])
    expect(talk.locator(".called").first).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text(f"${board.show(1)['runs'][0]['cost_usd']:.2f}")
    page.screenshot(path=ROOT / "target/web/conversation.png")


def test_the_page_alone_clears_a_night_with_every_kind_of_ending(board, page):
    board.sh("mixed-night")
    board.start("kb", "run")
    page.goto(board.serve() + "#/needs")
    main = page.get_by_role("main")
    for last in ("Hangs", "In the way", "Planned part", "#19"):
        expect(main).to_contain_text(last, timeout=90_000)
    page.reload()
    page.locator("[data-need='review:19'] summary").click()
    expect(main).to_contain_text("The edge cases are covered.")
    page.screenshot(path=ROOT / "target/web/morning.png", full_page=True)

    def told(text):
        expect(page.get_by_role("status")).to_contain_text(text)

    # Its repository is gone. On a shared board it waits for another host, and otherwise it is blocked.
    press(page, "Cancel task 15")
    press(page, "Cancel it")
    told("Task 15 is cancelled")
    for name in ("Login expired", "rate limited"):
        main.get_by_role("listitem").filter(has_text=name).get_by_role("button", name="Resume").click()
        expect(main.locator(".need:not(.gone)").filter(has_text=name)).to_have_count(0)
    press(page, "Assign task 16")
    page.get_by_label("Which profile?").select_option("coder")
    press(page, "Assign")
    press(page, "Go on without it task 18")
    press(page, "Answer task 10")
    page.get_by_label("half even").check()
    press(page, "Send the answer")
    press(page, "Answer task 11")
    page.get_by_label("What is your answer?").fill("The invoices")
    press(page, "Send the answer")
    for task in (12, 13, 14):
        press(page, f"Unblock task {task}")
    press(page, "Cancel task 22")
    press(page, "Cancel it")
    press(page, "Reject task 9")
    page.get_by_label("What should change?").fill("Write it")
    press(page, "Send it back")
    told("Task 9 is ready")
    press(page, "Accept task 23")
    told("The plan of task 23 is accepted")
    changes = [*range(1, 14), 16, 18, 19]
    for task in changes:
        page.get_by_role("link", name=f"Review task {task}", exact=True).click()
        expect(column(page, f"file-{task}")).to_contain_text("line of attempt")
        press(page, f"Accept task {task}")
        told(re.compile(f"Task {task} is (landing|done)"))
        page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    board.sh("kb run --until-idle")
    assert sorted(board.sh("git -C shop ls-tree --name-only main").split()) == sorted(f"file-{n}" for n in changes)
