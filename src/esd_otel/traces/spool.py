"""Spans from files, regrouped by trace and put in time order, in memory that does not grow with the files."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator

from esd_otel.model import Span
from esd_otel.traces.stored import dump_spans, load_spans
from esd_otel.traces.tree import by_trace


class Spool:
    """A trace's spans may lie anywhere in any file, so none can be assessed until all have been read."""

    def __init__(self) -> None:
        # SQLite keeps a database with no name in a private temporary file, and deletes it on close.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE parts (trace_id TEXT, start_ns INTEGER, spans BLOB);
            CREATE INDEX parts_by_trace ON parts (trace_id, start_ns);
            """
        )

    def add(self, spans: Iterable[Span]) -> None:
        parts = by_trace(spans).items()
        rows = ((trace_id, min(span.start_ns for span in part), dump_spans(part)) for trace_id, part in parts)
        self._database.executemany("INSERT INTO parts VALUES (?, ?, ?)", rows)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(DISTINCT trace_id) FROM parts").fetchone()[0])

    def __iter__(self) -> Iterator[list[Span]]:
        order = "SELECT trace_id FROM parts GROUP BY trace_id ORDER BY min(start_ns), trace_id"
        for key in self._database.execute(order):
            parts = self._database.execute("SELECT spans FROM parts WHERE trace_id = ?", key)
            yield [span for (part,) in parts for span in load_spans(part)]

    def close(self) -> None:
        self._database.close()
