"""Eight real agents in sandboxes, and the user's own, share one subscription through three renewals."""

import base64
import json
import re
import ssl
import subprocess
import threading
import time
from collections import Counter

import pytest

from conftest import PROGRAMS
from model_server import Handler, Say

AGENTS, ROUNDS, OWN = 9, 3, "agent-number-9"


def jwt(number):
    owner = {"chatgpt_account_id": "dummy", "chatgpt_user_id": "dummy", "chatgpt_plan_type": "plus"}
    claims = {"exp": 4_000_000_000, "n": number, "https://api.openai.com/auth": owner}
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in [{}, claims, {}])


class Account:
    """A refresh token works once, and its second use ends the login. Each round, the access token lapses when all agents are about to use it."""

    def __init__(self, w):
        self.number, self.has_lapsed, self.shown, self.lock = 0, False, [], threading.Lock()
        self.turns, self.barrier = Counter(), threading.Barrier(AGENTS, self.lapse)
        self.waited, self.w = set(), w

    def lapse(self):
        self.has_lapsed = True

    def tokens(self):
        return {"access_token": jwt(self.number), "id_token": jwt(0), "refresh_token": f"dummy-{self.number}"}

    def renew(self, token):
        time.sleep(0.3)
        with self.lock:
            self.shown.append(token)
            if token != self.tokens()["refresh_token"] or self.barrier.broken:
                self.barrier.abort()
                return 401, {"error": "invalid_grant"}
            self.number, self.has_lapsed = self.number + 1, False
            return 200, self.tokens() | {"expires_in": 28800, "scope": "user:inference user:profile"}

    def admits(self, who, header):
        step = (who, self.turns[who])
        if who and step not in self.waited and self.turns[who] < ROUNDS and not self.barrier.broken:
            self.waited.add(step)
            try:
                self.barrier.wait(240)
            except threading.BrokenBarrierError:
                pass
            if (self.w.agent, who) == ("codex", OWN):
                self.await_renewal(self.turns[who] + 1)
        return header == f"Bearer {jwt(self.number)}" and not self.has_lapsed and not self.barrier.broken

    def await_renewal(self, number):
        """Codexes take no turns by themselves, and kb can make only those in sandboxes do so."""
        login, deadline = self.w.root / "home/.codex/auth.json", time.time() + 60
        while f"dummy-{number}" not in login.read_text() and not self.barrier.broken and time.time() < deadline:
            time.sleep(0.05)

    def script_for(self, request):
        who = name_in(json.dumps(request))
        self.turns[who] += 1
        return [self.w.shell("true") if self.turns[who] < ROUNDS else Say("Done.")]


def name_in(body):
    found = re.search(r"agent-number-\d", body)
    return found and found[0]


def serve(w, account):
    """The model's server also plays the user's proxy, behind which it is the service that renews logins."""
    names = "subjectAltName=DNS:platform.claude.com,DNS:auth.openai.com"
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    w.sh(f"{new} -keyout ca.key -out ca.pem -subj /CN=test")
    w.sh(f"{new} -keyout own.key -out own.pem -subj /CN=own -CA ca.pem -CAkey ca.key -addext {names} -addext basicConstraints=CA:FALSE")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(w.root / "own.pem", w.root / "own.key")

    class Guarded(Handler):
        def do_CONNECT(self):
            if self.path.removesuffix(":443") not in names:
                return self.send(502, "text/plain", "")
            self.send_response(200)
            self.end_headers()
            Guarded(context.wrap_socket(self.connection, server_side=True), self.client_address, self.server)

        def do_GET(self):
            self.send(426, "application/json", "{}")

        def answer(self, request):
            if self.path.endswith("/oauth/token"):
                status, body = account.renew(request["refresh_token"])
                return self.send(status, "application/json", json.dumps(body))
            who = request.get("tools") or request.get("input")
            if not account.admits(who and name_in(json.dumps(request)), self.headers["authorization"]):
                error = {"type": "authentication_error", "message": "OAuth token has expired"}
                return self.send(401, "application/json", json.dumps({"type": "error", "error": error}))
            super().answer(request)

    w.model.RequestHandlerClass, w.model.script_for = Guarded, account.script_for
    authority = str(w.root / "ca.pem")
    w.env |= {"HTTPS_PROXY": w.model.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": authority, "SSL_CERT_FILE": authority}


def log_in(w, agent, tokens):
    """Returns the login's file, and the command of the user's own agent."""
    if agent == "claude":
        w.env |= {"ANTHROPIC_BASE_URL": w.model.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        login = {"accessToken": tokens["access_token"], "refreshToken": tokens["refresh_token"], "subscriptionType": "max"}
        login |= {"expiresAt": 4_000_000_000_000, "scopes": ["user:inference", "user:profile"]}
        w.write("home/.claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
        return ".claude/.credentials.json", ["--print", OWN]
    w.write("home/.codex/config.toml", f'openai_base_url = "{w.model.url}/v1"\nfeatures.enable_request_compression = false\n')
    login = {"auth_mode": "chatgpt", "tokens": tokens | {"account_id": "dummy"}, "last_refresh": "2100-01-01T00:00:00Z"}
    w.write("home/.codex/auth.json", json.dumps(login))
    return ".codex/auth.json", ["exec", OWN]


def night(w, agent, has_own_mechanism):
    account, w.agent = Account(w), agent
    serve(w, account)
    file, arguments = log_in(w, agent, account.tokens())
    control = "" if has_own_mechanism else f"needs = {{ login.file = '~/none', write = ['~/{file}'] }}"
    profile = f"[profile.p]\nagent = '{agent}'\nprogram = '{PROGRAMS[agent]}'\n{control}"
    w.write("the board/config.toml", f"max_running = 8\n{profile}")
    w.sh("seq 8 | sed s/^/agent-number-/ | kb add --lines - --assignee p")
    w.start()
    options = {"cwd": w.root / "repo", "env": w.env, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    own = subprocess.run([PROGRAMS[agent], *arguments], timeout=600, check=False, **options)
    w.finish()
    done = len(w.sh("kb list --status done").splitlines()) + ("Done." in own.stdout)
    return account.shown, done, (w.root / "home" / file).read_text()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_no_refresh_token_is_used_twice_and_nobody_is_logged_out(w, agent):
    shown, done, login = night(w, agent, has_own_mechanism=True)
    assert (shown, done) == (["dummy-0", "dummy-1", "dummy-2"], AGENTS)
    assert "dummy-3" in login


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_with_the_file_alone_a_token_is_used_twice(w, agent):
    shown, done, _ = night(w, agent, has_own_mechanism=False)
    assert shown.count("dummy-0") > 1 and done < AGENTS
