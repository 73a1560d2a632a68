"""Small traces, written in seconds, and the recordings of real frameworks."""

import json

from esd_otel.model import Span
from esd_otel.settings import Settings
from esd_otel.traces import assemble
from esd_otel.traces.otlp import from_json
from esd_otel.traces.tree import by_trace
from tests.support.data import RECORDINGS

EXPECTED = json.loads((RECORDINGS / "expected.json").read_text())
SETTINGS = Settings(_env_file=None)
TRACE = "ab" * 16


def span(name, parent, start=0, end=10, attributes=None, **fields):
    """A span whose id is its name."""
    end_ns = None if end is None else int(end * 1e9)
    return Span(TRACE, name, parent, name, int(start * 1e9), end_ns, attributes or {}, **fields)


def root(attributes=None, **fields):
    return span("root", None, attributes=attributes, **fields)


def llm(name, parent="root", start=1, end=2, tokens=100, prompt=(), reply=None, extra=None, **fields):
    attributes = {"openinference.span.kind": "LLM"}
    if tokens is not None:
        attributes |= {"llm.token_count.prompt": tokens - 10, "llm.token_count.completion": 10}
    for index, (role, text) in enumerate(prompt):
        attributes[f"llm.input_messages.{index}.message.role"] = role
        attributes[f"llm.input_messages.{index}.message.content"] = text
    if reply is not None:
        attributes["llm.output_messages.0.message.content"] = reply
    return span(name, parent, start, end, attributes | (extra or {}), **fields)


def agent(name, parent="root", start=1, end=9, output=None, extra=None, **fields):
    attributes = {"openinference.span.kind": "AGENT", "agent.name": name, "output.value": output}
    return span(name, parent, start, end, _present(attributes | (extra or {})), **fields)


def tool(name, parent="root", start=2, end=3, output=None, asked=None, **fields):
    attributes = {"openinference.span.kind": "TOOL", "tool.name": name, "input.value": asked, "output.value": output}
    return span(name, parent, start, end, _present(attributes), **fields)


def _present(attributes):
    return {key: value for key, value in attributes.items() if value is not None}


def runs_of(*spans, settings=SETTINGS):
    return [run for trace in by_trace(spans).values() for run in assemble(trace, settings).runs]


def run_of(*spans, settings=SETTINGS):
    (run,) = runs_of(*spans, settings=settings)
    return run


def recording(name):
    lines = (RECORDINGS / f"{name}.otlp.jsonl").read_text().splitlines()
    return [span for line in lines for span in from_json(json.loads(line)).spans]
