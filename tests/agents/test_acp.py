"""Three real agents, over the Agent Client Protocol."""

import json
import os
import signal

import pytest

from conftest import ACP
from model_server import Call, Hang, Refuse, Say

pytestmark = pytest.mark.parametrize("agent", ACP)

# As the manual has them.
KEYS = {
    "claude": "needs = { keep = ['~/.claude'], env = ['ANTHROPIC_*', 'CLAUDE_CODE_*'] }",
    "gemini": "needs = { keep = ['~/.gemini'], read = ['~/.gemini/settings.json'], env = ['GEMINI_*', 'GOOGLE_*'] }",
    "opencode": """env = { OPENCODE_PERMISSION = '{"bash": "ask", "edit": "ask", "webfetch": "ask"}' }
needs = { keep = ['~/.local/share/opencode'], read = ['~/.config/opencode/opencode.json'], env = ['OPENCODE_*'] }""",
}
MCP = {"claude": "mcp__kb__", "gemini": "kb_", "opencode": "kb_"}


def use(w, agent, keys=""):
    w.use(agent, f"{KEYS[agent]}\n{keys}", workspace="clone", over_acp=True)


def write(w, agent, path):
    name, field = {"claude": ("Write", "file_path"), "gemini": ("write_file", "file_path"), "opencode": ("write", "filePath")}[agent]
    return Call(name, {field: str(path), "content": "new\n"})


@pytest.mark.parametrize("sandbox", [False, True])
def test_it_edits_commits_and_reports_over_mcp(w, agent, sandbox):
    use(w, agent, w.sandbox() if sandbox else "")
    run = w.attempt(
        write(w, agent, w.board / "worktrees/1/made"),
        w.shell("git add made && git commit -qm 'Make it'"),
        Call(MCP[agent] + "heartbeat", {"note": "over MCP"}),
        Say("All done."),
    )
    assert (run["outcome"], run["summary"], run["note"], run["denials"]) == ("completed", "All done.", "over MCP", [])
    assert run["tokens"] >= 1100 and run["conversation_id"] and "The body of the task" in w.heard()
    assert w.sh(f"git -C repo log -1 --format=%s {w.show()['branch']}") == "Make it\n"
    assert "> execute: git add made" in w.sh("kb log 1")


@pytest.mark.parametrize(("keys", "command"), [("", "touch {0}/unlisted"), ("unrestricted = true", "rm -rf {0}/kept")])
def test_what_the_rules_refuse_is_not_run(w, agent, keys, command):
    use(w, agent, keys)
    w.write("kept/file", "")
    run = w.attempt(w.shell(command.format(w.root)), Say("Done."))
    assert run["denials"][0]["input"]["command"] == command.format(w.root)
    assert (w.root / "kept/file").exists() and not (w.root / "unlisted").exists()


def test_a_comment_reaches_it_in_mid_turn(w, agent):
    use(w, agent, "allow = ['sh']")
    w.model.script_for = lambda request: [Say("Heeded.")] if "use-tabs" in json.dumps(request) else w.model.script
    assert w.comment_during_a_tool_call("use-tabs", w.shell("sh -c 'touch too-late'")) == "after_tool_call"
    run = w.finish()
    assert (run["outcome"], run["summary"], run["unread_comments"], run["denials"]) == ("completed", "Heeded.", 0, [])
    assert f"sh {w.root}/gate" in w.heard() and not (w.board / "worktrees/1/too-late").exists()


def test_an_answer_resumes_its_conversation(w, agent):
    use(w, agent)
    first = w.attempt(w.shell("kb block --reason Which"), Say("I-have-asked."))
    w.sh("kb answer 1 Teal")
    second = w.attempt(Say("Done."))
    assert (second["outcome"], second["summary"], second["conversation_id"]) == ("completed", "Done.", first["conversation_id"])
    assert "I-have-asked." in w.heard() and "Answer: Teal" in w.heard()
    if agent == "claude":
        # It reports what the whole conversation has cost, of which the first run has had its part.
        totals = w.sh("cat ~/.claude/projects/*/*.jsonl | grep -o 'totalCostUSD\":[0-9.]*' | cut -d: -f2").split()
        assert first["cost_usd"] < first["cost_usd"] + second["cost_usd"] <= float(totals[-1]) + 1e-9


def test_it_outlives_its_supervisor_and_is_stopped_cleanly(w, agent):
    use(w, agent)
    hang = Hang()
    w.start(w.shell("echo first-turn"), w.shell("kb-heartbeat --note second"), hang)
    assert hang.reached.wait(60)
    os.kill(w.show()["runs"][-1]["supervisor_pid"], signal.SIGKILL)
    w.sh("until kb-reap | grep -q adopted; do sleep 0.1; done; kb release 1")
    first = w.finish()
    assert first["cause"] == "released" and first["signal"] in (signal.SIGTERM, None)
    second = w.attempt(Say("Done."))
    # It may forget a turn that is cancelled while its model speaks, and here that is all of the conversation.
    has_forgotten = agent == "gemini" and second["cause"] == "resume_failed"
    if has_forgotten:
        second = w.attempt(Say("Done."))
    assert (second["outcome"], second["resumed"]) == ("completed", not has_forgotten)


def test_a_refused_login_pauses_the_profile(w, agent):
    use(w, agent)
    run = w.attempt(Refuse(401, {"type": "authentication_error", "code": 401, "message": "invalid api key"}))
    assert run["cause"] == "logged_out"
