"""The parts of the benchmark. bench/run starts this."""

import itertools
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from checks import checks
from growth import growth
from landing import landing
from nights import gc, single, year
from repository import checkout, workspaces
from sandbox import sandbox
from shared import postgres
from timing import ROOT, Work, background, board, floor, in_turn, ms, row, script, seconds, sh, tick, using, wait_for

HERMES = str(ROOT / "bench/.peers/hermes/bin/hermes")
# Each note differs from the last, so that each heartbeat also writes an event.
NOTES = map(str, itertools.count())


def manual_lease() -> str:
    return str(json.loads(sh("kb add task | kb-claim --manual --ttl 1h -"))["lease"])


def beat(lease: str) -> float:
    return seconds("kb-heartbeat", "--lease", lease, "--note", next(NOTES))


def batch(count: int, task: str) -> None:
    """Writes tasks.jsonl. In `task`, N is a task's number and M that of the one before."""
    with Path("tasks.jsonl").open("w") as file:
        file.writelines(task.replace("N", str(n)).replace("M", str(n - 1)) + "\n" for n in range(1, count + 1))


def start() -> None:
    def heartbeats() -> float:
        with using("beat"):
            board("beat")
            return median_of(30, partial(beat, manual_lease()))

    def ticks() -> float:
        with using("idle"):
            board("idle")
            return median_of(30, partial(tick, "./idle"))

    task = json.loads(sh(f"'{HERMES}' kanban init >/dev/null; '{HERMES}' kanban create task --json"))["id"]
    sh(f"'{HERMES}' kanban claim {task}")
    ours, idle_tick, least, theirs, dispatch = in_turn(
        15,
        heartbeats,
        ticks,
        partial(median_of, 30, floor),
        lambda: seconds(HERMES, "kanban", "heartbeat", task, "--note", next(NOTES)),
        lambda: seconds(HERMES, "kanban", "dispatch"),
    )
    row("`kb-heartbeat --note`", ms(ours), f"floor {ms(least)}; Hermes {ms(theirs)}", f"{ours / least:.2f} of the floor")
    row("Idle five-stage tick", ms(idle_tick), f"Hermes {ms(dispatch)}", f"{dispatch / idle_tick:.0f} times quicker")


def median_of(rounds: int, work: Work) -> float:
    return in_turn(rounds, work)[0]


def scale() -> None:
    config = "max_running = 1000\n[profile.p]\ncommand = ['true']"
    board("small", config)
    board("big", config)
    sh("kb add -- true; kb run --until-idle")
    batch(999_999, '{"title": "Finished task N"}')
    sh("kb add --file tasks.jsonl >/dev/null")
    with closing(sqlite3.connect("big/board.db")) as db, db:
        same = ",".join(
            column[1] for column in db.execute("PRAGMA table_info(runs)") if column[1] not in ("id", "task")
        )
        db.execute("UPDATE tasks SET status = 'done'")
        db.execute(f"INSERT INTO runs (task, {same}) SELECT n, {same} FROM runs, (SELECT id n FROM tasks WHERE id > 1)")
    batch(
        100_000, '{"title": "t", "key": "N", "assignee": "nobody"}\n{"title": "t", "parents": ["N"], "assignee": "p"}'
    )
    sh("kb add --file tasks.jsonl >/dev/null; sync")
    big, small, status, least = in_turn(
        100, partial(tick, "./big"), partial(tick, "./small"), partial(seconds, "kb", "status"), floor
    )
    row("That tick, on the big board", ms(big), f"empty board {ms(small)}", f"{big / small:.2f} of that")

    def claim(where: str) -> float:
        sh(f"kb add t --assignee p --board {where}")
        return seconds("kb-claim", "--board", where)

    big, small = in_turn(100, partial(claim, "./big"), partial(claim, "./small"))
    row("A claim there", ms(big), f"empty board {ms(small)}", f"{big / small:.2f} of that")
    row("`kb status` there", ms(status), f"floor {ms(least)}", f"{status / least:.0f} times the floor")


