"""Each real agent meets a model service that is in trouble, with its own default retries."""

import json
import socket

import pytest

from conftest import PROGRAMS
from model_server import Call, Hang, Refuse, Say

ALL = list(PROGRAMS)


def use_with_own_retries(w, agent):
    w.use(agent, "failure_limit = 1")
    w.env.pop("CLAUDE_CODE_MAX_RETRIES", None)
    if agent == "gemini":
        settings = json.loads((w.root / "home/.gemini/settings.json").read_text())
        w.write("home/.gemini/settings.json", json.dumps(settings | {"general": {}}))


def expect(w, case, run, outcome, cause):
    task = w.show()
    assert (run["outcome"], run["cause"]) == (outcome, cause)
    assert (task["status"], task["consecutive_failures"]) == ("ready", 0)
    print(f"{w.agent} {case}: ended {w.seconds_since_last_sign(run):.1f} s after its last request, or its start")
    w.record(case, run)


@pytest.mark.parametrize("agent", ALL)
def test_an_overloaded_service_is_an_outage(w, agent):
    use_with_own_retries(w, agent)
    status = 529 if agent == "claude" else 503
    run = w.attempt(Refuse(status, {"type": "overloaded_error", "code": status, "message": "Overloaded"}))
    expect(w, "overloaded", run, "rate_limited", "outage")


@pytest.mark.parametrize("agent", ALL)
def test_a_refused_connection_is_an_outage(w, agent):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        w.model.url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        use_with_own_retries(w, agent)
        expect(w, "refused", w.attempt(), "rate_limited", "outage")


@pytest.mark.parametrize("agent", ALL)
def test_a_429_with_a_long_wait_is_not_slept_through(w, agent):
    use_with_own_retries(w, agent)
    error = {"type": "rate_limit_error", "code": 429, "message": "Too many requests"}
    run = w.attempt(Refuse(429, error, {"retry-after": "3600"}))
    expect(w, "long-wait", run, "rate_limited", None)


@pytest.mark.parametrize("agent", ALL)
def test_a_401_pauses_the_profile_and_says_how_to_log_in(w, agent):
    use_with_own_retries(w, agent)
    run = w.attempt(Refuse(401, {"type": "authentication_error", "code": 401, "message": "Unauthorized"}))
    expect(w, "401", run, "reclaimed", "logged_out")
    assert f"to log in, run `{agent}" in json.loads(w.sh("kb status"))["paused"][0]["reason"]


@pytest.mark.parametrize("agent", ALL)
def test_the_conversation_is_kept_through_an_outage(w, agent):
    w.use(agent)
    error = {"type": "rate_limit_error", "code": 429, "message": "Too many requests"}
    first = w.attempt(w.shell("kb-heartbeat --note before-the-outage"), Refuse(429, error, {"retry-after": "3600"}))
    assert first["outcome"] == "rate_limited"
    w.sh("kb resume p")
    run = w.attempt(Say("Done."))
    assert run["outcome"] == "completed"
    assert "before-the-outage" in w.heard()
    # Hermes gives its session's id only if it ends by itself.
    assert run["resumed"] or agent == "hermes"


@pytest.mark.parametrize("agent", ["codex", "gemini", "hermes"])
def test_prices_hold_an_agent_that_reports_only_tokens_to_max_cost(w, agent):
    w.use(agent, "max_cost = 0.03\nprices = { input = 10, output = 100 }")
    run = w.attempt(*[w.shell(f"kb-heartbeat --progress {n}/3") for n in range(3)], Hang())
    assert (run["outcome"], run["cause"], run["cost_estimated"]) == ("timed_out", "max_cost", True)
    assert 0.03 <= run["cost_usd"] <= 0.06


@pytest.mark.parametrize("agent", ["claude", "opencode"])
def test_a_sub_agents_tokens_count(w, agent):
    w.use(agent, "unrestricted = true")
    order = {"description": "look", "prompt": "Look around"}
    calls = {
        "claude": Call("Agent", order | {"subagent_type": "general-purpose", "run_in_background": False}),
        "opencode": Call("task", order | {"subagent_type": "general"}),
    }
    run = w.attempt(calls[agent], Say("From the sub-agent."), Say("Done."))
    assert (run["outcome"], run["tokens"]) == ("completed", 1100 * len(w.model.requests))
    assert len(w.model.requests) >= 3


def test_gemini_pastes_in_no_file_for_an_at_sign(w):
    w.write("repo/secret", "words of the file")
    w.sh("git -C repo add secret; git -C repo commit -qm more")
    w.use("gemini")
    w.sh("kb edit 1 --body 'Ask @secret about it'")
    assert w.attempt(Say("Done."))["outcome"] == "completed"
    assert "@secret about it" in w.heard()
    assert "words of the file" not in w.heard()
