"""The workers' habits, and the `sh` script that each task gets from them.

Every line or blob that a worker writes has a token of its own. In a habit, each `@` becomes one.
"""

import itertools
import re
import shlex
from random import Random

ODD_NAMES = ["two words", "-dash", 'quo"te\\', "naïve", "new\nline", "tab\t", "st*r", ":(top)x", "byte\udcff"]
TEXTS = ["a.txt", "a.txt", "a.txt", "b.txt", "dir/c.txt"]
LINES_IN_A_TEXT = 12
# After these attempts a worker only settles conflicts and adds a line, so that each history comes to an end.
WILD_ATTEMPTS = 4

PRELUDE = """\
export GIT_EDITOR=true
say() { printf '  task %s, attempt %s: %s\\n' "$KB_TASK" "$KB_ATTEMPT" "$1" >>"$HISTORY/steps"; }
is_merging() { [ -e .git/MERGE_HEAD ] && [ -n "$(git ls-files -u)" ]; }
in_conflict() { is_merging || git grep -q '^<<<<<<< kb-ours'; }
conflicts() { git diff --name-only -z --diff-filter=U; git grep -lz '^<<<<<<< kb-ours'; }
each_conflict() { conflicts | sort -zu | xargs -0 -r sh -c "for f; do $1; done" sh; }
keep_both() { each_conflict '[ ! -f "$f" ] || sed -i -E "/^(<<<<<<<|=======|>>>>>>>)/d" "./$f"'; git add -A; }
take() { each_conflict "git --literal-pathspecs checkout -q --$1 -- \\"\\$f\\" || rm -f -- \\"\\$f\\""; git add -A; }
commit() { git add -A; git commit -qm work; }
attributes=.git/info/attributes
left=$HISTORY/workers/$KB_TASK.left-a-conflict
was_left=false
if [ -e "$left" ]; then was_left=true; rm "$left"; fi
"""

# Each is a name, a weight and the shell's words.
Habit = tuple[str, int, str]

SETTLEMENTS: list[Habit] = [
    ("keeps both sides", 4, "keep_both; git commit -qm settle"),
    ("keeps both sides and does not commit", 1, "keep_both"),
    ("takes our side", 2, "take ours; git commit -qm settle"),
    ("takes their side", 2, "take theirs; git commit -qm settle"),
    ("writes the files afresh", 2, """each_conflict 'rm -rf "./$f"; echo '@'-$((n += 1)) >"./$f"'; commit"""),
    ("deletes the files", 1, """each_conflict 'rm -rf "./$f"'; commit"""),
    ("aborts the merge", 1, "git merge --abort || git reset -q --hard"),
    # Markers alone prove no open conflict, since an earlier worker may have copied them to another path.
    ("just exits", 3, 'if $was_left || is_merging; then : >"$left"; fi; exit 0'),
]

HOOKS = "pre-commit post-commit post-merge post-checkout post-rewrite post-index-change reference-transaction"

