"""The real programs get a comment in mid-run, and an answer after a block."""

import json

import pytest

from conftest import PROGRAMS
from model_server import Say

ALLOW = "allow = ['sh']"


@pytest.mark.parametrize("sandbox", [False, True])
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_comment_comes_with_the_result_of_the_next_tool_call(w, agent, sandbox):
    w.use(agent, f"{ALLOW}\n{w.sandbox() if sandbox else ''}", workspace="clone")
    assert w.comment_during_a_tool_call("use-tabs", Say("Done.")) == "after_tool_call"
    run = w.finish()
    assert (run["outcome"], run["unread_comments"], len(w.model.requests)) == ("completed", 0, 2)
    assert "use-tabs" in w.heard()


@pytest.mark.parametrize("agent", ["gemini", "hermes"])
def test_an_agent_with_no_hook_gets_it_from_its_next_heartbeat(w, agent):
    w.use(agent, ALLOW)
    assert w.comment_during_a_tool_call("use-tabs", w.shell("kb-heartbeat"), Say("Done.")) == "heartbeat"
    assert w.finish()["unread_comments"] == 0
    assert "use-tabs" in w.heard()


def test_gemini_gets_it_after_a_tool_call_if_its_user_adds_the_hook(w):
    w.use("gemini", ALLOW)
    settings = json.loads((w.root / "home/.gemini/settings.json").read_text())
    hooks = {"AfterTool": [{"hooks": [{"type": "command", "command": "kb inbox --hook"}]}]}
    w.write("home/.gemini/settings.json", json.dumps(settings | {"hooks": hooks}))
    w.comment_during_a_tool_call("use-tabs", Say("Done."))
    assert w.finish()["unread_comments"] == 0
    assert "use-tabs" in w.heard()


@pytest.mark.parametrize("agent", PROGRAMS)
def test_an_answer_resumes_the_conversation_that_asked(w, agent):
    w.use(agent)
    first = w.attempt(w.shell("kb block --reason Which --option Red --option Teal"), Say("I-have-asked."))
    w.sh("kb answer 1 2")
    second = w.attempt(Say("Done."))
    assert (first["outcome"], second["outcome"], second["resumed"]) == ("blocked", "completed", True)
    assert "I-have-asked." in w.heard() and "Answer: Teal" in w.heard()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_takeover_opens_the_conversation_in_the_agents_own_interface(w, agent):
    w.use(agent)
    w.attempt(w.shell("kb block --reason stuck"), Say("Zebras-are-striped."))
    workspace = w.show()["workspace_path"]
    # As a person who has used the program before, and trusts the folder.
    known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
    trusted = {place: {"hasTrustDialogAccepted": True} for place in [workspace, f"{w.root}/repo"]}
    w.write("home/.claude.json", json.dumps(known | {"projects": trusted}))
    if agent == "codex":
        with (w.root / "home/.codex/config.toml").open("a") as config:
            config.write(f'[projects."{workspace}"]\ntrust_level = "trusted"\n')
    tmux = f"tmux -S {w.root}/tmux"
    w.sh(f"SHELL=/bin/sh {tmux} new-session -d -x 120 -y 50 'kb take 1 --agent'")
    seen = f"{tmux} capture-pane -p -S -200 | tee screen | grep Zebras-are-striped"
    w.sh(f"for _ in $(seq 300); do {seen} && exit; sleep 0.1; done; cat screen >&2; exit 1")
    w.sh(f"{tmux} kill-server")
    assert w.finish()["cause"] == "handed_back"
