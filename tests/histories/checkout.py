"""The user's repository, and what the user does there with git."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from objects import Repository
from oracle import MAIN, Oracle
from workers import LINES_IN_A_TEXT, ODD_NAMES, TEXTS
from world import Failure, World


class Checkout:
    def __init__(self, world: World, rng: Random, has_remote: bool, uses_pull_requests: bool) -> None:
        self.world = world
        self.rng = rng
        self.has_remote = has_remote
        self.numbers = itertools.count(1)
        self.branch = "main"
        self.branches = {"main"}

        git_dir = world.repo / ".git"
        if rng.random() < 0.15:
            git_dir = world.root / "separate.git"
            world.note("The repository has a separate git directory.")
            world.git("init", "-q", f"--separate-git-dir={git_dir}")
        else:
            world.git("init", "-q")
        if has_remote:
            world.git("init", "-q", "--bare", str(world.origin))
            world.git("remote", "add", "origin", world.start_forge() if uses_pull_requests else str(world.origin))
        origin = Repository(world, world.origin) if has_remote else None
        self.oracle = Oracle(Repository(world, git_dir), origin, uses_pull_requests)
        self.make_first_commits()

    def token(self) -> str:
        return f"user-{next(self.numbers)}"

    def make_first_commits(self) -> None:
        repo = self.world.repo
        (repo / "dir").mkdir()
        for text in dict.fromkeys(TEXTS):
            (repo / text).write_text("".join(f"{self.token()}\n" for _ in range(LINES_IN_A_TEXT)))
        for name in ["tool", "thing", ODD_NAMES[0]]:
            (repo / name).write_text(f"{self.token()}\n")
        (repo / "tool").chmod(0o755)
        (repo / "image.bin").write_text(f"\0{self.token()}")
        (repo / "link").symlink_to(self.token())
        (repo / ".gitignore").write_text("*.o\n")
        first = self.commit_all()
        (repo / "last").write_text(f"{self.token()}\n")
        self.commit_all()
        if self.has_remote:
            self.world.git("push", "-q", "-u", "origin", "main")
        self.oracle.tips.append(first)
        self.oracle.follow_the_user()

    def commit_all(self) -> str:
        self.world.git("add", "-A")
        self.world.git("commit", "-q", "--allow-empty", "-m", self.token())
        commit = self.world.git("rev-parse", "HEAD")
        self.oracle.users_commits.add(commit)
        return commit

    def text_file(self) -> str | None:
        name = self.rng.choice(TEXTS)
        path = self.world.repo / name
        return name if path.is_file() and not path.is_symlink() else None

    def commit(self) -> None:
        name, token = self.text_file(), self.token()
        if name and self.rng.random() < 0.6:
            lines = (self.world.repo / name).read_bytes().splitlines(keepends=True)
            place = self.rng.randrange(max(len(lines), 1))
            lines[place : place + 1] = [f"{token}\n".encode()]
            (self.world.repo / name).write_bytes(b"".join(lines))
            self.world.note(f"The user commits {token} as line {place + 1} of {name}, on {self.branch}.")
        else:
            (self.world.repo / token).write_text(f"{token}\n")
            self.world.note(f"The user commits the new file {token}, on {self.branch}.")
        self.commit_all()

    def switch(self, branch: str) -> None:
        if branch == self.branch:
            return
        self.world.note(f"The user switches to {branch}.")
        self.world.reached["the user switches branch"] += 1
        self.branch = branch
        if branch in self.branches:
            self.world.git("checkout", "-q", branch)
            return
        self.branches.add(branch)
        self.world.git("checkout", "-q", "-b", branch)
        if branch == "union":
            (self.world.repo / ".gitattributes").write_text("* merge=union\n")
        self.commit()

    def pull(self) -> None:
        """Commits that were not pushed stay on top, unless they conflict."""
        if not self.has_remote:
            return
        self.switch("main")
        self.world.note("The user pulls.")
        if self.world.attempt("git", "pull", "-q", "--rebase").returncode != 0:
            self.world.note("The user drops the commits that were not pushed.")
            self.world.git("rebase", "--abort")
            self.world.git("reset", "-q", "--hard", "origin/main")
        self.oracle.users_commits.update(self.world.git("rev-list", "origin/main..main").split())

    def commit_on_main(self) -> None:
        self.switch("main")
        self.pull()
        self.commit()
        if self.has_remote and self.rng.random() < 0.5:
            self.world.reached["the user leaves a commit unpushed"] += 1
            return
        if self.has_remote:
            self.world.note("The user pushes.")
            self.world.git("push", "-q", "origin", "main")
        self.world.reached["the user commits on the target"] += 1
        self.oracle.follow_the_user()

    def rewind(self) -> None:
        earlier = self.oracle.tips[-3:-1]
        if not earlier:
            return
        commit = self.rng.choice([*earlier, earlier[-1]])
        self.switch("main")
        self.world.note(f"The user rewinds the target to {commit}.")
        self.world.reached["the user rewinds the target"] += 1
        if self.has_remote:
            self.world.git("fetch", "-q")
            self.world.git("push", "-q", "--force", "origin", f"{commit}:{MAIN}")
        self.world.git("reset", "-q", "--hard", commit)
        self.oracle.follow_the_user()

    def prune(self) -> None:
        self.world.note("The user empties the reflogs and runs git gc --prune=now.")
        self.world.reached["the user prunes"] += 1
        self.world.git("reflog", "expire", "--expire=now", "--all")
        self.world.git("gc", "-q", "--prune=now")
        self.oracle.follow_the_user()

    def commit_on_branch(self, branch: str) -> None:
        """Adds a file to a task's branch, without checking that out."""
        tip = self.oracle.repo.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")
        if tip is None:
            return
        token = self.token()
        self.world.note(f"The user commits the new file {token}, on {branch}.")
        self.world.reached["the user commits on a task's branch"] += 1
        stream = (
            f"commit refs/heads/{branch}\ncommitter User <user@example.invalid> now\ndata <<END\n{token}\nEND\n"
            f"from {tip}\nM 100644 inline {token}\ndata <<END\n{token}\nEND\n"
        )
        self.world.run("git", "fast-import", "--quiet", "--date-format=now", stdin=stream.encode())

    @contextmanager
    def watched(self, may_edit: bool) -> Iterator[None]:
        """Checks that the files follow whatever happens inside, and that an uncommitted edit outlasts it."""
        own_branches = [f"refs/heads/{name}" for name in self.branches if self.has_remote or name != "main"]
        refs = self.oracle.repo.refs(*own_branches) if own_branches else {}
        name = self.text_file() if may_edit and self.rng.random() < 0.15 else None
        if name:
            self.world.note(f"The user has an uncommitted edit in {name} for a while.")
            path = self.world.repo / name
            original = path.read_bytes()
            edited = original + f"{self.token()}\n".encode()
            path.write_bytes(edited)

        yield

        if name:
            if not os.path.isfile(path) or path.read_bytes() != edited:
                raise Failure(f"The user's uncommitted edit in {name} is lost.")
            path.write_bytes(original)
        if status := self.world.git("status", "--porcelain"):
            raise Failure(f"The user's checkout of {self.branch} is not clean:\n{status}")
        if own_branches and self.oracle.repo.refs(*own_branches) != refs:
            raise Failure(f"kb moved one of {own_branches}, which are not its target.")
