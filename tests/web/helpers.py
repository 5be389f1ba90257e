"""A board to test the page on, and the ways to find things on that."""

import json
import os
import subprocess
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


class Board:
    def __init__(self, folder):
        self.folder = folder
        path = f"{ROOT}/target/debug:{ROOT}/tests/bin:/usr/local/bin:/usr/bin:/bin"
        self.env = {
            "PATH": path,
            "HOME": str(folder),
            "W": str(folder),
            "KB_BOARD": f"{folder}/night",
            "MARKUP": MARKUP,
        }
        self.servers = []
        # Under tests/postgres/run, each board gets a database of its own.
        if server := os.environ.get("KB_TEST_DATABASE"):
            name = f"web_{uuid.uuid4().hex}"
            subprocess.check_call(["psql", "-qc", f"CREATE DATABASE {name}", server])
            self.env["KB_DATABASE"] = f"{server.rsplit('/', 1)[0]}/{name}"
        self.sh("kb init")
        self.configure("")

    def configure(self, text):
        (self.folder / "night/config.toml").write_text("allow_commands = true\n" + text)

    def start(self, *command):
        self.servers.append(subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL))

    def with_clone(self, script):
        """A profile `p` whose work stops in review."""
        (self.folder / "worker").write_text(script)
        self.sh("""git config --global user.name T; git config --global user.email t@localhost; git init -q -b main repo
            cd repo; printf -- 'keep\\n-- gone\\n' >query.sql; git add .; git commit -qm first""")
        self.configure(
            f"backoff = 0\n[profile.p]\ncommand = ['sh', '{self.folder}/worker']\n"
            f"workspace = 'clone:{self.folder}/repo'\nreview = true\nmin_free_disk = '1MiB'\n"
        )

    def sh(self, script):
        command = ["bash", "--norc", "-ec", script]
        return subprocess.check_output(command, env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL, text=True)

    def show(self, task):
        return json.loads(self.sh(f"kb show {task}"))

    def set_clock(self, time):
        """For all that starts from now on, in libfaketime's words. None gives back the true time."""
        library = str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")))
        self.env |= {"LD_PRELOAD": library if time else "", "FAKETIME": time or "", "DONT_FAKE_MONOTONIC": "1"}

    def serve(self, *flags):
        self.servers.append(subprocess.Popen(["kb-web", *flags], env=self.env, stdout=subprocess.PIPE))
        return json.loads(self.servers[-1].stdout.readline())["url"]


def column(page, name):
    return page.get_by_role("region", name=name, exact=True)


def need(page, name):
    """An entry of "Needs you" that has not been seen to."""
    return page.locator(f".need:not(.gone)[data-need='{name}']")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
