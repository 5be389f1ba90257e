"""It stands between kb and a forge's API, notes each call, and can spoil some."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# As the result of `before` or `after`: close the connection with no answer.
HANG_UP = "hang up"


def once_at(part, deed):
    """For `Relay.before` or `Relay.after`: does this at the first call whose path has that part."""
    deeds = [deed]

    def hook(_, path):
        if part in path and deeds:
            deeds.pop()()

    return hook


class Relay:
    """`before` and `after` get a call's method and path. Each may return HANG_UP, or a status, headers and body."""

    def __init__(self, forge_url):
        self.calls = []
        self.before = self.after = lambda method, path: None
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                relay.calls.append((self.command, self.path))
                answer = relay.before(self.command, self.path)
                if answer is None:
                    answer = self.forward(sent)
                    answer = relay.after(self.command, self.path) or answer
                if answer == HANG_UP:
                    return
                status, headers, body = answer
                self.send_response_only(status)
                for name, value in ({"Date": self.date_time_string(), "Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def forward(self, sent):
                forge = http.client.HTTPConnection(forge_url.removeprefix("http://"), timeout=60)
                try:
                    forge.request(
                        self.command,
                        self.path,
                        sent,
                        {name: value for name, value in self.headers.items() if name.lower() != "host"},
                    )
                    answer = forge.getresponse()
                    kept = {
                        name: answer.headers[name] for name in ("ETag", "Link", "Location") if name in answer.headers
                    }
                    return answer.status, kept, answer.read()
                except OSError:
                    return HANG_UP
                finally:
                    forge.close()

            do_GET = do_POST = do_PATCH = do_PUT = handle_any

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def writes(self):
        return [call for call in self.calls if call[0] != "GET"]
