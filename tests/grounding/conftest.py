import pytest


@pytest.fixture
def endpoint(shared_endpoint):
    shared_endpoint.requests.clear()
    return shared_endpoint
