"""Two builds of kb, side by side. bench/against starts this."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import batch, beat, manual_lease, median_of
from timing import Work, board, in_turn, ms, row, script, tick

SYSTEM_PATH = os.environ["PATH"]


def using(tree: Path, work: Work) -> float:
    """Does the work with that tree's tools, and on its board."""
    os.environ["PATH"] = f"{tree}/bin:{SYSTEM_PATH}"
    os.environ["KB_BOARD"] = f"{Path.home()}/{tree.name}"
    return work()


def compare(name: str, figures: list[float], show: Callable[[float], str]) -> None:
    now, then = figures
    row(name, show(now), show(then), f"{now / then:.2f}")


def heartbeats(tree: Path) -> float:
    board(tree.name)
    return median_of(30, partial(beat, manual_lease()))


def ticks(tree: Path) -> float:
    board(tree.name)
    return median_of(30, partial(tick, f"./{tree.name}"))


def no_ops(tree: Path) -> float:
    board(tree.name)
    return script("kb add --file tasks.jsonl; kb run --until-idle; kb wait")


def main(trees: list[Path]) -> None:
    def each(rounds: int, work: Callable[[Path], float]) -> list[float]:
        return in_turn(rounds, *(partial(using, tree, partial(work, tree)) for tree in trees))

    compare("A clean build", [float((tree / "seconds").read_text()) for tree in trees], "{:.0f} s".format)
    sizes = [sum(tool.stat().st_size for tool in (tree / "bin").iterdir()) / 1e6 for tree in trees]
    compare("All the tools", sizes, "{:.0f} MB".format)
    compare("`kb-heartbeat --note`", each(30, heartbeats), ms)
    compare("An idle tick", each(30, ticks), ms)
    batch(1000, '{"command": ["true"]}')
    compare("1,000 no-op tasks", each(5, no_ops), "{:.1f} s".format)


if __name__ == "__main__":
    os.chdir(Path.home())
    main([Path(tree) for tree in sys.argv[1:]])
