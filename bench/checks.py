"""What each check of a task costs in a Rust and a Node project, beside one warm check by hand."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path

from timing import ROOT, board, in_turn, row, script, sh, using

PEERS = ROOT / "bench/.peers"
NUMBERS = itertools.count()


@dataclass
class Project:
    name: str
    # Scripts. The second adds a function and its test, which it names after $KB_TASK.
    making: str
    change: str
    check: str
    keys: str


RUST = Project(
    "Rust",
    f"""cp {PEERS}/crate/Cargo.* .; mkdir src tests .cargo; echo target >.gitignore
    printf '[source.crates-io]\\nreplace-with = "here"\\n[source.here]\\ndirectory = "%s"' {PEERS}/crate/vendor >.cargo/config.toml
    echo 'pub fn f0() -> String {{ serde_json::json!(regex::Regex::new("a").is_ok()).to_string() }}' >src/lib.rs
    echo '#[test] fn t0() {{ assert_eq!(shop::f0(), "true"); }}' >tests/all.rs""",
    """echo "pub fn f$KB_TASK() -> u32 { $KB_TASK }" >>src/lib.rs
    echo "#[test] fn t$KB_TASK() { assert_eq!(shop::f$KB_TASK(), $KB_TASK); }" >>tests/all.rs""",
    "cargo test --offline",
    f"sandbox_read = ['{PEERS}/crate/vendor']",
)
NODE = Project(
    "Node",
    f"""cp -a {PEERS}/package/. .; mkdir test; echo node_modules >.gitignore; echo 'export const f0 = () => 0' >shop.mjs
    echo "import {{ test, expect }} from 'vitest'; import * as shop from '../shop.mjs'" >test/shop.test.mjs
    echo "test('0', () => expect(shop.f0()).toBe(0))" >>test/shop.test.mjs""",
    """echo "export const f$KB_TASK = () => $KB_TASK" >>shop.mjs
    echo "test('$KB_TASK', () => expect(shop.f$KB_TASK()).toBe($KB_TASK))" >>test/shop.test.mjs""",
    "node_modules/.bin/vitest run",
    "copy = ['node_modules']",
)


def measure(project: Project) -> None:
    """The time of a task's checks is what the task takes with a check, less what it takes with none."""
    name = project.name
    sh(f"mkdir {name}; cd {name}; {project.making}; git init -qb main; git add .; git commit -qm first")
    sh(f"cp -a {name} {name}-by-hand; cd {name}-by-hand; {project.check} 2>&1")
    profile = f"""[profile.p]\ncommand = {json.dumps(["sh", "-c", project.change])}
        workspace = 'clone:{Path.home()}/{name}'\nsandbox = true\nreview = true\n{project.keys}\n"""
    board(f"{name}-checked", f"{profile}verify = {json.dumps(project.check.split())}")
    board(f"{name}-unchecked", profile)

    def one_task(on: str) -> float:
        with using(f"{name}-{on}"):
            sh(f"kb add t --assignee p --branch b{next(NUMBERS)}; sync")
            return script("kb run --until-idle")

    def by_hand() -> float:
        sh(f"cd {name}-by-hand; git checkout -q .; KB_TASK={next(NUMBERS) + 1}; {project.change}; sync")
        return script(f"cd {name}-by-hand; {project.check} 2>&1")

    one_task("checked")
    checked, unchecked, warm = in_turn(7, lambda: one_task("checked"), lambda: one_task("unchecked"), by_hand)
    with using(f"{name}-checked"):
        assert json.loads(sh("kb show 8"))["work"]["proof"] == "proved"
        count = 1 + sh("kb log 8 --stream evidence").count("=== The check on")
    each = (checked - unchecked) / count
    row(f"Each of a task's {count} checks, in {name}", f"{each:.2f} s", f"by hand {warm:.2f} s", f"{each / warm:.1f} times that")


def checks() -> None:
    sh("git config --global user.name Bench; git config --global user.email bench@localhost")
    for project in (RUST, NODE):
        measure(project)
