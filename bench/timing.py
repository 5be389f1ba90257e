"""Running and timing whole processes."""

import os
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
QUIET = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
STAGES = ["kb-reap", "kb-reclaim", "kb-promote", "kb-claim", "kb-spawn"]
Work = Callable[[], float]


def sh(script: str) -> str:
    command = ["bash", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).strip()


def board(name: str, config: str = "") -> None:
    """Makes a new board the current one."""
    os.environ["KB_BOARD"] = f"{Path.home()}/{name}"
    sh("rm -rf $KB_BOARD; kb init")
    Path(name, "config.toml").write_text(config)


@contextmanager
def using(name: str) -> Iterator[None]:
    """Makes a board the current one for a while."""
    before = dict(os.environ)
    os.environ["KB_BOARD"] = f"{Path.home()}/{name}"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def seconds(*argv: str) -> float:
    """How long a process takes. It must succeed."""
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(argv[0], argv, os.environ, file_actions=QUIET), 0)
    if status != 0:
        raise RuntimeError(f"{argv} ended with status {status}")
    return time.perf_counter() - began


def busy_seconds() -> float:
    """The processor time of the whole machine, since a run's processes are no children of ours."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def script(text: str) -> float:
    return seconds("bash", "--norc", "-eo", "pipefail", "-c", text)


def tick(where: str) -> float:
    return seconds("sh", "-c", " | ".join(f"{stage} --board {where}" for stage in STAGES))


def floor() -> float:
    if not Path("floor.db").exists():
        with closing(sqlite3.connect("floor.db")) as db:
            db.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (note)")
    return seconds("floor", "floor.db")


def in_turn(rounds: int, *works: Work) -> list[float]:
    """The median of each, taken in turn so that all meet the same noise."""
    samples = [[work() for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


@contextmanager
def background(*argv: str) -> Iterator[int]:
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    try:
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def wait_for(condition: str) -> None:
    sh(f"for _ in $(seq 3000); do {{ {condition}; }} >/dev/null 2>&1 && exit; sleep 0.1; done; exit 1")


def ms(span: float) -> str:
    return f"{span * 1000:.1f} ms" if span < 0.1 else f"{span * 1000:,.0f} ms"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
