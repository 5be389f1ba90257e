"""A board and a checkout of a forge's repository, with a clean environment around them."""

import json
import os
import subprocess
import uuid
from pathlib import Path

from gitea import PASSWORD
from relay import Relay
from waiting import wait_until

HERE = Path(__file__).parent


class World:
    """`repo` is the user's checkout, and `other` is a colleague's."""

    def __init__(self, root, site, url):
        self.root, self.site = root, site
        self.relay = Relay(url)
        self.env = {
            "PATH": f"{root}/bin:{HERE.parents[1]}/target/debug:{HERE.parent}/bin:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(root / "home"),
            "W": str(root),
            "KB_BOARD": str(root / "board"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "FORGE": site.token,
        }
        if server := os.environ.get("KB_TEST_DATABASE"):
            self.env["KB_DATABASE"] = f"{server}?schema=test_{uuid.uuid4().hex}"
        for folder in ("bin", "briefs", "does", "home"):
            (root / folder).mkdir()
        self.remote = f"{url}/{site.name}.git"
        self.sh(
            "git config --global user.name Test; git config --global user.email test@localhost; git config --global init.defaultBranch main"
        )
        if site.kind == "github":
            self.sh(f"git init -q --bare {site.path}; git config --global url.{site.path}.insteadOf {self.remote}")
        else:
            self.write("home/.git-credentials", url.replace("//", f"//colleague:{PASSWORD}@"))
            self.sh("git config --global credential.helper store")
        self.sh(f"""git init -q other; cd other; echo first >CHANGES; git add .; git commit -qm first
                    git remote add origin {self.remote}; git push -q origin main; cd ..
                    git clone -q {self.remote} repo; kb init""")
        wait_until(
            "the forge to see the first push",
            lambda: site.kind == "github" or not site.server.call("GET", f"/repos/{site.name}")["empty"],
        )
        self.configure()

    def configure(self, profile="", **keys):
        """The keys are for `[repo.shop]`, and one that is None is left out."""
        usual = {
            "path": str(self.root / "repo"),
            "land": "main",
            "label": "kb",
            "assignee": "p",
            "forge": self.site.kind,
        }
        keys = (
            usual
            | {"forge_url": self.relay.url, "forge_every": "1h", "verify": ["true"], "forge_token": {"env": "FORGE"}}
            | keys
        )
        lines = [
            f"{key} = {json.dumps(value, separators=(',', '='))}" for key, value in keys.items() if value is not None
        ]
        top = 'backoff = 0\nscope = false\nmin_free_disk = "none"\n'
        self.write(
            "next.toml", f"{top}[profile.p]\ncommand = ['{HERE}/worker']\n{profile}\n[repo.shop]\n" + "\n".join(lines)
        )
        (self.root / "next.toml").rename(self.root / "board/config.toml")

    def write(self, name, text):
        (self.root / name).write_text(text)

    def attempt(self, script):
        words = ["bash", "-o", "pipefail", "-ec", script]
        return subprocess.run(
            words,
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )

    def sh(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout.strip()

    def lines(self, script):
        return [json.loads(line) for line in self.sh(script).splitlines()]

    def drain(self):
        self.sh("kb run --until-idle --interval 100ms")

    def drain_until(self, what, condition):
        """Gitea learns of a push a moment after it."""
        return wait_until(what, lambda: self.drain() or condition())

    def forge(self):
        """Makes one pass, and returns the kinds of its lines."""
        return [line["kind"] for line in self.lines("kb-forge")]

    def reads(self, part):
        """Makes one pass, and says whether that asked for a path with this part."""
        self.relay.calls.clear()
        self.forge()
        return any(part in path for _, path in self.relay.calls)

    def task(self, number=1):
        return self.lines(f"kb show {number}")[0]

    def needs(self):
        return self.lines("kb report")[0]["needs_you"]

    def does(self, run, script):
        """Sets what the worker does at `TITLE.NUMBER`."""
        self.write(f"does/{run}", script)

    def brief(self, run):
        """Empty if there has been no such run."""
        path = self.root / f"briefs/{run}"
        return path.read_text() if path.exists() else ""

    def ask(self, title, body="", by="owner"):
        number = self.site.open_issue(title, body, by)
        self.site.label(number)
        return number

    def pull(self, title):
        """The latest with that title."""
        return next((pull for pull in reversed(self.site.pulls()) if pull["title"] == title), None)

    def propose(self, title):
        """Takes a new issue as far as its pull request."""
        self.ask(title)
        return self.drain_until("the pull request", lambda: self.pull(title))

    def propose_stack(self):
        """Gives the requests of "a" and of its child, "b"."""
        self.configure(stack=True)
        lower = self.ask("a")
        self.ask("b", f"Depends on #{lower}")
        self.drain_until("both requests", lambda: self.pull("b"))
        assert (self.pull("b")["base"], self.shown("b")) == (self.pull("a")["branch"], ["b"])
        return self.pull("a"), self.pull("b")

    def git(self, words):
        """In the colleague's checkout, with all that the forge has."""
        return self.sh(f"cd other; git fetch -qp origin; git {words}")

    def push(self, branch, script):
        """A colleague runs `script` on a branch, commits what that has changed, and pushes. Returns the commit."""
        return self.sh(f"""cd other; git fetch -q origin; git checkout -qf --detach origin/{branch}; {script}
                           git add -A; git diff --quiet HEAD || git commit -qm 'by a colleague'
                           git push -qf origin HEAD:{branch}; git rev-parse HEAD""").splitlines()[-1]

    def shown(self, title):
        """The files that the forge shows as a pull request's change."""
        pull = self.pull(title)
        return self.git(f"diff --name-only origin/{pull['base']}...origin/{pull['branch']}").split()

    def close(self):
        self.relay.before = lambda *_: (503, {}, b"")
        self.configure()
        self.attempt("kb pause; kb list --status running | kb cancel -; kb run --until-idle --interval 100ms")
        self.relay.stop()
