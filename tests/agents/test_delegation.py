"""Real agents as parents and children, and kb-approve as their hook."""

import json

import pytest

from conftest import PROGRAMS, SHELLS
from model_server import Call, Say, tool_names

ALL = list(PROGRAMS)
READERS = {"claude": "Read", "codex": "view_image", "gemini": "read_file", "opencode": "read", "hermes": "read_file"}


def events(w, kind):
    return [event for event in map(json.loads, w.sh("kb events").splitlines()) if event["kind"] == kind]


def delegate(w, **call):
    prefix = {"claude": "mcp__kb__", "codex": "kb/", "opencode": "kb_"}.get(w.agent)
    if prefix:
        return Call(prefix + "delegate", call)
    return w.shell("kb-delegate " + " ".join(f"--{flag} '{value}'" for flag, value in call.items()))


def read(w, path):
    calls = {
        "claude": Call("Read", {"file_path": path}),
        "gemini": Call("read_file", {"file_path": path}),
        "opencode": Call("read", {"filePath": path}),
    }
    return calls.get(w.agent, w.shell("cat file"))


def add_own_hook(w):
    """These two take a hook only from their user's settings. This is what the manual says to add."""
    hook = {"command": f"kb-approve --hook {w.agent}"}
    if w.agent == "gemini":
        name = "home/.gemini/settings.json"
        more = {"hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [hook | {"type": "command"}]}]}}
    elif w.agent == "hermes":
        name = "home/.hermes/config.yaml"
        more = {"hooks": {"pre_tool_call": [hook | {"matcher": "terminal"}]}, "hooks_auto_accept": True}
    else:
        return
    w.write(name, json.dumps(json.loads((w.root / name).read_text()) | more))


@pytest.mark.parametrize("agent", ALL)
def test_it_delegates_hears_of_a_stale_read_and_has_an_rm_rf_denied(w, agent):
    w.use(agent, "allow = ['sed', 'rm']")
    add_own_hook(w)
    w.sh("cd repo; mkdir kept; touch kept/x; git add .; git commit -qm kept")
    # Hermes has no event stream, so it must say what it has read.
    told = {"read-file": "file"} if agent == "hermes" else {}
    run = w.attempt(
        read(w, str(w.board / "worktrees/1/file")),
        delegate(w, goal="Change one to two", **told),
        w.shell("sed -i s/one/two/ file"),
        Say("The child changed it."),
        w.shell("rm -rf kept"),
        Say("Done."),
    )
    assert (run["outcome"], run["summary"]) == ("completed", "Done.")
    assert [child["outcome"] for child in run["delegated"]] == ["completed"]
    for part in ["The child changed it.", "Read them again before editing", "worktrees/1/file]", "kb-approve denied"]:
        assert part in w.heard()
    assert [(event["run"], event["payload"]["command"]) for event in events(w, "approval_denied")] == [(1, "rm -rf kept")]
    assert (w.board / "worktrees/1/kept/x").exists()


@pytest.mark.parametrize("agent", ALL)
@pytest.mark.parametrize("toolset", ["file", "terminal"])
def test_a_child_gets_only_its_goal_and_its_toolsets(w, agent, toolset):
    w.use(agent)
    w.sh("cd repo; for f in AGENTS CLAUDE GEMINI; do echo House rules >$f.md; done; git add .; git commit -qm rules")
    toolsets = toolset if agent in ["gemini", "hermes"] else [toolset]
    w.attempt(delegate(w, goal="The goal", context="The context", toolsets=toolsets), Say("Child."), Say("Parent."))
    before, child, after = w.model.requests
    offered, heard = tool_names(child), json.dumps(child)
    print(tool_names(before), offered)
    assert (SHELLS.get(agent, "terminal") in " ".join(offered).replace("/", " ").split()) == (toolset == "terminal")
    assert any(name.endswith(READERS[agent]) for name in offered) == (toolset == "file")
    unwanted = ["delegate", "web", "task", "agent", "memory", "clarify", "question", "ask_user", "user_input"]
    assert [name for name in offered if name != "TaskStop" and any(word in name.lower() for word in unwanted)] == []
    assert "The goal" in heard and "The context" in heard and "The body of the task" not in heard
    assert "House rules" in json.dumps(before)
    assert ("House rules" in heard) == (agent == "gemini")
    assert tool_names(after) == tool_names(before)


@pytest.mark.parametrize("agent", ["claude", "opencode"])
def test_auto_approve_lets_a_dangerous_command_through_and_logs_it(w, agent):
    w.use(agent, "auto_approve = true")
    w.attempt(w.shell("git reset --hard"), Say("Done."))
    assert len(events(w, "approval_granted")) == 1 and "HEAD is now at" in w.heard()
