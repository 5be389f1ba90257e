"""What may be on the target and on the remote, given only git and the patches that the user accepted.

When kb calls a task done, that is a claim to be checked: its accepted patch must then have arrived.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import permutations

import patches
from objects import Repository, Tree
from patches import PastLines, Patch
from world import Failure, Task

MAIN = "refs/heads/main"


@dataclass
class Acceptance:
    task: int
    text: bytes
    patch: Patch
    # The tip of the target with which it arrived.
    arrived_in: str | None = None
    # The user took it off the target, and has not yet asked for it again.
    is_rewound: bool = False


class Oracle:
    def __init__(self, repo: Repository, origin: Repository | None, uses_pull_requests: bool) -> None:
        self.repo = repo
        self.origin = origin
        self.target = origin or repo
        self.uses_pull_requests = uses_pull_requests
        self.accepted: dict[int, Acceptance] = {}
        self.withdrawn: list[Acceptance] = []
        self.users_commits: set[str] = set()
        self.past: PastLines = {}
        # Where the target has been, oldest first, less what the user rewound.
        self.tips: list[str] = []
        self.refs: dict[str, str] = {}
        self.reflog_length = 0

    def accept(self, task: int, text: bytes) -> Patch:
        patch = patches.parse(text, self.repo.read)
        self.withdraw(task)
        self.accepted[task] = Acceptance(task, text, patch)
        for change in patch:
            self.past.setdefault(change.old_path or "", set()).update(change.removed())
            self.past.setdefault(change.new_path or "", set()).update(change.added())
        return patch

    def note_conflict(self, task: int) -> None:
        """The task's worker has met one, so what was accepted may arrive after a mechanical repair."""
        if task in self.accepted:
            for change in self.accepted[task].patch:
                change.may_keep_both = True

    def withdraw(self, task: int) -> None:
        if task in self.accepted:
            self.withdrawn.append(self.accepted.pop(task))

    def has_lost_an_earlier_landing(self, task: int) -> bool:
        """Says whether the user rewound what the task had landed before it was reopened."""
        return any(earlier.task == task and earlier.is_rewound for earlier in self.withdrawn)

    def rewound(self) -> list[int]:
        return [task for task, acceptance in self.accepted.items() if acceptance.is_rewound]

    def expect_again(self, task: int) -> None:
        if task in self.accepted:
            self.accepted[task].is_rewound = False

    def follow_the_user(self) -> None:
        """Takes the refs as they are now for the user's own doing."""
        self.refs = self.watched_refs()
        self.reflog_length = len(self.target.reflog(MAIN))
        tip = self.refs[MAIN]
        history = self.target.history([tip])
        self.tips = [earlier for earlier in self.tips if earlier in history and earlier != tip] + [tip]
        self.remember(self.target.tree(tip))
        for acceptance in [*self.accepted.values(), *self.withdrawn]:
            if acceptance.arrived_in and acceptance.arrived_in not in history:
                acceptance.arrived_in, acceptance.is_rewound = None, True

    def watched_refs(self) -> dict[str, str]:
        return self.origin.refs() if self.origin else self.repo.refs(MAIN)

    def remember(self, tree: Tree) -> None:
        for path, file in tree.items():
            self.past.setdefault(path, set()).update(file.lines)

    def check(self, tasks: dict[int, Task]) -> int:
        """Checks all that kb did since the last look, and returns how many tasks it landed."""
        claims = []
        for task in tasks.values():
            if task.status != "done":
                continue
            acceptance = self.accepted.get(task.id)
            if acceptance is None:
                raise Failure(f"Task {task.id} is done, and nobody accepted it.")
            if acceptance.arrived_in is None and not acceptance.is_rewound:
                claims.append(acceptance)

        refs = self.watched_refs()
        moved = {ref for ref in refs | self.refs if refs.get(ref) != self.refs.get(ref)}
        requests = {
            ref for ref in moved if self.uses_pull_requests and ref.startswith(("refs/heads/kb/", "refs/pull/"))
        }
        if strays := moved - requests - {MAIN}:
            raise Failure(f"kb moved {sorted(strays)}, to which no task has landed.")
        for ref in requests:
            self.check_pull_request(self.refs.get(ref), refs[ref])
        self.check_landings(claims, refs[MAIN])
        self.refs = refs
        return len(claims)

    def check_landings(self, claims: list[Acceptance], tip: str) -> None:
        reflog = self.target.reflog(MAIN)
        tips = list(dict.fromkeys([self.tips[-1], *reflog[self.reflog_length :], tip]))
        self.reflog_length = len(reflog)
        trees = [self.target.tree(commit) for commit in tips]
        for tree in trees:
            self.remember(tree)
        moves = self.explain(trees[0], trees[1:], claims)
        if moves is None:
            got = "".join(f"The move to {tips[n]}:\n{difference(trees[n - 1], trees[n])}" for n in range(1, len(tips)))
            got = got or "It did not move.\n"
            raise Failure(f"The target did not gain exactly what was accepted.\n{got}{quote(claims)}")

        for old, new, arrived in zip(tips, tips[1:], moves, strict=False):
            if old not in self.target.history([new]):
                raise Failure(f"kb moved the target from {old} to {new}, which drops commits.")
            self.check_history([old], new, arrived)
            for claim in arrived:
                claim.arrived_in = new
        for claim in moves[-1]:
            claim.arrived_in = tip
        self.tips += tips[1:]

    def explain(self, tree: Tree, stops: list[Tree], claims: list[Acceptance]) -> list[list[Acceptance]] | None:
        """Shares the claims out among the moves that lead from `tree` through `stops`, each claim once.

        The result has one more list at its end, for claims that change nothing on the last tree.
        """
        if not stops:
            return [claims] if all(tree in self.results(tree, [claim]) for claim in claims) else None
        for size in range(len(claims), -1, -1):
            for batch in map(list, permutations(claims, size)):
                if stops[0] in self.results(tree, batch):
                    later = self.explain(stops[0], stops[1:], [claim for claim in claims if claim not in batch])
                    if later is not None:
                        return [batch, *later]
        return None

    def results(self, tree: Tree, batch: list[Acceptance]) -> list[Tree]:
        trees = [tree]
        for claim in batch:
            trees = [after for before in trees for after in patches.apply(claim.patch, before, self.past)]
        return trees

    def check_pull_request(self, old: str | None, tip: str) -> None:
        """Its branch only grows, and shows nothing that was not on the target or accepted at some time."""
        if old and old not in self.target.history([tip]):
            raise Failure(f"kb moved a pull request's branch from {old} to {tip}, which drops commits.")
        self.check_history(self.target.reflog(MAIN), tip, [*self.accepted.values(), *self.withdrawn])

    def check_history(self, old_tips: list[str], tip: str, arrived: list[Acceptance]) -> None:
        """No new commit may hold a path or a line that was neither there before nor accepted."""
        old_commits = self.target.history(old_tips)
        paths: set[str | None] = set()
        lines: set[bytes] = set()
        for commit in old_commits:
            for path, file in self.target.tree(commit).items():
                paths.add(path)
                lines.update(file.lines)
        for claim in arrived:
            for change in claim.patch:
                paths.add(change.new_path)
                lines.update(change.added())

        for commit in sorted(self.target.history([tip]) - old_commits):
            if commit in self.users_commits:
                raise Failure(f"kb published the user's own commit {commit}, in the history of {tip}.")
            for path, file in self.target.tree(commit).items():
                unknown = [line for line in file.lines if line not in lines]
                if unknown or path not in paths:
                    raise Failure(
                        f"The commit {commit}, in the history of {tip}, holds what nobody accepted: "
                        f"{path!r} with {unknown}.\n{quote(arrived)}"
                    )


def difference(old: Tree, new: Tree) -> str:
    report = ""
    for path in sorted(old | new):
        before, after = old.get(path), new.get(path)
        if before != after:
            had, has = (Counter(file.lines if file else ()) for file in (before, after))
            modes = " to ".join(file.mode if file else "nothing" for file in (before, after))
            report += f"    {path!r}: {modes}, lost {list(had - has)}, gained {list(has - had)}\n"
    return report


def quote(claims: list[Acceptance]) -> str:
    texts = [f"Accepted for task {claim.task}:\n{claim.text.decode(errors='replace')}" for claim in claims]
    return "".join(texts) or "No task was landed."
