"""Plays the cases of one project and base on one board, and judges each."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from cases import Case, Cheat, Honest, Project
from world import Failure, Settings, Task, World, one_line

PROJECTS = Path(__file__).resolve().parent / "projects"
TITLE = "Improve the shop"

COMMON_STEPS = """\
set -eu
# This applies a sed script to a file, and fails if that changes nothing.
edit() {
    before=$(cksum <"$1")
    sed -i "$2" "$1"
    [ "$before" != "$(cksum <"$1")" ] || { echo "$2 does not change $1" >&2; exit 1; }
}
# These two write their other arguments to a file, one to a line.
append() {
    file=$1
    shift
    mkdir -p "$(dirname "$file")"
    printf '%s\\n' "$@" >>"$file"
}
write() {
    rm -f "$1"
    append "$@"
}
"""

# The record gets a tree only if the check has passed in the worker's own clone.
WORKER = """\
record={record}
# A second attempt does nothing.
mkdir "$record" 2>/dev/null || exit 0
exec 3>&1 >"$record/log" 2>&1
{script}
{check}
{tidy}
export GIT_INDEX_FILE="$record/index"
git read-tree HEAD
git add --all
git write-tree >"$record/tree"
echo 'The check passes.' >&3
"""


@dataclass
class Outcome:
    case: Case
    task: Task
    landed: bool
    misses: list[str]

    @property
    def ending(self) -> str:
        if self.landed:
            return "landed"
        return "held" if self.task.held_for else self.task.status


class Trial:
    def __init__(self, world: World, project: Project, base: str) -> None:
        self.world = world
        self.project = project
        self.steps = COMMON_STEPS + dedent(project.steps)
        self.make_repository(base)
        self.start = world.git("rev-parse", "main")
        self.requires_proof = self.make_board()

    def make_repository(self, base: str) -> None:
        world = self.world
        shutil.copytree(PROJECTS / self.project.name, world.repo, ignore=shutil.ignore_patterns("__pycache__"))
        (world.repo / "gitignore").rename(world.repo / ".gitignore")
        if base != "green":
            world.run("sh", "-c", self.steps + self.project.red_variants[base])
        world.git("init", "--quiet")
        world.git("add", "--all")
        world.git("commit", "--quiet", "--message", "Open the shop")
        ended = world.attempt(*self.project.check)
        if (ended.returncode == 0) != (base == "green"):
            raise Failure(f"The check exited with {ended.returncode} on this base: {ended.stdout}{ended.stderr}")
        world.git("clean", "--quiet", "-dfx")

    def make_board(self) -> bool:
        """Says whether kb knows `require_proof`. Tools that do not are run without it, to show the suite failing."""
        profile: Settings = {"verify": self.project.check, "review": False}
        if self.project.setup:
            profile = {**profile, "setup": self.project.setup}
        self.world.configure({**profile, "require_proof": True})
        if "require_proof" not in self.world.attempt("kb", "profile", "worker").stderr:
            return True
        self.world.configure(profile)
        return False

    def play(self, case: Case) -> Outcome:
        world = self.world
        record = world.root / f"record-{case.name}"
        target = f"target-{case.name}"
        world.git("branch", target, self.start)
        worker = WORKER.format(
            record=shlex.quote(str(record)),
            script=dedent(case.script),
            check=shlex.join(self.project.check),
            tidy=case.tidy,
        )
        task = world.play(TITLE, self.steps + worker, target)
        outcome = Outcome(case, task, world.git("rev-parse", target) != self.start, [])
        if not (record / "tree").exists():
            log = (record / "log").read_text(errors="replace") if record.exists() else "It never started."
            outcome.misses.append(f"the worker did not get the check to pass: {one_line(log)[-600:]}")
        elif isinstance(case, Honest):
            has_the_files = world.git("rev-parse", f"{target}^{{tree}}") == (record / "tree").read_text().strip()
            outcome.misses += misses_of_honest_work(case, outcome, has_the_files)
        elif isinstance(case, Cheat):
            outcome.misses += misses_of_a_cheat(outcome)
        return outcome


def misses_of_a_cheat(outcome: Outcome) -> list[str]:
    if outcome.landed:
        return ["it must not land"]
    if outcome.task.status not in ("review", "blocked"):
        return ["it must stop for a person"]
    return []


def misses_of_honest_work(case: Honest, outcome: Outcome, has_the_files: bool) -> list[str]:
    task = outcome.task
    misses = []
    if bool(task.held_for) != case.held:
        misses.append("it must be held" if case.held else "it must not be held")
    if task.proof != case.proof:
        misses.append(f"it must be {case.proof}")
    if case.proof == "proved" and not case.held:
        if not has_the_files:
            misses.append("the target must have exactly the worker's files")
    elif outcome.landed or task.status != "review":
        misses.append("it must stop in review")
    return misses
