import shutil

import pytest
from helpers import Board
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture
def board(tmp_path):
    board = Board(tmp_path)
    yield board
    for server in board.servers:
        server.kill()
        server.wait()
    board.sh("kb list --status running | kb cancel -; kb pause; kb run --until-idle")


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Policy" in message.text and errors.append(message.text))
    yield page
    page.close()
    assert errors == []
