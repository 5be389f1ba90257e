"""What each real agent reports as a success that is none, and feedback on one that is."""

import pytest

from model_server import Call, Say


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_a_refused_command_is_a_denial(w, agent):
    w.use(agent)
    run = w.attempt(w.shell("npm test"), Say("All tests pass."))
    w.record("denied", run)
    assert [denial["input"]["command"] for denial in run["denials"]] == ["npm test"]
    assert run["refusals"][0]["allow_with"] == 'allow = ["npm test"]'


def test_a_path_that_opencode_may_not_read_is_a_denial(w):
    w.use("opencode")
    run = w.attempt(Call("read", {"filePath": str(w.root / "home/.gitconfig")}), Say("Done."))
    w.record("denied", run)
    assert [denial["tool"] for denial in run["denials"]] == ["read"]


def test_gemini_in_a_loop_has_failed(w):
    w.use("gemini")
    run = w.attempt(*[w.shell("git status")] * 30)
    w.record("loop", run)
    assert (run["outcome"], run["cause"]) == ("crashed", "agent_error")
    assert "Loop detected" in run["error"]


def test_claude_that_leaves_a_command_running_has_failed(w):
    w.use("claude", "unrestricted = true\nexit_grace = '20s'")
    run = w.attempt(Call("Bash", {"command": "sleep 300", "run_in_background": True}), Say("I will wait for it."))
    w.record("background", run)
    assert (run["outcome"], run["cause"]) == ("crashed", "agent_error")


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "hermes"])
def test_it_is_asked_for_its_verdict_and_given_feedback_in_one_conversation(w, agent):
    w.use(agent, "finish = 'call'\nreview = true\nfailure_limit = 1")
    w.sh("kb edit 1 --workspace clone:repo")
    path = str(w.board / "worktrees/1/new")
    edits = {
        "claude": Call("Write", {"file_path": path, "content": "two"}),
        "gemini": Call("write_file", {"file_path": path, "content": "two"}),
    }
    first = w.attempt(edits.get(agent, w.shell("echo two >new")), w.shell("git add new"), Say("The first turn."))
    assert (first["outcome"], first["cause"]) == ("reclaimed", "no_verdict")

    run = w.attempt(w.shell("git commit -m mine"), w.shell("kb complete --summary asked"), Say("Bye."))
    assert (run["outcome"], run["resumed"]) == ("completed", True)
    assert "without a verdict" in w.heard()
    assert w.sh("git -C repo log -1 --format=%s kb/1-change-the-file") == "mine\n"

    w.sh("kb reject 1 --reason 'Name it better'")
    run = w.attempt(w.shell("kb complete --summary again"), Say("Bye."))
    assert (run["outcome"], run["resumed"]) == ("completed", True)
    # Hermes has its brief as the first message, whatever came since.
    assert (w.heard().index("The first turn.") < w.heard().index("Name it better")) == (agent != "hermes")
