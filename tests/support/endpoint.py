"""The scripted LLM endpoint, with what only tests need: streams, raw replies, other routes and a ledger.

    with Endpoint("Hold.") as endpoint:                         # the same reply every time
    with Endpoint([error(429), Reply(tool_calls=[("credit", {"ticker": "VLT"})]), "Hold."]):    # the last repeats
    with Endpoint(lambda request: Reply("Hold.", prompt_tokens=90, completion_tokens=10)):      # from the JSON body
        endpoint.client().chat.completions.create(model="gpt-4o", messages=[...])

A stream carries usage only when the request asks for it, as OpenAI's does.
"""

import json
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import openai

from esd_otel.demo.endpoint import Reply, ScriptedEndpoint, completion

__all__ = ["Endpoint", "Raw", "Reply", "error"]


@dataclass(frozen=True)
class Raw:
    """A reply sent as it stands: bytes, text, or anything else as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_seconds: float = 0


def error(status, message="scripted error", *, param=None, headers=None):
    body = {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": None}}
    return Raw(body, status, {"retry-after-ms": "1"} if headers is None else headers)


class Request(NamedTuple):
    path: str
    headers: dict
    """Names are in lower case."""
    body: dict
    tokens: int | None
    """The total that a scripted chat reply used, whether or not the client was told."""


class Endpoint(ScriptedEndpoint):
    def __init__(self, script="Done."):
        super().__init__(script)
        self.requests = []

    @property
    def script(self):
        return self._script

    @script.setter
    def script(self, script):
        """May be set again at any time, so that a module's tests can share one endpoint."""
        if callable(script):
            self._script = script
        else:
            replies = script if isinstance(script, list) else [script]
            remaining = iter(replies)
            self._script = lambda request: next(remaining, replies[-1])

    @property
    def chats(self):
        """The bodies of the chat requests so far."""
        return [request.body for request in self.requests if request.path.endswith("/chat/completions")]

    @property
    def tokens(self):
        return sum(request.tokens or 0 for request in self.requests)

    @property
    def env(self):
        """What points another process's OpenAI client here."""
        return {"OPENAI_BASE_URL": self.base_url, "OPENAI_API_KEY": "scripted"}

    def client(self):
        return openai.OpenAI(base_url=self.base_url, api_key="scripted", max_retries=0)

    def async_client(self):
        return openai.AsyncOpenAI(base_url=self.base_url, api_key="scripted", max_retries=0)

    def respond(self, exchange, request):
        reply, tokens = self._reply(exchange.path.partition("?")[0], request)
        headers = {name.lower(): value for name, value in exchange.headers.items()}
        self.requests.append(Request(exchange.path, headers, request, tokens))
        time.sleep(reply.delay_seconds)
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        exchange.send(body.encode() if isinstance(body, str) else body, reply.status, reply.headers)

    def _reply(self, path, request):
        if not path.endswith("/chat/completions"):
            return _other_route(path.rpartition("/")[2], request), None
        reply = self.script(request)
        if isinstance(reply, Raw):
            return reply, None
        reply = Reply(reply) if isinstance(reply, str) else reply
        body, headers = completion(request, reply), {}
        tokens = body["usage"]["total_tokens"]
        if request.get("stream"):
            with_usage = (request.get("stream_options") or {}).get("include_usage")
            body, headers = _stream(body, with_usage), {"Content-Type": "text/event-stream"}
        return Raw(body, headers=headers, delay_seconds=reply.delay_seconds), tokens


def _stream(body, with_usage):
    choice = body["choices"][0]
    text = choice["message"]["content"] or ""
    deltas = [{"role": "assistant"}]
    deltas += [{"content": text[start : start + 8]} for start in range(0, len(text), 8)]
    deltas += [{"tool_calls": [{"index": n, **call}]} for n, call in enumerate(choice["message"].get("tool_calls", ()))]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    if with_usage:
        chunks.append({"choices": [], "usage": body["usage"]})
    shared = {"id": body["id"], "object": "chat.completion.chunk", "created": body["created"], "model": body["model"]}
    return "".join(f"data: {json.dumps(shared | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def _other_route(route, request):
    if route == "embeddings":
        data = [{"object": "embedding", "index": 0, "embedding": [0.1, 0.2, 0.3]}]
        usage = {"prompt_tokens": 8, "total_tokens": 8}
        return Raw({"object": "list", "model": request.get("model"), "data": data, "usage": usage})
    if route == "moderations":
        result = {"flagged": False, "categories": {}, "category_scores": {}, "category_applied_input_types": {}}
        return Raw({"id": "modr-scripted", "model": "omni-moderation-latest", "results": [result]})
    if route == "models":
        return Raw({"object": "list", "data": [{"id": "gpt-4o", "object": "model", "created": 0, "owned_by": "test"}]})
    return error(404, f"no route {route}")
