"""Spans as they were acknowledged, and which traces wait to be assessed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from esd_otel.model import Span
from esd_otel.server.store.schema import batches


def load_traces(connection: Connection, trace_ids: Sequence[str]) -> dict[str, list[Span]]:
    from esd_otel.traces.otlp import load_spans

    spans = defaultdict(list)
    query = select(batches.c.trace_id, batches.c.spans).where(batches.c.trace_id.in_(trace_ids))
    for trace_id, packed in connection.execute(query.order_by(batches.c.key)):
        spans[trace_id] += load_spans(packed)
    return spans
