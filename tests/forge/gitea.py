"""A real Gitea on loopback, and one repository there. The public methods of `Site` are what people do."""

import base64
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

PEOPLE = ["owner", "bot", "colleague", "stranger"]
PASSWORD = "dummy-password"
WORKFLOW = {
    "name": "ci",
    "on": {"pull_request": {}, "push": {"branches": ["main"]}},
    "jobs": {"test": {"runs-on": "here", "steps": [{"run": "sh ci"}]}},
}
ADD_WORKFLOW = f"mkdir -p .gitea/workflows; echo '{json.dumps(WORKFLOW)}' >.gitea/workflows/ci.yml"
SETTINGS = """\
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$100$50
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
"""


def post(url, body, headers, method="POST"):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers | {"Content-Type": "application/json"}, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return json.loads(answer.read() or "null")
    except urllib.error.HTTPError as refusal:
        refusal.add_note(refusal.read().decode())
        raise


class Server:
    def __init__(self):
        # Gitea does not run as root, and `nobody` may not be able to reach its program.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.home = Path(tempfile.mkdtemp())
        self.program = shutil.copy(shutil.which("gitea"), self.home)
        # It is held until Gitea starts, or another test could take it.
        reserved = socket.create_server(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        (self.home / "app.ini").write_text(SETTINGS.format(home=self.home, port=port))
        for path in [self.home, self.home / "app.ini"] if self.user else []:
            shutil.chown(path, self.user)
        self.command("migrate")
        for name in PEOPLE:
            self.command(
                "admin",
                "user",
                "create",
                f"--username={name}",
                f"--password={PASSWORD}",
                f"--email={name}@example.com",
                "--must-change-password=false",
            )
        reserved.close()
        self.start()

    def launch(self, *words):
        environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "USER": self.user or os.environ["USER"]}
        words = [self.program, "--config", self.home / "app.ini", *words]
        return subprocess.Popen(words, user=self.user, env=environment, cwd=self.home, stdout=subprocess.DEVNULL)

    def command(self, *words):
        assert self.launch(*words).wait() == 0

    def start(self):
        self.process = self.launch("web")
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.call("GET", "/version")
            except OSError:
                assert self.process.poll() is None and time.monotonic() < deadline, "Gitea does not start"
                time.sleep(0.05)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def remove(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def call(self, method, path, body=None, by="owner"):
        login = base64.b64encode(f"{by}:{PASSWORD}".encode()).decode()
        return post(f"{self.url}/api/v1{path}", body, {"Authorization": f"Basic {login}"}, method)

    def new_token(self, scopes, by="bot"):
        return self.call("POST", f"/users/{by}/tokens", {"name": str(time.time_ns()), "scopes": scopes}, by)["sha1"]


class Site:
    kind = "gitea"

    def __init__(self, server, organisation=None):
        self.server, self.url = server, server.url
        place = f"/orgs/{organisation}/repos" if organisation else "/user/repos"
        self.name = server.call("POST", place, {"name": f"shop{time.time_ns()}", "default_branch": "main"})["full_name"]
        self.path = server.home / f"data/gitea-repositories/{self.name}.git"
        self.token = server.new_token(["write:repository", "write:issue"])
        self.runner, self.finished = None, set()
        for name in ("bot", "colleague"):
            self.call("PUT", f"collaborators/{name}", {"permission": "write"})
        self.label_id = self.call("POST", "labels", {"name": "kb", "color": "#ffffff"})["id"]

    def call(self, method, path, body=None, by="owner"):
        return self.server.call(method, f"/repos/{self.name}/{path}", body, by)

    def protect(self, approvals=0, is_strict=False):
        rules = {"rule_name": "{main,release/*}", "enable_status_check": True, "status_check_contexts": ["*test*"]}
        self.call(
            "POST",
            "branch_protections",
            rules | {"required_approvals": approvals, "block_on_outdated_branch": is_strict},
        )

    def move_unnoticed(self, branch, commit):
        """Gitea stays as it is in the moment after a push, before it has looked at the open requests."""
        (self.path / "next-tip").write_text(f"{commit}\n")
        (self.path / "next-tip").replace(self.path / "refs/heads" / branch)

    def open_issue(self, title, body="", by="owner"):
        return self.call("POST", "issues", {"title": title, "body": body}, by)["number"]

    def label(self, number, by="owner"):
        self.call("POST", f"issues/{number}/labels", {"labels": ["kb"]}, by)

    def unlabel(self, number):
        self.call("DELETE", f"issues/{number}/labels/{self.label_id}")

    def edit(self, number, body, by="owner"):
        self.call("PATCH", f"issues/{number}", {"body": body}, by)

    def close(self, number):
        self.call("PATCH", f"issues/{number}", {"state": "closed"})

    def reopen(self, number, by="owner"):
        self.call("PATCH", f"issues/{number}", {"state": "open"}, by)

    def is_open(self, number):
        return self.call("GET", f"issues/{number}")["state"] == "open"

    def comment(self, number, text, by="owner"):
        self.call("POST", f"issues/{number}/comments", {"body": text}, by)

    def comments(self, number):
        return [comment["body"] for comment in self.call("GET", f"issues/{number}/comments")]

    def pulls(self):
        def read(pull):
            fields = {name: pull[name] for name in ("number", "title", "body", "state")}
            ends = {"branch": pull["head"]["label"], "base": pull["base"]["ref"], "sha": pull["head"]["sha"]}
            return fields | ends | {"merged": pull["merge_commit_sha"]}

        return [read(pull) for pull in self.call("GET", "pulls?state=all&sort=oldest&limit=50")]

    def edit_pull(self, number, **fields):
        self.call("PATCH", f"pulls/{number}", fields)

    def review(self, number, verdict, text="", lines=(), by="owner"):
        event = {"approve": "APPROVED", "object": "REQUEST_CHANGES", "comment": "COMMENT"}[verdict]
        comments = [{"path": path, "new_position": line, "body": words} for path, line, words in lines]
        self.call("POST", f"pulls/{number}/reviews", {"event": event, "body": text, "comments": comments}, by)

    def line_comments(self, number):
        reviews = self.call("GET", f"pulls/{number}/reviews")
        comments = [
            one for review in reviews for one in self.call("GET", f"pulls/{number}/reviews/{review['id']}/comments")
        ]
        return [(one["path"], one["position"], one["body"]) for one in sorted(comments, key=lambda one: one["id"])]

    def set_check(self, commit, state, output=""):
        self.call("POST", f"statuses/{commit}", {"context": "test", "state": state, "description": output})

    def merge(self, number):
        """Gitea refuses until it has worked out that the request merges."""
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.call("POST", f"pulls/{number}/merge", {"Do": "squash", "force_merge": True})
            except urllib.error.HTTPError as refusal:
                if refusal.code != 405 or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def run_jobs(self, job):
        """Acts as a runner of Gitea Actions. `job` gives whether a commit passed, and its output."""
        if self.runner is None:
            token = self.call("POST", "actions/runners/registration-token")["token"]
            runner = self.as_runner("Register", {"name": "here", "token": token, "labels": ["here"], "version": "1"})[
                "runner"
            ]
            self.runner = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        while task := self.as_runner("FetchTask", {}).get("task"):
            has_passed, output = job(task["context"]["sha"])
            at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            rows = [{"time": at, "content": line} for line in ["The job begins.", *output.splitlines()]]
            self.as_runner("UpdateLog", {"taskId": task["id"], "rows": rows, "noMore": True})
            result = "RESULT_SUCCESS" if has_passed else "RESULT_FAILURE"
            self.as_runner("UpdateTask", {"state": {"id": task["id"], "result": result, "stoppedAt": at}})
            self.finished.add(task["context"]["sha"])
        for commit in self.finished:
            self.restore_result(commit)

    def restore_result(self, commit):
        """Gitea marks a commit as pending only after it has offered the job, which may be after the job's end."""
        marks = sorted(self.call("GET", f"commits/{commit}/statuses"), key=lambda mark: mark["id"])
        results = [mark for mark in marks if mark["status"] != "pending"]
        if results and marks[-1] != results[-1]:
            fields = {name: results[-1][name] for name in ("context", "description", "target_url")}
            self.call("POST", f"statuses/{commit}", fields | {"state": results[-1]["status"]})

    def as_runner(self, call, body):
        return post(f"{self.url}/api/actions/runner.v1.RunnerService/{call}", body, self.runner or {})
