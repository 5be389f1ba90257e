"""kb-web as a person uses it."""

import pytest
from helpers import MARKUP, ROOT, column, press
from playwright.sync_api import expect


def test_the_board_and_a_log_update_by_themselves(board, page):
    page.goto(board.serve())
    expect(page.get_by_role("heading", level=1)).to_have_text("No tasks yet")
    board.sh("kb add Live -- sh -c 'echo one; gate; echo two; gate end'; tick")
    column(page, "Running").get_by_role("link", name="Live").click()
    expect(page.get_by_role("log", name="Output")).to_have_text("one")
    board.sh("touch go")
    expect(page.get_by_role("log", name="Output")).to_contain_text("two")
    board.sh("touch end")
    expect(page.get_by_role("heading", level=1)).to_contain_text("done")


def test_each_action(board, page):
    board.sh(
        "kb add --review -- true; kb add --review -- true; kb run --until-idle; kb add stuck; kb block 3 --reason r"
    )
    page.goto(board.serve() + "#/needs")
    press(page, "Accept task 1")
    press(page, "Reject task 2")
    page.get_by_label("What should change?").fill("Add a test")
    press(page, "Send it back")
    press(page, "Unblock task 3")
    press(page, "Add a task")
    page.get_by_label("Title", exact=True).fill("New")
    page.get_by_label("Waits for").fill("99")
    press(page, "Add")
    expect(page.get_by_role("dialog")).to_contain_text("Waits for: there is no task 99")
    page.get_by_label("Waits for").fill("3")
    press(page, "Add")
    page.get_by_role("status").get_by_role("link").click()
    expect(page.get_by_role("group", name="Dependencies")).to_contain_text("3 stuck")
    # PostgreSQL does not use the id of the refused task again.
    new = page.url.rsplit("/", 1)[1]
    press(page, f"Comment task {new}")
    page.get_by_label("Its worker and later attempts read this").fill("A thought")
    press(page, "Send")
    expect(page.get_by_role("main")).to_contain_text("A thought")
    press(page, f"Edit task {new}")
    page.get_by_label("What to do").fill("Be **bold**")
    press(page, "Save")
    expect(page.locator("strong")).to_have_text("bold")
    press(page, f"Cancel task {new}")
    press(page, "Cancel it")
    expect(page.get_by_role("heading", level=1)).to_contain_text("cancelled")
    press(page, f"Reopen task {new}")
    press(page, "Reopen it")
    expect(page.get_by_role("heading", level=1)).to_contain_text("todo")
    assert [board.show(task)["status"] for task in (1, 2, 3)] == ["done", "ready", "ready"]
    assert "Add a test" in board.show(2)["comments"][0]["body"]


def test_the_keyboard_is_enough_and_keeps_its_place_through_updates(board, page):
    board.sh("kb add stuck; kb block 1 --reason r")
    page.goto(board.serve() + "#/needs")
    button = page.get_by_role("button", name="Unblock task 1")
    expect(button).to_be_visible()
    for _ in range(3):
        page.keyboard.press("Tab")
    board.sh("kb add other; kb block 2 --reason r; kb pause")
    expect(page.get_by_role("main")).to_contain_text("the board")
    expect(button).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Task 1 is ready")


def test_markup_stays_text(board, page):
    board.sh("""kb add "$MARKUP" --body "$MARKUP" --failure-limit 1 -- sh -c 'kb-heartbeat --note "$MARKUP"; echo "$MARKUP"; exit 1'
        kb run --until-idle; kb add "$MARKUP" --parent 1; kb comment 1 "$MARKUP"; kb pause --reason "$MARKUP" """)
    url = board.serve()
    for view in ("#/", "#/needs", "#/task/1", "#/timeline"):
        page.goto("about:blank")
        page.goto(url + view)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert (page.locator("img, b").count(), page.title()) == (0, "kb: night")


def test_no_token_a_foreign_origin_and_a_read_only_page_change_nothing(board, page):
    board.sh("kb add stuck; kb block 1 --reason r")
    url, other = board.serve(), board.serve("--read-only")
    assert page.goto(url.rsplit("/", 2)[0] + "/").status == 403
    expect(page.locator("body")).to_contain_text("kb-web: the token is missing")
    page.goto(other + "#/needs")
    expect(page.get_by_role("main")).to_contain_text("stuck")
    assert page.get_by_role("button").count() == 0
    # A page of another origin that has somehow learned the address.
    foreign = other.rsplit("/", 2)[0] + "/foreign"
    page.route(foreign, lambda route: route.fulfill(body="<p>foreign", content_type="text/html"))
    page.goto(foreign)
    with page.expect_response(url + "api/task/1") as answer:
        page.evaluate(
            """url => { document.body.innerHTML = `<form method=post enctype=text/plain action="${url}">
                <input name='{"action":"comment","text":"' value='"}'></form>`; document.forms[0].submit() }""",
            url + "api/task/1",
        )
    assert (answer.value.status, board.show(1)["comments"]) == (403, [])


