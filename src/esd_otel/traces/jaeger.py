"""The JSON that Jaeger's pages and API give out, to spans."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from esd_otel.errors import InputError
from esd_otel.model import Span
from esd_otel.traces.otlp import MALFORMED, Decoded, text_id, timestamp, why_malformed


def from_jaeger(traces: Any) -> Decoded:
    decoded = Decoded([], [])
    try:
        for trace in traces:
            for span in list(trace["spans"]):
                try:
                    decoded.spans.append(_span(span, trace.get("processes") or {}))
                except MALFORMED as error:
                    decoded.rejected.append(why_malformed(error))
    except MALFORMED:
        raise InputError('not Jaeger\'s JSON ("data" must hold traces with "spans")') from None
    return decoded


def _span(span: Mapping[str, Any], processes: Mapping[str, Any]) -> Span:
    tags = _tags(span.get("tags"))
    # A link to another trace is a reference too.
    references = [item for item in span.get("references") or () if item.get("traceID") in (None, span["traceID"])]
    parent = min(references, key=lambda item: item.get("refType") != "CHILD_OF", default=None)
    start_ns = timestamp(int(span["startTime"]) * 1000)
    failed = tags.get("otel.status_code") == "ERROR" or tags.get("error") in (True, "true")
    logs = [_tags(log.get("fields")) for log in span.get("logs") or ()]
    return Span(
        trace_id=text_id(span["traceID"], 16),
        span_id=text_id(span["spanID"], 8),
        parent_id=text_id(parent["spanID"], 8) if parent else None,
        name=str(span.get("operationName") or ""),
        start_ns=start_ns,
        end_ns=timestamp(start_ns + int(span["duration"]) * 1000),
        attributes=tags,
        kind=str(tags.get("span.kind", "internal")),
        error=str(tags.get("otel.status_description", "")) if failed else None,
        scope=str(tags.get("otel.scope.name") or tags.get("otel.library.name") or ""),
        service=str((span.get("process") or processes.get(span.get("processID", ""), {})).get("serviceName", "")),
        dropped_attributes=min(int(tags.get("otel.dropped_attributes_count", 0)), 2**32),
        events=tuple((str(fields.get("event", "")), fields) for fields in logs),
    )


def _tags(tags: Any) -> dict[str, Any]:
    return {str(tag["key"]): tag["value"] for tag in tags or () if isinstance(tag.get("value"), (str, int, float))}
