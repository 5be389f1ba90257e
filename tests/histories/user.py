"""One history: the user adds tasks, lets kb run, decides on what comes back, and at last clears the board."""

import json
import os
import re
import signal
import subprocess
import time
from random import Random

import workers
from checkout import Checkout
from world import SECONDS_FOR_A_COMMAND, Failure, Task, World

ROUNDS_TO_FINISH = 8
FINISHED = ("done", "cancelled")
EVENTS_TO_COUNT = {
    "sent_back": "tasks sent back from a landing",
    "still_accepted": "mechanical repairs",
    "restacked": "restacks",
    "landing_waits": "landings that waited",
    "gave_up": "tasks that failed until they were blocked",
}


class User:
    def __init__(self, world: World, seed: int) -> None:
        self.world = world
        self.seed = seed
        self.rng = rng = Random(seed)
        self.method = rng.choice(["squash", "merge", "rebase", "pr"])
        self.has_remote = self.method == "pr" or rng.random() < 0.4
        # Restacks need several things to coincide, so some histories are one dense stack from the start.
        self.is_a_stack = rng.random() < 0.35
        self.tasks_wanted = rng.randint(3 if self.is_a_stack else 2, 4)
        self.tasks: dict[int, Task] = {}
        self.tasks_added = 0
        self.stacked: set[int] = set()
        self.remedies_tried: set[tuple[int, str]] = set()
        # For a task that was reopened after an interrupted `kb gc`, the files that its patch deleted before.
        self.deleted_before_gc: dict[int, set[str | None]] = {}
        self.checkout = Checkout(world, rng, self.has_remote, self.method == "pr")
        self.oracle = self.checkout.oracle
        self.configure()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def configure(self) -> None:
        keys: dict[str, object] = {"land": "main", "land_method": self.method, "land_batch": self.rng.choice([1, 8, 8])}
        self.names_remote = self.has_remote and (self.method != "pr" or self.chance(0.5))
        if self.names_remote:
            keys["land_remote"] = "origin"
        if self.method == "pr":
            keys["auto_merge"] = True
        if self.chance(0.25):
            keys["verify"] = ["true"]
        self.world.note(f"The profile has {json.dumps(keys)}.")
        keys |= {
            "command": ["sh", "-c", '. "$HISTORY/workers/$KB_TASK"'],
            "workspace": f"clone:{self.world.repo}",
            "review": True,
        }
        top = ["backoff = 0", "max_running = 1", "scope = false", 'min_free_disk = "none"', 'max_runtime = "60s"']
        if "KB_DATABASE" in self.world.env:
            top.insert(0, "allow_commands = true")
        profile = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
        self.world.run("kb", "init")
        (self.world.board / "config.toml").write_text("\n".join([*top, "[profile.p]", *profile, ""]))

    def play(self) -> None:
        first_tasks = self.tasks_wanted if self.is_a_stack else 2
        for _ in range(self.rng.randint(3, 4)):
            self.use_git()
            for task in self.tasks.values():
                self.decide(task)
            self.add_tasks(at_least=first_tasks)
            if self.method == "pr":
                self.world.let_checks_pass(self.chance(0.4))
            self.let_kb_run(may_edit=True)
        self.finish()
        self.count_what_happened()

    def use_git(self) -> None:
        checkout = self.checkout
        if self.chance(0.3):
            checkout.commit_on_main()
        if self.chance(0.18):
            checkout.rewind()
        if self.chance(0.4):
            checkout.pull()
        if self.chance(0.25):
            checkout.switch(self.rng.choice(["main", "wip", "wip", "union"]))
        if self.chance(0.1):
            checkout.prune()

    def add_tasks(self, at_least: int) -> None:
        while self.tasks_added < self.tasks_wanted and (self.tasks_added < at_least or self.chance(0.6)):
            # The attributes of that branch are there to tempt a landing, and must not become a task's own.
            if self.checkout.branch == "union":
                self.checkout.switch("main")
            task = self.tasks_added = self.tasks_added + 1
            script = workers.script(self.seed, task)
            (self.world.root / f"workers/{task}").write_bytes(os.fsencode(script))
            density = 0.7 if self.is_a_stack else 0.35
            flags = [f"--parent={parent}" for parent in range(1, task) if self.chance(density)]
            if self.is_a_stack or self.chance(0.5):
                self.stacked.add(task)
                flags.append("--stack")
            if not self.world.kb("add", "task", "--assignee=p", *flags):
                raise Failure("kb refused a good task.")

    def let_kb_run(self, may_edit: bool) -> None:
        with self.checkout.watched(may_edit):
            self.world.note("kb run --until-idle")
            steps_before = len(self.world.steps())
            self.world.run("kb", "run", "--until-idle", "--interval=100ms")
            for number in re.findall(r"task (\d+), attempt \d+: meets a conflict", self.world.steps()[steps_before:]):
                self.oracle.note_conflict(int(number))
            self.tasks = self.world.tasks()
            for task in self.tasks.values():
                reason = f": {task.reason!r}" if task.reason and task.status not in FINISHED else ""
                self.world.note(f"  task {task.id} is {task.status}{reason}")
                left_a_conflict = (self.world.root / f"workers/{task.id}.left-a-conflict").exists()
                if left_a_conflict and task.status in ("review", "landing", "done"):
                    raise Failure(f"Task {task.id} is {task.status}, though its worker did nothing about a conflict.")
            landed = self.oracle.check(self.tasks)
        remote = "with land_remote" if self.names_remote else "without land_remote"
        self.world.reached[f"landings by {self.method}, {remote}"] += landed

    def decide(self, task: Task) -> None:
        if task.status in ("review", "landing") and task.branch and self.chance(0.1):
            self.checkout.commit_on_branch(task.branch)
        if task.status not in FINISHED and task.parents and self.chance(0.08):
            self.world.kb("unlink", self.rng.choice(task.parents), task.id)
        elif task.status not in FINISHED and self.chance(0.04):
            # kb refuses a link that would make a cycle.
            self.world.kb("link", self.rng.choice([other for other in self.tasks if other != task.id]), task.id)

        if task.status == "review":
            holds_up_a_child = task.id in self.stacked and any(task.id in t.parents for t in self.tasks.values())
            if self.chance(0.45 if holds_up_a_child else 0.12):
                self.take_back("reject", task.id)
            elif self.chance(0.07):
                self.take_back("cancel", task.id)
            elif self.chance(0.9):
                self.accept(task.id)
        elif task.status == "landing" and self.chance(0.15):
            self.take_back(self.rng.choice(["reject", "cancel"]), task.id)
        elif task.status == "blocked" and self.chance(0.7):
            self.world.kb("unblock", task.id)
        elif task.status == "done" and self.chance(0.5 if task.id in self.oracle.rewound() else 0.05):
            self.land(task.id)
        elif task.status in FINISHED and self.chance(0.12):
            self.interrupt_gc(task)
        elif task.status in FINISHED and self.chance(0.15):
            self.take_back("reopen", task.id)
        elif task.status in FINISHED and self.chance(0.1):
            self.world.kb("gc", *self.rng.choice([[str(task.id)], ["--landed"]]))

    def accept(self, task: int) -> None:
        text = self.world.run("kb", "diff", "--whole", str(task))
        if not self.world.kb("accept", task):
            return
        patch = self.oracle.accept(task, text)
        if task in self.deleted_before_gc:
            (self.world.root / f"workers/{task}.careful").unlink()
            deleted = {change.old_path for change in patch if change.new_path is None}
            if lost := deleted - self.deleted_before_gc.pop(task):
                raise Failure(f"After an interrupted gc, task {task} deletes {lost}, which its worker did not.")

    def take_back(self, command: str, task: int) -> None:
        reason = [] if command == "cancel" else ["--reason=again"]
        if self.world.kb(command, task, *reason):
            self.oracle.withdraw(task)

    def land(self, task: int) -> None:
        self.world.kb("land", task)
        self.oracle.expect_again(task)

    def interrupt_gc(self, task: Task) -> None:
        """Stops `kb gc` as soon as a file of the workspace has gone, and then reopens the task."""
        workspace = self.world.board / f"worktrees/{task.id}"
        if not workspace.is_dir():
            return
        files = [path for path in workspace.iterdir() if path.name != ".git"]
        # Ignored files make the removal slow enough to be caught in the middle.
        for number in range(8):
            folder = workspace / f"build-{number}.o"
            folder.mkdir(exist_ok=True)
            for inner in range(30):
                (folder / f"{inner}.o").touch()

        how = self.rng.choice([signal.SIGINT, signal.SIGKILL])
        self.world.note(f"kb gc {task.id}, which the user interrupts with {how.name}")
        process = self.world.start("kb", "gc", str(task.id))
        deadline = time.monotonic() + SECONDS_FOR_A_COMMAND
        while process.poll() is None and all(map(os.path.lexists, files)) and time.monotonic() < deadline:
            time.sleep(0.0002)
        process.send_signal(how)
        try:
            if process.wait(SECONDS_FOR_A_COMMAND) == -how:
                self.world.reached["kb gc, interrupted"] += 1
        except subprocess.TimeoutExpired:
            raise Failure(f"`kb gc` did not end after {how.name}.") from None

        if acceptance := self.oracle.accepted.get(task.id):
            (self.world.root / f"workers/{task.id}.careful").touch()
            self.deleted_before_gc[task.id] = {c.old_path for c in acceptance.patch if c.new_path != c.old_path}
        self.take_back("reopen", task.id)

    def finish(self) -> None:
        """Accepts all that comes, helps what is stuck, and cancels what cannot be helped."""
        self.world.note("The user begins to clear the board.")
        self.checkout.switch("main")
        if self.method == "pr":
            self.world.let_checks_pass(True)
        for _ in range(ROUNDS_TO_FINISH):
            rewound = [task for task in self.oracle.rewound() if self.tasks[task].status == "done"]
            in_review = [task for task in self.tasks.values() if task.status == "review"]
            unfinished = [task for task in self.tasks.values() if task.status not in FINISHED]
            if not rewound and not unfinished:
                return
            for number in rewound:
                self.land(number)
            for task in in_review:
                self.accept(task.id)
            if not rewound and not in_review:
                for task in unfinished:
                    self.help(task)
            self.let_kb_run(may_edit=False)
        for task in self.tasks.values():
            if task.status not in FINISHED:
                self.give_up(task)
        self.let_kb_run(may_edit=False)

    def help(self, task: Task) -> None:
        parents = [self.tasks[parent] for parent in task.parents]
        cancelled = [parent for parent in parents if parent.status == "cancelled"]
        if cancelled:
            for parent in cancelled:
                self.world.kb("unlink", parent.id, task.id)
        elif task.status == "blocked" and self.is_first_try(task, "unblock"):
            self.world.kb("unblock", task.id)
        elif task.status != "blocked" and any(parent.status != "done" for parent in parents):
            return
        elif task.status == "landing" and self.is_first_try(task, "land"):
            for other in [*parents, task]:
                self.land(other.id)
        elif task.status == "landing" and not self.may_wait_for_ever(task):
            raise Failure(f"Task {task.id} does not land, though nothing is in its way: {task.reason}")
        else:
            self.give_up(task)

    def may_wait_for_ever(self, task: Task) -> bool:
        """This user never brings back a rewound commit by hand."""
        return self.oracle.has_lost_an_earlier_landing(task.id)

    def is_first_try(self, task: Task, remedy: str) -> bool:
        is_first = (task.id, remedy) not in self.remedies_tried
        self.remedies_tried.add((task.id, remedy))
        return is_first

    def give_up(self, task: Task) -> None:
        self.world.reached[f"tasks given up in {task.status}"] += 1
        self.take_back("cancel", task.id)

    def count_what_happened(self) -> None:
        for event in self.world.records("events"):
            if event["kind"] in EVENTS_TO_COUNT:
                self.world.reached[EVENTS_TO_COUNT[event["kind"]]] += 1
        steps = self.world.steps()
        ignored = steps.count("meets a conflict and just exits")
        self.world.reached["conflicts that a worker ignored"] += ignored
        self.world.reached["conflicts that a worker acted on"] += steps.count("meets a conflict") - ignored
