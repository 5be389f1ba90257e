"""Finding the right repository, and its token."""


def stand_in(w, program, script):
    w.write(f"bin/{program}", f"#!/bin/sh\n{script}\n")
    (w.root / f"bin/{program}").chmod(0o755)


def test_a_profile_alone_opens_a_request_with_the_token_of_gh_which_its_worker_lacks(on_github):
    w = on_github
    w.env |= {"GH_ENTERPRISE_TOKEN": w.env.pop("FORGE")}
    keys = f"command = ['sh', '-c', 'env >$W/seen; touch a']\nworkspace = 'clone:{w.root}/repo'\nland = 'main'\nland_method = 'pr'"
    w.write("board/config.toml", f"scope = false\n[profile.p]\n{keys}")
    w.sh("kb add a --assignee p")
    w.drain()
    assert w.shown("a") == ["a"]
    assert w.site.token not in (w.root / "seen").read_text()


def test_an_ssh_alias_is_looked_up(on_github):
    w = on_github
    w.configure(forge_token=None)
    stand_in(
        w,
        "ssh",
        '[ "$1" != -G ] || exec echo "hostname $(echo "$3" | sed s/work-alias/127.0.0.1/)"\n'
        f"for last; do :; done; exec ${{last%% *}} {w.site.path}",
    )
    stand_in(w, "gh", f'echo "$*" >$W/asked; echo {w.site.token}')
    w.sh("git -C repo remote set-url origin git@work-alias:acme/shop.git")
    w.propose("a")
    assert w.shown("a") == ["a"]

    # With no address given, the token is asked for under the host's real name.
    stand_in(w, "gh", 'echo "$*" >$W/asked; exit 1')
    w.configure(forge_token=None, forge_url=None)
    assert "gh auth login --hostname 127.0.0.1" in w.attempt("kb-forge").stderr


def test_work_in_a_fork_is_proposed_upstream(on_github):
    w = on_github
    fork, url = w.root / "fork.git", w.remote.replace("acme", "me")
    w.site.forks["me/shop"] = fork
    w.configure(label=None, assignee=None)
    w.sh(f"""git clone -q --bare {w.site.path} {fork}; git config --global url.{fork}.insteadOf {url}
             cd repo; git remote set-url origin {url}; kb add a --assignee p""")
    w.drain()
    [need] = w.needs()
    assert "origin is a fork of acme/shop" in need["title"]
    assert w.site.pulls() == []

    w.sh(f"git -C repo remote add upstream {w.remote}")
    w.push("main", "touch later")
    w.sh("cd repo; kb add b --assignee p --stack; kb add c --assignee p --parent 2")
    w.drain()
    assert sorted(pull["title"] for pull in w.site.pulls()) == ["a", "b"]
    assert w.git("branch -r --list 'origin/kb/*'") == ""
    assert w.task(2)["work"]["start"] == w.git("rev-parse origin/main")

    w.site.merge(w.pull("b")["number"])
    w.drain()
    assert w.task(2)["landed"]["remote"] == "upstream"
    assert w.sh(f"git -C {w.site.path} diff --name-only main...{w.pull('c')['sha']}") == "c"


def test_another_boards_branch_of_the_same_name_is_left_alone(on_github):
    w = on_github
    w.sh("cd other; git commit -q --allow-empty -m theirs; git push -q origin HEAD:refs/heads/kb/1-a")
    w.ask("a")
    w.drain()
    assert "has a branch kb/1-a with other commits" in w.task()["reason"]
    assert w.git("log -1 --format=%s origin/kb/1-a") == "theirs"
