"""A board, a repository and a scripted model for each test."""

import json
import os
import platform
import socket
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from model_server import Call, ModelServer

HERE = Path(__file__).parent
CPU = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
PROGRAMS = {
    "claude": HERE / f"node_modules/@anthropic-ai/claude-code-linux-{CPU}/claude",
    "codex": HERE / "node_modules/.bin/codex",
    "gemini": HERE / "node_modules/.bin/gemini",
    "opencode": HERE / f"node_modules/opencode-linux-{CPU}/bin/opencode",
    "hermes": HERE / ".venv/bin/hermes",
}
ACP = {
    "claude": [HERE / "node_modules/.bin/claude-agent-acp"],
    "gemini": [PROGRAMS["gemini"], "--acp", "--skip-trust"],
    "opencode": [PROGRAMS["opencode"], "acp"],
}
SHELLS = {"claude": "Bash", "codex": "exec_command", "gemini": "run_shell_command", "opencode": "bash"}


def pytest_configure():
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] or "HOME" in os.environ:
        pytest.exit("start this suite with tests/agents/run, which cuts it off from the network")


class World:
    def __init__(self, root):
        self.root, self.model, self.agent = root, ModelServer(), None
        # The space checks how each agent is told of paths.
        self.board = root / "the board"
        self.env = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "KB_BOARD": str(self.board)}
        self.write("home/.gitconfig", "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n")
        self.sh("git init -q repo; cd repo; echo one >file; git add .; git commit -qm first; kb init")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def sh(self, script):
        command = ["bash", "-o", "pipefail", "-ec", script]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(command, cwd=self.root, env=self.env, check=False, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def use(self, agent, keys="", workspace="clone", over_acp=False):
        """Logs the agent in to the scripted model, as a user would to a real one, and adds a task for it."""
        self.agent = agent
        getattr(self, f"log_in_{agent}")(self.model.url)
        profile = f"[profile.p]\nagent = '{agent}'\nprogram = '{PROGRAMS[agent]}'\n{keys}"
        if over_acp:
            profile = f"[profile.p]\nagent = 'acp'\ncommand = {json.dumps(list(map(str, ACP[agent])))}\n{keys}"
        self.write("the board/config.toml", f"backoff = 0\nsandbox = false\n{profile}\n{self.board_for_shell(agent, keys)}")
        self.sh(f"kb add 'Change the file' --body 'The body of the task' --assignee p --workspace {workspace}:repo")

    def board_for_shell(self, agent, keys=""):
        """Most scripts call kb in the shell. An unconfined Codex can do that only with this key."""
        is_needed = agent == "codex" and "args" not in keys and "sandbox = true" not in keys
        return f"args = ['--add-dir', '{self.board}']" if is_needed else ""

    def sandbox(self):
        """The keys that confine a profile, and still let it reach the scripted model."""
        host = self.model.url.removeprefix("http://")
        keys = f"sandbox = true\nnetwork = ['{host}']\npass_env = ['npm_config_offline']"
        return f"{keys}\nsandbox_read = ['{self.root}/gate']"

    def log_in_claude(self, url):
        self.env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_MAX_RETRIES": "1"}
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def log_in_codex(self, url):
        self.env |= {"DUMMY_KEY": "dummy"}
        self.write(
            "home/.codex/config.toml",
            'model = "scripted"\nmodel_provider = "s"\nshell_environment_policy.inherit = "core"\n'
            f'[model_providers.s]\nname = "s"\nbase_url = "{url}/v1"\nenv_key = "DUMMY_KEY"\nwire_api = "responses"\n',
        )

    def log_in_gemini(self, url):
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "gemini-2.5-flash"}
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"maxAttempts": 1}}
        self.write("home/.gemini/settings.json", json.dumps(settings | {"privacy": {"usageStatisticsEnabled": False}}))

    def log_in_opencode(self, url):
        self.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        models = {name: {"cost": {"input": 10, "output": 100}} for name in ["scripted", "chosen"]}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}
        config = {"model": "s/scripted", "provider": {"s": provider | {"models": models}}}
        self.write("home/.config/opencode/opencode.json", json.dumps(config))

    def log_in_hermes(self, url):
        model = {"default": "scripted", "provider": "custom", "base_url": f"{url}/v1", "api_key": "dummy"}
        config = {"model": model | {"context_length": 200000}, "security": {"tirith_enabled": False}}
        self.write("home/.hermes/config.yaml", json.dumps(config))

    def shell(self, command):
        """A turn in which the model runs a command."""
        arguments = {"codex": {"cmd": command}, "opencode": {"command": command, "description": "a step"}}
        return Call(SHELLS.get(self.agent, "terminal"), arguments.get(self.agent, {"command": command}))

    def start(self, *script):
        """Starts one attempt, with the tools off the tick's own PATH."""
        self.model.script, self.model.requests = list(script), []
        self.sh('tools=$(dirname "$(command -v kb)"); PATH=${PATH#*:}; "$tools/kb-claim" | "$tools/kb-spawn"')

    def finish(self):
        self.sh('while [ -n "$(kb list --status running)" ]; do sleep 0.1; done')
        run = self.show()["runs"][-1]
        print(self.sh("kb log 1 2>&1"), {key: value for key, value in run.items() if key not in ("salvage", "limits")})
        return run

    def comment_during_a_tool_call(self, text, *rest):
        """Starts an attempt whose first command waits until the comment is there."""
        self.write("gate", f"#!/bin/sh\nkb-heartbeat --note waiting\nuntil kb show | grep -q '{text}'; do sleep 0.1; done >/dev/null\n")
        self.start(self.shell(f"sh {self.root}/gate"), *rest)
        self.sh("until kb show 1 | grep -q '\"note\":\"waiting\"'; do sleep 0.1; done")
        return json.loads(self.sh(f"kb comment 1 '{text}'"))["delivery"]

    def attempt(self, *script):
        self.start(*script)
        return self.finish()

    def show(self):
        return json.loads(self.sh("kb show 1"))

    def seconds_since_last_sign(self, run):
        """From the agent's last request, or else its start, to the end of its run."""
        last = self.model.asked_at or datetime.fromisoformat(run["started_at"]).timestamp()
        return datetime.fromisoformat(run["ended_at"]).timestamp() - last

    def heard(self):
        """All that the model was sent in this attempt's last request."""
        return json.dumps(self.model.requests[-1])

    def record(self, case, run):
        if os.environ["KB_RECORD"]:
            logs = {name: (self.board / f"runs/{run['id']}/{name}.log").read_text() for name in ["stdout", "stderr"]}
            if (self.agent, case) == ("hermes", "long-wait"):
                journal = (self.root / "home/.hermes/logs/agent.log").read_text().splitlines(keepends=True)
                logs["journal"] = "".join(line for line in journal if " agent.conversation_loop: " in line or " msg=" in line)
            logs = {name: self.scrub(text) for name, text in logs.items()}
            path = HERE.parent / f"streams/{self.agent}-{case}.json"
            path.parent.mkdir(exist_ok=True)
            lines = {name: text.splitlines(keepends=True) for name, text in logs.items()}
            path.write_text(json.dumps({"exit": run["exit_code"]} | lines, indent=1, ensure_ascii=False) + "\n")

    def scrub(self, text):
        for path, name in [(self.root, "/test"), (HERE.parent.parent, "/kb")]:
            text = text.replace(str(path), name).replace(str(path).replace("/", "-").replace("_", "-"), "-test")
        return text


@pytest.fixture
def w(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("w"))
    yield world
    world.sh("kb list --status running | kb cancel -")
    world.model.shutdown()