def throughput() -> None:
    batch(1000, '{"command": ["true"]}')
    names = (f"many{n}" for n in itertools.count())

    def ours() -> float:
        name = next(names)
        with using(name):
            board(name)
            return script("kb add --file tasks.jsonl; kb run --until-idle; kb wait")

    def spooler() -> float:
        sh("TS_SOCKET=ts.sock tsp -S 4 >/dev/null 2>&1")
        try:
            return script("export TS_SOCKET=ts.sock TMPDIR=$HOME; for _ in {1..1000}; do tsp true; done; tsp -w")
        finally:
            sh("TS_SOCKET=ts.sock tsp -K")

    gnu = partial(script, "seq 1000 | parallel --will-cite -j4 true")
    times = in_turn(5, ours, gnu, spooler)
    with background("pueued"):
        wait_for("pueue parallel 4")
        times.append(10 * script("for _ in {1..100}; do pueue add -- true; done; pueue wait"))
    kb, parallel, tsp, pueue = (f"{1000 / took:.0f}" for took in times)
    beside = f"GNU parallel {parallel}; task-spooler {tsp}; pueue {pueue}"
    row("1,000 no-op tasks, 4 slots", f"{kb} a second", beside, f"{times[1] / times[0]:.2f} of GNU parallel's rate")


def latency() -> None:
    least = median_of(200, floor)
    board("chain")
    batch(200, '{"command": ["date", "+%s.%\\u004e"], "key": "N", "parents": ["M"]}')
    sh("kb add --key 0 -- true; kb add --file tasks.jsonl; kb run --until-idle")
    stamps = [float(json.loads(line)["result"]) for line in sh("kb list").splitlines()[1:]]
    gap = statistics.median(b - a for a, b in itertools.pairwise(stamps))
    row(
        "From a parent's exit to its child's start", ms(gap), f"floor {ms(least)}", f"{gap / least:.1f} times the floor"
    )

    board("deaths", "max_running = 1\nfailure_limit = 1")
    batch(200, '{"command": ["bash", "-c", "sleep 0.02; echo $EPOCHREALTI\\u004dE >&2; kill -9 $$"]}')
    sh("kb add --file tasks.jsonl")
    with subprocess.Popen(["kb", "events", "--follow"], stdout=subprocess.PIPE) as events, background("kb", "run"):
        crashes = (time.time() for line in events.stdout or [] if json.loads(line)["kind"] == "crashed")
        seen = list(itertools.islice(crashes, 200))
        events.terminate()
    gap = statistics.median(at - float(Path(f"deaths/runs/{n}/stderr.log").read_text()) for n, at in enumerate(seen, 1))
    row("From a worker's death to its record", ms(gap), f"floor {ms(least)}", f"{gap / least:.1f} times the floor")


def crowd(works: list[Work]) -> tuple[float, str]:
    """Does each 200 times, all at once. Returns the median, and the figures as text."""
    began = time.perf_counter()
    with ThreadPoolExecutor(len(works)) as pool:
        times = [took for times in pool.map(lambda work: [work() for _ in range(200)], works) for took in times]
    rate = len(times) / (time.perf_counter() - began)
    median, tail = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    return median, f"median {ms(median)}, 99th percentile {ms(tail)}, {rate:.0f} a second"


def contention() -> None:
    board("crowd")
    median, ours = crowd([partial(beat, manual_lease()) for _ in range(32)])
    floor()
    least_median, least = crowd([floor] * 32)
    _, bare = crowd([partial(seconds, "kb-heartbeat", "--version")] * 32)
    beside = f"floor: {least}; `kb-heartbeat --version`: {bare}"
    row("32 processes heartbeating", ours, beside, f"no failure; {median / least_median:.1f} times the floor's median")


