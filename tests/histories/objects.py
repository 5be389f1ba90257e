"""Reading commits, trees and blobs, through one `git cat-file` for each repository."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from world import Failure, World


@dataclass(frozen=True)
class File:
    mode: str
    # They are sorted: a merge may put a line elsewhere than its patch did.
    lines: tuple[bytes, ...]


Tree = dict[str, File]


def lines_of(blob: bytes) -> list[bytes]:
    """A binary file counts as one line, since it can only be replaced whole."""
    if b"\0" in blob:
        return [blob]
    return blob.removesuffix(b"\n").split(b"\n") if blob else []


class Repository:
    def __init__(self, world: World, git_dir: Path) -> None:
        self.world = world
        self.git_dir = git_dir
        self.git = ["git", "--no-replace-objects", f"--git-dir={git_dir}"]
        self.reader = world.start(*self.git, "cat-file", "--batch")
        self.objects: dict[str, bytes] = {}

    def read(self, name: str) -> bytes:
        if name not in self.objects:
            assert self.reader.stdin and self.reader.stdout
            self.reader.stdin.write(name.encode() + b"\n")
            self.reader.stdin.flush()
            header = self.reader.stdout.readline().split()
            if len(header) != 3:
                raise Failure(f"The object {name} is missing from {self.git_dir}.")
            self.objects[name] = self.reader.stdout.read(int(header[2]) + 1)[:-1]
        return self.objects[name]

    def refs(self, *patterns: str) -> dict[str, str]:
        listing = self.world.run(*self.git, "for-each-ref", "--format=%(refname) %(objectname)", *patterns)
        return dict(line.split() for line in listing.decode().splitlines())

    def reflog(self, ref: str) -> list[str]:
        """Returns the commits that a ref has been at, oldest first."""
        log = self.git_dir / "logs" / ref
        return [line.split()[1].decode() for line in log.read_bytes().splitlines()] if log.exists() else []

    def fields(self, commit: str, name: bytes) -> list[str]:
        header = self.read(commit).split(b"\n\n")[0].split(b"\n")
        return [line.split()[1].decode() for line in header if line.startswith(name + b" ")]

    def history(self, tips: Iterable[str]) -> set[str]:
        found: set[str] = set()
        waiting = list(tips)
        while waiting:
            commit = waiting.pop()
            if commit not in found:
                found.add(commit)
                waiting += self.fields(commit, b"parent")
        return found

    def tree(self, commit: str) -> Tree:
        return self.files(self.fields(commit, b"tree")[0], "")

    def files(self, tree: str, folder: str) -> Tree:
        files: Tree = {}
        rest = self.read(tree)
        while rest:
            entry, rest = rest.split(b"\0", 1)
            mode, name = os.fsdecode(entry).split(" ", 1)
            inner, rest = rest[:20].hex(), rest[20:]
            if mode == "40000":
                files |= self.files(inner, f"{folder}{name}/")
            else:
                files[folder + name] = File(mode, tuple(sorted(lines_of(self.read(inner)))))
        return files
