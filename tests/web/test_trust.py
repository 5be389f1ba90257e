"""An action hits only what was shown, nothing typed is lost, and nothing is left out in silence."""

import json
import re
from datetime import datetime
from time import time as time_now

from helpers import column, need, press
from playwright.sync_api import expect


def ask_twice(board):
    board.sh("""seq 2 | kb add --lines - -- sh -c 'kb block --reason "Which, in attempt $KB_ATTEMPT?"'
        kb run --until-idle""")


def test_a_double_click_answers_one_question(board, page):
    ask_twice(board)
    page.goto(board.serve())
    press(page, "Answer task 1")
    page.get_by_label("What is your answer?").fill("This")
    page.get_by_role("button", name="Send the answer").dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("1 needs you")
    assert [len(board.show(task)["comments"]) for task in (1, 2)] == [1, 0]


def test_an_answer_does_not_go_to_a_later_question(board, page):
    ask_twice(board)
    page.goto(board.serve())
    press(page, "Answer task 1")
    page.get_by_label("What is your answer?").fill("To the first")
    board.sh("kb answer 1 Elsewhere; kb run --until-idle")
    press(page, "Send the answer")
    expect(page.get_by_role("dialog")).to_contain_text("has changed since it was shown")
    assert board.show(1)["status"] == "blocked"


def test_no_button_moves_when_entries_come_and_go(board, page):
    board.sh("seq 3 | kb add --lines - --review -- true; kb run --until-idle")
    page.goto(board.serve())
    button = page.get_by_role("button", name="Accept task 3")
    place = button.bounding_box()
    board.sh("kb accept 1; kb add stuck; kb block 4 --reason r; kb pause")
    expect(need(page, "blocked:4")).to_be_visible()
    expect(column(page, "New since you opened this").locator(".need:not(.gone)")).to_have_count(2)
    expect(page.get_by_role("button", name="Accept task 1")).to_be_disabled()
    assert button.bounding_box() == place
    press(page, "Sort the list again")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Paused 1", "Questions 1", "To review 2"])


def test_work_that_has_changed_behind_the_story_cannot_be_accepted_unseen(board, page):
    board.with_clone("echo $KB_ATTEMPT >work")
    board.sh("kb add Mend --assignee p; kb run --until-idle")
    page.goto(board.serve() + "#/task/1")
    accept = page.get_by_role("button", name="Accept task 1")
    expect(accept).to_be_enabled()
    page.get_by_role("link", name="Story and log").click()
    board.sh("kb reject 1 --reason again; kb run --until-idle")
    expect(page.get_by_role("main")).to_contain_text("To accept this work, open its change.")
    expect(accept).to_be_disabled()
    page.get_by_role("link", name="Change", exact=True).click()
    expect(page.locator("tr.added .code")).to_have_text("2")
    expect(accept).to_be_enabled()


def test_comments_on_lines_go_with_any_decision_and_escape_loses_nothing(board, page):
    board.with_clone("echo new >>query.sql")
    board.sh("seq 2 | kb add --lines - --assignee p; kb run --until-idle")
    url = board.serve()
    for task in (1, 2):
        page.goto(f"{url}#/task/{task}")
        press(page, "Comment on query.sql:3")
        page.get_by_role("textbox").fill(f"Remark {task}")
        page.keyboard.press("Escape")
        page.reload()
        press(page, "Comment on query.sql:3")
        press(page, "Keep")
    page.goto(url + "#/needs")
    for button in ("Reject task 1", "Send it back", "Accept task 2", "Accept it"):
        press(page, button)
    expect(page.get_by_role("status")).to_contain_text("Task 2 is done")
    assert [board.show(task)["comments"][0]["body"][-8:] for task in (1, 2)] == ["Remark 1", "Remark 2"]


def test_a_plan_shows_its_order_and_is_edited_in_place(board, page):
    plan = "kb add First --key a; kb add Second --key b --parent a; kb add Third --parent b"
    board.configure(f"[profile.p]\ncommand = ['sh', '-c', '{plan}']")
    board.sh("kb plan Goal --assignee p; kb run --until-idle")
    page.goto(board.serve())
    need(page, "review:1").locator("summary").click()
    steps = page.get_by_role("list", name="The plan").get_by_role("listitem")
    expect(steps).to_contain_text(["#2 First", "#3 Second after #2", "#4 Third after #3"])
    # The page sees the new plan before it has the answer to its own change.
    held = []
    press(page, "Drop task 3")
    page.route("**/task/3", lambda route: held.append((route, route.fetch())), times=1)
    press(page, "Drop it")
    expect(page.locator("ol.plan li")).to_contain_text(["#2 First", "#4 Third after #2"])
    deadline = time_now() + 60
    while not held and time_now() < deadline:
        page.wait_for_timeout(20)
    [(route, answer)] = held
    route.fulfill(response=answer)
    press(page, "Edit task 4")
    page.get_by_label("Title", exact=True).fill("Last")
    press(page, "Save")
    expect(steps.last).to_contain_text("#4 Last after #2")
    press(page, "Accept task 1")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")


