"""The rollup of recommendations, changed in the same transaction as they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam

from esd_otel.server.store.database import upsert
from esd_otel.server.store.schema import counts

ALL_TIME = 0
WIDTHS = (ALL_TIME, 60, 3_600, 86_400)
DIMENSIONS = ("workflow", "model", "config", "risk", "findings", "review")
_KEY = ("width", "bucket", *DIMENSIONS)

Rows = Iterable[Mapping[Any, Any]]


def recount(connection: Connection, *, removed: Rows = (), added: Rows = ()) -> None:
    """Follow a change to `recommendations`. Each row needs `received_at` and the dimensions."""
    changes: Counter[tuple[Any, ...]] = Counter()
    for rows, change in ((removed, -1), (added, 1)):
        for row in rows:
            dimensions = [row[name] for name in DIMENSIONS]
            for width in WIDTHS:
                changes[width, width and int(row["received_at"] // width) * width, *dimensions] += change
    values = [dict(zip(_KEY, key, strict=True), n=change) for key, change in changes.items() if change]
    if not values:
        return
    insert = upsert(connection, counts)
    connection.execute(
        insert.on_conflict_do_update(index_elements=_KEY, set_={"n": counts.c.n + insert.excluded.n}), values
    )
    if lowered := [value for value in values if value["n"] < 0]:
        emptied = counts.delete().where(counts.c.n == 0, *(counts.c[name] == bindparam(name) for name in _KEY))
        connection.execute(emptied, [{name: value[name] for name in _KEY} for value in lowered])
