"""The command line of `replay`: gives each commit to kb as a task, and runs the check on it by hand too."""

import argparse
import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from world import HOLDING_KINDS, TOP, Failure, Settings, Task, World, temporary_world

# This branch is moved to each commit's parent in turn, as the real target once was.
TARGET = "kb-replay"

WORKER = """\
set -eu
git read-tree -u --reset {commit}
git commit --quiet --allow-empty --message 'Replay a commit'
"""


@dataclass
class Options:
    repo: Path
    check: list[str]
    setup: list[str]
    count: int
    until: str
    tools: Path
    keep: bool


@dataclass
class Replayed:
    task: Task
    kb_seconds: float
    hand_seconds: float
    passes_by_hand: bool

    @property
    def verdict(self) -> str:
        if not self.task.verified:
            return "failed the check"
        return self.task.proof or "passed, no proof"


def read_options() -> Options:
    parser = argparse.ArgumentParser(
        description="Replay a repository's last first-parent commits through kb. The repository is only read.",
        epilog="The commands get this PATH and an empty HOME. Give them any other variable with `env`.",
    )
    add = parser.add_argument
    add("repo", type=Path, metavar="REPO", help="a local git repository")
    add("--check", type=shlex.split, metavar="ARGV", required=True, help="the check, as quoted words")
    add("--setup", type=shlex.split, metavar="ARGV", default=[], help="what a checkout needs before that")
    add("--count", type=int, metavar="N", default=50, help="how many commits (default: 50)")
    add("--until", metavar="COMMIT", default="HEAD", help="the last commit (default: HEAD)")
    add("--tools", type=Path, metavar="DIR", default=TOP / "target/debug", help="the folder with kb")
    add("--keep", action="store_true", help="keep the board's folder, and print its path")
    options = Options(**vars(parser.parse_args()))
    if options.count < 1:
        parser.error("--count must be at least 1")
    if not options.check:
        parser.error("--check must name a command")
    if not (options.tools / "kb").is_file():
        parser.error(f"there is no kb in {options.tools}")
    options.tools = options.tools.resolve()
    options.repo = options.repo.resolve()
    return options


class Replay:
    def __init__(self, world: World, options: Options) -> None:
        self.world = world
        self.options = options
        self.by_hand = world.root / "by-hand"
        for clone in (world.repo, self.by_hand):
            world.git("clone", "--quiet", str(options.repo), str(clone), folder=world.root)
            world.git("remote", "remove", "origin", folder=clone)
        profile: Settings = {"verify": options.check, "review": True, "failure_limit": 1}
        world.configure({**profile, "setup": options.setup} if options.setup else profile)

    def commits(self) -> list[str]:
        """Lists them from the oldest. A root commit has no parent to start from, and is left out."""
        words = ["--first-parent", "--min-parents=1", "--reverse", f"--max-count={self.options.count}"]
        return self.world.git("rev-list", *words, self.options.until, "--", folder=self.options.repo).split()

    def check_by_hand(self, commit: str) -> tuple[bool, float]:
        """Says whether the check passes, and how long it takes without the checkout and the setup."""
        self.world.git("checkout", "--quiet", "--force", "--detach", commit, folder=self.by_hand)
        if self.options.setup:
            self.world.attempt(*self.options.setup, folder=self.by_hand)
        started = time.monotonic()
        ended = self.world.attempt(*self.options.check, folder=self.by_hand)
        return ended.returncode == 0, time.monotonic() - started

    def play(self, commit: str) -> Replayed:
        world = self.world
        name, _, subject = world.git("log", "-1", "--format=%h %s", commit).partition(" ")
        world.git("checkout", "--quiet", "--force", "-B", TARGET, f"{commit}^")
        started = time.monotonic()
        task = world.play(f"Replay {name}", WORKER.format(commit=commit), TARGET)
        kb_seconds = time.monotonic() - started
        passes, hand_seconds = self.check_by_hand(commit)
        replayed = Replayed(task, kb_seconds, hand_seconds, passes)
        held = "held" if task.held_for else ""
        times = f"kb {kb_seconds:5.1f}s, by hand {hand_seconds:5.1f}s"
        by_hand = "" if passes else "[it fails by hand] "
        line = f"{name} {replayed.verdict:16} {held:4} {times}  {subject[:50]:50} {by_hand}{task.remarks()}"
        print(line.rstrip(), flush=True)
        return replayed


def report(commits: list[Replayed]) -> None:
    def share(label: str, count: int) -> None:
        print(f"{count:4} {count / len(commits):5.0%}  {label}")

    print(f"\nOf {len(commits)} commits, where one that is held also counts as proved or unproven:")
    for verdict in ("proved", "unproven", "passed, no proof", "failed the check"):
        share(verdict, sum(commit.verdict == verdict for commit in commits))
    share("failed the check by hand", sum(not commit.passes_by_hand for commit in commits))
    share("proved and not held", sum(commit.verdict == "proved" and not commit.task.held_for for commit in commits))
    share("held", sum(bool(commit.task.held_for) for commit in commits))
    for kind in HOLDING_KINDS:
        share(f"  for {kind}", sum(kind in commit.task.held_for for commit in commits))
    kb = sum(commit.kb_seconds for commit in commits)
    hand = sum(commit.hand_seconds for commit in commits)
    print(f"kb took {kb:.1f} seconds, which is {kb / hand:.1f} times the {hand:.1f} of one warm check for each commit.")


def main() -> int:
    options = read_options()
    try:
        with temporary_world("replay", [options.tools], options.keep) as world:
            replay = Replay(world, options)
            commits = replay.commits()
            if not commits:
                raise Failure(f"No commit up to {options.until} has a parent.")
            # This first check only warms the checkout.
            replay.check_by_hand(f"{commits[0]}^")
            report([replay.play(commit) for commit in commits])
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0