def test_the_timeline_is_true_and_each_bar_can_be_reached(board, page):
    board.with_clone("echo $KB_TASK >>query.sql; [ $KB_ATTEMPT = 1 ]")
    board.set_clock("-6h")
    board.sh("kb add long; kb-claim --manual | jq -r .lease >lease")
    board.set_clock(None)
    board.sh("""kb complete --lease $(cat lease)
        seq 2 | kb add --lines - --assignee p --land main; kb run --until-idle; kb accept 2 3; kb run --until-idle""")
    page.goto(board.serve() + "#/timeline")
    expect(page.locator(".bar.blocked").and_(page.get_by_label("#2 1 (landed), #3 2 (conflict)"))).to_have_count(1)
    expect(page.get_by_label(re.compile("#1 long.* 6h"))).to_have_count(1)
    for bar in page.locator(".bar").all():
        bar.click(trial=True)
        assert bar.bounding_box()["width"] >= 8


def test_the_cost_is_as_the_report_has_it_whatever_the_day(board, page):
    board.configure(f"[profile.p]\nagent = 'claude'\nsandbox = false\nprogram = '{board.folder}/agent'\n")
    for time, cost in [("01 23:00", 16.75), ("02 01:00", 0.75)]:
        result = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": cost}
        (board.folder / "agent").write_text(f"#!/bin/sh\necho '{json.dumps(result)}'\n")
        board.set_clock(f"{datetime.fromisoformat(f'2030-01-{time}Z').timestamp() - time_now():+.0f}")
        board.sh("chmod +x agent; kb add t --assignee p; kb run --until-idle")
    page.goto(board.serve())
    expect(page.get_by_role("heading", level=1)).to_contain_text("$17.50 in the last 12 hours")


def test_a_huge_change_lists_every_file_and_shows_any_on_request(board, page):
    board.with_clone("for n in $(seq 100 219); do seq -f \"%g $n $(printf %0120d 0)\" 300 >file-$n; done")
    board.sh(f"kb add '{'Long title. ' * 83}' --assignee p; kb run --until-idle")
    page.goto(board.serve() + "#/task/1")
    expect(page.get_by_role("list", name="Files").get_by_role("button")).to_have_count(120)
    assert page.locator(".stuck").bounding_box()["height"] < 200
    assert page.locator("tr").count() <= 3000
    press(page, "file-219")
    expect(column(page, "file-219").locator("tr.added")).to_have_count(300)
    press(page, "Accept task 1")
    expect(page.get_by_role("dialog")).to_contain_text("You have not opened 110 files")


def test_all_children_are_drawn_and_archived_tasks_are_accounted_for(board, page):
    board.sh("""kb add root; seq 30 | kb add --lines - --parent 1
        seq 250 | kb add --lines - >old; kb complete - <old; kb archive - <old""")
    url = board.serve()
    page.goto(url + "#/task/1")
    expect(page.get_by_role("group", name="Dependencies").get_by_role("link")).to_have_count(31)
    page.goto(url + "#/")
    expect(column(page, "Done")).to_contain_text("250 archived tasks")


def test_the_words_are_true(board, page):
    board.with_clone("touch work; kb complete --summary 'It is **bold**'")
    board.sh("""kb add Fails --assignee p --verify false --failure-limit 1; kb add Fine --assignee p
        kb run --until-idle; kb add Live -- gate never; tick""")
    url = board.serve()
    page.goto(url + "#/task/1")
    expect(page.locator(".account")).to_contain_text("check failed")
    page.goto(url + "#/")
    expect(column(page, "To review")).to_contain_text("It is bold")
    page.get_by_label("Search").fill("Live")
    expect(column(page, "To review")).not_to_contain_text("Fine")
    card = column(page, "Running").locator(".card")
    expect(card).not_to_have_text(card.text_content())


def test_pausing_priorities_and_an_add_whose_answer_was_lost(board, page):
    board.configure("[profile.p]\ncommand = ['true']")
    board.sh("""echo '{"title": "Two\\nlines", "assignee": "p"}' | kb add -""")
    url = board.serve()
    page.goto(url + "#/task/1")
    press(page, "Pause")
    page.get_by_role("combobox").select_option("p")
    press(page, "Pause it")
    expect(page.get_by_role("status")).to_contain_text("Paused the profile p")
    press(page, "Edit task 1")
    page.get_by_label("Priority").fill("7")
    press(page, "Save")
    page.goto(url + "#/")
    expect(column(page, "Ready")).to_contain_text("priority 7")
    assert board.show(1)["title"] == "Two\nlines"

    page.route("**/api/tasks", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Add a task")
    page.get_by_label("Title", exact=True).fill("Once")
    press(page, "Add")
    expect(page.get_by_role("dialog")).to_contain_text("does not answer")
    press(page, "Add")
    expect(page.get_by_role("status")).to_contain_text("Added task 2")
    assert len(board.sh("kb list").splitlines()) == 2
