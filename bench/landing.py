"""Landing 48 tasks, beside a shell loop that merges them with no check."""

import itertools
import json
from pathlib import Path

from repository import write_files
from timing import board, in_turn, row, script, sh

TASKS = 48
NUMBERS = itertools.count()
# The bad task passes its own check. It fails once merged, until its worker has a second go.
WORKER = 'rm -f bad; echo $KB_TASK >task-$KB_TASK; [ $KB_TASK.$KB_ATTEMPT != "$BAD.1" ] || touch bad'
COUNTING = ["sh", "-c", "echo >>$HOME/checks; test ! -e bad"]


def queue(check: list[str], bad: int = 0) -> str:
    """Makes a repository whose checked-out branch 48 accepted tasks wait to land on."""
    repo = f"{Path.home()}/shop{next(NUMBERS)}"
    sh(f"git clone -q shop {repo}")
    keys = {"command": ["sh", "-c", WORKER], "workspace": f"clone:{repo}", "land": "main", "land_verify": check}
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    board(f"landing{next(NUMBERS)}", "\n".join(["[profile.p]", *lines, f"env = {{ BAD = '{bad}' }}"]))
    Path("tasks.jsonl").write_text('{"title": "t", "assignee": "p", "review": true}\n' * TASKS)
    sh("kb add --file tasks.jsonl; kb run --until-idle; kb list | kb accept - | kb edit - --review=false; sync")
    return repo


def timed(repo: str, command: str) -> float:
    took = script(command)
    assert sh(f"cd {repo}; ls task-* | wc -l; git rev-list --count main").split() == [str(TASKS), str(TASKS + 1)]
    return took


def with_kb() -> float:
    return timed(queue(["true"]), "kb run --until-idle")


def with_a_loop() -> float:
    repo = queue(["true"])
    branches = "$(git branch --list 'kb/*' --format='%(refname)')"
    return timed(repo, f"cd {repo}; for b in {branches}; do git merge -q --squash $b 2>&1; git commit -qm $b; done")


def checks(bad: int) -> int:
    Path("checks").write_text("")
    timed(queue(COUNTING, bad), "kb run --until-idle")
    return len(Path("checks").read_text())


def landing() -> None:
    write_files("shop", 200)
    sh("git config --global user.name Bench; git config --global user.email bench@localhost")
    sh("cd shop; git init -q -b main; git add .; git commit -qm first; git gc -q")
    ours, loop = in_turn(5, with_kb, with_a_loop)
    row(f"Landing {TASKS} tasks", f"{ours:.2f} s", f"a shell loop {loop:.2f} s", f"{ours / loop:.1f} times that")
    counts = [checks(bad) for bad in (1, 8, 21, 30, 48)]
    row("Checks for those", f"{checks(0)}; with one bad task, {min(counts)} to {max(counts)}", "", "")
