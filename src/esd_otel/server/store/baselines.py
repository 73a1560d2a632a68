"""Baselines in the store, where every replica and app finds the same ones."""

from __future__ import annotations

from sqlalchemy import Connection, select

from esd_otel.checks import Assessor, Baseline, Baselines
from esd_otel.errors import InputError
from esd_otel.model import Run
from esd_otel.server.store.database import upsert
from esd_otel.server.store.schema import baselines
from esd_otel.settings import Settings


def load(connection: Connection, workflow: str | None = None) -> Baselines:
    """Every baseline, or only that of one workflow."""
    query = select(baselines.c.name, baselines.c.document).order_by(baselines.c.workflow)
    if workflow is not None:
        query = query.where(baselines.c.workflow == workflow)
    return Baselines({name: Baseline.from_dict(document) for name, document in connection.execute(query)})


def save(connection: Connection, changed: Baselines) -> None:
    """Call inside the `Store.write()` that loaded them."""
    insert = upsert(connection, baselines)
    replace = {"revision": baselines.c.revision + 1, "document": insert.excluded.document}
    for name, baseline in changed.items():
        values = {"workflow": name, "revision": 1, "name": name, "document": baseline.to_dict()}
        connection.execute(insert.on_conflict_do_update(index_elements=["workflow"], set_=replace), values)


def release(connection: Connection, run: Run, settings: Settings) -> None:
    """Teach a workflow's baseline that our flag on this run was wrong. Call inside `Store.write()`."""
    assessor = Assessor(settings, load(connection, run.workflow))
    assessor.release(run)
    save(connection, assessor.baselines)


def accept_new_normal(connection: Connection, workflow: str) -> None:
    """Call inside `Store.write()`."""
    found = load(connection, workflow)
    if not found:
        raise InputError(f"`{workflow}` has no baseline yet. One forms as its runs arrive.")
    for baseline in found.values():
        baseline.accept_new_normal()
    save(connection, found)
