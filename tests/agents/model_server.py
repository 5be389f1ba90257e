"""A scripted model, on loopback, that speaks the four APIs which the agents use.

Each request that offers tools gets the script's next turn. Other requests, such
as an agent's call for a title, get a fixed text and use up no turn.
"""

import itertools
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# A resumed Claude Code drops a call whose id it has seen before.
NUMBERS = itertools.count(1)

Json = dict[str, Any]
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class Say:
    text: str


@dataclass
class Call:
    """A call of the offered tool that has `name`, or else of the first whose name ends with it."""

    name: str
    arguments: Json


@dataclass
class Refuse:
    """An HTTP error. It stays the next turn until the script is replaced."""

    status: int
    error: Json
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Hang:
    """No answer, for a minute. `reached` is set when the agent asks."""

    reached: threading.Event = field(default_factory=threading.Event)


Turn = Say | Call | Refuse | Hang


def tool_names(request: Json) -> list[str]:
    """Every tool on offer; one in a namespace is `namespace/name`."""
    names = []
    offered = list(request.get("tools") or [])
    for item in request.get("input", []):
        offered += item.get("tools", [])
    for tool in offered:
        inner = tool.get("functionDeclarations") or tool.get("tools") or [tool.get("function", tool)]
        prefix = tool["name"] + "/" if tool.get("type") == "namespace" else ""
        names += [prefix + one["name"] for one in inner if "name" in one]
    return names


def anthropic(turn: Say | Call, request: Json, n: int) -> list[Json]:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {"id": f"msg_{n}", "type": "message", "role": "assistant", "content": []}
    block: Json
    if isinstance(turn, Say):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": turn.text}
    else:
        block = {"type": "tool_use", "id": f"toolu_{n}", "name": turn.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
        stop = "tool_use"
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def responses(turn: Say | Call, request: Json, n: int) -> list[Json]:
    item: Json
    if isinstance(turn, Say):
        content = [{"type": "output_text", "text": turn.text}]
        item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": content}
    else:
        namespace, _, name = turn.name.rpartition("/")
        item = {"type": "function_call", "call_id": f"call_{n}", "name": name}
        item |= {"arguments": json.dumps(turn.arguments), "namespace": namespace or None}
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total}
    return [
        {"type": "response.created", "response": {"id": f"resp_{n}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}},
    ]


def gemini(turn: Say | Call, request: Json, n: int) -> list[Json]:
    part: Json
    if isinstance(turn, Say):
        part = {"text": turn.text}
    else:
        part = {"functionCall": {"name": turn.name, "args": turn.arguments}}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    total = {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
    return [{"candidates": [candidate], "usageMetadata": usage | total}]


def chat(turn: Say | Call, request: Json, n: int) -> list[Json]:
    message: Json
    if isinstance(turn, Say):
        message, stop = {"content": turn.text}, "stop"
    else:
        function = {"name": turn.name, "arguments": json.dumps(turn.arguments)}
        call = {"index": 0, "id": f"call_{n}", "type": "function", "function": function}
        message, stop = {"tool_calls": [call]}, "tool_calls"
    key = "delta" if request.get("stream") else "message"
    choice = {"index": 0, key: message | {"role": "assistant"}, "finish_reason": stop}
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total}
    return [{"id": f"chat_{n}", "created": 1, "model": request["model"], "choices": [choice], "usage": usage}]


APIS = {"/messages": anthropic, "/responses": responses, "Content": gemini, "/chat/completions": chat}


class ModelServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Turn] = []
        self.requests: list[Json] = []
        # The headers of each request for a turn, as text.
        self.headers: list[str] = []
        self.asked_at: float | None = None
        # For a test with many conversations: it gives the script that a request belongs to.
        self.script_for: Callable[[Json], list[Turn]] = lambda _: self.script
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request: Json) -> Turn:
        names = tool_names(request)
        if not names:
            return Say("A title")
        self.requests.append(request)
        self.asked_at = time.time()
        script = self.script_for(request)
        turn = script[0] if script else Say("The script has ended.")
        if not isinstance(turn, Refuse):
            del script[:1]
        if isinstance(turn, Call):
            offered = sorted((name for name in names if name.endswith(turn.name)), key=lambda name: name != turn.name)
            return Call(next(iter(offered), turn.name), turn.arguments)
        return turn


class Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        self.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))

    def answer(self, request: Json) -> None:
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self.send(404, "application/json", "{}")
        self.server.headers.append(str(self.headers))
        turn = self.server.answer(request)
        if isinstance(turn, Hang):
            turn.reached.set()
            return time.sleep(60)
        if isinstance(turn, Refuse):
            body = json.dumps({"type": "error", "error": turn.error})
            return self.send(turn.status, "application/json", body, turn.headers)
        events = api(turn, request, next(NUMBERS))
        if not (request.get("stream") or "stream" in path):
            return self.send(200, "application/json", json.dumps(events[0]))
        body = ""
        for event in events:
            body += f"event: {event['type']}\n" if "type" in event else ""
            body += f"data: {json.dumps(event)}\n\n"
        self.send(200, "text/event-stream", body + ("data: [DONE]\n\n" if api is chat else ""))

    def do_GET(self) -> None:
        self.send(404, "application/json", "{}")

    def send(self, status: int, kind: str, body: str, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        own = {"content-type": kind, "content-length": str(len(body.encode()))}
        for name, value in (own | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
