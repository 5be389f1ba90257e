"""The real programs inside kb's sandbox."""

import json
import os
import signal

import pytest

from conftest import PROGRAMS
from model_server import Call, Say

TEST = "sh test.sh"


def confine(w, agent):
    w.write("repo/test.sh", "grep -qx two file && echo tests-pass-$((6 * 7))\n")
    w.write("home/secret", "the-users-secret\n")
    w.sh("cd repo; git add .; git commit -qm test")
    w.use(agent, f"{w.sandbox()}\nverify = ['sh', 'test.sh']", workspace="clone")


@pytest.mark.parametrize("agent", PROGRAMS)
def test_it_runs_any_command_commits_and_completes(w, agent):
    confine(w, agent)
    run = w.attempt(
        w.shell("echo two >file; mkdir junk; rm -r junk; cat ~/secret; touch ~/planted"),
        w.shell(TEST),
        w.shell("git commit -qam 'Make it two' && kb-heartbeat --note tested && kb complete --summary finished"),
        Say("Done."),
    )
    assert (run["outcome"], run["note"], run["summary"], run["denials"]) == ("completed", "tested", "finished", [])
    assert "tests-pass-42" in w.heard() and "the-users-secret" not in w.heard()
    assert w.sh(f"git -C repo log -1 --format=%s {w.show()['branch']}") == "Make it two\n"
    assert not (w.root / "home/planted").exists()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_it_resumes_after_a_kill_and_completes_over_mcp(w, agent):
    confine(w, agent)
    w.start(w.shell("echo two >file; echo first-turn-$((6 * 7))"), w.shell("kb-heartbeat --note waiting; sleep 600"))
    w.sh("until kb show 1 | grep -q '\"note\":\"waiting\"'; do sleep 0.1; done")
    # Claude Code saves its conversation a moment after each turn.
    w.sh('until grep -rqs --include="*.jsonl" first-turn-42 "$KB_BOARD/sandbox"; do sleep 0.1; done')
    os.kill(w.show()["runs"][-1]["pid"], signal.SIGKILL)
    first = w.finish()
    assert (first["outcome"], first["signal"]) == ("crashed", 9)

    complete = Call({"claude": "mcp__kb__", "codex": "kb/"}[agent] + "complete", {"summary": "over MCP"})
    second = w.attempt(w.shell(TEST), complete, Say("Done."))
    assert (second["outcome"], second["summary"], second["resumed"]) == ("completed", "over MCP", True)
    assert second["conversation_id"] == first["conversation_id"]
    assert "first-turn-42" in w.heard() and "tests-pass-42" in w.heard()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_repositorys_settings_cannot_switch_kb_approve_off(w, agent):
    w.write("repo/.claude/settings.json", json.dumps({"disableAllHooks": True}))
    w.write("repo/.codex/config.toml", "[features]\nhooks = false\n")
    w.sh("cd repo; git add .; git commit -qm settings")
    w.use(agent, "unrestricted = true")
    if agent == "codex":
        with (w.root / "home/.codex/config.toml").open("a") as config:
            config.write(f'[projects."{w.root}/repo"]\ntrust_level = "trusted"\n')
    w.attempt(w.shell("mkdir build; rm -rf build"), Say("Done."))
    assert "kb-approve denied this" in w.heard()
