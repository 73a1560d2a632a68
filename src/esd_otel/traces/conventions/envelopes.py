"""Frameworks record their own objects around the text that a person would call the input or the output."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from esd_otel.model import Span
from esd_otel.traces.conventions.messages import from_json_messages
from esd_otel.traces.values import as_object, as_text, first, objects, parsed

_FRAMEWORKS = ("langchain", "crewai", "smolagents", "traceloop.tracer")
_INPUT_KEYS = ("task", "question", "query", "input")
_OUTPUT_KEYS = ("structured_response", "final_answer", "answer", "raw", "output", "response")


def open_input(span: Span, text: str) -> str:
    if not span.scope.endswith(_FRAMEWORKS) or "tool.name" in span.attributes:
        return text
    if span.scope.endswith("crewai") and (task := as_object(span.attributes.get("output.value")).get("description")):
        return as_text(task) or text
    state = as_object(text)
    state = as_object(state.get("inputs")) or state
    return _last_message(state, "user") or as_text(first(state, _INPUT_KEYS)) or text


def open_output(span: Span, text: str) -> str:
    if not span.scope.endswith(_FRAMEWORKS):
        return text
    value = parsed(text)
    if isinstance(value, str):
        return value
    state = as_object(objects(value)[-1] if isinstance(value, list) and objects(value) else value)
    state = as_object(first(state, ("update", "outputs"))) or state
    if state.get("type") in ("tool", "ai"):
        return _last_message({"messages": [state]}, "tool", "assistant") or ""
    if "tool.name" in span.attributes or span.attributes.get("traceloop.span.kind") == "tool":
        return text
    return as_text(first(state, _OUTPUT_KEYS)) or _last_message(state, "assistant", "tool") or text


def is_graph_state(span: Span, text: str) -> bool:
    """Whether an opened output is still a LangGraph state, which holds the inputs and every node's work as well."""
    return span.scope.endswith("langchain") and text == span.attributes.get("output.value") and text.startswith("{")


def _last_message(state: Mapping[str, Any], *roles: str) -> str | None:
    messages = from_json_messages(objects(state.get("messages"))[-1:], "user")
    return messages[-1].text if messages and messages[-1].role in roles else None
