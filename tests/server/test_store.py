from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from esd_otel.errors import InputError
from esd_otel.server.store import Store
from esd_otel.server.store.schema import metadata


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    with closing(Store(database)) as store, store.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_later_release_is_refused_untouched(database):
    with closing(Store(database)) as store, store.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(InputError, match="later release"):
        Store(database)


def test_writers_take_turns_even_from_different_stores(database):
    def add_one(store):
        with store.write() as connection:
            n = connection.scalar(text("SELECT n FROM tally"))
            connection.execute(text("UPDATE tally SET n = :n"), {"n": n + 1})

    with closing(Store(database)) as one, closing(Store(database)) as other:
        with one.write() as connection:
            connection.execute(text("CREATE TABLE tally AS SELECT 0 AS n"))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(add_one, [one, other] * 20))

        with one.read() as connection:
            assert connection.scalar(text("SELECT n FROM tally")) == 40