def kib(pid: int, file: str, *names: str) -> int:
    lines = (line.split() for line in Path(f"/proc/{pid}/{file}").read_text().splitlines())
    return sum(int(words[1]) for words in lines if words[0].rstrip(":") in names)


def idle() -> None:
    board("sleepers", "max_running = 500")
    batch(500, '{"command": ["sleep", "300"]}')
    sh("kb add --file tasks.jsonl")
    with background("kb", "run") as loop:
        wait_for("[ $(kb list | kb show - | grep -c '\"pid\":[0-9]') = 500 ]")
        supervisors = [json.loads(line)["runs"][0]["supervisor_pid"] for line in sh("kb list | kb show -").splitlines()]
        pairs = [(pid, int(sh(f"pgrep -x kb-logger -P {pid}"))) for pid in supervisors]
        pids = [pid for pair in pairs for pid in pair]

        def used() -> float:
            return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in [loop, *pids]) / 1e9

        before = used()
        time.sleep(60)
        share = (used() - before) / 60
        private = max(sum(kib(pid, "smaps_rollup", "Private_Clean", "Private_Dirty") for pid in pair) for pair in pairs)
        resident = max(sum(kib(pid, "status", "VmRSS") for pid in pair) for pair in pairs)
    sh("kb list | kb cancel -; kb run --until-idle")
    row(
        "500 idle workers",
        f"{private} KiB private for each supervisor and its logger ({resident} KiB resident)",
        "",
        f"{share:.2%} of a core, with `kb run`",
    )


def bulk() -> None:
    shapes = {"flat": '{"title": "Task N"}', "one chain": '{"title": "Task N", "key": "N", "parents": ["M"]}'}
    for (shape, task), count in itertools.product(shapes.items(), (100_000, 1_000_000)):
        board("bulk")
        sh("kb add first --key 0")
        lease, beats = manual_lease(), []
        batch(count, task)
        with ThreadPoolExecutor(1) as pool:
            adding = pool.submit(peak, "kb add --file tasks.jsonl")
            while not adding.done():
                beats.append(beat(lease))
                time.sleep(0.2)
        steps = {"add": adding.result(), "list": peak("kb list"), "export": peak("kb export")}
        cells = (f"{step} {took:.1f} s, {memory / 1024:.0f} MiB" for step, (took, memory) in steps.items())
        row(
            f"{count:,} tasks, {shape}",
            "; ".join(cells),
            "",
            f"none of {len(beats)} heartbeats failed; the slowest took {ms(max(beats))}",
        )


def peak(command: str) -> tuple[float, int]:
    """Through `time`, since a child of this process would start with this one's peak."""
    took, memory = sh(f"/usr/bin/time -f '%e %M' {command} 2>&1 >/dev/null").split()
    return float(took), int(memory)


def flood() -> None:
    """It starts just short of the default limit, ignores SIGTERM, and would end by itself at 4 GiB more."""
    board("flood", "failure_limit = 1")
    Path("worker").write_text(
        'trap "" TERM; grep RssAnon /proc/$PPID/status >before; head -c 268000000 /dev/zero\n'
        "grep RssAnon /proc/$PPID/status >during; date +%s.%N >passed; yes | head -c 4G"
    )
    sh("kb add -- sh worker; kb run --until-idle")
    late = Path("flood/runs/1/stdout.log").stat().st_mtime - float(Path("passed").read_text())
    before, during = (Path(name).read_text().split()[1] for name in ("before", "during"))
    row(
        "A flood past `max_output`",
        f"stopped in {ms(late)}",
        "",
        f"supervisor: {before} KiB before, {during} KiB after",
    )


BOARDS = start, scale, throughput, latency, contention, idle, bulk, growth, flood
PARTS = {part.__name__: part for part in (*BOARDS, workspaces, checkout, landing, sandbox, postgres, single, checks, gc, year)}

if __name__ == "__main__":
    os.chdir(Path.home())
    for name in sys.argv[1:] or PARTS:
        sh("sync")
        PARTS[name]()