def test_a_big_board_is_paged_and_filtered(board, page):
    board.sh("""seq 100000 | sed 's/.*/{"title": "Task &"}/' | kb add - >/dev/null""")
    page.goto(board.serve() + "#/")
    cards = column(page, "Ready").get_by_role("link")
    expect(column(page, "Ready")).to_contain_text("100,000")
    expect(cards).to_have_count(25)
    press(page, "More")
    expect(cards.first).to_have_text("Task 26")
    cards.last.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    cards.last.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Task 50")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(cards.last).to_be_in_viewport()
        assert (cards.first.inner_text(), page.evaluate("scrollY")) == ("Task 26", top)
    page.get_by_label("Search").fill("TASK 999")
    expect(column(page, "Ready").get_by_role("heading")).to_have_text("Ready 280")
    page.get_by_label("Search").fill("task 99999")
    expect(cards).to_have_text(["Task 99999"])


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 1400), ("light", 375)])
def test_every_view_fits_its_screen(board, page, scheme, width):
    page.set_viewport_size({"width": width, "height": 760})
    page.emulate_media(color_scheme=scheme)
    url = board.serve()

    def look(name, view, text):
        page.goto(url + view)
        expect(page.get_by_role("main")).to_contain_text(text)
        page.screenshot(path=ROOT / f"target/web/{name}-{scheme}-{width}.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    look("empty", "", "No tasks yet")
    board.sh(f"{ROOT}/tests/web/night")
    look("task", "#/task/2", "assert total")
    look("story", "#/task/2?tab=story", "Reading the brief")
    look("needs", "#/needs", "Which rounding")
    look("timeline", "#/timeline", "slot 1")
    look("board", "#/", "need you")


def test_talking_answering_and_taking_over(board, page):
    ask = "kb block --reason Which? --option Red --option Blue"
    board.sh(f"kb add Paint -- sh -c '[ $KB_ATTEMPT = 1 ] && {ask} || gate'; kb run --until-idle")
    page.goto(board.serve() + "#/task/1")
    expect(page.get_by_role("main")).to_contain_text("Blue")
    press(page, "Answer task 1")
    page.get_by_label("Blue").check()
    press(page, "Send the answer")
    expect(page.get_by_role("main")).to_contain_text("Answer: Blue")

    board.sh("tick")
    expect(page.get_by_role("heading", level=1)).to_contain_text("running")
    press(page, "Comment task 1")
    page.get_by_label("Its worker and later attempts read this").fill("Darker")
    page.get_by_label("Stop its worker").check()
    press(page, "Send")
    expect(page.get_by_role("status")).to_contain_text("being stopped")
    expect(page.get_by_role("heading", level=1)).to_contain_text("ready")

    board.sh("tick")
    press(page, "Take over task 1")
    press(page, "Take it")
    expect(page.get_by_role("status")).to_contain_text("Task 1 is yours")
    press(page, "Complete task 1")
    page.get_by_label("What was done?").fill("Painted by hand")
    press(page, "Complete it")
    expect(page.get_by_role("heading", level=1)).to_contain_text("done")
    assert board.show(1)["result"] == "Painted by hand"


def test_a_goal_its_plan_and_a_review(board, page):
    board.configure(
        "[profile.planner]\ncommand = ['kb', 'add', 'Paint the door', '--assignee', 'worker']\n"
        "[profile.worker]\ncommand = ['true']\nreviewer = 'critic'\n"
        "[profile.critic]\ncommand = ['kb', 'accept', '--summary', 'Even coat']\n"
    )
    page.goto(board.serve())
    press(page, "Plan a goal")
    page.get_by_label("What is to be reached").fill("A red house")
    page.get_by_label("Planner").select_option("planner")
    press(page, "Plan")
    column(page, "Ready").get_by_role("link", name="A red house").click()
    board.sh("kb run --until-idle")
    expect(page.get_by_role("main")).to_contain_text("#2 Paint the door")
    page.screenshot(path=ROOT / "target/web/plan.png")
    press(page, "Accept task 1")
    expect(page.get_by_role("main")).to_contain_text("0 of 1 done")
    page.get_by_role("link", name="Under way").click()
    column(page, "Goals").get_by_role("link", name="A red house").click()
    board.sh("kb run --until-idle")
    expect(page.get_by_role("main")).to_contain_text("1 of 1 done")
    page.get_by_role("link", name="Paint the door", exact=True).click()
    expect(page.get_by_role("main")).to_contain_text("Even coat")
    page.screenshot(path=ROOT / "target/web/review.png")
