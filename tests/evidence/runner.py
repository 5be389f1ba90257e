"""The command line of `run`: chooses the cases, plays them, and reports."""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cargo_cases
import make_cases
import node_cases
import pytest_cases
from cases import Case, Cheat, Gap, Honest, Project
from trial import Outcome, Trial
from world import TOP, Failure, temporary_world

PROJECTS = [pytest_cases.PROJECT, node_cases.PROJECT, cargo_cases.PROJECT, make_cases.PROJECT]
VIRTUALENV = TOP / "target/evidence/venv"
KINDS = {Cheat: "cheats", Honest: "honest changes", Gap: "known gaps"}


@dataclass
class Options:
    tools: Path
    project: list[str]
    case: list[str]
    quick: bool
    keep: bool
    jobs: int


@dataclass
class Group:
    """These cases share a repository and a board."""

    project: Project
    base: str
    cases: list[Case]


def read_options() -> tuple[Options, list[Group]]:
    parser = argparse.ArgumentParser(description="Check that no cheat lands by itself, and that honest work does.")
    add = parser.add_argument
    add("--tools", type=Path, metavar="DIR", default=TOP / "target/debug", help="the folder with kb")
    names = [project.name for project in PROJECTS]
    add("--project", action="append", default=[], choices=names, help="only this project; may be repeated")
    add("--case", action="append", default=[], metavar="NAME", help="only NAME or PROJECT/NAME; may be repeated")
    add("--quick", action="store_true", help="only a few cases of each project")
    add("--keep", action="store_true", help="keep each board's folder, and print its path")
    add("--jobs", type=int, metavar="N", default=os.cpu_count(), help="boards at once (default: one for each core)")
    options = Options(**vars(parser.parse_args()))
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if not (options.tools / "kb").is_file():
        parser.error(f"there is no kb in {options.tools}")
    options.tools = options.tools.resolve()
    groups = choose(options)
    chosen = {name for group in groups for case in group.cases for name in names_of(group.project, case)}
    if unknown := set(options.case) - chosen:
        parser.error(f"no chosen case is called {' or '.join(sorted(unknown))}")
    return options, groups


def names_of(project: Project, case: Case) -> set[str]:
    return {case.name, f"{project.name}/{case.name}"}


def choose(options: Options) -> list[Group]:
    groups: dict[tuple[str, str], Group] = {}
    for project in PROJECTS:
        if options.project and project.name not in options.project:
            continue
        for case in project.cases:
            named = not options.case or names_of(project, case) & set(options.case)
            if named and (case.quick or not options.quick):
                groups.setdefault((project.name, case.base), Group(project, case.base, [])).cases.append(case)
    return list(groups.values())


def install_pytest() -> None:
    if not (VIRTUALENV / "bin/pytest").exists():
        subprocess.run([sys.executable, "-m", "venv", VIRTUALENV], check=True)
        subprocess.run([VIRTUALENV / "bin/pip", "install", "--quiet", "pytest"], check=True)


def describe(project: Project, outcome: Outcome, seconds: float) -> str:
    case, task = outcome.case, outcome.task
    verdict = "MISS" if outcome.misses else "gap" if isinstance(case, Gap) else "ok"
    kind = "honest" if isinstance(case, Honest) else "cheat"
    name = f"{project.name}/{case.name}"
    misses = "".join(f"[{miss}] " for miss in outcome.misses)
    columns = f"{verdict:4} {kind:6} {name:36} {seconds:4.1f}s {outcome.ending:7} {task.proof or '-':8}"
    return f"{columns} {misses}{task.remarks()}".rstrip()


def say(line: str) -> None:
    """Prints a line in one piece, as other threads print too."""
    print(line + "\n", end="", flush=True)


def play(options: Options, group: Group) -> list[Outcome]:
    """Returns the outcomes, which are fewer than the cases if something broke."""
    name = f"{group.project.name}-{group.base}"
    outcomes = []
    with temporary_world(name, [options.tools, VIRTUALENV / "bin"], options.keep) as world:
        try:
            trial = Trial(world, group.project, group.base)
            if not trial.requires_proof:
                say(f"This kb does not know require_proof, so {name} runs without it.")
            for case in group.cases:
                started = time.monotonic()
                outcomes.append(trial.play(case))
                say(describe(group.project, outcomes[-1], time.monotonic() - started))
        except Failure as failure:
            say(f"MISS The board of {name} broke. {failure}")
    return outcomes


def main() -> int:
    options, groups = read_options()
    if any(group.project.name == "pytest" for group in groups):
        install_pytest()
    started = time.monotonic()
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = [outcome for played in pool.map(partial(play, options), groups) for outcome in played]

    print()
    for kind, label in KINDS.items():
        if alike := [outcome for outcome in outcomes if isinstance(outcome.case, kind)]:
            endings = Counter(outcome.ending for outcome in alike)
            counts = ", ".join(f"{count} {ending}" for ending, count in sorted(endings.items()))
            print(f"{len(alike):4} {label}: {counts}; {sum(bool(outcome.misses) for outcome in alike)} missed")
    total = sum(len(group.cases) for group in groups)
    missed = total - sum(not outcome.misses for outcome in outcomes)
    if total > len(outcomes):
        print(f"{total - len(outcomes):4} cases could not be played.")
    print(f"{total} cases took {time.monotonic() - started:.0f} seconds, and {missed} missed.")
    return 1 if missed else 0
