"""An OpenAI-compatible chat endpoint on loopback whose replies come from a function, not a model."""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

_CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class Reply:
    """What the model says next. Token counts that are left out follow from the length of the text."""

    content: str | None = None
    tool_calls: Sequence[tuple[str, Mapping[str, Any]]] = ()
    """Each a tool's name and its arguments."""
    delay_seconds: float = 0
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def completion(request: Mapping[str, Any], reply: Reply) -> dict[str, Any]:
    """The body of a chat completion."""
    message: dict[str, Any] = {"role": "assistant", "content": reply.content}
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": _id("call_"), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for name, arguments in reply.tool_calls
        ]
    prompt = _tokens(reply.prompt_tokens, [request.get("messages"), request.get("tools")])
    output = _tokens(reply.completion_tokens, message)
    return {
        "id": _id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if reply.tool_calls else "stop"}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output},
    }


def _id(prefix: str) -> str:
    return prefix + uuid.uuid4().hex[:16]


def _tokens(stated: int | None, text: Any) -> int:
    return len(json.dumps(text)) // _CHARS_PER_TOKEN if stated is None else stated


class Exchange(BaseHTTPRequestHandler):
    """One connection to the endpoint."""

    server: ScriptedEndpoint
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.respond(self, json.loads(body or "{}"))

    def do_GET(self) -> None:
        self.server.respond(self, {})

    def send(self, body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class ScriptedEndpoint(ThreadingHTTPServer):
    """Serves `script(request)` at `base_url` for the length of a `with` block."""

    request_queue_size = 256

    def __init__(self, script: Callable[[dict[str, Any]], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.script = script
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), name="scripted-endpoint", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def respond(self, exchange: Exchange, request: dict[str, Any]) -> None:
        reply = self.script(request)
        time.sleep(reply.delay_seconds)
        exchange.send(json.dumps(completion(request, reply)).encode())