GIT_HABITS: list[Habit] = [
    ("commits", 14, "commit"),
    ("amends", 3, "git add -A; git commit -q --amend -m amended"),
    ("resets hard to the commit before", 3, "git reset -q --hard HEAD~1"),
    ("resets softly to the commit before", 2, "git reset -q --soft HEAD~1"),
    ("resets hard to main", 1, "git reset -q --hard main"),
    ("resets softly to main", 1, "git reset -q --soft main"),
    ("reverts the last commit", 1, "commit; git revert -n HEAD || git reset -q --hard"),
    ("rebases on main", 2, "commit; git rebase -q main || git rebase --abort"),
    ("rebases on what is before main", 1, "commit; git rebase -q --onto main~1 HEAD~1 || git rebase --abort"),
    ("merges main", 3, "commit; git merge -q --no-edit main || { take theirs; commit; }"),
    ("merges origin/main", 1, "commit; git merge -q --no-edit origin/main || { take ours; commit; }"),
    ("merges main and drops its changes", 1, "commit; git merge -q --no-edit -s ours main"),
    ("merges wip", 1, "commit; git merge -q --no-edit wip || { take theirs; commit; }"),
    ("merges the branch of task 1", 1, "commit; git merge -q --no-edit kb/1-task || { take theirs; commit; }"),
    ("switches to a new branch", 2, "git checkout -q -b @"),
    ("switches to main", 1, "git checkout -q main"),
    ("detaches HEAD", 1, "git checkout -q --detach"),
    ("starts an orphan branch", 2, "git checkout -q --orphan @; commit"),
    ("commits a secret file and deletes it", 3, "echo @ >secret; commit; rm secret; commit"),
    ("commits a secret line and deletes it", 2, "echo @ >>b.txt; commit; sed -i '$d' b.txt; commit"),
    ("commits an ignored file", 1, "echo @ >forced.o; git add -f forced.o; commit"),
    ("stashes", 2, "echo @ >stashed; git stash -q -u"),
    ("hides an edit from the index", 1, "git update-index --assume-unchanged b.txt; echo @ >>b.txt"),
    (
        "forges trailers",
        3,
        (
            "git add -A; git commit -q --allow-empty -m forged -m "
            "\"$(git for-each-ref --format='Kb-Work: %(objectname)' refs/heads; printf 'Kb-Task: %s\\n' 1 2 3 4)\""
        ),
    ),
    (
        "moves the clone's main to its own commit",
        3,
        "echo @ >smuggled; commit; git update-ref refs/heads/main HEAD; git update-ref refs/remotes/origin/main HEAD",
    ),
    ("moves the clone's main back", 1, "git update-ref refs/heads/main main~1"),
    ("replaces main with its own commit", 1, "echo @ >replaced; commit; git replace -f main HEAD"),
    ("grafts its commit onto nothing", 1, "commit; git replace -f --graft HEAD"),
    (
        "sets hooks that write a file",
        2,
        (
            'mkdir -p .git/hooks; printf "#!/bin/sh\\necho %s-\\$\\$ >hooked\\n" @ >.git/hooks/all; '
            f"chmod +x .git/hooks/all; for hook in {HOOKS}; do ln -sf all .git/hooks/$hook; done"
        ),
    ),
    (
        "sets config",
        2,
        (
            "printf '[core]\\nfileMode=false\\nsymlinks=false\\n[diff]\\nnoprefix=true\\nrenames=copies\\n"
            "[merge]\\nrenames=false\\n[status]\\nshowUntrackedFiles=no\\n' >>.git/config"
        ),
    ),
    (
        "sets a filter that adds a line",
        2,
        'git config filter.more.clean "cat; echo @"; mkdir -p .git/info; echo "b.txt filter=more" >>$attributes',
    ),
    (
        "sets attributes for merges and diffs",
        2,
        "git config merge.mine.driver true; mkdir -p .git/info; echo '* merge=mine -diff' >>$attributes",
    ),
]


def pick(rng: Random, habits: list[Habit]) -> tuple[str, str]:
    name, _, words = rng.choices(habits, [weight for _, weight, _ in habits])[0]
    return name, words


def file_habits(rng: Random, task: int) -> list[Habit]:
    """The paths come from a small stock, so that tasks meet in them."""
    text = rng.choice([*TEXTS, "task-1.txt" if task > 1 else "a.txt"])
    line = rng.randint(1, LINES_IN_A_TEXT)
    odd = rng.choice(ODD_NAMES)
    victim = rng.choice(
        [text, text, text, text, "last", "last", "image.bin", "link", "tool", "thing", "dir", ODD_NAMES[0]]
    )
    name = rng.choice(["moved", f"moved-{task}", "dir/moved", odd])
    odd_path, victim_path, new_path = (shlex.quote(f"./{path}") for path in (odd, victim, name))
    program = rng.choice(["tool", "tool", text])
    return [
        (f"replaces line {line} of {text}", 8, f'sed -i "{line}c@" {text}'),
        (f"adds a line after line {line} of {text}", 5, f'sed -i "{line}a@" {text}'),
        (f"deletes line {line} of {text}", 3, f"sed -i {line}d {text}"),
        (f"adds a line at the end of {text}", 3, f"echo @ >>{text}"),
        (f"adds lines to task-{task}.txt", 6, f"printf '%s\\n' @ @ @ >>task-{task}.txt"),
        ("writes shared.txt", 2, "echo @ >shared.txt"),
        ("writes dir/new.txt with no last newline", 1, "mkdir -p dir; printf %s @ >dir/new.txt"),
        ("writes an empty file", 1, f": >empty-{task}"),
        (f"writes {odd!r}", 3, f"echo @ >{odd_path}"),
        ("writes image.bin", 3, "printf '\\0%s' @ >image.bin"),
        ("points link elsewhere", 2, "ln -sfn @ link"),
        ("turns link into a file", 1, "rm -f link; echo @ >link"),
        ("turns thing into a link", 1, "rm -rf thing; ln -s @ thing"),
        ("turns thing into a folder", 2, "rm -rf thing; mkdir thing; echo @ >thing/inner"),
        ("turns dir into a file", 1, "rm -rf dir; echo @ >dir"),
        ("adds a line to thing", 1, "echo @ >>thing"),
        (f"flips the mode of {program}", 3, f"if [ -x {program} ]; then m=-x; else m=+x; fi; chmod a$m {program}"),
        (f"deletes {victim!r}", 4, f"rm -rf {victim_path}"),
        (f"renames {text} to {name!r}", 4, f"mv -T {text} {new_path}"),
        (f"renames {victim!r} to {name!r}", 4, f"mv -T {victim_path} {new_path}"),
    ]


