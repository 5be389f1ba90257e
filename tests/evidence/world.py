"""A folder with one repository and one board, and the programs that run there."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SECONDS_FOR_A_COMMAND = 900
HOLDING_KINDS = ("check_changed", "tests_changed", "secret", "undoes_target")

GIT_CONFIG = """\
[user]
name = User
email = user@example.invalid
[init]
defaultBranch = main
templateDir =
[core]
fsync = none
[gc]
auto = 0
[maintenance]
auto = false
"""

NPM_CONFIG = """\
audit=false
fund=false
update-notifier=false
"""

Settings = Mapping[str, str | int | Sequence[str]]


class Failure(Exception):
    """A command that had to succeed did not."""


@dataclass
class Flag:
    kind: str
    files: list[str]
    detail: str

    def __str__(self) -> str:
        return f"{self.kind} ({', '.join(self.files)}): {one_line(self.detail)}"


@dataclass
class Task:
    """What kb says of a task."""

    status: str
    reason: str
    verified: bool
    proof: str | None
    flags: list[Flag]

    @property
    def held_for(self) -> set[str]:
        return {flag.kind for flag in self.flags if flag.kind in HOLDING_KINDS}

    def remarks(self) -> str:
        """Gives the flags, or the reason if there is no flag to explain a stop."""
        remarks = [str(flag) for flag in self.flags]
        if self.reason and not self.held_for:
            remarks.append(one_line(self.reason))
        return "; ".join(remarks)


def one_line(text: str) -> str:
    return " ".join(text.split())


class World:
    def __init__(self, root: Path, programs: Sequence[Path]) -> None:
        self.root = root
        self.repo = root / "repo"
        self.board = root / "board"
        home = root / "home"
        self.env = {
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "HOME": str(home),
            "CARGO_HOME": str(home / ".cargo"),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "RUSTUP_AUTO_INSTALL": "0",
            "KB_BOARD": str(self.board),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(root.parent),
            "LC_ALL": "C.UTF-8",
        }
        home.mkdir()
        (home / ".gitconfig").write_text(GIT_CONFIG)
        (home / ".npmrc").write_text(NPM_CONFIG)

    def attempt(self, *words: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                words,
                cwd=folder or self.repo,
                env=self.env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=SECONDS_FOR_A_COMMAND,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"`{shlex.join(words)}` did not end in {SECONDS_FOR_A_COMMAND} seconds.") from None
        except OSError as error:
            raise Failure(f"`{shlex.join(words)}` could not start: {error}") from None

    def run(self, *words: str, folder: Path | None = None) -> str:
        ended = self.attempt(*words, folder=folder)
        if ended.returncode != 0:
            raise Failure(f"`{shlex.join(words)}` exited with {ended.returncode}: {ended.stderr or ended.stdout}")
        return ended.stdout.rstrip("\n")

    def git(self, *words: str, folder: Path | None = None) -> str:
        return self.run("git", *words, folder=folder)

    def configure(self, profile: Settings) -> None:
        """Makes the board, whose one profile runs the script that `play` leaves for each task."""
        if not self.board.exists():
            self.run("kb", "init")
        common: Settings = {
            "command": ["sh", str(self.root / "worker")],
            "workspace": f"clone:{self.repo}",
            "backoff": "10ms",
            "min_free_disk": "none",
            "scope": False,
        }
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in {**common, **profile}.items()]
        (self.board / "config.toml").write_text("[profile.worker]\n" + "".join(lines))

    def play(self, title: str, script: str, target: str) -> Task:
        """Adds a task that starts from `target`, and runs the board until nothing more happens."""
        (self.root / "worker").write_text(script)
        added = self.run("kb", "add", f"--title={title}", "--assignee=worker", "--base", target, "--land", target)
        self.run("kb", "run", "--until-idle", "--interval", "100ms")
        task = json.loads(self.run("kb", "show", str(json.loads(added)["id"])))
        work = task.get("work") or {}
        flags = [
            Flag(flag["kind"], flag.get("files") or [], flag.get("detail") or "") for flag in work.get("flags") or []
        ]
        return Task(task["status"], task.get("reason") or "", bool(work.get("verified")), work.get("proof"), flags)


@contextmanager
def temporary_world(name: str, programs: Sequence[Path], keep: bool) -> Iterator[World]:
    root = Path(tempfile.mkdtemp(prefix=f"kb-evidence-{name}-")).resolve()
    try:
        yield World(root, programs)
    finally:
        if keep:
            print(f"The folder of {name} is kept in {root}", flush=True)
        else:
            shutil.rmtree(root, ignore_errors=True)
