"""Waiting on a condition."""

import time


def wait_until(what, condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def next_second():
    """A forge's times are in whole seconds."""
    began = int(time.time())
    wait_until("the next second", lambda: int(time.time()) > began)
