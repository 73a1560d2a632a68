import pytest

from tests.support.postgres import DATABASES, new_database
from tests.support.server import serve


@pytest.fixture(params=DATABASES)
def database(request, tmp_path):
    return new_database(request.param, tmp_path)


@pytest.fixture(scope="module", params=DATABASES)
def server(request, tmp_path_factory):
    """Shared by a module's tests, each of which looks only at its own traces and workflows."""
    with serve(new_database(request.param, tmp_path_factory.mktemp("store"))) as served:
        yield served
