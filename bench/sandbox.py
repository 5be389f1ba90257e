"""What the sandbox adds to a run, and what its proxy carries."""

import itertools
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from timing import ROOT, board, in_turn, ms, row, script, seconds, sh

TASKS = 20
NUMBERS = itertools.count()
BARE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/true"]
SRT = str(ROOT / "bench/.peers/srt/node_modules/.bin/srt")
BLOCK, BLOCKS = bytes(1 << 20), 2048


def a_run(workspace: str, confined: bool) -> float:
    keys = f"max_running = 1\nsandbox = {str(confined).lower()}\nworkspace = '{workspace}'"
    board(f"confined{next(NUMBERS)}", f"{keys}\n[profile.p]\ncommand = ['touch', 'new']")
    lines = (f'{{"title": "t", "assignee": "p", "key": "k{next(NUMBERS)}"}}\n' for _ in range(TASKS))
    Path("tasks.jsonl").write_text("".join(lines))
    if workspace != "scratch":
        sh("rm -rf tiny; git init -q tiny; git -C tiny -c user.name=B -c user.email=b@localhost commit --allow-empty -qm 1")
    return script("kb add --file tasks.jsonl; kb run --until-idle; kb wait") / TASKS


def bare() -> float:
    return sum(seconds(*BARE) for _ in range(TASKS)) / TASKS


class Download(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("content-length", str(len(BLOCK) * BLOCKS))
        self.end_headers()
        for _ in range(BLOCKS):
            self.wfile.write(BLOCK)

    def log_message(self, format: str, *args: object) -> None:
        pass


def sandbox() -> None:
    Path("empty").mkdir(exist_ok=True)
    for name, workspace in [("a scratch folder", "scratch"), ("a clone", f"clone:{Path.home()}/tiny")]:
        runs = (partial(a_run, workspace, confined) for confined in (True, False))
        confined, plain, least, theirs = in_turn(5, *runs, bare, partial(script, f"cd empty; '{SRT}' true"))
        added = confined - plain
        beside = f"bare `bwrap` {ms(least)}; `srt` {ms(theirs)}"
        row(f"A sandbox, for a run in {name}", f"adds {ms(added)} to {ms(plain)}", beside, f"{added / least:.1f} starts")

    with ThreadingHTTPServer(("127.0.0.1", 0), Download) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        board("proxy", f"network = ['{address}']")
        fetch = f"curl -sf -o /dev/null -w '%{{speed_download}}' http://{address}/"

        def rate(command: str) -> float:
            return float(sh(f"cd empty; {command}")) / 1e6

        proxied, direct = in_turn(5, partial(rate, f"kb-sandbox -- {fetch} --noproxy '' -p"), partial(rate, fetch))
        server.shutdown()
    row("The sandbox's proxy", f"{proxied:,.0f} MB/s", f"direct {direct:,.0f} MB/s", f"{proxied / direct:.2f} of that")
