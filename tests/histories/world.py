"""The folder that one history lives in, and the programs that run there."""

import json
import os
import shlex
import subprocess
import sys
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SECONDS_FOR_A_COMMAND = 120

GIT_CONFIG = """\
[user]
name = User
email = user@example.invalid
[init]
defaultBranch = main
templateDir =
[core]
logAllRefUpdates = true
fsync = none
[gc]
auto = 0
[maintenance]
auto = false
[receive]
autogc = false
"""

FORGE = Path(__file__).parents[1] / "forge/serve"


class Failure(Exception):
    """kb did something that it must not do."""


@dataclass
class Task:
    """What kb says of a task."""

    id: int
    status: str
    parents: list[int]
    branch: str | None
    reason: str | None


class World:
    def __init__(self, root: Path, tools: Path, git: Path | None) -> None:
        self.root = root
        self.repo = root / "repo"
        self.origin = root / "origin.git"
        self.board = root / "board"
        self.reached: Counter[str] = Counter()
        self.started: list[subprocess.Popen[bytes]] = []
        folders = [root / "bin", *([git] if git else []), tools, os.environ["PATH"]]
        self.env = {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(root / "home"),
            "HISTORY": str(root),
            "KB_BOARD": str(self.board),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(root.parent),
            "LC_ALL": "C",
        }
        if server := os.environ.get("KB_TEST_DATABASE"):
            self.env["KB_DATABASE"] = f"{server}?schema=test_{uuid.uuid4().hex}"
        for folder in ["bin", "home", "repo", "workers"]:
            (root / folder).mkdir()
        (root / "home/.gitconfig").write_text(GIT_CONFIG)
        (root / "steps").touch()

    def note(self, step: str) -> None:
        """Adds to the list of steps, to which the workers also write."""
        with (self.root / "steps").open("ab") as steps:
            steps.write(os.fsencode(step + "\n"))

    def steps(self) -> str:
        lines = (self.root / "steps").read_text(errors="replace").splitlines()
        return "".join(f"    {line}\n" for line in lines)

    def start(self, *words: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        process = subprocess.Popen(words, cwd=self.repo, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe)
        self.started.append(process)
        return process

    def start_forge(self) -> str:
        """Puts a stand-in for GitHub before `origin`, and returns its address for that."""
        forge = self.start(sys.executable, "-B", str(FORGE), str(self.origin), str(self.root / "green"))
        assert forge.stdout
        url, token = forge.stdout.readline().decode().split()
        (self.root / "bin/gh").write_text(f"#!/bin/sh\necho {token}\n")
        (self.root / "bin/gh").chmod(0o755)
        self.git("config", "--global", f"url.{self.origin}.insteadOf", url)
        return url

    def let_checks_pass(self, is_green: bool) -> None:
        self.note(f"The forge's checks {'pass' if is_green else 'take their time'}.")
        if is_green:
            (self.root / "green").touch()
        else:
            (self.root / "green").unlink(missing_ok=True)

    def attempt(self, *words: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                words,
                cwd=self.repo,
                env=self.env,
                input=stdin,
                capture_output=True,
                timeout=SECONDS_FOR_A_COMMAND,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"`{shlex.join(words)}` did not end in {SECONDS_FOR_A_COMMAND} seconds.") from None

    def run(self, *words: str, stdin: bytes = b"") -> bytes:
        ended = self.attempt(*words, stdin=stdin)
        if ended.returncode != 0:
            said = (ended.stderr or ended.stdout).decode(errors="replace")
            raise Failure(f"`{shlex.join(words)}` exited with {ended.returncode}: {said}")
        return ended.stdout

    def git(self, *words: str) -> str:
        return os.fsdecode(self.run("git", *words)).rstrip("\n")

    def kb(self, *words: str | int) -> bool:
        """Plays one command, and says whether kb took it. It may refuse, but must not fail in another way."""
        command = ["kb", *map(str, words)]
        self.note(shlex.join(command))
        ended = self.attempt(*command)
        said = ended.stderr.decode(errors="replace").strip()
        if ended.returncode not in (0, 1, 2):
            raise Failure(f"`{shlex.join(command)}` exited with {ended.returncode}: {said}")
        if ended.returncode != 0:
            self.note(f"  refused: {said}")
        self.reached[f"kb {words[0]}" + (", refused" if ended.returncode else "")] += 1
        return ended.returncode == 0

    def records(self, *words: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.run("kb", *words).splitlines()]

    def tasks(self) -> dict[int, Task]:
        return {
            task["id"]: Task(task["id"], task["status"], task["parents"], task["branch"], task["reason"])
            for task in self.records("list")
        }

    def close(self) -> None:
        for process in self.started:
            process.kill()
            process.wait()
            for pipe in (process.stdin, process.stdout, process.stderr):
                if pipe:
                    pipe.close()