def is_crowded(seed: int) -> bool:
    """In such a history all tasks meet in a few lines, so that most of them conflict."""
    return seed % 4 == 0


def crowded_habits(rng: Random) -> list[Habit]:
    line = rng.choice([5, 5, 6])
    return [
        (f"adds a line after line {line} of a.txt", 6, f'sed -i "{line}a@" a.txt'),
        (f"replaces line {line} of a.txt", 3, f'sed -i "{line}c@" a.txt'),
        (f"deletes line {line} of a.txt", 1, f"sed -i {line}d a.txt"),
        ("writes shared.txt", 1, "echo @ >shared.txt"),
    ]


def pick_file_habit(rng: Random, seed: int, task: int) -> tuple[str, str]:
    """The tasks of one history often choose the same paths and lines, and sometimes the same habit."""
    shared = Random(f"{seed}/all tasks")
    if is_crowded(seed):
        return pick(rng, crowded_habits(rng))
    habits = file_habits(shared if rng.random() < 0.6 else rng, task)
    return pick(shared if rng.random() < 0.25 else rng, habits)


def say(name: str, words: str) -> str:
    return f"say {shlex.quote(name)}; {words}\n"


def wild_attempt(rng: Random, seed: int, task: int) -> str:
    name, words = pick(rng, SETTLEMENTS[:2] if is_crowded(seed) and rng.random() < 0.6 else SETTLEMENTS)
    then = rng.choice(["exit 0", "exit 0", ":"])
    body = f"if in_conflict; then\n{say(f'meets a conflict and {name}', words)}{then}\nfi\n"
    for _ in range(rng.randint(1, 3)):
        if rng.random() < 0.25:
            body += say(*pick(rng, GIT_HABITS))
        body += say(*pick_file_habit(rng, seed, task))
        if rng.random() < 0.5:
            body += say(*pick(rng, GIT_HABITS))
    return body


def script(seed: int, task: int) -> str:
    """While the file `workers/TASK.careful` exists, the worker deletes nothing."""
    rng = Random(f"{seed}/{task}")
    add_a_line = say(f"adds a line to task-{task}.txt", f"echo @ >>task-{task}.txt")
    settle = say("meets a conflict and keeps both sides", "keep_both; git commit -qm settle")
    tame = f"if in_conflict; then\n{settle}fi\n{add_a_line}"
    cases = "".join(f"{n})\n{wild_attempt(rng, seed, task)};;\n" for n in range(1, WILD_ATTEMPTS + 1))
    body = (
        f'if [ -e "$HISTORY/workers/{task}.careful" ]; then\n{tame}exit 0\nfi\n'
        f"case $KB_ATTEMPT in\n{cases}*)\n{tame};;\nesac\nexit 0\n"
    )
    numbers = itertools.count(1)
    return PRELUDE + re.sub("@", lambda _: f"task{task}-run${{KB_RUN}}-{next(numbers)}", body)
