"""A board in PostgreSQL, on a private server with its default settings."""

import os
import random
import re
from functools import partial
from pathlib import Path

from timing import ROOT, background, board, in_turn, ms, row, script, seconds, sh, using, wait_for

CLUSTER = str(ROOT / "tests/postgres/cluster")
CLAIMS = 1024
TASKS = 1000
BARE = """UPDATE bare SET status = 'running' WHERE id =
    (SELECT id FROM bare WHERE status = 'ready' ORDER BY priority DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED)"""


def fresh(tasks: int, config: str) -> None:
    sh("psql -qc 'SET client_min_messages = error; DROP SCHEMA IF EXISTS kb CASCADE'")
    board(f"shared{random.random()}", f"{config}\n[profile.p]\ncommand = ['true']")
    Path("tasks.jsonl").write_text('{"title": "t", "assignee": "p"}\n' * tasks)
    sh("kb add --file tasks.jsonl; psql -qc 'VACUUM ANALYZE'")


def ours(claimers: int, batch: int) -> float:
    fresh(CLAIMS, f"max_running = {CLAIMS}")
    return float(sh(f"claimers $KB_BOARD {claimers} {batch}"))


def bare(claimers: int) -> float:
    sh(f"""psql -q -c 'SET client_min_messages = error; DROP TABLE IF EXISTS bare' -c "
        CREATE TABLE bare AS SELECT id, 0 priority, 'ready' status FROM generate_series(1, {CLAIMS}) id;
        ALTER TABLE bare ADD PRIMARY KEY (id); CREATE INDEX ON bare (priority DESC, id) WHERE status = 'ready'
        " -c 'VACUUM ANALYZE'""")
    Path("bare.sql").write_text(BARE)
    report = sh(f"pgbench -n -f bare.sql -c {claimers} -j {min(claimers, 2)} -t {CLAIMS // claimers}")
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def no_ops() -> float:
    fresh(TASKS, "max_running = 8")
    return script("kb run --until-idle; kb wait")


def no_ops_on_sqlite() -> float:
    with using("local"):
        del os.environ["KB_DATABASE"]
        board(f"local{random.random()}", "max_running = 8\n[profile.p]\ncommand = ['true']")
        sh("kb add --file tasks.jsonl")
        return script("kb run --until-idle; kb wait")


def postgres() -> None:
    port = str(random.randrange(20000, 30000))
    os.environ.update(KB_DATABASE="postgres://", PGHOST="127.0.0.1", PGPORT=port, PGUSER="admin", PGDATABASE="postgres")
    sh(f"'{CLUSTER}' make $HOME/data")
    with background(CLUSTER, "serve", f"{Path.home()}/data", "-h", "127.0.0.1", "-p", port, "-k", ""):
        wait_for("pg_isready")
        for claimers in (1, 8, 32):
            theirs, *rates = in_turn(3, partial(bare, claimers), *(partial(ours, claimers, n) for n in (1, 4, 32)))
            row(f"{claimers} claiming", f"{theirs:,.0f}", *(f"{rate:,.0f} ({rate / theirs:.2f})" for rate in rates))
        shared, local = (TASKS / took for took in in_turn(3, no_ops, no_ops_on_sqlite))
        row("Whole no-op tasks", f"{shared:.0f} a second", f"SQLite {local:.0f}", f"{shared / local:.2f} of that")
        lease = sh("kb add t | kb-claim --manual - | grep -o '[0-9]*-[0-9a-f]\\{32\\}'")
        (beat,) = in_turn(200, partial(seconds, "kb-heartbeat", "--lease", lease))
        row("A heartbeat, connecting included", ms(beat))
    del os.environ["KB_DATABASE"]
