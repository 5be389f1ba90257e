"""What a night costs: one task from its claim to its landing, and the same after thousands have landed."""

import json
import os
from pathlib import Path

from repository import GIT, make_repo
from timing import board, busy_seconds, in_turn, ms, row, script, sh, using

FILES = 500
NIGHT = 50
# As with the gc_after that `kb init --repo` writes.
NIGHTS_KEPT = 3
NIGHTS = int(os.environ.get("KB_NIGHTS", "100"))
# It rewrites one of the 500 files, so the project stays the same size.
EDIT = "date +%N >$((KB_TASK % 5))/$((KB_TASK % 5 * 100 + KB_TASK / 5 % 100))"


def project(name: str) -> None:
    make_repo(name, FILES)
    sh(f"cd {name}; echo 'test -e 0/0' >test.sh; git add .; git commit -qm 'a check'")


def board_for(repo: str) -> None:
    """Makes the board REPO-board the current one. The tasks of `p` are sandboxed, checked and landed.

    Those of `quick` are only landed. They serve to make a board old, and are never timed.
    """
    command = ["sh", "-c", EDIT]
    keys = {"command": command, "workspace": f"clone:{Path.home()}/{repo}", "land": "main"}
    quick = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    board(f"{repo}-board", f"[profile.quick]\n{quick}[profile.p]\n{quick}sandbox = true\nverify = ['sh', 'test.sh']")


def add(count: int, profile: str = "p") -> list[str]:
    added = sh(f"seq {count} | kb add --lines - --assignee {profile}")
    return [str(json.loads(line)["id"]) for line in added.splitlines()]


def assert_all_landed() -> None:
    assert sh("kb list --status todo,ready,review,landing,blocked") == ""


def land(count: int, profile: str = "p") -> list[str]:
    ids = add(count, profile)
    sh("kb run --until-idle")
    assert_all_landed()
    return ids


def single() -> None:
    project("small")
    project("plain")
    board_for("small")
    land(2)

    def ours() -> float:
        add(1)
        sh("sync")
        return script("kb run --until-idle")

    def by_hand() -> float:
        sh("rm -rf work check; sync")
        return script(f"""{GIT} clone -q plain work; cd work; KB_TASK=$RANDOM; {EDIT}; {GIT} commit -qam work; cd ..
            {GIT} clone -q work check; (cd check; sh test.sh); {GIT} -C plain pull -q ../work main""")

    with_kb, plain = in_turn(15, ours, by_hand)
    assert_all_landed()
    name = "A one-file task, from claim to landed"
    row(name, ms(with_kb), f"bare git {ms(plain)}", f"{with_kb / plain:.1f} times that")


class Season:
    """Night after night on one board. With `kept`, each is followed by the clean-up of the night so many before."""

    def __init__(self, repo: str, kept: int | None) -> None:
        self.repo, self.kept = repo, kept
        self.uncollected: list[list[str]] = []
        board_for(repo)

    def night(self, tasks: int = NIGHT, profile: str = "p") -> float:
        """Returns the processor time for each task."""
        with using(f"{self.repo}-board"):
            before = busy_seconds()
            self.uncollected.append(land(tasks, profile))
            if self.kept is not None and len(self.uncollected) > self.kept:
                sh(f"kb gc --landed {' '.join(self.uncollected.pop(0))}")
            return (busy_seconds() - before) / tasks

    def compare_with_a_fresh_one(self, name: str) -> None:
        def fresh() -> float:
            sh(f"rm -rf fresh; git clone -q --no-local --single-branch {self.repo} fresh; git -C fresh remote rm origin")
            new = Season("fresh", None if self.kept is None else 0)
            # The first tasks also make the checks' checkouts.
            new.night(4)
            return new.night()

        old, new = in_turn(3, self.night, fresh)
        row(name, ms(old), f"a fresh board {ms(new)}", f"{old / new:.2f} times that")

    def disk(self) -> tuple[int, int, int]:
        """In KiB: the runs' folders, the database, and all the rest."""
        sizes = sh(f"cd {self.repo}-board; du -sk runs board.db .").splitlines()
        runs, database, rest = (int(line.split()[0]) for line in sizes)
        return runs, database, rest


def gc() -> None:
    project("untidy")
    season = Season("untidy", None)
    for _ in range(10):
        season.night(profile="quick")
    season.night(4)
    season.compare_with_a_fresh_one(f"A task's processor time after {10 * NIGHT} have landed, with no clean-up")
    sh("mkdir same; cp -a untidy-board/worktrees untidy-board/sandbox/task-* same; sync")
    plain = script("rm -rf same")
    sh("sync")
    with using("untidy-board"):
        ours = script("kb gc --landed")
    assert sh("ls -A untidy-board/worktrees") == ""
    name = f"`kb gc --landed`, for {13 * NIGHT + 4} tasks"
    row(name, f"{ours:.1f} s", f"`rm -rf` {plain:.1f} s", f"{ours / plain:.1f} times that")


def year() -> None:
    project("aged")
    season = Season("aged", NIGHTS_KEPT)
    first, last = 25, 30
    disks = []
    for night in range(1, NIGHTS + 1):
        season.night(profile="p" if first - NIGHTS_KEPT < night <= last else "quick")
        disks.append(season.disk())
    # The first tasks in a sandbox after so many others must bring the checks' checkouts up to date.
    season.night(4)
    growth = (new - old for old, new in zip(disks[first - 1], disks[last - 1], strict=True))
    runs, database, rest = (f"{kib / ((last - first) * NIGHT):.1f} KiB" for kib in growth)
    total = f"{sum(disks[last - 1]) / 1024:.0f} MiB in all"
    row(f"The board's disk, from night {first} to {last}", f"each task: runs {runs}, database {database}, the rest {rest}", total, "")
    season.compare_with_a_fresh_one(f"A task's processor time after {NIGHTS * NIGHT:,} have landed")

    with using("aged-board"):
        sh("kb gc --landed")
    refs, commits = sh("cd aged; git for-each-ref refs/kb refs/heads/kb | wc -l; git rev-list --count --all --not main").split()
    row("What all those leave in the repository, after gc", f"{refs} refs; {commits} commits that main lacks", "", "")
