import pytest
from openinference.instrumentation.openai import OpenAIInstrumentor

from esd_otel.sdk import engine, faults
from tests.sdk.apps import App
from tests.support.endpoint import Reply


@pytest.fixture
def endpoint(shared_endpoint):
    shared_endpoint.script = Reply("Hold.", prompt_tokens=90, completion_tokens=10)
    shared_endpoint.requests.clear()
    return shared_endpoint


@pytest.fixture(autouse=True)
def _nothing_set_up_or_said(monkeypatch):
    monkeypatch.setattr(faults, "_said", set())
    monkeypatch.setattr(engine, "current", None)


@pytest.fixture
def start(endpoint):
    """Makes an app with a provider of its own, the real OpenAI instrumentor and our processor."""
    apps = []

    def start(**options):
        if apps:
            OpenAIInstrumentor().uninstrument()
        apps.append(App(endpoint, **options))
        OpenAIInstrumentor().instrument(tracer_provider=apps[-1].provider, skip_dep_check=True)
        return apps[-1]

    yield start
    if apps:
        OpenAIInstrumentor().uninstrument()
    for app in apps:
        app.provider.shutdown()
        app.client.close()


@pytest.fixture
def app(start):
    return start()
