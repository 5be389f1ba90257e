"""A stand-in for one repository on GitHub, over a bare git repository.

The public methods are what people do there, and are those of `gitea.Site`. `github_api` serves it to kb.
"""

import functools
import itertools
import subprocess
import threading
import time

WRITERS = {"owner": "admin", "bot": "write", "colleague": "write"}
GIT_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{part}": "forge" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time()))


def user(login):
    return {"login": login, "type": "User"}


def atomic(method):
    """The API answers from other threads, and must not show half of what a person does."""

    @functools.wraps(method)
    def locked(site, *arguments, **options):
        with site.lock:
            return method(site, *arguments, **options)

    return locked


class Site:
    kind = "github"
    name = "acme/shop"
    token = "dummy-token-of-the-bot"

    def __init__(self, path):
        self.path = path
        self.lock = threading.RLock()
        self.ids = itertools.count(1000)
        # Issues and pull requests, by number.
        self.items = {}
        self.check_runs = []
        self.logs = {}
        self.forks = {}
        self.parent = None
        self.rules = {}

    def git(self, *words, check=True):
        done = subprocess.run(
            ["git", "-C", self.path, *words], env=GIT_ENVIRONMENT, capture_output=True, text=True, check=check
        )
        return done.stdout.strip() if done.returncode == 0 else None

    def tip(self, branch):
        return self.git("rev-parse", "--verify", "-q", f"refs/heads/{branch}", check=False)

    def protect(self, approvals=0, is_strict=False):
        self.rules = {"approvals": approvals, "is_strict": is_strict}

    @atomic
    def add(self, by, title, body, **more):
        number = len(self.items) + 1
        self.items[number] = {
            "number": number,
            "by": by,
            "title": title,
            "body": body,
            "state": "open",
            "updated_at": now(),
            "labels": [],
            "events": [],
            "comments": [],
            "reviews": [],
            "line_comments": [],
            **more,
        }
        return number

    @atomic
    def change(self, number, by=None, event=None, **fields):
        item = self.items[number]
        item.update(fields, updated_at=now())
        if event:
            item["events"].append({"id": next(self.ids), "actor": user(by), "created_at": item["updated_at"], **event})
        return item

    def open_issue(self, title, body="", by="owner"):
        return self.add(by, title, body)

    def label(self, number, by="owner"):
        self.change(number, by, {"event": "labeled", "label": {"name": "kb"}}, labels=[{"name": "kb"}])

    def unlabel(self, number):
        self.change(number, "owner", {"event": "unlabeled", "label": {"name": "kb"}}, labels=[])

    def edit(self, number, body, by="owner"):
        self.change(number, body=body)

    def close(self, number):
        self.change(number, state="closed")

    def reopen(self, number, by="owner"):
        self.change(number, by, {"event": "reopened"}, state="open")

    def is_open(self, number):
        return self.items[number]["state"] == "open"

    @atomic
    def comment(self, number, text, by="owner"):
        comment = {"id": next(self.ids), "body": text, "user": user(by), "created_at": now(), "updated_at": now()}
        self.change(number)["comments"].append(comment)
        return comment

    def comments(self, number):
        return [comment["body"] for comment in self.items[number]["comments"]]

    @atomic
    def head_of(self, pull):
        """A request keeps its last head once it is closed."""
        source = self.forks.get(pull["from"], self.path)
        if pull["state"] == "open":
            self.git(
                "fetch", "-q", source, f"+refs/heads/{pull['branch']}:refs/pull/{pull['number']}/head", check=False
            )
        return self.git("rev-parse", f"refs/pull/{pull['number']}/head")

    @atomic
    def pulls(self):
        shown = ("number", "title", "body", "branch", "base", "state", "merged")
        pulls = [item for item in list(self.items.values()) if "branch" in item]
        return [{name: pull[name] for name in shown} | {"sha": self.head_of(pull)} for pull in pulls]

    def edit_pull(self, number, **fields):
        self.change(number, **fields)

    @atomic
    def review(self, number, verdict, text="", lines=(), by="owner"):
        state = {"approve": "APPROVED", "object": "CHANGES_REQUESTED", "comment": "COMMENTED"}[verdict]
        pull, review = self.change(number), next(self.ids)
        pull["reviews"].append({"id": review, "state": state, "body": text, "user": user(by), "submitted_at": now()})
        for path, line, words in lines:
            pull["line_comments"].append(
                {
                    "id": next(self.ids),
                    "pull_request_review_id": review,
                    "user": user(by),
                    "body": words,
                    "path": path,
                    "line": line,
                    "side": "RIGHT",
                    "commit_id": self.head_of(pull),
                }
            )
        return pull["line_comments"][-1] if lines else None

    def line_comments(self, number):
        return [(comment["path"], comment["line"], comment["body"]) for comment in self.items[number]["line_comments"]]

    @atomic
    def set_check(self, commit, state, output=""):
        run = {"id": next(self.ids), "name": "test", "head_sha": commit, "app": {"slug": "github-actions"}}
        run |= (
            {"status": "in_progress", "conclusion": None}
            if state == "pending"
            else {"status": "completed", "conclusion": state}
        )
        self.check_runs = [old for old in self.check_runs if old["head_sha"] != commit] + [run]
        lines = [*output.splitlines(), "##[error]Process completed with exit code 1.", "Post job cleanup."]
        self.logs[run["id"]] = "".join(f"2030-01-31T22:00:00.0000000Z {line}\n" for line in lines)

    def run_jobs(self, job):
        """Runs `job` on each commit that has had no check. It gives whether that passed, and its output."""
        for commit in [self.tip("main"), *(pull["sha"] for pull in self.pulls() if pull["state"] == "open")]:
            if all(run["head_sha"] != commit for run in self.check_runs):
                has_passed, output = job(commit)
                self.set_check(commit, "success" if has_passed else "failure", output)

    def merged_tree(self, pull):
        merge = ("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree")
        return self.git(*merge, self.tip(pull["base"]), self.head_of(pull), check=False)

    def mergeable_state(self, pull):
        head, rules = self.head_of(pull), self.rules
        verdicts = {
            review["user"]["login"]: review["state"] for review in pull["reviews"] if review["state"] != "COMMENTED"
        }
        is_green = any(run["head_sha"] == head and run["conclusion"] == "success" for run in self.check_runs)
        if self.merged_tree(pull) is None:
            return "dirty"
        if rules and (not is_green or list(verdicts.values()).count("APPROVED") < rules["approvals"]):
            return "blocked"
        is_behind = self.git("merge-base", "--is-ancestor", self.tip(pull["base"]), head, check=False) is None
        return "behind" if is_behind and rules.get("is_strict") else "clean"

    @atomic
    def merge(self, number):
        """By a squash, and past any rule, as an admin can."""
        pull = self.items[number]
        commit = self.git("commit-tree", self.merged_tree(pull), "-p", self.tip(pull["base"]), "-m", pull["title"])
        self.git("update-ref", f"refs/heads/{pull['base']}", commit)
        self.change(number, state="closed", merged=commit)
        for issue in self.items.values():
            if pull["base"] == "main" and f"Closes #{issue['number']}\n" in pull["body"]:
                self.close(issue["number"])
