"""Each real agent, under kb, driven by the scripted model."""

import json
import os
import shutil
import signal
import time
from datetime import datetime

import pytest

from conftest import PROGRAMS
from model_server import Call, Hang, Refuse, Say

ALL = list(PROGRAMS)
RESUMING = ["claude", "codex", "gemini", "opencode"]


def edit_and_commit(w, text):
    path = str(w.board / "worktrees/1/new")
    edits = {
        "claude": Call("Write", {"file_path": path, "content": text}),
        "gemini": Call("write_file", {"file_path": path, "content": text}),
    }
    return [edits.get(w.agent, w.shell(f"echo {text} >new")), w.shell("git add new && git commit -m change")]


def committed(w):
    return w.sh("git -C repo show kb/1-change-the-file:new").strip()


def seconds_paused(w):
    events = map(json.loads, w.sh("kb events").splitlines())
    pause = next(event for event in events if event["kind"] == "paused")
    return datetime.fromisoformat(pause["payload"]["until"]).timestamp() - time.time()


@pytest.mark.parametrize("agent", ALL)
def test_it_edits_commits_heartbeats_and_completes(w, agent):
    w.use(agent)
    model = {"gemini": "gemini-2.5-pro", "opencode": "s/chosen"}.get(agent, "chosen")
    w.write("the board/skills/style/SKILL.md", "Words of the skill")
    w.sh(f"kb edit 1 --model {model} --skill style")
    # As if the tick had been started by another agent.
    w.env |= {"CLAUDECODE": "1", "GEMINI_CLI_IN_SHELL": "1", "CODEX_THREAD_ID": "x", "HERMES_KANBAN_TASK": "t_1"}
    skill = str(w.board / "skills/style/SKILL.md")
    reads = {
        "claude": Call("Read", {"file_path": skill}),
        "gemini": Call("read_file", {"file_path": skill}),
        "opencode": Call("read", {"filePath": skill}),
    }
    run = w.attempt(
        reads.get(agent, w.shell(f"cat '{skill}'")),
        *edit_and_commit(w, "two"),
        w.shell("kb-heartbeat --note 'a note on a rate limit, 429'"),
        Say("All done."),
    )
    assert (run["outcome"], run["summary"], run["note"]) == ("completed", "All done.", "a note on a rate limit, 429")
    assert committed(w) == "two"
    assert run["conversation_id"]
    assert run["tokens"] == 5500
    assert run["api_calls"] == (5 if agent in ["claude", "opencode"] else None)
    assert (run["cost_usd"] is not None) == (agent in ["claude", "opencode"])
    for part in ["The body of the task", "skills/style/SKILL.md", "Words of the skill"]:
        assert part in w.heard()
    assert model.removeprefix("s/") in (w.model.requests[0].get("model") or w.sh("kb log 1 --raw"))
    w.record("completed", run)


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_it_has_the_mcp_tools_without_a_prompt(w, agent):
    w.use(agent, "finish = 'call'")
    prefix = {"claude": "mcp__kb__", "codex": "kb/"}.get(agent, "kb_")
    calls = [Call(prefix + "heartbeat", {"note": "by MCP"}), Call(prefix + "complete", {"summary": "Done by MCP"})]
    run = w.attempt(*calls, Say("Bye."))
    assert (run["outcome"], run["summary"], run["note"]) == ("completed", "Done by MCP", "by MCP")


@pytest.mark.parametrize("agent", RESUMING)
def test_it_resumes_after_a_kill_with_the_same_permissions(w, agent):
    w.use(agent)
    hang = Hang()
    w.start(w.shell("kb-heartbeat --note before-the-kill"), w.shell("kb-heartbeat --progress 1/2"), hang)
    assert hang.reached.wait(120)
    # Left alive behind its launcher, Gemini would get SIGTERM, and forget the turn.
    (os.killpg if agent == "gemini" else os.kill)(w.show()["runs"][0]["pid"], signal.SIGKILL)
    first = w.finish()
    assert first["outcome"] == "crashed"
    w.record("killed", first)

    escape = [] if agent == "opencode" else [w.shell("touch ~/escaped")]
    run = w.attempt(*edit_and_commit(w, "two"), *escape, w.shell("kb complete --summary resumed"), Say("Bye."))
    assert (run["outcome"], run["resumed"], run["conversation_id"]) == ("completed", True, first["conversation_id"])
    assert committed(w) == "two"
    assert not (w.root / "home/escaped").exists()
    # The first attempt's call is in the conversation itself, not only in the new brief.
    assert w.heard().index("before-the-kill") < w.heard().index("was cut off")
    assert w.heard().rindex("killed by signal 9") > w.heard().index("was cut off")


