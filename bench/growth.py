"""Each command's time and memory on six shapes of board, at one size and at ten times that."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from timing import board, ms, row, script, sh

CONFIG = "backoff = 0\nfailure_limit = 1000000\n[profile.p]\ncommand = ['true']"
CLAIM = "export KB_LEASE=$(kb-claim --manual focus | sed 's/.*\"lease\":\"\\([^\"]*\\).*/\\1/')"

# Each runs on its own copy of the board, after what stands before its last `;`.
# The task `focus` is ready, and at the heart of the shape.
COMMANDS = [
    "kb list",
    "kb show focus",
    "kb status",
    "kb report",
    "kb graph",
    "kb graph focus",
    "kb events",
    "kb events focus",
    "kb doctor",
    "kb export",
    "kb backup copy.db",
    "kb export >export.jsonl; kb import kb export.jsonl --board ./imported",
    "kb add t --parent focus",
    "kb edit focus --priority 1",
    "kb comment focus hello",
    "kb attach focus copy/config.toml",
    "kb add t --key first; kb link first focus",
    "kb block focus --reason r",
    "kb block focus --reason r; kb unblock focus",
    "kb complete focus",
    "kb cancel focus",
    "kb complete focus; kb reopen focus",
    "kb complete focus; kb archive focus",
    "kb gc --older-than 0 --dry-run",
    "kb gc --older-than 0",
    "kb-reap",
    "kb-reclaim",
    "kb-promote",
    "kb-claim",
    "kb-claim --explain",
    "kb-claim --max 1 >claimed; kb-spawn <claimed",
    f"{CLAIM}; kb-heartbeat --note n",
    f"{CLAIM}; kb-salvage focus",
    "kb-claim --max 1 | kb-spawn; while [ -n \"$(ls copy/live)\" ]; do sleep 0.01; done; kb log focus",
]


class Cost(NamedTuple):
    seconds: float
    kib: int
    output: int


def add(tasks: Iterable[dict[str, object]]) -> None:
    usual = {"title": "A task", "assignee": "p"}
    Path("tasks.jsonl").write_text("".join(json.dumps(usual | task) + "\n" for task in tasks))
    sh("kb add --file tasks.jsonl >/dev/null")


def finish(count: int) -> None:
    """Completes the first tasks, and leaves a tenth of them a workspace for `kb gc`."""
    sh(f"seq {count} | kb complete - >/dev/null; seq -f shape/workspaces/%.0f {count // 10} | xargs mkdir -p")


def chain(size: int) -> None:
    keys = ["focus" if n == size // 2 else f"k{n}" for n in range(size)]
    add({"key": key, "parents": keys[n - 1 : n]} for n, key in enumerate(keys))
    finish(size // 2)
    sh("kb-promote")


def fan_in(size: int) -> None:
    add({} for _ in range(size))
    add([{"key": "focus", "parents": list(range(1, size + 1))}])
    finish(size)
    sh("kb-promote")


def stuck_fan_in(size: int) -> None:
    """Half are blocked, and half are put in review without the runs that would lead there."""
    add({} for _ in range(size))
    add([{"parents": list(range(1, size + 1))}, {"key": "focus"}])
    sh(f"seq {size // 2} | kb block - --reason r >/dev/null")
    with closing(sqlite3.connect("shape/board.db")) as db, db:
        db.execute("UPDATE tasks SET status = 'review' WHERE id > ? AND id <= ?", (size // 2, size))


def waiting(size: int) -> None:
    add({"key": f"k{n}" if n else "focus", "workspace": f"dir:{Path.home()}"} for n in range(size))


def many_runs(size: int) -> None:
    add([{"key": "focus", "command": ["sh", "-c", "echo output; exit 1"], "failure_limit": size}])
    sh("kb run --until-idle >/dev/null; kb edit focus --unset command; kb unblock focus")


def large_bodies(size: int) -> None:
    add({"key": f"k{n}" if n else "focus", "body": "word " * (size // 5)} for n in range(100))


SHAPES: list[tuple[str, int, Callable[[int], None]]] = [
    ("A chain of {:,}", 2000, chain),
    ("{:,} parents of one task", 2000, fan_in),
    ("{:,} parents in review or blocked", 2000, stuck_fan_in),
    ("{:,} tasks for one `dir:`", 2000, waiting),
    ("A task with {:,} runs", 200, many_runs),
    ("100 bodies of {:,} bytes", 100_000, large_bodies),
]


def written() -> int:
    """A command's output: what it printed, and the backup, board or brief that it wrote."""
    patterns = ["output", "copy.db", "imported/board.db", "copy/runs/*/brief*"]
    files = [file.stat() for pattern in patterns for file in Path().glob(pattern)]
    return sum(file.st_size for file in files if file.st_mtime >= Path("began").stat().st_mtime)


def cost(command: str) -> Cost:
    os.environ["KB_BOARD"] = f"{Path.home()}/copy"
    before, _, measured = command.rpartition("; ")
    tries = []
    for _ in range(3):
        # The board is copied a page at a time, as SQLite writes it. After `cp` the kernel
        # caches a large file in large pieces, and a change of one page then syncs a whole piece.
        sh("rm -rf copy copy.db imported; cp -al shape copy; rm copy/board.db*")
        sh("for file in shape/board.db*; do dd if=$file of=copy/${file#*/} bs=4096 status=none; done; sync -f copy")
        # The first write after a copy waits for the disk, for longer if the copy was large.
        sh("kb comment focus first >/dev/null")
        timed = f"began=$EPOCHREALTIME; /usr/bin/time -qo kib -f %M {measured} >output 2>said || [ $? = 1 ]"
        script(f"{before or ':'}; touch began; {timed}; echo $began $EPOCHREALTIME >times")
        began, ended = map(float, Path("times").read_text().split())
        tries.append(Cost(ended - began, int(Path("kib").read_text()), written()))
        sh('while [ -n "$(ls copy/live 2>/dev/null)" ]; do sleep 0.01; done')
    return min(tries)


def growth() -> None:
    for name, size, build in SHAPES:
        costs = []
        for count in (size, size * 10):
            board("shape", CONFIG)
            build(count)
            costs.append([cost(command) for command in COMMANDS])
        for command, small, big in zip(COMMANDS, *costs, strict=True):
            row(
                f"{name.format(size)}, then ten times that",
                f"`{command.rpartition('; ')[2]}`",
                f"{ms(small.seconds)}, {ms(big.seconds)} (×{big.seconds / small.seconds:.1f})",
                f"{small.kib / 1024:.0f} MiB, {big.kib / 1024:.0f} MiB",
                f"output ×{(big.output + 1) / (small.output + 1):.1f}",
            )
