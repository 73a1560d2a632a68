"""Spans to runs."""

from esd_otel.traces.assembly import Assembly, assemble, run_at
from esd_otel.traces.confidence import stated_confidence
from esd_otel.traces.runs import default_id
from esd_otel.traces.text import input_of, output_of
from esd_otel.traces.trimming import truncated, without_text

__all__ = [
    "Assembly",
    "assemble",
    "default_id",
    "input_of",
    "output_of",
    "run_at",
    "stated_confidence",
    "truncated",
    "without_text",
]
