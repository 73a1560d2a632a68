import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.postgres import new_database

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("ESD_", "OTEL_", "OPENAI_", "OPENINFERENCE_"))]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    """A developer's own `.env` or `esd.toml` must not reach a test."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sqlite(tmp_path):
    return new_database("sqlite", tmp_path)


@pytest.fixture(scope="module")
def shared_endpoint():
    # Not at the top: nothing of the product's is imported until the environment has been cleared.
    from tests.support.endpoint import Endpoint

    with Endpoint() as endpoint:
        yield endpoint


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def _refuse_skip(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"Skips are not allowed here: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector.config)
