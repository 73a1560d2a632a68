"""The compact form in which spans are stored."""

from __future__ import annotations

import json
from collections.abc import Iterable

import pydantic_core

from esd_otel.model import Span

_EVENTS = Span._fields.index("events")


def dump_spans(spans: Iterable[Span]) -> bytes:
    """A JSON array of arrays, in the order of `Span`'s fields. Stored data depends on that order: only append."""
    rows = [tuple(span) for span in spans]
    try:
        return pydantic_core.to_json(rows, fallback=dict)
    except ValueError:
        # Half of a surrogate pair, which JSON can spell and UTF-8 cannot.
        return json.dumps(rows, ensure_ascii=False, default=dict).encode(errors="replace")


def load_spans(data: bytes) -> list[Span]:
    rows = pydantic_core.from_json(data)
    for row in rows:
        row[_EVENTS] = tuple(map(tuple, row[_EVENTS]))
    return [Span(*row) for row in rows]
