import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from esd_otel.cli import app as cli
from esd_otel.sdk import doctor
from tests.sdk.apps import write_script
from tests.sdk.receiver import Receiver
from tests.support.programs import esd, free_port


@pytest.fixture
def diagnose(monkeypatch):
    def diagnose(**variables):
        monkeypatch.setattr(os, "environ", os.environ | variables)
        result = CliRunner().invoke(cli, ["doctor", "--json"], catch_exceptions=False)
        assert result.exit_code == 0
        return [json.loads(line) for line in result.stdout.splitlines()]

    return diagnose


def test_healthy_set_up_has_no_problem_and_every_topic_is_covered(diagnose):
    with Receiver() as collector:
        found = diagnose(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    assert {"provider", "instrumentors", "content capture", "sampling", "exporter", "judge"} <= {
        item["topic"] for item in found
    }
    assert [item for item in found if item["state"] == "problem"] == []
    assert next(item["state"] for item in found if item["topic"] == "exporter") == "ok"


@pytest.mark.parametrize(
    ("variable", "value", "topic", "words"),
    [
        ("ESD_ENABLED", "false", "settings", "ESD_ENABLED"),
        ("ESD_METRICS_PORT", "ninety", "settings", "metrics_port"),
        ("ESD_CHECKS", "no_such_module:check", "settings", "no_such_module"),
        ("OTEL_SDK_DISABLED", "true", "provider", "OTEL_SDK_DISABLED"),
        ("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS", "openai", "instrumentors", "OTEL_PYTHON_DISABLED"),
        ("OPENINFERENCE_HIDE_OUTPUTS", "true", "content capture", "OPENINFERENCE_HIDE_OUTPUTS"),
        ("OTEL_TRACES_SAMPLER", "always_off", "sampling", "keeps 0%"),
        pytest.param(
            "OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{free_port()}", "exporter", "cannot be reached", id="down"
        ),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1", "exporter", "http://"),
        ("OTEL_TRACES_EXPORTER", "zipkin", "exporter", "zipkin"),
        ("PROMETHEUS_MULTIPROC_DIR", "missing", "metrics", "not a folder"),
        ("ESD_BASELINE", "missing.json", "baseline", "missing.json"),
        ("ESD_JUDGE_API_KEY", "sk-private", "judge", "ESD_JUDGE_MODEL"),
    ],
)
def test_each_fault_is_named_with_a_fix(diagnose, variable, value, topic, words):
    found = diagnose(**{variable: value})
    fault = next(item for item in found if item["topic"] == topic and item["state"] != "ok")
    assert words in fault["seen"] + fault["fix"]
    assert "sk-private" not in str(found)


def test_library_without_its_instrumentor_gets_the_command_that_installs_it(diagnose, monkeypatch):
    monkeypatch.setattr(doctor, "installed_instrumentors", list)
    assert "pip install openinference-instrumentation-openai" in [item["fix"] for item in diagnose()]


def test_apps_own_provider_and_sampler_are_examined():
    write_script("""
        import esd_otel
        from opentelemetry.sdk.trace import TracerProvider, sampling
        trace.set_tracer_provider(TracerProvider(sampling.ParentBasedTraceIdRatio(0.25)))
        esd_otel.instrument()
    """)
    output = " ".join(esd("doctor", "--app", "app.py").stdout.split())
    assert "The processor is on the app's provider" in output
    assert "problem sampling The sampler keeps 25%" in output


def test_app_that_never_starts_esd_or_does_not_import_is_explained():
    Path("plain.py").write_text("print('hello')")
    found = [json.loads(line) for line in esd("doctor", "--json", "--app", "plain").stdout.splitlines()]
    assert "esd_otel.instrument()" in next(item["fix"] for item in found if item["topic"] == "provider")
    result = esd("doctor", "--app", "absent")
    assert (result.returncode, "Importing `absent` failed" in result.stderr) == (2, True)
