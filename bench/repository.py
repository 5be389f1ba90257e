"""What a task in a git workspace costs, beside the same done with git alone."""

import itertools
from functools import partial
from pathlib import Path

from timing import board, in_turn, ms, row, script, sh

NUMBERS = itertools.count()
GIT = "git -c core.fsync=objects,reference -c core.fsyncMethod=batch -c gc.auto=0"


def write_files(folder: str, count: int) -> None:
    for n in range(count):
        path = Path(folder, str(n // 100), str(n))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{folder} {n}\n" * 50)


def task(command: str) -> float:
    board(f"git{next(NUMBERS)}")
    add = f"kb add --workspace clone:repo --branch b{next(NUMBERS)} -- {command}"
    return script(f"{add}; kb run --until-idle; kb wait")


def by_hand(command: str) -> float:
    name = f"plain{next(NUMBERS)}"
    return script(f"{GIT} -C repo worktree add -q ../{name}; cd {name}; {command}; {GIT} add -A; {GIT} commit -qm work")


def make_repo(name: str, count: int) -> None:
    write_files(name, count)
    sh("git config --global user.name Bench; git config --global user.email bench@localhost")
    sh(f"cd {name}; git init -q -b main; git add .; git -c gc.auto=0 commit -qm first; git gc -q")


def checkout() -> None:
    make_repo("large", 20_000)

    def ours() -> float:
        board(f"git{next(NUMBERS)}")
        sh(f"kb add --workspace clone:large --branch b{next(NUMBERS)} -- date +%s.%N; sync")
        began = float(sh("echo $EPOCHREALTIME; kb-claim | kb-spawn >/dev/null; kb wait >/dev/null"))
        return float(sh("kb log 1")) - began

    def plain() -> float:
        sh("sync")
        return script(f"git -C large worktree add -q ../plain{next(NUMBERS)}")

    clone, worktree = in_turn(7, ours, plain)
    name = "From claim to worker, in a clone of 20,000 files"
    row(name, ms(clone), f"`git worktree add` {ms(worktree)}", f"{clone / worktree:.2f} of that")


def workspaces() -> None:
    make_repo("repo", 5000)

    def report(name: str, times: list[float]) -> None:
        clone, plain = (f"{took:.1f} s" for took in times)
        row(name, clone, f"git alone {plain}", f"{times[0] / times[1]:.1f} times that")

    edit = "touch new"
    works = partial(task, edit), partial(by_hand, edit)
    report("A one-file task in 5,000 files", in_turn(5, *works))

    def many(name: str) -> str:
        write_files(name, 50_000)
        sh("sync")
        return f"mv {Path.home()}/{name} ."

    report("One that leaves 50,000 files", [task(many("for-kb")), by_hand(many("for-git"))])
