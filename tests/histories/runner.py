"""The command line: plays a range of seeds, and reports the failures and what was reached."""

import argparse
import os
import shlex
import shutil
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from user import User
from world import Failure, World

HERE = Path(__file__).resolve().parent
# This many histories always land something, unless kb has stopped landing altogether.
ENOUGH_TO_LAND = 10


@dataclass
class Options:
    tools: Path
    git: Path | None
    seed: int
    count: int
    jobs: int
    keep: bool


@dataclass
class Outcome:
    reached: Counter[str]
    complaint: str | None


def read_options() -> Options:
    parser = argparse.ArgumentParser(
        description="Play seeded histories, and check that what lands is exactly what was accepted.",
        epilog="The boards are in PostgreSQL if KB_TEST_DATABASE is set.",
    )
    add = parser.add_argument
    add("--tools", type=Path, metavar="DIR", default=HERE.parents[1] / "target/debug", help="the folder with kb")
    add("--git", type=Path, metavar="DIR", help="a folder whose git goes first on PATH")
    add("--seed", type=int, metavar="N", default=1, help="the first seed (default: 1)")
    add("--count", type=int, metavar="N", default=20, help="how many histories to play (default: 20)")
    add("--jobs", type=int, metavar="N", default=os.cpu_count(), help="how many at once (default: one for each core)")
    add("--keep", action="store_true", help="keep each history's folder, and print its path")
    options = Options(**vars(parser.parse_args()))
    if options.count < 1 or options.jobs < 1:
        parser.error("--count and --jobs must be at least 1")
    for folder, program in [(options.tools, "kb"), (options.git, "git")]:
        if folder and not (folder / program).is_file():
            parser.error(f"there is no {program} in {folder}")
    options.tools = options.tools.resolve()
    options.git = options.git.resolve() if options.git else None
    return options


def command_to_repeat(options: Options, seed: int) -> str:
    words = [str(HERE / "run"), "--tools", str(options.tools)]
    if options.git:
        words += ["--git", str(options.git)]
    if os.environ.get("KB_TEST_DATABASE"):
        words.insert(0, str(HERE.parent / "postgres/run"))
    return shlex.join([*words, "--seed", str(seed), "--count", "1", "--keep"])


def play(options: Options, seed: int) -> Outcome:
    root = Path(tempfile.mkdtemp(prefix=f"kb-history-{seed}-")).resolve()
    world = World(root, options.tools, options.git)
    complaint = None
    try:
        User(world, seed).play()
    except Failure as failure:
        complaint = str(failure)
    except (OSError, LookupError, ValueError):
        complaint = f"The test itself broke.\n{traceback.format_exc()}"
    finally:
        world.close()
    if complaint:
        repeat = command_to_repeat(options, seed)
        complaint = f"Seed {seed} failed after these steps:\n{world.steps()}\n{complaint}\nTo repeat it: {repeat}\n"
    if options.keep:
        print(f"Seed {seed} is kept in {root}", flush=True)
    else:
        shutil.rmtree(root, ignore_errors=True)
    return Outcome(world.reached, complaint)


def main() -> int:
    options = read_options()
    started = time.monotonic()
    seeds = range(options.seed, options.seed + options.count)
    reached: Counter[str] = Counter()
    failed = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, outcome in zip(seeds, pool.map(partial(play, options), seeds), strict=True):
            reached += outcome.reached
            if outcome.complaint:
                failed.append(seed)
                print(outcome.complaint, flush=True)

    for name, count in sorted(reached.items()):
        print(f"{count:7}  {name}")
    print(f"{options.count} histories took {time.monotonic() - started:.0f} seconds, and {len(failed)} failed.")
    if failed:
        print("The seeds that failed:", *failed)
        return 1
    if options.count >= ENOUGH_TO_LAND and not any(name.startswith("landings") for name in reached):
        print("Nothing landed, so nothing was tested.")
        return 1
    return 0