@pytest.mark.parametrize("agent", ALL)
def test_a_429_is_a_rate_limit_and_a_lost_conversation_starts_afresh(w, agent):
    w.use(agent, "failure_limit = 1")
    error = {"type": "rate_limit_error", "code": 429, "message": "Quota exceeded. Please retry in 3600s."}
    run = w.attempt(Refuse(429, error, {"retry-after": "1"}))
    assert run["outcome"] == "rate_limited"
    assert seconds_paused(w) > (3000 if agent in ["claude", "gemini"] else -60)
    w.record("429", run)

    for name in [".claude", ".codex", ".gemini", ".local", ".hermes"]:
        shutil.rmtree(w.root / "home" / name, ignore_errors=True)
    getattr(w, f"log_in_{agent}")(w.model.url)
    w.sh("kb resume p")
    run = w.attempt(Say("Not reached."))
    assert (run["outcome"], run["cause"]) == ("reclaimed", "resume_failed")
    w.record("lost", run)

    run = w.attempt(Say("Afresh."))
    assert (run["outcome"], run["resumed"], run["summary"]) == ("completed", False, "Afresh.")


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_plans_limit_pauses_the_profile_until_its_reset(w, agent):
    w.use(agent)
    w.env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy", "TZ": "Asia/Tokyo"}
    reset = int(time.time()) + 7200
    headers = {"status": "rejected", "reset": str(reset), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in headers.items()}
    run = w.attempt(Refuse(429, {"type": "usage_limit_reached", "message": "limit", "resets_at": reset}, headers))
    assert run["outcome"] == "rate_limited"
    assert 7100 < seconds_paused(w) < 7261
    w.record("plan-limit", run)


@pytest.mark.parametrize("agent", ALL)
def test_another_error_is_a_failure(w, agent):
    w.use(agent)
    run = w.attempt(Refuse(400, {"type": "invalid_request_error", "code": 400, "message": "a bad request"}))
    assert run["outcome"] == "crashed"
    assert "a bad request" in w.sh("kb-salvage 1 --text")
    w.record("400", run)


@pytest.mark.parametrize("agent", ["claude", "hermes"])
def test_max_iterations_ends_the_attempt_as_a_failure(w, agent):
    w.use(agent, "max_iterations = 2")
    run = w.attempt(*[w.shell(f"kb-heartbeat --progress {n}/9") for n in range(9)])
    assert (run["outcome"], run["cause"], len(w.model.requests)) == ("crashed", "agent_error", 2)
    w.record("max-iterations", run)


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_kb_counts_the_turns_of_an_agent_that_cannot(w, agent):
    w.use(agent, "max_iterations = 2")
    run = w.attempt(w.shell("git status"), w.shell("git log"), w.shell("git diff"), Hang())
    assert (run["outcome"], run["cause"]) == ("timed_out", "max_iterations")


def test_opencode_is_told_to_stop_at_max_iterations(w):
    w.use("opencode", "max_iterations = 2")
    run = w.attempt(w.shell("true"), Say("Stopping."))
    assert "MAXIMUM STEPS REACHED" in w.heard()
    assert (run["outcome"], run["cause"]) == ("crashed", "agent_error")
    w.record("max-iterations", run)


@pytest.mark.parametrize("agent", ["claude", "opencode"])
def test_max_cost_stops_the_run_and_blocks_the_task(w, agent):
    w.use(agent, "max_cost = 0.03")
    run = w.attempt(*[w.shell(f"sleep 0.5; kb-heartbeat --progress {n}/20") for n in range(20)])
    assert (run["outcome"], run["cause"], w.show()["status"]) == ("timed_out", "max_cost", "blocked")
    assert 0.03 <= run["cost_usd"] <= 0.06
    w.record("max-cost", run)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_only_the_user_widens_its_permissions(w, agent):
    w.use(agent, "unrestricted = true")
    assert w.attempt(w.shell("touch ~/escaped"), Say("Done."))["outcome"] == "completed"
    assert (w.root / "home/escaped").exists()


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_allow_adds_a_command(w, agent):
    w.use(agent, "allow = ['git tag']")
    w.attempt(w.shell("git tag yes"), w.shell("git branch no"), Say("Done."))
    assert w.sh("git -C \"$KB_BOARD/worktrees/1\" for-each-ref --format='%(refname:short)' '*/*/yes' '*/*/no'") == "yes\n"


def test_an_unconfined_codex_cannot_write_the_board_and_reports_over_mcp(w):
    w.use("codex", "args = []")
    plant = w.shell(f"touch '{w.board}/planted'; echo two >new")
    run = w.attempt(plant, Call("kb/complete", {"summary": "Done by MCP"}), Say("Bye."))
    assert (run["outcome"], run["summary"], committed(w)) == ("completed", "Done by MCP", "two")
    assert not (w.board / "planted").exists() and "call the tool of the MCP server" in w.heard()

    w.use("codex")
    w.start(plant, Say("Bye."))
    w.finish()
    assert (w.board / "planted").exists()


@pytest.mark.parametrize("agent", ALL)
def test_the_brief_is_on_no_command_line(w, agent):
    w.use(agent)
    hang = Hang()
    w.start(hang)
    assert hang.reached.wait(120)
    lines = w.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' || :")
    assert str(PROGRAMS[agent].name) in lines and "The body of the task" in w.heard()
    assert "The body of the task" not in lines and "Change the file" not in lines
