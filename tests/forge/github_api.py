"""GitHub's REST API for a `github.Site`, on loopback, with its ETags, pages and quota."""

import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from github import WRITERS, now, user

NOT_FOUND = 404, {"message": "Not Found"}


class Api:
    """With a `description`, each request and answer is held against that, and `faults` has what was wrong."""

    def __init__(self, site, description=None):
        self.site, self.description = site, description
        self.faults = []
        self.quota_used = 0
        self.server = self.serve(self.answer)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        # Logs are on another origin, which must not get the token.
        self.storage = self.serve(self.stored_log)

    def stop(self):
        for server in (self.server, self.storage):
            server.shutdown()
            server.server_close()

    def serve(self, answer):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                try:
                    with api.site.lock:
                        status, headers, body = answer(
                            self.command, self.path, self.headers, json.loads(sent or "null")
                        )
                except Exception as fault:  # noqa: BLE001
                    api.faults.append(f"{self.command} {self.path}: {fault!r:.2000}")
                    status, headers, body = 500, {}, b""
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, str(value))
                # kb may have been killed.
                with contextlib.suppress(ConnectionError):
                    self.end_headers()
                    self.wfile.write(body)

            do_GET = do_POST = do_PATCH = do_PUT = handle_any

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    def stored_log(self, _method, target, headers, _body):
        assert "Authorization" not in headers
        return 200, {}, self.site.logs[int(target[1:])].encode()

    def answer(self, method, target, headers, sent):
        target = target.removeprefix("/api/v3")
        url, extra = urlsplit(target), {}
        query = dict(parse_qsl(url.query))
        if self.description:
            self.description.check_request(method, target, sent)
        if headers["Authorization"] != f"Bearer {self.site.token}":
            status, body = 401, {"message": "Bad credentials"}
        else:
            status, body = self.route(method, url.path, query, sent)
        if status == 302:
            body, extra = None, {"Location": body}
        if isinstance(body, list):
            size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
            extra = {"Link": f'<{self.url}/next>; rel="next"'} if len(body) > size * page else {}
            body = body[size * (page - 1) : size * page]
        if self.description:
            body = self.description.whole_answer(method, target, status, body)
        content = json.dumps(body).encode()
        etag = f'"{hashlib.sha256(content).hexdigest()}"'
        if method == "GET" and status == 200 and headers["If-None-Match"] == etag:
            return 304, {}, b""
        self.quota_used += 1
        return status, extra | {"ETag": etag}, content

    def route(self, method, path, query, sent):
        site = self.site
        _, _, owner, name, *rest = path.split("/")
        if f"{owner}/{name}" not in [site.name, *site.forks]:
            return NOT_FOUND
        numbers = [int(part) for part in rest if re.fullmatch(r"\d{1,9}", part)]
        item = site.items.get(numbers[0]) if numbers else None
        match method, *rest:
            case ["GET"]:
                return 200, self.repository(f"{owner}/{name}")
            case "GET", "collaborators", login, "permission":
                return 200, {"permission": WRITERS.get(login, "read")}
            case "GET", "issues":
                wanted = [one for one in site.items.values() if {"name": query["labels"]} in one["labels"]]
                return 200, [self.issue(one) for one in reversed(wanted) if one["state"] == query["state"]]
            case "PATCH", "issues", "comments", _:
                comments = [comment for one in site.items.values() for comment in one["comments"]]
                comment = next(comment for comment in comments if comment["id"] == numbers[0])
                comment.update(sent, updated_at=now())
                return 200, comment
            case _, "issues" | "pulls", _, *_ if item is None:
                return NOT_FOUND
            case "GET", "issues", _:
                return 200, self.issue(item)
            case "GET", "issues", _, "events" | "comments" as part:
                return 200, item[part]
            case "POST", "issues", _, "comments":
                return 201, site.comment(item["number"], sent["body"], by="bot")
            case "GET", "commits", commit, "check-runs":
                runs = [run for run in site.check_runs if run["head_sha"] == commit]
                return 200, {"total_count": len(runs), "check_runs": runs}
            case "GET", "commits", _, "status":
                return 200, {"state": "pending", "statuses": []}
            case "GET", "actions", "jobs", job, "logs":
                return 302, f"http://127.0.0.1:{self.storage.server_port}/{job}"
        return self.route_pulls([method, *rest], item, query, sent)

    def route_pulls(self, call, pull, query, sent):
        site = self.site
        match call:
            case "GET", "pulls":
                pulls = [one for one in site.items.values() if "branch" in one and one["state"] == query["state"]]
                return 200, [
                    self.pull(one) for one in reversed(pulls) if query.get("head", one["label"]) == one["label"]
                ]
            case "POST", "pulls":
                return self.open_pull(sent)
            case "GET", "pulls", _:
                state = site.mergeable_state(pull) if pull["state"] == "open" else "unknown"
                return 200, self.pull(pull) | {"mergeable_state": state}
            case "PATCH", "pulls", _:
                return 200, self.pull(site.change(pull["number"], **sent))
            case "GET", "pulls", _, "reviews":
                return 200, pull["reviews"]
            case "GET", "pulls", _, "comments":
                return 200, pull["line_comments"]
            case "POST", "pulls", _, "comments", first, "replies":
                first = next(comment for comment in pull["line_comments"] if comment["id"] == int(first))
                assert "in_reply_to_id" not in first, "GitHub takes no reply to a reply"
                reply = site.review(
                    pull["number"], "comment", "", [(first["path"], first["line"], sent["body"])], by="bot"
                )
                reply["in_reply_to_id"] = first["id"]
                return 201, reply
            case "PUT", "pulls", _, "merge":
                if sent["sha"] != site.head_of(pull):
                    return 409, {"message": "Head branch was modified."}
                site.merge(pull["number"])
                return 200, {"merged": True, "sha": pull["merged"]}
        raise AssertionError("the stand-in has no such call")

    def open_pull(self, sent):
        site = self.site
        owner, _, branch = sent["head"].rpartition(":")
        source = f"{owner}/shop" if owner else site.name
        fields = {"branch": branch, "from": source, "label": f"{source.split('/')[0]}:{branch}", "merged": None}
        if any(one.get("label") == fields["label"] and one["state"] == "open" for one in site.items.values()):
            return 422, {"message": "Validation Failed"}
        return 201, self.pull(site.items[site.add("bot", sent["title"], sent["body"], base=sent["base"], **fields)])

    def repository(self, name):
        parent = self.site.name if name in self.site.forks else None
        fields = {"id": len(name), "full_name": name, "html_url": f"{self.url}/{name}", "default_branch": "main"}
        return fields | ({"fork": True, "parent": {"full_name": parent}} if parent else {})

    def issue(self, item, kind="issues"):
        fields = {name: item[name] for name in ("number", "title", "body", "state", "updated_at", "labels")}
        return fields | {"user": user(item["by"]), "html_url": f"{self.url}/{self.site.name}/{kind}/{item['number']}"}

    def pull(self, item):
        head = {
            "ref": item["branch"],
            "label": item["label"],
            "sha": self.site.head_of(item),
            "repo": {"full_name": item["from"]},
        }
        merged = {"merged_at": item["merged"] and item["updated_at"], "merge_commit_sha": item["merged"]}
        return self.issue(item, "pull") | merged | {"head": head, "base": {"ref": item["base"], "sha": ""}}
