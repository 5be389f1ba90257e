"""Going through a night's work on the page."""

import re

from helpers import ROOT, column, press
from playwright.sync_api import expect


def accept_each(page):
    """Opens each change on the list and accepts it. Returns the files that were shown for each task."""
    shown = {}
    links = page.get_by_role("link", name=re.compile("^Review task"))
    expect(links.first).to_be_visible()
    for task in [int(link.get_attribute("href").rsplit("/", 1)[1]) for link in links.all()]:
        page.get_by_role("link", name=f"Review task {task}", exact=True).click()
        files = page.get_by_role("list", name="Files").get_by_role("button")
        expect(files.first).to_be_visible()
        shown[task] = files.all_inner_texts()
        press(page, f"Accept task {task}")
        expect(page.get_by_role("status")).to_contain_text(f"Task {task} is landing")
        page.go_back()
    return shown


def test_thirty_tasks_land_in_two_passes_and_the_second_has_only_the_real_conflicts(board, page):
    board.sh("crowded-night")
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(board.serve())
    entries = column(page, "Unproven").get_by_role("listitem")
    expect(entries).to_have_count(30)
    expect(entries.nth(10)).to_contain_text("conflicts with tasks 12, 13, 14 in limits")
    twentieth = entries.nth(19).bounding_box()
    assert twentieth["y"] + twentieth["height"] < 2 * 720
    assert len(accept_each(page)) == 30

    board.sh("kb run --until-idle")
    page.reload()
    expect(page.get_by_role("link", name=re.compile("^Review task"))).to_have_count(3)
    page.screenshot(path=ROOT / "target/web/second-pass.png")
    assert accept_each(page) == {task: ["limits"] for task in (12, 13, 14)}
    board.sh("kb run --until-idle; crowded-night judge")


def test_files_are_left_out_a_message_is_set_and_the_change_is_reverted(board, page):
    board.with_clone("touch code notes")
    board.sh("kb add Mend --assignee p --land main; kb run --until-idle")
    page.goto(board.serve() + "#/task/1")
    press(page, "Accept with… task 1")
    page.get_by_role("checkbox", name="notes").check()
    page.get_by_label("Commit message").fill("My words")
    press(page, "Accept it")
    expect(page.get_by_role("status")).to_contain_text("waits for its check")
    board.sh("kb run --until-idle")
    assert board.sh("git -C repo log -1 --name-only --format=%s main").split() == ["My", "words", "code"]

    press(page, "Revert task 1")
    press(page, "Revert it")
    expect(page.get_by_role("status")).to_contain_text("Task 2 reverts task 1")
    board.sh("kb run --until-idle")
    assert board.sh("git -C repo ls-tree --name-only main") == "query.sql\n"


def test_a_flag_and_a_proof_lead_to_their_lines(board, page):
    board.with_clone("seq 400 >a-code; sed -i /assert/d tests/test_old.py; echo 'test -e a-code' >tests/test_new.sh")
    board.sh("""cd repo; mkdir tests; printf 'def test_old():\\n    assert 1 + 1 == 2\\n    pass\\n' >tests/test_old.py
        git add .; git commit -qm tests
        kb add Mend --assignee p --verify "sh -c 'cat tests/*.sh | sh'"; kb run --until-idle""")
    page.goto(board.serve() + "#/task/1")
    removed = column(page, "tests/test_old.py").locator("tr.removed")
    expect(removed).not_to_be_in_viewport()
    page.locator(".notice", has_text="tests changed").get_by_role("link", name="tests/test_old.py").click()
    expect(removed).to_be_in_viewport()
    page.evaluate("scrollTo(0, 0)")
    page.locator(".faint", has_text="proved").get_by_role("link", name="tests/test_new.sh").click()
    expect(column(page, "tests/test_new.sh").locator("tr.added")).to_be_in_viewport()
