import pytest

from tests.support.postgres import DATABASES, new_database
from tests.support.server import serve


@pytest.fixture(scope="module", params=DATABASES)
def server(request, tmp_path_factory):
    """Shared by a module's tests, each of which looks only at its own workflow."""
    database = new_database(request.param, tmp_path_factory.mktemp("store"))
    with serve(database, trace_url="https://traces.example/trace/{trace_id}") as served:
        yield served


@pytest.fixture
def workflow(request):
    return request.node.name[:100]
