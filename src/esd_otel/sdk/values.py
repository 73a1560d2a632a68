"""The app's own objects as text for a span, without consuming them or making them do I/O."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import AsyncIterable, Awaitable, Collection, Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel

TEXT = "text/plain"
JSON = "application/json"

# What frameworks pass to a tool beside its real arguments: clients, credentials and the conversation so far.
_INJECTED_TYPES = ("Context", "ContextWrapper", "Runtime")
_FRAMEWORKS = ("agents", "pydantic_ai", "langchain", "langgraph", "crewai", "mcp")


class _UnreadableError(Exception):
    pass


def result_text(value: Any) -> tuple[str, str] | None:
    """The text and its MIME type, or None for a result, such as a stream, that only the app may read."""
    if isinstance(value, str):
        return str.__str__(value), TEXT
    try:
        return _RESULTS.encode(value), JSON
    except _UnreadableError:
        return None
    except (TypeError, ValueError):
        return str(value), TEXT


def answer_text(value: Any) -> tuple[str, str] | None:
    """As `result_text`, but of a model's response only what it said: its ids and token counts are not claims.

    A specialist's result is kept whole, so that a replay can rebuild it.
    """
    result = result_text(value)
    said = _said(json.loads(result[0])) if result and result[1] == JSON else None
    if said is None:
        return result
    return (said, TEXT) if said else None


def _said(data: Any) -> str | None:
    """None for data that does not have the shape of a response."""
    match data:
        case dict() if any("confidence" in key.lower() for key in data):
            # The app's own record, which a response's fields may be a part of.
            return None
        case {"choices": [{"message": message}, *_]} | {"message": message, "finish_reason": _}:
            return _said(message)
        case {"object": "response", "output": list(items)}:
            return "\n".join(filter(None, map(_said, items)))
        case {"role": "assistant", "content": content} | {"type": "ai" | "AIMessageChunk", "content": content}:
            return _content_text(content) or _content_text(data.get("refusal"))
        case {"messages": [*_, message], **rest} if not rest:
            return _said(message)
        case [{"type": "text", "text": str()} | {"type": "thinking" | "reasoning"}, *_]:
            return _content_text(data)
        case {"raw": str(text), "token_usage": _}:
            return text
    return None


def _content_text(content: Any) -> str:
    match content:
        case str(text) | {"type": "text" | "output_text", "text": str(text)} | {"refusal": str(text)}:
            return text
        case list(blocks):
            return "".join(map(_content_text, blocks))
    return ""


def arguments_text(arguments: Mapping[str, Any]) -> str:
    """A JSON object. An argument that is not plain data shows only its type, which is the same in a replay."""
    try:
        return _ARGUMENTS.encode(arguments)
    except (TypeError, ValueError, RecursionError):
        if len(arguments) == 1:
            return json.dumps({name: _type_of(value) for name, value in arguments.items()})
        return "{" + ", ".join(arguments_text({name: value})[1:-1] for name, value in arguments.items()) + "}"


def _argument_part(value: Any) -> Any:
    kind = type(value)
    if kind.__module__.partition(".")[0] in _FRAMEWORKS and kind.__name__.endswith(_INJECTED_TYPES):
        return _type_of(value)
    try:
        return _plain_data(value)
    except _UnreadableError:
        return _type_of(value)


def _result_part(value: Any) -> Any:
    try:
        return _plain_data(value)
    except _UnreadableError:
        pass
    # Tables and arrays print only their first and last rows, which would pass for the whole evidence.
    for method in ("to_dict", "tolist"):
        if callable(getattr(type(value), method, None)):
            return getattr(value, method)()
    if isinstance(value, Iterable | AsyncIterable | Awaitable):
        raise _UnreadableError
    if any(getattr(type(value), method) is not getattr(object, method) for method in ("__str__", "__repr__")):
        return str(value)
    public = {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    if not public:
        raise _UnreadableError
    return public


def _plain_data(value: Any) -> Any:
    if isinstance(value, BaseModel):
        if any(isinstance(part, Iterator) for part in value.__dict__.values()):
            raise _UnreadableError
        return value.model_dump(mode="json", fallback=_type_of, warnings=False)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # An Agents SDK or Pydantic AI result holds its whole conversation beside the answer.
        answer = {"agents": "final_output", "pydantic_ai": "output"}.get(type(value).__module__.partition(".")[0])
        if answer and hasattr(value, answer):
            return getattr(value, answer)
        return {item.name: getattr(value, item.name) for item in dataclasses.fields(value) if item.repr}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath | timedelta):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Collection) and type(value).__module__ in ("builtins", "collections"):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise _UnreadableError


def _type_of(value: Any) -> str:
    return f"<{type(value).__name__}>"


_RESULTS = json.JSONEncoder(default=_result_part, ensure_ascii=False)
_ARGUMENTS = json.JSONEncoder(default=_argument_part, ensure_ascii=False)
