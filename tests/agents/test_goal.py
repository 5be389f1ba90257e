"""Claude Code plans a goal and reviews its tasks, and Codex does them."""

import contextlib
import json
import os
import re
import signal

import pytest

from conftest import HERE, PROGRAMS, SHELLS
from model_server import Call, Say

PARTS = {2: "cart", 3: "tax", 4: "total", 5: "receipt"}
# It fails on a part that is not finished. With `KILL` set, its first start in each run kills its supervisor.
CHECK = """
[ -z "$KILL" ] || ! mkdir "$KILL/$KB_RUN" 2>/dev/null || sh kill-supervisor
! grep -l broken ./*.part 2>/dev/null
"""


def claude(command):
    return Call(SHELLS["claude"], {"command": command})


def codex(command):
    return Call(SHELLS["codex"], {"cmd": command})


def scripts():
    """By the heading of the brief."""
    tasks = [{"title": f"Write {name}", "key": name, "assignee": "codex"} for name in PARTS.values()]
    tasks[2]["parents"], tasks[3]["parents"] = ["cart", "tax"], ["total"]
    plan = [claude("cat file"), Call("mcp__kb__add", {"tasks": tasks}), claude("kb complete --summary four"), Say("Planned.")]
    all_scripts = {"Task 1": plan}
    for task, name in PARTS.items():
        work = f"echo first >{name}.part; git add .; git commit -qm {name}; kb complete --summary {name}"
        all_scripts[f"Task {task}"] = [codex(work), Say("Written.")]
        all_scripts[f"Review of task {task}"] = [claude(f"cat {name}.part"), claude("kb accept --summary fine"), Say("Judged.")]
    all_scripts["Review of task 3"][:0] = [Call("mcp__kb__reject", {"reason": "tax-is-not-rounded"}), Say("Judged.")]
    all_scripts["Task 3"] += [codex("echo rounded >tax.part; kb complete --summary mended"), Say("Mended.")]
    return all_scripts


def kill_supervisors(w):
    """Those of the agents that are at work. The suite has a pid namespace of its own."""
    for task in map(json.loads, w.sh("kb list --status running | kb show -").splitlines()):
        for run in task["runs"] + task["reviews"]:
            if run["agent"] and run["pid"] and not run["outcome"] and not run["verdict"]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(run["supervisor_pid"], signal.SIGKILL)
                    (w.root / f"killed/{run['id']}").mkdir(exist_ok=True)


@pytest.mark.parametrize(("kills", "sandbox"), [(False, False), (True, False), (True, True)])
def test_four_tasks_with_one_rejection_end_on_a_green_main(w, kills, sandbox):
    w.log_in_claude(w.model.url)
    w.log_in_codex(w.model.url)
    w.write("repo/check", CHECK)
    w.write("repo/kill-supervisor", (HERE.parent / "bin/kill-supervisor").read_text())
    w.sh("mkdir killed; cd repo; git add .; git commit -qm check")
    confinement = w.sandbox() if sandbox else f"sandbox = false\nenv = {{ KILL = '{w.root / 'killed' if kills else ''}' }}"
    profiles = "".join(f"[profile.{agent}]\nagent = '{agent}'\nprogram = '{PROGRAMS[agent]}'\n" for agent in ["claude", "codex"])
    w.write("the board/config.toml", f"verify = ['sh', 'check']\n{confinement}\n{profiles}reviewer = 'claude'\n{w.board_for_shell('codex', confinement)}")
    by_heading, heard = scripts(), {}

    def script_for(request):
        if kills:
            kill_supervisors(w)
        heading = re.search(r"(?<!#)# ((?:Review of task|Task) \d+):", json.dumps(request))[1]
        heard[heading] = json.dumps(request)
        return by_heading[heading]

    w.model.script_for = script_for
    until = json.dumps(["sh", "-c", "cat cart.part tax.part total.part receipt.part"])
    w.sh(f"cd repo; kb plan 'A till' --assignee claude --land main --until '{until}'; kb run --until-idle")
    assert [task["stage"] for task in w.show()["tasks"]] == ["draft"] * 4
    w.sh("kb accept 1; kb run --until-idle; kb wait")

    assert w.sh("cd repo; git status --short; sh check; cat cart.part tax.part total.part receipt.part") == "first\nrounded\nfirst\nfirst\n"
    assert len(w.sh("git -C repo log --oneline").splitlines()) == 2 + 4
    assert not any(by_heading.values())
    assert "tax-is-not-rounded" in heard["Task 3"] and "Written." in heard["Task 3"] and "+rounded" in heard["Review of task 3"]
    tasks = [json.loads(line) for line in w.sh("kb show 1 2 3 4 5").splitlines()]
    assert [[run["verdict"] for run in task["reviews"]] for task in tasks[1:]] == [["accepted"], ["rejected", "accepted"], ["accepted"], ["accepted"]]
    runs = [run for task in tasks for run in task["runs"] + task["reviews"] + task["landing_runs"]]
    assert {run["outcome"] for run in runs} == {"completed"}
    assert tasks[0]["standing"]["cost_usd"] == pytest.approx(sum(run["cost_usd"] or 0 for run in runs))
    # The goal's check is not `check`, and a check in a sandbox cannot see its supervisor.
    expected = {run["id"] for run in runs if kills and (run["agent"] or (run["kind"] == "landing" and not sandbox))}
    assert {int(name) for name in os.listdir(w.root / "killed")} == expected
