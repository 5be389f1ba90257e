"""A whole night, in which a timer ticks and people use only the forge."""

import re
import time

from gitea import ADD_WORKFLOW
from waiting import wait_until

TITLES = ["plain", "outside", "faulty", "reviewed", "left", "right", "helped", "lower", "upper", "unsure"]
CI = 'if grep -l "^bad" *; then echo "FAIL: a file says bad"; exit 1; fi'


def prepare(w):
    w.push("main", f"{ADD_WORKFLOW}; echo '{CI}' >ci")
    w.site.protect(approvals=1)
    w.configure(auto_merge=True, stack=True, forge_every="1s", forge_url=None)
    w.does("faulty.1", "echo bad >faulty")
    w.does("faulty.2", 'grep "FAIL: a file says bad" "$KB_BRIEF"; echo good >faulty')
    w.does(
        "reviewed.2",
        "grep 'On reviewed:1' \"$KB_BRIEF\"; echo polite >reviewed; kb complete --summary 'It is polite now.'",
    )
    for side in ("left", "right"):
        w.does(f"{side}.1", f"sed -i '1i {side}' CHANGES")
        w.does(f"{side}.2", "sed -i '/^[<=>]/d' CHANGES")
    w.does("upper.1", "echo upper >>lower")
    w.does("unsure.1", "kb block --reason 'Tea or coffee?' --option tea --option coffee")
    w.does("unsure.2", 'grep -o "Answer: .*" "$KB_BRIEF" >unsure')
    issues = {}
    for title in [*TITLES, "unwanted"]:
        body = f"Depends on #{issues['lower']}" if title == "upper" else ""
        issues[title] = w.ask(title, body, by="stranger" if title == "outside" else "owner")
    return issues


class People:
    def __init__(self, w, issues):
        self.w, self.issues, self.done = w, issues, set()

    def once(self, *deed):
        is_new = deed not in self.done
        self.done.add(deed)
        return is_new

    def run_ci(self, commit):
        done = self.w.attempt(f"cd other; git fetch -q origin; git checkout -qf {commit}; sh ci")
        return done.returncode == 0, done.stdout

    def act(self):
        site = self.w.site
        site.run_jobs(self.run_ci)
        if any("Tea or coffee?" in text for text in site.comments(self.issues["unsure"])) and self.once("answer"):
            site.comment(self.issues["unsure"], "1", by="stranger")
            site.comment(self.issues["unsure"], "2")
        pulls = {pull["title"]: pull for pull in site.pulls()}
        for pull in pulls.values():
            if pull["state"] == "open" and self.is_content(pull, pulls) and self.once("approve", pull["number"]):
                site.review(pull["number"], "approve")
        if site.kind == "gitea" and sum(bool(pull["merged"]) for pull in pulls.values()) >= 2 and self.once("restart"):
            wait_until("Gitea to have queued its jobs", self.is_quiet)
            site.server.stop()
            wait_until("a pass to meet the outage", lambda: self.w.sh("tick; kb doctor || true").count("cannot reach"))
            site.server.start()

    def is_quiet(self):
        """Gitea starts no job for a push that it takes just before it stops, and a person would have to."""
        w = self.w
        if w.lines("kb list | jq -c 'select(.run or .landing.run)'"):
            return False
        w.sh("flock board/forge/*.lock true")
        tips = [w.git(f"rev-parse origin/{pull['branch']}") for pull in w.site.pulls() if pull["state"] == "open"]
        return all(w.site.call("GET", f"commits/{tip}/statuses") for tip in tips)

    def is_content(self, pull, pulls):
        site, number = self.w.site, pull["number"]
        match pull["title"]:
            case "reviewed":
                if self.once("object"):
                    site.review(number, "object", "Mind your manners.", [("reviewed", 1, "Say please.")])
                return len(site.line_comments(number)) == 2
            case "helped" if self.once("help"):
                self.w.push(pull["branch"], "echo help >by-colleague")
            case "left" | "right":
                return {"left", "right"} <= set(pulls)
            case "lower":
                return "upper" in pulls
            case "upper" if self.once("look at the stack"):
                assert pull["base"] == pulls["lower"]["branch"]
            case "unwanted":
                if self.once("close"):
                    site.close(self.issues["unwanted"])
                return False
        return True


def test_ten_labelled_issues_end_merged_and_one_is_closed_midway(w):
    site, issues = w.site, prepare(w)
    people = People(w, issues)

    def is_morning():
        w.sh("tick")
        people.act()
        time.sleep(0.2)
        last_words = [site.comments(number)[:1] for number in issues.values()]
        has_ended = all(re.search("is done|is cancelled", "".join(words)) for words in last_words)
        return has_ended and all(pull["state"] == "closed" for pull in site.pulls())

    try:
        wait_until("the morning", is_morning, seconds=600)
    finally:
        print(w.sh("kb list | jq -c '[.title, .status, .reason]'; kb doctor || true"))

    def on_main(name):
        return w.git(f"show origin/main:{name}")

    w.sh("git -C repo fsck --connectivity-only")
    added = {"CHANGES", "ci", ".gitea", "by-colleague", *TITLES} - {"left", "right", "upper"}
    assert set(w.git("ls-tree --name-only origin/main").split()) == added
    assert [on_main(name) for name in ("faulty", "reviewed", "lower", "unsure")] == [
        "good",
        "polite",
        "lower 1\nupper",
        "Answer: coffee",
    ]
    assert sorted(on_main("CHANGES").split()) == ["first", "left", "right"]

    pulls = site.pulls()
    assert sorted(pull["title"] for pull in pulls) == sorted(issues)
    merges = {pull["title"]: pull["merged"] for pull in pulls if pull["base"] == "main"}
    tasks = {task["title"]: task for task in w.lines("kb list")}
    assert {title: tasks[title]["landed"]["commit"] for title in TITLES} == {title: merges[title] for title in TITLES}
    assert (tasks["unwanted"]["status"], w.pull("unwanted")["state"], merges["unwanted"]) == (
        "cancelled",
        "closed",
        None,
    )
    assert not any(site.is_open(number) for number in issues.values())
    assert [sum("kb's task" in text for text in site.comments(number)) for number in issues.values()] == [1] * 11
    assert "It is polite now." in site.line_comments(w.pull("reviewed")["number"])[1][2]

    runs = [run for task in tasks.values() for run in w.task(task["id"])["runs"]]
    assert {run["outcome"] for run in runs} <= {"completed", "blocked", "reclaimed"}
    resumed = {path.stem for path in (w.root / "briefs").glob("*.2")}
    assert resumed - {"faulty", "reviewed", "unsure"} in ({"left"}, {"right"})
    assert site.kind == "github" or ("restart",) in people.done
