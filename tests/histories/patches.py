"""Reading a printed patch, and working out what it may make of a tree.

A patch lands on another tree than the one that it was printed against. So its context is not compared, and it is
applied as a merge would: a file may have been renamed there, and the same edit may have been made already.

Where it conflicts, a worker may have kept the lines of both sides, which the manual calls a mechanical repair.
The file then has every line that the patch adds, and none that the patch or the tree has removed.
"""

import codecs
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from objects import File, Tree, lines_of


@dataclass
class Edit:
    """One unbroken run of removed and added lines."""

    removed: list[bytes] = field(default_factory=list)
    added: list[bytes] = field(default_factory=list)


@dataclass
class Change:
    """What a patch does to one file. A new file has no old path, and a deleted one has no new path."""

    old_path: str | None
    new_path: str | None
    old_mode: str | None = None
    new_mode: str | None = None
    edits: list[Edit] = field(default_factory=list)
    # Its worker has met a conflict since this was accepted.
    may_keep_both: bool = False

    def removed(self) -> tuple[bytes, ...]:
        return tuple(sorted(line for edit in self.edits for line in edit.removed))

    def added(self) -> tuple[bytes, ...]:
        return tuple(sorted(line for edit in self.edits for line in edit.added))


Patch = list[Change]
# Every line that each path has ever had, by which a file is known under a new name.
PastLines = dict[str, set[bytes]]


def unquote(name: bytes) -> str:
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def parse(text: bytes, read_blob: Callable[[str], bytes]) -> Patch:
    """A binary file's contents are read by the ids that the patch gives."""
    before, *sections = re.split(rb"(?m)^diff --git ", text)
    if before:
        raise ValueError(f"This is no patch: {before!r}")
    return [parse_section(section, read_blob) for section in sections]


def parse_section(section: bytes, read_blob: Callable[[str], bytes]) -> Change:
    header, *hunks = re.split(rb"(?m)^@@ .*\n", section)
    names, *lines = header.split(b"\n")
    # The two names are equally long, except in a rename, which gives them again.
    path = "" if b"\nrename from " in header else unquote(names[: len(names) // 2]).removeprefix("a/")
    change = Change(path, path)
    blobs: list[str] = []
    for line in lines:
        if line.startswith(b"rename from "):
            change.old_path = unquote(line.removeprefix(b"rename from "))
        elif line.startswith(b"rename to "):
            change.new_path = unquote(line.removeprefix(b"rename to "))
        elif line.startswith(b"new file mode "):
            change.old_path, change.new_mode = None, line[-6:].decode()
        elif line.startswith(b"deleted file mode "):
            change.new_path, change.old_mode = None, line[-6:].decode()
        elif line.startswith(b"new mode "):
            change.new_mode = line[-6:].decode()
        elif line.startswith(b"index "):
            blobs = line.split()[1].decode().split("..")
        elif line == b"GIT binary patch":
            old, new = (lines_of(read_blob(blob)) if blob.strip("0") else [] for blob in blobs)
            change.edits.append(Edit(old, new))
    for hunk in hunks:
        for run in re.findall(rb"(?m)(?:^[-+\\].*\n)+", hunk):
            edit = Edit(re.findall(rb"(?m)^-(.*)", run), re.findall(rb"(?m)^\+(.*)", run))
            change.edits.append(edit)
    return change


def apply(patch: Patch, tree: Tree, past: PastLines) -> list[Tree]:
    """Returns each tree that the patch may give, and none if it conflicts."""
    trees = [tree]
    # A path whose type changes is deleted and then added, unless the tree has had that very change already.
    made_already = {
        change.new_path
        for change in patch
        if change.old_path is None and tree.get(change.new_path or "") == File(change.new_mode or "", change.added())
    }
    added_modes = {change.new_path: change.new_mode for change in patch if change.old_path is None}
    for change in sorted(patch, key=lambda change: change.new_path is not None):
        if change.new_path is None and change.old_path in made_already:
            continue
        # The tree may also have had the change of type alone, which leaves the contents to be changed.
        if change.new_path is None and (new_mode := added_modes.get(change.old_path)):
            retyped = File(new_mode, change.removed())
            path = change.old_path or ""
            trees = [without(one, path) if one.get(path) == retyped else one for one in trees]
        trees = [after for before in trees for after in apply_change(change, before, past)]
    return trees


def apply_change(change: Change, tree: Tree, past: PastLines) -> list[Tree]:
    old, new = change.old_path, change.new_path
    if old is None:
        assert new and change.new_mode
        file = File(change.new_mode, change.added())
        return [tree] if tree.get(new) == file else add_file(change, tree, new, file)
    if new is None:
        assert change.old_mode
        file = File(change.old_mode, change.removed())
        if tree.get(old, file) == file:
            return [without(tree, old)]
        return []

    if old in tree and new != old and new in tree:
        files = [File(change.new_mode or tree[old].mode, lines) for lines in apply_edits(change, tree[old].lines)]
        return [after for file in files for after in add_file(change, without(tree, old), new, file)]
    if old in tree:
        moves = [(old, new)]
    elif new in tree:
        moves = [(new, new)]
    elif new == old:
        moves = [(path, path) for path, file in tree.items() if past.get(old, set()).intersection(file.lines)]
    else:
        moves = []
    return [
        without(tree, source) | {destination: File(change.new_mode or tree[source].mode, lines)}
        for source, destination in moves
        for lines in apply_edits(change, tree[source].lines)
    ]


def add_file(change: Change, tree: Tree, path: str, file: File) -> list[Tree]:
    if path not in tree:
        return [tree | {path: file}]
    if not change.may_keep_both or tree[path].mode != file.mode:
        return []
    # The lines with which both sides begin or end are outside the conflict, and stand once.
    ours, theirs = Counter(file.lines), Counter(tree[path].lines)
    return [tree | {path: File(file.mode, tuple(sorted(both.elements())))} for both in (ours + theirs, ours | theirs)]


def apply_edits(change: Change, lines: tuple[bytes, ...]) -> set[tuple[bytes, ...]]:
    before = Counter(lines)
    results = [before]
    for edit in change.edits:
        removed, added = Counter(edit.removed), Counter(edit.added)
        is_made_already = added <= before and not (removed - added) & before
        can_conflict = change.may_keep_both and bool(added)
        made_now = [result - removed + added for result in results if removed <= result or can_conflict]
        results = made_now + results if is_made_already else made_now
    return {tuple(sorted(result.elements())) for result in results}


def without(tree: Tree, path: str) -> Tree:
    return {other: file for other, file in tree.items() if other != path}
