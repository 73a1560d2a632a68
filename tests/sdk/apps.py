"""Instrumented apps for tests: in this process on a provider of their own, or as a script."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

import esd_otel
from esd_otel.sdk.spans import read_span
from tests.support.metrics import total

QUESTION = [{"role": "user", "content": "Should we cut exposure to Veltane?"}]


class App:
    def __init__(self, endpoint, *, sampler=None, span_limits=None, **options):
        self.assessments = []
        self.registry = CollectorRegistry()
        self.exporter = InMemorySpanExporter()
        self.provider = TracerProvider(sampler=sampler, span_limits=span_limits, shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        options.setdefault("on_assessment", self.assessments.append)
        self.processor = esd_otel.ESDSpanProcessor(registry=self.registry, **options)
        self.provider.add_span_processor(self.processor)
        self.tracer = self.provider.get_tracer("app")
        self.client = endpoint.client()

    def span(self, name, **attributes):
        return self.tracer.start_as_current_span(name, attributes=attributes)

    def ask(self, times=1, messages=QUESTION):
        for _ in range(times):
            reply = self.client.chat.completions.create(model="gpt-4o", messages=messages)
        return reply.choices[0].message.content

    def stream(self, **options):
        return self.client.chat.completions.create(model="gpt-4o", messages=QUESTION, stream=True, **options)

    def metric(self, name, **labels):
        return total(self.registry.collect(), name, **labels)

    def exported(self, name=None):
        return [read_span(span) for span in self.exporter.get_finished_spans() if name in (None, span.name)]

    @property
    def spans_held(self):
        return len(self.processor._engine.runs.run_of)


def fetch(port, path="/metrics", **headers):
    """The page on one of this test's own ports, or None while nothing listens there."""
    try:
        request = Request(f"http://127.0.0.1:{port}{path}", headers=headers)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
            return reply.read().decode()
    except OSError:
        return None


def scrape(port, name, **labels):
    return total(text_string_to_metric_families(fetch(port) or ""), name, **labels)


# Importing `openai` takes a second, so scripts that are not about the client write its span by hand.
REQUEST = """
from opentelemetry import trace

def request():
    usage = {"gen_ai.usage.input_tokens": 90, "gen_ai.usage.output_tokens": 10}
    trace.get_tracer("llm").start_span("chat", attributes={"gen_ai.operation.name": "chat", **usage}).end()
"""


def write_script(code):
    Path("app.py").write_text(REQUEST + textwrap.dedent(code))
    return "app.py"


def run_script(code, *, env=None, under=()):
    """Run it to a clean end."""
    command = [*under, sys.executable, write_script(code)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    assert result.returncode == 0, result.stderr
    return result


def records(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"recommendation_id"')]
