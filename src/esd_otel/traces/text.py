"""The text on a span: what went in, what came out, and whether all of it is there."""

from __future__ import annotations

import re

from esd_otel.model import Span
from esd_otel.traces import names
from esd_otel.traces.conventions import envelopes, genai, openinference, traceloop
from esd_otel.traces.conventions.messages import Message, Side
from esd_otel.traces.steps import read_step
from esd_otel.traces.values import as_text, first

_INPUT = openinference.INPUT + genai.INPUT + traceloop.INPUT
_OUTPUT = openinference.OUTPUT + genai.OUTPUT + traceloop.OUTPUT
_REDACTION_MARKS = ("REDACTED", "[redacted]", "<redacted>")
_CUT_SHORT = re.compile(r"(?:[\[(<]|\.\.\.|…)[^\[(<.]{0,40}truncated", re.IGNORECASE)
_TAIL_CHARS = 120


def messages_of(span: Span, side: Side) -> list[Message]:
    return openinference.messages(span, side) or genai.messages(span, side) or traceloop.messages(span, side)


def recorded_input(span: Span) -> str | None:
    """The input of a span that is not an LLM request."""
    text = as_text(first(span.attributes, _INPUT))
    if text is not None:
        return envelopes.open_input(span, text)
    return last_text(genai.messages(span, "prompt"), "user")


def recorded_output(span: Span) -> str | None:
    """The output of a span that is not an LLM request."""
    return opened_output(span)[0]


def opened_output(span: Span) -> tuple[str | None, bool]:
    """That output, and whether it is a graph's whole state."""
    if documents := openinference.documents(span):
        return documents, False
    text = as_text(first(span.attributes, _OUTPUT))
    if text is not None:
        return envelopes.open_output(span, text)
    return last_text(genai.messages(span, "reply"), "assistant"), False


def input_of(span: Span) -> str | None:
    """Any span's input, for a person to read."""
    prompt = messages_of(span, "prompt") if read_step(span).kind == "llm" else []
    return "\n\n".join(f"{message.role}: {_readable(message)}" for message in prompt) or recorded_input(span)


def output_of(span: Span) -> str | None:
    """Any span's output, for a person to read."""
    reply = messages_of(span, "reply") if read_step(span).kind == "llm" else []
    return "\n".join(map(_readable, reply)) or recorded_output(span)


def _readable(message: Message) -> str:
    calls = (f"{call.name}({call.arguments or ''})" for call in message.calls)
    return "\n".join(filter(None, (message.text, *calls)))


def last_text(messages: list[Message], role: str) -> str | None:
    return next((message.text for message in reversed(messages) if message.role == role and message.text), None)


def visible(text: str | None) -> str | None:
    """None for a text that was hidden altogether."""
    return None if text == names.REDACTED else text


def is_redacted(text: str) -> bool:
    return any(mark in text for mark in _REDACTION_MARKS)


def is_truncated(text: str) -> bool:
    """Whether it ends in a mark that says so, or is JSON that an attribute length limit cut off without one."""
    tail = text[-_TAIL_CHARS:]
    if text.startswith(('{"', '[{"')) and not tail.rstrip().endswith(("}", "]")):
        return True
    return "truncated" in tail.lower() and _CUT_SHORT.search(tail) is not None
