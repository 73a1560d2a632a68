"""Frameworks record their own objects around the text that a person would call the input or the output."""

from __future__ import annotations

import re

from esd_otel.model import Span
from esd_otel.traces.conventions import langgraph
from esd_otel.traces.values import as_object, as_text, first, parsed

_FRAMEWORKS = re.compile(r"crewai|smolagents|traceloop\.tracer")
_OUTPUT_KEYS = ("final_answer", "answer", "raw", "output", "response")
_END_OF_STREAM = "FinalAnswerStep(output="
_ESCAPE = re.compile(r"\\(.)")


def open_input(span: Span, text: str) -> str:
    if langgraph.recorded(span):
        return langgraph.open_input(text, tool=_is_tool(span))
    if not _FRAMEWORKS.search(span.scope) or _is_tool(span):
        return text
    if "crewai" in span.scope and (task := as_object(span.attributes.get("output.value")).get("description")):
        return as_text(task) or text
    call = as_object(text)
    match call.get("args"):
        case [str(only)] if not call.get("kwargs"):
            return only
    return as_text(first(as_object(call.get("inputs")) or call, langgraph.INPUT_KEYS)) or text


def open_output(span: Span, text: str) -> tuple[str, bool]:
    """The output, and whether it is a graph's whole state."""
    if langgraph.recorded(span):
        return langgraph.open_output(text, tool=_is_tool(span))
    if not _FRAMEWORKS.search(span.scope):
        return text, False
    if _END_OF_STREAM in text:
        # A streamed smolagents run records the `repr` of everything it yielded.
        last = text.rpartition(_END_OF_STREAM)[2].removesuffix(")").strip("'\"")
        return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], last), False
    value = parsed(text)
    if isinstance(value, str):
        return value, False
    return (None if _is_tool(span) else as_text(first(as_object(value), _OUTPUT_KEYS))) or text, False


def _is_tool(span: Span) -> bool:
    return "tool.name" in span.attributes or "gen_ai.tool.name" in span.attributes or span.name.endswith(".tool")
