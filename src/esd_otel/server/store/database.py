"""Connections, transactions and locks. All that differs between SQLite and PostgreSQL is here."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url, text

from esd_otel.errors import InputError, require_extra
from esd_otel.server.store.upgrades import bring_up_to_date

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

WAIT_SECONDS = 10
"""How long anything waits for a connection or a lock before the database counts as unavailable."""
_ABANDONED_AFTER_SECONDS = 120
_WRITER_LOCK = int.from_bytes(b"esd-otel")

UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""The database is down, full, read-only or busy: the same work may succeed later."""


class Store:
    """A database whose schema is up to date."""

    def __init__(self, url: str) -> None:
        address = _parse(url)
        self.shared = address.get_backend_name() == "postgresql"
        """Whether other replicas may be using it."""
        self.engine = _postgresql(address) if self.shared else _sqlite(address)
        self._turn = threading.Lock()
        try:
            with self.write() as connection:
                bring_up_to_date(connection)
        except exc.DBAPIError as error:
            self.close()
            raise InputError(f"Cannot open {address.render_as_string()}: {cause(error)}. Check --database.") from None

    def read(self) -> Connection:
        """A connection to use in a `with` block. It holds nobody up."""
        return self.engine.connect()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A transaction that, on PostgreSQL, runs beside others. For the `traces` and `batches` tables alone."""
        if self.shared:
            with self.engine.begin() as connection:
                yield connection
            return
        # SQLite's own waiting polls, which starves one writer while another is busy.
        if not self._turn.acquire(timeout=WAIT_SECONDS):
            raise exc.TimeoutError("the database is busy")
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._turn.release()

    @contextmanager
    def write(self, within: Connection | None = None) -> Iterator[Connection]:
        """A transaction that is the only writer, across replicas too. It is on disk when the block ends.

        `within` is a connection from `read()` that has locked rows; it keeps them until then.
        """
        opened: AbstractContextManager[Connection] = (
            _committing(within) if within is not None and self.shared else self.transaction()
        )
        with opened as connection:
            if self.shared:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _WRITER_LOCK})
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def now(connection: Connection) -> float:
    """The database's time, on which replicas agree even when their own clocks do not."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.execute(text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one())


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that offers `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def cause(error: BaseException) -> str:
    """What the database said, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


@contextmanager
def _committing(connection: Connection) -> Iterator[Connection]:
    with connection.get_transaction() or connection.begin():
        yield connection


def _parse(url: str) -> URL:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        address = URL.create("")
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() == "sqlite" and address.database not in (None, "", ":memory:"):
        return address.set(drivername="sqlite")
    raise InputError("The database must be a URL such as sqlite:///esd.db or postgresql://user:password@host/esd.")


def _postgresql(address: URL) -> Engine:
    require_extra("postgres")
    defaults = {"connect_timeout": WAIT_SECONDS, "tcp_user_timeout": 3 * WAIT_SECONDS * 1000, "keepalives_idle": 30}
    engine = create_engine(
        address,
        connect_args={name: value for name, value in defaults.items() if name not in address.query},
        pool_pre_ping=True,
        pool_timeout=WAIT_SECONDS,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def bound_waits(connection: Any, _: object) -> None:
        connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        # A replica that freezes, or loses its network, must not keep its locks.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{_ABANDONED_AFTER_SECONDS}s'")
        connection.commit()

    return engine


def _sqlite(address: URL) -> Engine:
    engine = create_engine(
        address,
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
        pool_timeout=WAIT_SECONDS,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "foreign_keys = ON",
            f"journal_size_limit = {2**25}",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine
